"""The Plackett-Luce model (Cheng and Hüllermeier 2012, Eq. 7 to 9).

    P(ranking | v) = prod_i  v[i-th label] / sum of v over the labels from place i on

`scores` are the log skills, log v: K numbers for one distribution, or (n, K) for one per row.
"""

from typing import Any

import numpy as np
from scipy.special import expit, softmax

from pelara.arrays import Floats
from pelara.distributions.sampling import how_many
from pelara.errors import InputError
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.rankings.labels import column_names, in_label_order
from pelara.rankings.positions import check_rankings, from_scores

_CELLS_PER_BATCH = 2**14  # Larger batches fall out of the processor's cache.


def log_probability(Y: Any, scores: Any) -> Floats:
    """Return the (n,) logarithms of `probability`, for (n, K) positions Y and the `scores`.

    >>> log_probability([[1, 2]], scores=[0, 0]).round(3)
    array([-0.693])
    """
    Y = in_label_order(Y, column_names(scores))
    positions, scores = check_rankings(Y), _check_scores(scores)
    if scores.shape not in (positions.shape, positions.shape[1:], (1, positions.shape[1])):
        raise InputError(f"The rankings have shape {positions.shape}, the scores {scores.shape}.")
    scores, losses = np.broadcast_to(scores, positions.shape), np.empty(len(positions))
    step = max(_CELLS_PER_BATCH // positions.shape[1], 1)
    for start in range(0, len(positions), step):
        rows = slice(start, start + step)
        losses[rows] = RankingLikelihood(positions[rows]).evaluate(scores[rows].T)[0]
    return -losses


def probability(Y: Any, scores: Any) -> Floats:
    """Return the (n,) chances that a drawn ranking agrees with all that the (n, K) Y states.

    Y holds complete, incomplete, top-k or tied rankings. `scores` are log skills, (K,) or (n, K).

    >>> probability([[1, 2, 3], [1, 2, 2]], scores=np.log([5, 3, 2]))
    array([0.3, 0.5])
    """
    return np.exp(log_probability(Y, scores))


def sample(scores: Any, size: int | None = None, random_state: Any = None) -> Floats:
    """Draw (n, K) positions: one for each row of (n, K) `scores`, or `size` from (K,) scores.

    `random_state` is a seed or a NumPy generator.

    >>> sample([0, 50], size=1, random_state=0)
    array([[2., 1.]])
    """
    scores = np.atleast_2d(_check_scores(scores))
    shape = how_many(size, len(scores)), scores.shape[1]
    # Sorting scores plus Gumbel noise makes the successive choices of Eq. 9 all at once.
    noise = np.random.default_rng(random_state).gumbel(size=shape)
    return from_scores(scores + noise, break_ties=True)


def mode(scores: Any) -> Floats:
    """Return the most probable positions, (..., K): the labels by falling (..., K) `scores`.

    >>> mode([0.1, -2, 3])
    array([2., 3., 1.])
    """
    scores = _check_scores(scores)
    return from_scores(np.atleast_2d(scores), break_ties=True).reshape(scores.shape)


def top_label_probabilities(scores: Any) -> Floats:
    """Return each label's probability of being first (Eq. 8), (..., K) like the `scores`.

    >>> top_label_probabilities(np.log([3, 1]))
    array([0.75, 0.25])
    """
    return softmax(_check_scores(scores), axis=-1)


def pairwise_probabilities(scores: Any) -> Floats:
    """Turn (..., K) `scores` into (..., K, K): the probability that label i precedes label j.

    >>> pairwise_probabilities(np.log([3, 1]))[0]
    array([0.5 , 0.75])
    """
    scores = _check_scores(scores)
    return expit(scores[..., :, None] - scores[..., None, :])


def _check_scores(scores: Any) -> Floats:
    scores = np.asarray(scores, dtype=np.float64)
    if scores.ndim not in (1, 2):
        raise InputError(f"Scores must have shape (K,) or (n, K), not {scores.shape}.")
    if not np.isfinite(scores).all():
        row, column = np.argwhere(~np.isfinite(np.atleast_2d(scores)))[0]
        raise InputError(f"The score in row {row}, column {column} is not finite.")
    return scores
