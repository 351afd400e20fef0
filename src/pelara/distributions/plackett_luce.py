"""The Plackett-Luce model (Cheng and Hüllermeier 2012, Eq. 7 to 9).

    P(ranking | v) = prod_i  v[i-th label] / sum of v over the labels from place i on

`scores` are the log skills, log v: K numbers for one distribution, or (n, K) for one per row.
"""

from typing import Any

import numpy as np
from numba import njit
from scipy.special import expit, softmax

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows
from pelara.errors import InputError
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.rankings.labels import in_label_order, parameter_labels
from pelara.rankings.positions import dense_positions, from_scores

_MAX_NEWTON_STEPS = 100
# Newton's method converges quadratically, so a last step of this length leaves far less error.
_LAST_STEP = 0.03


def log_probability(Y: Any, scores: Any) -> Floats:
    """Return the log probability of each row: a complete, incomplete, top-k or tied ranking."""
    Y = in_label_order(Y, parameter_labels(scores))
    positions, scores = np.asarray(dense_positions(Y)), _check_scores(scores)
    if scores.shape not in (positions.shape, positions.shape[1:], (1, positions.shape[1])):
        raise InputError(f"The rankings have shape {positions.shape}, the scores {scores.shape}.")
    label_major = np.broadcast_to(scores, positions.shape).T.copy()
    return -RankingLikelihood(positions).evaluate(label_major)[0]


def probability(Y: Any, scores: Any) -> Floats:
    """Return the probability that a drawn ranking agrees with all that each row states."""
    return np.exp(log_probability(Y, scores))


def sample(scores: Any, size: int | None = None, random_state: Any = None) -> Floats:
    """Draw one ranking for each row of scores, or `size` rankings from one row."""
    scores = np.atleast_2d(_check_scores(scores))
    shape = scores.shape if size is None else (size, scores.shape[1])
    # Sorting scores plus Gumbel noise makes the successive choices of Eq. 9 all at once.
    noise = np.random.default_rng(random_state).gumbel(size=shape)
    return from_scores(scores + noise, break_ties=True)


def mode(scores: Any) -> Floats:
    """Return the most probable ranking: the labels by falling skill."""
    scores = _check_scores(scores)
    return from_scores(np.atleast_2d(scores), break_ties=True).reshape(scores.shape)


def top_label_probabilities(scores: Any) -> Floats:
    """Return each label's probability of being first: the normalised skills of Eq. 8."""
    return softmax(_check_scores(scores), axis=-1)


def pairwise_probabilities(scores: Any) -> Floats:
    """Return v[i] / (v[i] + v[j]), the probability that label i precedes j, at [..., i, j]."""
    scores = _check_scores(scores)
    return expit(scores[..., :, None] - scores[..., None, :])


def estimate_groups(positions: Floats, groups: Ints, weights: Floats, prior: float) -> Floats:
    """Return the scores of a model for each row of `groups`, which lists rows of `positions`.

    They maximise the weighted log likelihood minus `prior * |scores|^2 / 2`. All groups take their
    Newton steps together, and each leaves when it has converged.
    """
    (n_groups, size), n_labels = groups.shape, positions.shape[1]
    likelihood = RankingLikelihood(positions[groups.ravel()], weights.ravel())
    # Newton's method creeps towards nearly unanimous groups; a Mallows fit gets close at once.
    centers, theta = mallows.estimate_groups(positions, groups, weights, prior * n_labels)
    scores = theta[:, None] * ((n_labels + 1) / 2 - centers)
    steps = np.zeros_like(scores)
    lowest, active = np.full(n_groups, np.inf), np.arange(n_groups)
    for _ in range(_MAX_NEWTON_STEPS):
        trial = scores[active] + steps[active]
        by_row = np.repeat(trial.T, size, axis=1)
        losses, gradient = likelihood.evaluate(by_row)
        loss = _sum_groups(losses, size) + prior / 2 * np.einsum("ij,ij->i", trial, trial)
        newton = -prior * trial - _sum_groups(gradient, size)
        _solve(likelihood.pair_curvature(by_row), prior, newton)

        fell = loss <= lowest[active]
        scores[active[fell]], lowest[active[fell]] = trial[fell], loss[fell]
        steps[active] = np.where(fell[:, None], newton, steps[active] / 2)
        going = np.abs(steps[active]).max(axis=1) > _LAST_STEP
        if not going.any():
            break
        if not going.all():
            active = active[going]
            likelihood = likelihood.take(np.flatnonzero(np.repeat(going, size)))
    return scores + steps


def _sum_groups(by_row: Floats, size: int) -> Floats:
    return np.einsum("...gs->g...", by_row.reshape(*by_row.shape[:-1], -1, size), order="C")


@njit(cache=True, error_model="numpy")
def _solve(pair_curvature: Floats, prior: float, right: Floats) -> None:
    """Divide `right` by each group's Hessian: the Laplacian of its pair curvatures plus the prior.

    That matrix is symmetric and diagonally dominant, so elimination needs no pivoting.
    """
    n_groups, n_labels = right.shape
    size = pair_curvature.shape[1] // n_groups
    hessian = np.empty((n_labels, n_labels))
    for group in range(n_groups):
        x, pair = right[group], 0
        for i in range(n_labels):
            hessian[i, i] = prior
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                curvature = 0.0
                for row in range(group * size, (group + 1) * size):
                    curvature += pair_curvature[pair, row]
                hessian[i, j] = -curvature
                hessian[i, i] += curvature
                hessian[j, j] += curvature
                pair += 1
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                factor = hessian[i, j] / hessian[i, i]
                x[j] -= factor * x[i]
                for column in range(j, n_labels):
                    hessian[j, column] -= factor * hessian[i, column]
        for i in range(n_labels - 1, -1, -1):
            for j in range(i + 1, n_labels):
                x[i] -= hessian[i, j] * x[j]
            x[i] /= hessian[i, i]


def _check_scores(scores: Any) -> Floats:
    scores = np.asarray(scores, dtype=np.float64)
    if scores.ndim not in (1, 2):
        raise InputError(f"Scores must have shape (K,) or (n, K), not {scores.shape}.")
    if not np.isfinite(scores).all():
        row, column = np.argwhere(~np.isfinite(np.atleast_2d(scores)))[0]
        raise InputError(f"The score in row {row}, column {column} is not finite.")
    return scores
