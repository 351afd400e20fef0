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
from pelara.distributions.sampling import count_draws
from pelara.errors import InputError
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.rankings.labels import in_label_order, parameter_labels
from pelara.rankings.positions import dense_positions, from_scores

_MAX_NEWTON_STEPS = 100
# Newton's method converges quadratically, so a last step of this length leaves far less error.
_LAST_STEP = 0.03
_WIDEST_START = 300.0  # The ratio of any two skills is then a finite number.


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
    shape = count_draws(size, len(scores)), scores.shape[1]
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
    start = theta[:, None] * ((n_labels + 1) / 2 - centers)
    scores = np.clip(start, -_WIDEST_START, _WIDEST_START)
    trials, lowest, active = scores.copy(), np.full(n_groups, np.inf), np.arange(n_groups)
    for _ in range(_MAX_NEWTON_STEPS):
        terms = likelihood.sum_blocks(trials.take(active, axis=0), active, size)
        active = _advance(*terms, prior, active, trials, scores, lowest)
        if not active.size:
            break
    return trials


@njit(cache=True)
def _advance(
    losses: Floats,
    gradient: Floats,
    pair_curvature: Floats,
    prior: float,
    active: Ints,
    trials: Floats,
    scores: Floats,
    lowest: Floats,
) -> Ints:
    """Accept each trial that lowers its group's loss and take a Newton step, or go half way back.

    Return the groups that have not converged.
    """
    n_labels = scores.shape[1]
    step, hessian = np.empty(n_labels), np.empty((n_labels, n_labels))
    going = np.zeros(len(active), np.bool_)
    for i, group in enumerate(active):
        loss = losses[i]
        for j in range(n_labels):
            loss += prior / 2 * trials[group, j] ** 2
        if loss <= lowest[group]:
            lowest[group] = loss
            for j in range(n_labels):
                scores[group, j] = trials[group, j]
                step[j] = -gradient[i, j] - prior * trials[group, j]
            _divide_by_hessian(step, pair_curvature[i], prior, hessian)
        else:
            for j in range(n_labels):
                step[j] = (trials[group, j] - scores[group, j]) / 2
        for j in range(n_labels):
            trials[group, j] = scores[group, j] + step[j]
            going[i] |= abs(step[j]) > _LAST_STEP
    return active[going]


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _divide_by_hessian(x: Floats, pair_curvature: Floats, prior: float, hessian: Floats) -> None:
    """Divide x in place by the Laplacian of the pair curvatures plus the prior.

    That matrix is symmetric and diagonally dominant, so elimination needs no pivoting. For so few
    labels it is several times faster than a call of LAPACK.
    """
    n_labels, pair = len(x), 0
    for i in range(n_labels):
        hessian[i, i] = prior
    for i in range(n_labels):
        for j in range(i + 1, n_labels):
            hessian[i, j] = -pair_curvature[pair]
            hessian[i, i] += pair_curvature[pair]
            hessian[j, j] += pair_curvature[pair]
            pair += 1
    for i in range(n_labels):
        for j in range(i + 1, n_labels):
            factor = hessian[i, j] / hessian[i, i]
            x[j] -= factor * x[i]
            for column in range(np.uint64(j), np.uint64(n_labels)):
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
