"""Many small Plackett-Luce fits at once, one for each group of rankings, by Newton's method.

The linear solver is made for one large problem. Here there are thousands of K numbers each.
As in `likelihoods`, scores have the shape (labels, groups), so that loops run along the groups.
"""

import math

import numpy as np
from scipy.spatial.distance import squareform

from pelara.arrays import Bools, Floats, Ints
from pelara.compiled import kernel
from pelara.distributions import mallows
from pelara.distributions.consensus import Ballots
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.likelihoods.ties import add_ties

_OVERALL_PRECISION = 0.3  # of the prior for the log skills of all rows together
_MAX_NEWTON_STEPS = 100
# Newton's method converges quadratically, so a last step of this length leaves far less error.
_LAST_STEP = 0.03
_MAX_START = 300.0  # The ratio of any two skills is then a finite number.
_MAX_SCORE = 680.0  # Sums and inverses of the skills are then finite.
_MAX_LABELS_TO_ELIMINATE = 60  # With more, LAPACK is faster, one group at a time.
_LEAST_PRODUCT = 1e-30  # A smaller product of picks goes into the loss before it can underflow.


def estimate_scores(ballots: Ballots, prior_mean: Floats, precision: float) -> Floats:
    """Return (G, K) scores: a model for each group.

    They maximise the weighted log likelihood minus `precision * |scores - prior_mean|^2 / 2`. All
    groups take their steps together, and each leaves when it has converged.
    """
    n_labels, likelihood = ballots.positions.shape[1], _likelihood(ballots)
    # Newton's method creeps towards nearly unanimous groups; a Mallows fit gets close at once.
    centers, theta = mallows.estimate_groups(ballots, 0, precision * n_labels)
    trials = (theta * ((n_labels + 1) / 2 - centers.T)).clip(-_MAX_START, _MAX_START).copy()
    best, lowest, active = trials.copy(), np.full(len(theta), np.inf), np.arange(len(theta))
    divide_by_hessian = _eliminate if n_labels <= _MAX_LABELS_TO_ELIMINATE else _solve_each
    for _ in range(_MAX_NEWTON_STEPS):
        scores = trials.take(active, axis=1)
        losses, gradient, pairs = _sums(likelihood, scores, ballots.bounds, active)
        offsets = scores - prior_mean[:, None]
        ascent = divide_by_hessian(gradient + precision * offsets, pairs, precision)
        losses += precision / 2 * np.einsum("ij,ij->j", offsets, offsets)
        active = _advance(losses, ascent, active, trials, best, lowest)
        if not active.size:
            break
    return trials.T


def overall_scores(everyone: Ballots) -> Floats:
    """Return the (K,) scores of one group that holds all rows."""
    return estimate_scores(everyone, np.zeros(everyone.positions.shape[1]), _OVERALL_PRECISION)[0]


def information(ballots: Ballots, scores: Floats) -> float:
    """Return the mean precision of the (K,) `overall_scores`: Fisher information plus the prior."""
    pairs = _sums(_likelihood(ballots), scores[:, None].copy(), ballots.bounds, np.array([0]))[2]
    return 2 * pairs.sum() / (len(scores) - 1) + _OVERALL_PRECISION


def _likelihood(ballots: Ballots) -> RankingLikelihood:
    return RankingLikelihood(ballots.positions.take(ballots.rows, axis=0), ballots.weights)


def _sums(
    likelihood: RankingLikelihood, scores: Floats, bounds: Ints, groups: Ints
) -> tuple[Floats, ...]:
    """Return the loss, gradient and pair curvature of some groups, each at its column of scores."""
    spans = np.array([bounds[groups], bounds[groups + 1]])
    order, n_observed, weights = likelihood.order, likelihood.n_observed, likelihood.weights
    totals = _sums_without_ties(scores, spans, order, n_observed, likelihood.chosen, weights)
    if likelihood.has_ties:
        ties, no_diagonal = likelihood.group_ends, np.empty((0, 0))
        add_ties(scores, order, n_observed, ties, weights, *totals, no_diagonal, spans)
    return totals


