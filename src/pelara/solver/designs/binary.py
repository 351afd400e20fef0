"""A batch of binary problems on the same features, each with a weight vector of its own."""

from collections.abc import Iterator

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.solver.costs import Detail
from pelara.solver.designs.base import Part, Scored
from pelara.solver.designs.vectors import VectorDesign
from pelara.solver.products import add_at
from pelara.solver.scaling import Scaling


class BinaryDesign(VectorDesign):
    """B problems with d + 1 parameters each. A part has one score for each of its problems."""

    def __init__(self, parts: list[Part], scaling: Scaling, n_problems: int) -> None:
        n_scores = sum(len(part.problems) * part.features.n_rows for part in parts)
        super().__init__(parts, scaling, n_problems, n_scores)
        self.shape, self._rows_each = (n_problems, self.width), n_scores // n_problems
        self.costs.offer(Detail.FULL, self.cost_of_grams(n_problems, self._rows_each), *self.shape)

    def scores(self, part: Part, parameters: Floats) -> Floats:
        scores = np.zeros((len(part.problems), part.features.n_rows))
        part.features.add_scores(parameters.take(part.problems, axis=0), scores)
        return scores

    def add_adjoint(self, part: Part, slopes: Floats, gradient: Floats) -> None:
        terms = np.zeros((len(slopes), self.width))
        part.features.add_adjoint(slopes, terms)
        add_at(gradient, part.problems, terms)

    def curvatures(self, scored: Scored) -> Iterator[tuple[Part, Ints, Floats]]:
        return ((part, part.problems, own.curvature(scores)) for part, own, scores in scored)

    def information(self, scored: Scored, precision: Floats, effort: float) -> Floats:
        hessians = self.grams(self.curvatures(scored), self.n_vectors, effort / self._rows_each)
        hessians.reshape(len(hessians), -1)[:, :: self.width + 1] += precision
        return hessians

    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        return self.scaling.to_given(parameters)
