"""Many small Plackett-Luce fits at once, one for each group of rankings, by Newton's method.

As in `likelihoods`, scores have the shape (labels, groups), so that loops run along the groups.
"""

import numpy as np
from numba import njit
from scipy.spatial.distance import squareform

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows
from pelara.likelihoods.rankings import RankingLikelihood

_MAX_NEWTON_STEPS = 100
# Newton's method converges quadratically, so a last step of this length leaves far less error.
_LAST_STEP = 0.03
_MAX_START = 300.0  # The ratio of any two skills is then a finite number.
_MAX_SCORE = 680.0  # Sums and inverses of the skills are then finite.
_MAX_LABELS_TO_ELIMINATE = 60  # With more, LAPACK is faster, one group at a time.
_KEY_BASE = 0.9  # Any base serves whose powers seldom add up alike and do not overflow.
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
    trials = guess.clip(-_MAX_START, _MAX_START).copy()
    best, lowest = trials.copy(), np.full(n_groups, np.inf)
    active: Ints = np.arange(n_groups)
    divide_by_hessian = _eliminate if n_labels <= _MAX_LABELS_TO_ELIMINATE else _solve_each
    for _ in range(_MAX_NEWTON_STEPS):
        scores = trials.take(active, axis=1)
        losses, gradient, pairs = likelihood.sum_blocks(scores, starts[active], stops[active])
        ascent = divide_by_hessian(gradient + prior * scores, pairs, prior)
        active = _advance(losses, ascent, prior, active, trials, best, lowest)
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
                key = key * _KEY_BASE + (0.0 if np.isnan(positions[row, j]) else positions[row, j])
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
    ascent: Floats,
    prior: float,
    active: Ints,
    trials: Floats,
    best: Floats,
    lowest: Floats,
) -> Ints:
    """Accept each trial that lowers its group's loss and take a Newton step, or go half way back.

    Return the groups that have not converged.
    """
    going = np.zeros(len(active), np.bool_)
    for i, group in enumerate(active):
        loss = losses[i]
        for j in range(len(trials)):
            loss += prior / 2 * trials[j, group] ** 2
        fell = loss <= lowest[group]
        if fell:
            lowest[group] = loss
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


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _eliminate(x: Floats, pairs: Floats, prior: float) -> Floats:
    """Do what `_solve_each` does, for all groups at once.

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


@njit(cache=True, inline="always")
def _pair(i: int, j: int, n_labels: int) -> np.uint64:
    """Return the number of the pair i < j in the order of `numpy.triu_indices`."""
    return np.uint64(i * (2 * n_labels - i - 3) // 2 + j - 1)
