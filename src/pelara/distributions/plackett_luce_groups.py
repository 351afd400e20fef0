"""Many small Plackett-Luce fits at once, one for each group of rankings, by Newton's method.

As in `likelihoods`, scores have the shape (labels, groups), so that loops run along the groups.
"""

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows
from pelara.likelihoods.rankings import RankingLikelihood

_MAX_NEWTON_STEPS = 100
# Newton's method converges quadratically, so a last step of this length leaves far less error.
_LAST_STEP = 0.03
_WIDEST_START = 300.0  # The ratio of any two skills is then a finite number.
_REPEAT_WINDOW = 32  # Looking further back for an equal ranking would take quadratic time.


def estimate_groups(positions: Floats, groups: Ints, weights: Floats, prior: float) -> Floats:
    """Return (n, K) scores: a model for each row of `groups`, which lists rows of `positions`.

    They maximise the weighted log likelihood minus `prior * |scores|^2 / 2`. All groups take their
    steps together, and each leaves when it has converged.
    """
    n_groups, n_labels = len(groups), positions.shape[1]
    rows, totals, bounds = _merge_repeats(positions, groups, weights)
    likelihood = RankingLikelihood(positions.take(rows, axis=0), totals)
    starts, stops = bounds[:-1], bounds[1:]
    # Newton's method creeps towards nearly unanimous groups; a Mallows fit gets close at once.
    centers, theta = mallows.estimate_groups(positions, groups, weights, prior * n_labels)
    guess = theta * ((n_labels + 1) / 2 - centers.T)
    trials = guess.clip(-_WIDEST_START, _WIDEST_START).copy()
    best, lowest, active = trials.copy(), np.full(n_groups, np.inf), np.arange(n_groups)
    for _ in range(_MAX_NEWTON_STEPS):
        terms = likelihood.sum_blocks(trials.take(active, axis=1), starts[active], stops[active])
        active = _advance(*terms, prior, active, trials, best, lowest)
        if not active.size:
            break
    return trials.T


@njit(cache=True)
def _merge_repeats(positions: Floats, groups: Ints, weights: Floats) -> tuple[Ints, Floats, Ints]:
    """Neighbours often agree. Return each group's distinct rankings and their total weights.

    Those of group i lie between bounds[i] and bounds[i + 1], the third result.
    """
    rows, totals = np.empty(groups.size, np.intp), np.zeros(groups.size)
    keys, bounds = np.empty(groups.size), np.zeros(len(groups) + 1, np.intp)
    count = 0
    for group in range(len(groups)):
        for member, row in enumerate(groups[group]):
            key = 0.0  # Equal rankings have equal keys, and others seldom do.
            for j in range(positions.shape[1]):
                key = key * 0.9 + (0.0 if np.isnan(positions[row, j]) else positions[row, j])
            slot = max(bounds[group], count - _REPEAT_WINDOW)
            while slot < count and not (keys[slot] == key and _equal(positions, rows[slot], row)):
                slot += 1
            rows[slot], keys[slot] = row, key
            totals[slot] += weights[group, member]
            count += slot == count
        bounds[group + 1] = count
    return rows[:count], totals[:count], bounds


@njit(cache=True, inline="always")
def _equal(positions: Floats, row: int, other: int) -> bool:
    equal = True
    for j in range(positions.shape[1]):
        ours, theirs = positions[row, j], positions[other, j]
        equal &= (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return equal


@njit(cache=True)
def _advance(
    losses: Floats,
    gradient: Floats,
    pair_curvature: Floats,
    prior: float,
    active: Ints,
    trials: Floats,
    best: Floats,
    lowest: Floats,
) -> Ints:
    """Accept each trial that lowers its group's loss and take a Newton step, or go half way back.

    Return the groups that have not converged.
    """
    for j in range(len(trials)):
        for i, group in enumerate(active):
            losses[i] += prior / 2 * trials[j, group] ** 2
            gradient[j, i] += prior * trials[j, group]
    _divide_by_hessian(gradient, pair_curvature, prior)
    going = np.zeros(len(active), np.bool_)
    for i, group in enumerate(active):
        fell = losses[i] <= lowest[group]
        if fell:
            lowest[group] = losses[i]
        for j in range(len(trials)):
            if fell:
                best[j, group] = trials[j, group]
            step = -gradient[j, i] if fell else (trials[j, group] - best[j, group]) / 2
            trials[j, group] = best[j, group] + step
            going[i] |= abs(step) > _LAST_STEP
    return active[going]


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _divide_by_hessian(x: Floats, pairs: Floats, prior: float) -> None:
    """Divide each column of x by its Hessian: the Laplacian of its pair curvatures plus the prior.

    Eliminating a label leaves a matrix of the same form, so it is done in place and needs no
    pivoting. The label's pair with j becomes its share, curvature / diagonal.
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


@njit(cache=True, inline="always")
def _pair(i: int, j: int, n_labels: int) -> np.uint64:
    """Return the number of the pair i < j in the order of `numpy.triu_indices`."""
    return np.uint64(i * (2 * n_labels - i - 3) // 2 + j - 1)
