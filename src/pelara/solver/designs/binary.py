"""A batch of binary problems on the same features, each with a weight vector of its own."""

import numpy as np

from pelara.arrays import Floats
from pelara.solver.costs import Detail
from pelara.solver.designs.base import Curvatures, Part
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

    def add_adjoint(self, part: Part, score_gradient: Floats, gradient: Floats) -> None:
        terms = np.zeros((len(score_gradient), self.width))
        part.features.add_adjoint(score_gradient, terms)
        add_at(gradient, part.problems, terms)

    def information(self, by_pair: Curvatures, precision: Floats, oversampling: float) -> Floats:
        hessians = self.grams(by_pair, self.n_vectors, oversampling / self._rows_each)
        hessians.reshape(len(hessians), -1)[:, :: self.width + 1] += precision
        return hessians

    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        return self.scaling.to_given(parameters)
