"""What the optimiser minimises: the likelihood's loss at the design's scores, plus a penalty."""

from copy import copy
from functools import partial, reduce
from operator import iadd
from typing import Any, NamedTuple, Self

import numpy as np

from pelara.arrays import Bools, Floats, Ints
from pelara.compiled import kernel
from pelara.solver.costs import Detail
from pelara.solver.designs.base import Design, Part, Scored, Solve
from pelara.solver.workers import in_order

_MOST_KEPT_SCORES = 2**18
_LEAST_SHARE, _MOST_SHARES = 1e6, 16  # The former is a cost, in nanoseconds.
_LEAST_CURVATURE = 1e-14  # Times the total weight. A label that is never observed has none.


class Penalty(NamedTuple):
    """|slopes|^2 / 2C + |intercepts|^2 / 2 intercept_C, with the intercepts at the mean row."""

    C: float = np.inf
    intercept_C: float = np.inf


class _Loss(NamedTuple):
    """The loss of some parts, without the penalty, and their scores if those are kept."""

    values: Floats
    gradient: Floats
    scored: list[tuple[Part, Any, Floats]]

    def plus(self, other: "_Loss") -> "_Loss":
        return _Loss(*map(iadd, self, other))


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
        self._definite = self.precision + _LEAST_CURVATURE * self.total_weight
        self._keeps_scores = len(start) == 1 and design.costs.n_scores <= _MOST_KEPT_SCORES
        n_parts, n_shares = len(design.parts), design.costs.evaluation // _LEAST_SHARE
        n_shares = int(max(min(n_shares, n_parts, _MOST_SHARES), 1))
        # Runs of parts, each of which one thread evaluates.
        self.shares = [
            slice(n_parts * share // n_shares, n_parts * (share + 1) // n_shares)
            for share in range(n_shares)
        ]
        self._last: tuple[bytes, _Loss] | None = None

    def with_penalty(self, penalty: Penalty) -> Self:
        other = copy(self)
        other.penalty, other.precision = penalty, self.design.units / penalty.C
        other.precision[self.design.is_intercept] = 1 / penalty.intercept_C
        other._definite = other.precision + _LEAST_CURVATURE * self.total_weight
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
        kept = self._kept(parameters)
        return self._score(parameters, wanted, slice(None)) if kept is None else kept.scored

    def _score(self, parameters: Floats, wanted: Bools | None, share: slice) -> Scored:
        for part, likelihood in zip(self.design.parts[share], self.likelihoods[share], strict=True):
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
        if (loss := self._kept(parameters)) is None:
            self._last = None
            work = partial(self._loss, parameters, wanted)
            loss = reduce(_Loss.plus, in_order(work, self.shares))
            self._last = (parameters.tobytes(), loss) if self._keeps_scores else None
        gradient = self.design.penalty_gradient(parameters, self.precision)
        values = 0.5 * np.vecdot(gradient, parameters) + loss.values
        gradient += loss.gradient
        return values, gradient

    def _kept(self, parameters: Floats) -> _Loss | None:
        """A Hessian, or the loss under another penalty, is often wanted at the last point."""
        return self._last[1] if self._last and self._last[0] == parameters.tobytes() else None

    def _loss(self, parameters: Floats, wanted: Bools | None, share: slice) -> _Loss:
        loss = _Loss(np.zeros(len(parameters)), np.zeros(parameters.shape), [])
        for part, likelihood, scores in self._score(parameters, wanted, share):
            losses, slopes = likelihood.evaluate(scores)
            _add_losses(loss.values, part.problems, losses)
            self.design.add_adjoint(part, slopes, loss.gradient)
            if self._keeps_scores:
                loss.scored.append((part, likelihood, scores))
        return loss

    def information(self, parameters: Floats) -> Floats:
        """Return the exact Hessians, (B, P, P)."""
        precision = np.tile(self.precision, (len(parameters), 1))
        return self.design.information(self.scored(parameters), precision, np.inf)

    def sampled_hessians(
        self, parameters: Floats, wanted: Bools | None, damping: Floats, effort: float = 1.0
    ) -> Floats:
        """Return definite estimates of the Hessians, plus `damping`, (B,)."""
        precision = damping[:, None] + self._definite
        return self.design.information(self.scored(parameters, wanted), precision, effort)

    def preconditioner(self, parameters: Floats, wanted: Bools, detail: Detail) -> Solve:
        """Return the inverse of less than the full Hessian."""
        precision = self._definite.copy()
        if detail is Detail.DIAGONAL:
            # Separated rows leave no curvature, and a free intercept would take boundless steps.
            floor = 0.1 * min(self.precision.mean(), self.total_weight / len(self.weights))
            precision[self.design.is_intercept] += floor
        return self.design.preconditioner(self.scored(parameters, wanted), precision, detail)


@kernel(fastmath={"reassoc"})
def _add_losses(values: Floats, problems: Ints, losses: Floats) -> None:
    """The losses are one for each problem, or one for each row of a single problem."""
    by_problem = losses.reshape(len(problems), -1)
    for place, problem in enumerate(problems):
        total = 0.0
        for i in range(by_problem.shape[1]):
            total += by_problem[place, i]
        values[problem] += total