@kernel(error_model="numpy", fastmath={"contract"})
def _sums_without_ties(
    scores: Floats,
    spans: Ints,
    order: Ints,
    n_observed: Ints,
    chosen: Bools,
    weights: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The running sums of `likelihoods.rankings`, with one exp per group and not per ranking.

    With S_j = v_j + ... + v_k, r_j ... q_l is v_l / S_j. `predict` gains 2x by it.
    """
    n_labels, n_groups = scores.shape
    losses, gradient = np.zeros(n_groups), np.zeros((n_labels, n_groups))
    pairs = np.empty((n_labels * (n_labels - 1) // 2, n_groups))
    skills, totals = np.empty(n_labels), np.empty(n_labels + 1)
    labels = np.empty(n_labels, np.uint32)
    leading = np.empty((n_labels, n_labels))  # -Hessian_jl / v_l from the rows with j before l
    for group in range(n_groups):
        for j in range(n_labels):
            skills[j] = math.exp(scores[j, group])
        leading.fill(0)
        for i in range(spans[0, group], spans[1, group]):
            count, weight, total = n_observed[i], weights[i], 0.0
            totals[count] = 0
            for place in range(count - 1, -1, -1):
                labels[place] = order[place, i]
                total += skills[labels[place]]
                totals[place] = total
            a, b, product = 0.0, 0.0, 1.0
            for place in range(count):
                label, c, share = labels[place], weight * chosen[place, i], 1 / totals[place]
                q, r = skills[label] * share, totals[place + 1] * share
                gradient[label, group] += q * (a + c) - c
                reach = q * (b + c) * share
                for later in range(np.uint64(place + 1), np.uint64(count)):
                    leading[label, labels[later]] += reach
                a, b = (a + c) * r, (b + c) * r * r
                product *= q if chosen[place, i] else 1.0
                if product < _LEAST_PRODUCT or place == count - 1:
                    losses[group] -= weight * math.log(product)
                    product = 1.0
        pair = 0
        for j in range(n_labels):
            for k in range(j + 1, n_labels):
                pairs[pair, group] = leading[j, k] * skills[k] + leading[k, j] * skills[j]
                pair += 1
    return losses, gradient, pairs


@kernel
def _advance(
    losses: Floats, ascent: Floats, active: Ints, trials: Floats, best: Floats, lowest: Floats
) -> Ints:
    """Accept each trial that lowers its group's loss and take a Newton step, or go half way back.

    Return the groups that have not converged. A small `predict` gains 1.3x on NumPy.
    """
    going = np.zeros(len(active), np.bool_)
    for i, group in enumerate(active):
        fell = losses[i] <= lowest[group]
        if fell:
            lowest[group] = losses[i]
        for j in range(len(trials)):
            if fell:
                best[j, group] = trials[j, group]
            step = -ascent[j, i] if fell else (trials[j, group] - best[j, group]) / 2
            trials[j, group] = min(max(best[j, group] + step, -_MAX_SCORE), _MAX_SCORE)
            going[i] |= abs(step) > _LAST_STEP
    return active[going]


def _solve_each(x: Floats, pairs: Floats, prior: float) -> Floats:
    """Divide each column of x by its Hessian, the prior plus the pair curvatures' Laplacian."""
    for group, curvatures in enumerate(pairs.T):
        hessian = squareform(-curvatures)
        np.fill_diagonal(hessian, prior - hessian.sum(axis=1))
        x[:, group] = np.linalg.solve(hessian, x[:, group])
    return x


@kernel(error_model="numpy", fastmath={"contract"})
def _eliminate(x: Floats, pairs: Floats, prior: float) -> Floats:
    """Do what `_solve_each` does for all groups at once. `predict` gains 1.4x on batched LAPACK.

    Eliminating a label leaves a matrix of the same form, with a larger `excess` on the diagonal, so
    it is done in place and needs no pivoting. The label's pairs become shares of its diagonal.
    """
    n_labels, n_groups = x.shape
    excess, diagonal = np.full(x.shape, prior), np.empty(n_groups)
    for i in range(n_labels):
        for g in range(n_groups):
            diagonal[g] = excess[i, g]
        for j in range(i + 1, n_labels):
            ij = _pair(i, j, n_labels)
            for g in range(n_groups):
                diagonal[g] += pairs[ij, g]
        for j in range(i + 1, n_labels):
            ij = _pair(i, j, n_labels)
            for g in range(n_groups):
                pairs[ij, g] /= diagonal[g]
            for g in range(n_groups):
                excess[j, g] += pairs[ij, g] * excess[i, g]
            for g in range(n_groups):
                x[j, g] += pairs[ij, g] * x[i, g]
            for k in range(j + 1, n_labels):
                ik, jk = _pair(i, k, n_labels), _pair(j, k, n_labels)
                for g in range(n_groups):
                    pairs[jk, g] += pairs[ij, g] * pairs[ik, g]
        for g in range(n_groups):
            x[i, g] /= diagonal[g]
    for i in range(n_labels - 1, -1, -1):
        for j in range(i + 1, n_labels):
            ij = _pair(i, j, n_labels)
            for g in range(n_groups):
                x[i, g] += pairs[ij, g] * x[j, g]
    return x


@kernel(inline="always")
def _pair(i: int, j: int, n_labels: int) -> np.uint64:
    """Return the number of the pair i < j in the order of `numpy.triu_indices`."""
    return np.uint64(i * (2 * n_labels - i - 3) // 2 + j - 1)
