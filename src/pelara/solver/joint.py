"""One linear score per label, all under one likelihood (Eq. 10 to 13).

Only score differences matter, so the last label's parameters are pinned at zero. The penalty is
that of the equivalent weights that sum to zero over the labels, which is where the unpinned
optimum lies.
"""

from collections.abc import Iterator
from copy import copy
from functools import reduce
from operator import iadd

import numpy as np
from numba import njit

from pelara.arrays import Bools, Features, Floats, Ints
from pelara.likelihoods.base import Likelihood
from pelara.solver.cholesky import CholeskyFactors
from pelara.solver.features import Block, split_into_blocks
from pelara.solver.objective import Detail, Objective, Solve
from pelara.solver.scaling import Scaling, standardisation

# The size of a sketch: enough for its optimum and its Hessian to be close, and worth setting up.
# It is a copy, so it takes more than a tenth of the rows only if the parameters need them.
_ROWS_PER_PARAMETER = 10
_PAIRS_IN_SKETCH = 2**21
_TALL = 30_000


class JointObjective(Objective):
    """A single problem with (K - 1)(d + 1) parameters."""

    def __init__(self, X: Features, likelihood: Likelihood, scaling: Scaling | None = None) -> None:
        weights = likelihood.weights
        super().__init__(X, scaling or standardisation(X, weights), weights)
        self.n_labels, self.exact_curvature = likelihood.n_labels, likelihood.exact_curvature
        K, size = self.n_labels, (self.n_labels - 1) * self.width
        self.shape = (1, size)
        self._split = split_into_blocks(X, self.scaling, K)
        self._spread(likelihood)
        self.evaluation_cost = self._pass_cost(len(self.blocks), K)
        self.preconditioner_costs = {
            Detail.DIAGONAL: 0.7 * self.evaluation_cost,
            Detail.PER_LABEL: self._factor_cost(K, self.n_rows, K, self.width),
            Detail.FULL: self._factor_cost(K * (K - 1) // 2, self.n_rows, 1, size),
        }
        needed, ample = _ROWS_PER_PARAMETER * size, min(_PAIRS_IN_SKETCH // K**2, _TALL)
        if scaling is None and self.n_rows >= 3 * max(needed, ample):
            rows, sample = _sampled(likelihood, max(needed, min(ample, self.n_rows // 10)))
            self.sketch = JointObjective(X[rows], sample, self.scaling)

    def set_penalty(self, C: float) -> None:
        if self.sketch:
            self.sketch.set_penalty(C)
        # With two labels scikit-learn penalises the difference of the weights, not each of them.
        super().set_penalty(C / 2 if self.n_labels == 2 else C)

    def start(self) -> Floats:
        parameters, base = np.zeros((self.n_labels - 1, self.width)), self.likelihood.base_scores()
        parameters[:, -1] = base[:-1] - base[-1]
        return parameters.reshape(self.shape)

    def reweighted(self, factors: Floats) -> Objective:
        other, likelihood = copy(self), copy(self.likelihood)
        likelihood.weights = likelihood.weights * factors
        other._spread(likelihood)
        other.sketch = None
        return other

    def evaluate(self, parameters: Floats, wanted: Bools) -> tuple[Floats, Floats]:
        gradient = self.penalty_gradient(parameters)
        value = 0.5 * np.vdot(gradient, parameters)
        for block, likelihood in self.blocks:
            losses, slopes = likelihood.evaluate(self._scores(parameters, block, likelihood))
            value += _accumulate(gradient, block.pull_back(slopes[:-1]), losses)
        return np.array([value]), gradient

    def penalty_gradient(self, parameters: Floats) -> Floats:
        return _centred_product(parameters, self.penalty)

    def hessians(self, parameters: Floats, wanted: Bools, damping: Floats) -> Floats:
        grams = reduce(iadd, self._grams(parameters, by_pair=True))
        return _assemble(grams, self.ridge, damping[0], self.n_labels)

    def rough_preconditioner(self, parameters: Floats, wanted: Bools, detail: Detail) -> Solve:
        solve: Solve
        if detail is Detail.PER_LABEL:
            grams = reduce(iadd, self._grams(parameters, by_pair=False)) + np.diag(self.ridge)
            solve = CholeskyFactors(grams).solve
        else:
            by_block = (
                likelihood.label_curvature(self._scores(parameters, block, likelihood)).sum(axis=1)
                for block, likelihood in self.blocks
            )
            solve = self._inverse_diagonal(reduce(iadd, by_block))

        def solve_unpinned(vector: Floats) -> Floats:
            # Pinning couples all labels; the symmetric form is much closer to block-diagonal.
            steps = solve(_append_negated_sum(vector.reshape(-1, self.width)))
            return (steps[:-1] - steps[-1]).reshape(self.shape)

        return solve_unpinned

    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        pinned = parameters.reshape(-1, self.width)
        if self.n_labels == 2:
            return self.scaling.to_given(-pinned)
        unpinned = np.concatenate([pinned, np.zeros((1, self.width))])
        return self.scaling.to_given(unpinned - pinned.sum(axis=0) / self.n_labels)

    def _spread(self, likelihood: Likelihood) -> None:
        """Pair each block of features with its rows of the likelihood."""
        self.likelihood, whole = likelihood, len(self._split) == 1
        self.blocks = [
            (block, likelihood if whole else likelihood.take(rows)) for rows, block in self._split
        ]

    def _scores(self, parameters: Floats, block: Block, likelihood: Likelihood) -> Floats:
        scores = np.empty((self.n_labels, len(likelihood.weights)))
        scores[-1] = 0.0
        block.scores(parameters.reshape(-1, self.width), scores[:-1])
        return scores

    def _grams(self, parameters: Floats, by_pair: bool) -> Iterator[Floats]:
        """Yield each block's weighted Gram matrices, one per pair of labels or one per label."""
        for block, likelihood in self.blocks:
            scores = self._scores(parameters, block, likelihood)
            curvature = likelihood.pair_curvature if by_pair else likelihood.label_curvature
            yield block.grams(curvature(scores), self._budget(scores.shape[1], self.n_rows))


def _sampled(likelihood: Likelihood, n_rows: int) -> tuple[Ints, Likelihood]:
    """Draw about `n_rows` rows by their importance, weighted so that they stand for all."""
    importance = likelihood.importance()
    chances = np.minimum(importance * (n_rows / importance.sum()), 1.0)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    sample = likelihood.take(rows)
    sample.weights = sample.weights / chances[rows]
    return rows, sample


@njit(cache=True, fastmath={"reassoc"})
def _accumulate(gradient: Floats, share: Floats, losses: Floats) -> float:
    """Add a block's share to the gradient, and return the sum of its losses."""
    flat, total = share.reshape(share.size), 0.0
    for j in range(len(flat)):
        gradient[0, j] += flat[j]
    for i in range(len(losses)):
        total += losses[i]
    return total


@njit(cache=True)
def _append_negated_sum(gradient: Floats) -> Floats:
    n_free, width = gradient.shape
    full = np.zeros((n_free + 1, width))
    for k in range(n_free):
        for j in range(width):
            full[k, j] = gradient[k, j]
            full[n_free, j] -= gradient[k, j]
    return full


@njit(cache=True)
def _centred_product(vectors: Floats, penalty: Floats) -> Floats:
    width = len(penalty)
    n_free = vectors.shape[1] // width
    products = np.empty(vectors.shape)
    for v in range(len(vectors)):
        pinned, product = vectors[v].reshape(n_free, width), products[v].reshape(n_free, width)
        total = np.zeros(width)
        for k in range(n_free):
            for j in range(width):
                total[j] += pinned[k, j]
        for k in range(n_free):
            for j in range(width):
                product[k, j] = penalty[j] * (pinned[k, j] - total[j] * (1 / (n_free + 1)))
    return products


@njit(cache=True)
def _assemble(grams: Floats, ridge: Floats, damping: float, n_labels: int) -> Floats:
    """Return the sum over pairs k < l of (e_k - e_l)(e_k - e_l)' (x) (gram_kl + ridge / K)."""
    width, n_free = len(ridge), n_labels - 1
    hessian = np.zeros((n_free, width, n_free, width))
    pair = 0
    for first in range(n_labels):
        for second in range(first + 1, n_labels):
            for i in range(width):
                row = grams[pair, i]
                row[i] += (ridge[i] + damping) / n_labels
                for j in range(width):
                    hessian[first, i, first, j] += row[j]
                if second < n_free:
                    for j in range(width):
                        hessian[second, i, second, j] += row[j]
                        hessian[second, i, first, j] = hessian[first, i, second, j] = -row[j]
            pair += 1
    return hessian.reshape(1, n_free * width, n_free * width)
