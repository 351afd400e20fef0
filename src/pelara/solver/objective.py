"""What the optimiser minimises: the likelihood's loss at the design's scores, plus a penalty."""

from collections.abc import Iterable
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from pelara.arrays import Bools, Floats
from pelara.solver.costs import Detail
from pelara.solver.designs.base import Curvatures, Design, Part, Solve
from pelara.solver.workers import in_order

# Round figures, which affect only time and memory.
_MOST_KEPT_SCORES = 2**18
_LEAST_CHUNK_COST, _MOST_CHUNKS = 1e6, 16  # The former is in nanoseconds.

_INTERCEPT_FLOOR = 0.1  # The least curvature, over the mean precision or a row's weight.
_LEAST_CURVATURE = 1e-14  # Times the total weight. A label that is never observed has none.

# Each part with its likelihood and its current scores.
Scored = Iterable[tuple[Part, Any, Floats]]


class Penalty(NamedTuple):
    """|slopes|^2 / 2C + |intercepts|^2 / 2 intercept_C, with the intercepts at the mean row."""

    C: float = np.inf
    intercept_C: float = np.inf


class Objective:
    """B independent problems with parameters (B, P), and no penalty before `with_penalty`.

    Args:
        design: The map from parameters to scores.
        likelihoods: One for each of the design's parts.
        weights: Of the rows that the parts index.
        start: Parameters with no slopes and reasonable intercepts.
        subsample: The same problems on a weighted sample of the rows, where that saves much.
    """

    def __init__(
        self,
        design: Design,
        likelihoods: list[Any],
        weights: Floats,
        start: Floats,
        subsample: "Objective | None" = None,
    ) -> None:
        self.design, self.likelihoods, self.weights = design, likelihoods, weights
        self.start, self.subsample, self.total_weight = start, subsample, weights.sum()
        self.penalty = Penalty()
        self.precision: Floats = np.zeros(len(design.units))
        n_parts, n_chunks = len(design.parts), design.costs.evaluation // _LEAST_CHUNK_COST
        n_chunks = int(max(min(n_chunks, n_parts, _MOST_CHUNKS), 1))
        # Runs of parts, each of which one thread evaluates.
        self.chunks = [
            slice(n_parts * chunk // n_chunks, n_parts * (chunk + 1) // n_chunks)
            for chunk in range(n_chunks)
        ]
        # A Hessian is often wanted at the last point, so a small problem keeps its scores there.
        self._keeps_scores = len(start) == 1 and design.costs.n_scores <= _MOST_KEPT_SCORES
        self._last: tuple[bytes, Scored] | None = None

    def with_penalty(self, penalty: Penalty) -> Self:
        other = copy(self)
        other.penalty, other.precision = penalty, self.design.units / penalty.C
        other.precision[self.design.is_intercept] = 1 / penalty.intercept_C
        other.subsample = self.subsample and self.subsample.with_penalty(penalty)
        return other

    def reweighted(self, factors: Floats | float) -> "Objective":
        """Return the same problems without a penalty, and with each row's weight multiplied."""
        likelihoods = [copy(likelihood) for likelihood in self.likelihoods]
        for part, likelihood in zip(self.design.parts, likelihoods, strict=True):
            own = factors[part.rows] if isinstance(factors, np.ndarray) else factors
            likelihood.weights = likelihood.weights * own
        return Objective(self.design, likelihoods, self.weights * factors, self.start)

    def scored(self, parameters: Floats, wanted: Bools | None = None) -> Scored:
        """Return each part with its likelihood and scores, for the wanted problems only."""
        if self._last and self._last[0] == parameters.tobytes():
            return self._last[1]
        return self._score(parameters, wanted, slice(None))

    def _score(self, parameters: Floats, wanted: Bools | None, chunk: slice) -> Scored:
        for part, likelihood in zip(self.design.parts[chunk], self.likelihoods[chunk], strict=True):
            if wanted is not None and len(wanted) > 1:
                places = wanted.take(part.problems).nonzero()[0]
                if not len(places):
                    continue
                if len(places) < len(part.problems):
                    part = Part(part.rows, part.features, part.problems.take(places))
                    likelihood = likelihood.only(places)
            yield part, likelihood, self.design.scores(part, parameters)

    def evaluate(self, parameters: Floats, wanted: Bools | None = None) -> tuple[Floats, Floats]:
        """Return values (B,) and gradients (B, P); those of unwanted problems are arbitrary."""
        gradient = self.design.penalty_gradient(parameters, self.precision)
        values = 0.5 * np.vecdot(gradient, parameters)
        work, kept = partial(self._loss, parameters, wanted), []
        for losses, adjoint, scored in in_order(work, self.chunks):
            values += losses
            gradient += adjoint
            kept += scored
        self._last = (parameters.tobytes(), kept) if kept else None
        return values, gradient

    def _loss(
        self, at: Floats, wanted: Bools | None, chunk: slice
    ) -> tuple[Floats, Floats, Scored]:
        values, gradient, kept = np.zeros(len(at)), np.zeros(at.shape), []
        for part, likelihood, scores in self._score(at, wanted, chunk):
            losses, score_gradient = likelihood.evaluate(scores)
            # A batch has a loss for each problem, and a single problem one for each row.
            values[part.problems] += losses if len(at) > 1 else losses.sum()
            self.design.add_adjoint(part, score_gradient, gradient)
            if self._keeps_scores:
                kept.append((part, likelihood, scores))
        return values, gradient, kept

    def information(self, parameters: Floats) -> Floats:
        """Return the exact Hessians, (B, P, P)."""
        return self.design.information(self._by_pair(parameters), self.precision[None], np.inf)

    def sampled_hessians(
        self, parameters: Floats, wanted: Bools | None, damping: Floats, oversampling: float = 1.0
    ) -> Floats:
        """Return definite estimates of the Hessians, plus `damping`, (B,)."""
        precision = self.precision + (damping[:, None] + _LEAST_CURVATURE * self.total_weight)
        return self.design.information(self._by_pair(parameters, wanted), precision, oversampling)

    def diagonal(self, parameters: Floats) -> Floats:
        """Return about the curvature in each coefficient, without the penalty."""
        return self.design.diagonal(self._by_label(parameters))

    def preconditioner(self, parameters: Floats, wanted: Bools, detail: Detail) -> Solve:
        """Return the inverse of less than the full Hessian."""
        precision = self.precision + _LEAST_CURVATURE * self.total_weight
        if detail is Detail.DIAGONAL:
            # Separated rows leave no curvature, and a free intercept would take boundless steps.
            typical = min(self.precision.mean(), self.total_weight / len(self.weights))
            precision[self.design.is_intercept] += _INTERCEPT_FLOOR * typical
        return self.design.preconditioner(self._by_label(parameters, wanted), precision, detail)

    def _by_pair(self, at: Floats, wanted: Bools | None = None) -> Curvatures:
        for part, likelihood, scores in self.scored(at, wanted):
            yield part, likelihood.pair_curvature(scores)

    def _by_label(self, at: Floats, wanted: Bools | None = None) -> Curvatures:
        for part, likelihood, scores in self.scored(at, wanted):
            yield part, likelihood.label_curvature(scores)
