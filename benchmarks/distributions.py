"""The distributions over rankings of ten labels.

The peers are plain NumPy for complete rankings. choix does some of this too, in Python loops.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax

from benchmarks.harness import Case, Job, same_result
from benchmarks.inputs import random_scores
from benchmarks.scores import discordant_pairs
from pelara.arrays import Floats, Ints
from pelara.distributions import explicit, mallows, plackett_luce

_N_ROWS = 200_000
_THETA = 0.5


def of_plackett_luce(n_rows: int = _N_ROWS) -> Iterator[Case]:
    scores = random_scores(n_rows)
    Y = plackett_luce.sample(scores, random_state=0)
    for function, arguments, peer in (
        (plackett_luce.log_probability, (Y, scores), lambda Y, S: np.log(ranking_proba(Y, S))),
        (plackett_luce.probability, (Y, scores), ranking_proba),
        (plackett_luce.sample, (scores, None, 0), _sample_by_gumbel_noise),
        (plackett_luce.mode, (scores,), by_falling_score),
        (plackett_luce.top_label_probabilities, (scores,), partial(softmax, axis=1)),
        (plackett_luce.pairwise_probabilities, (scores,), pairwise_proba),
    ):
        yield same_result(function, arguments, {"NumPy": peer})


def of_mallows(n_rows: int = _N_ROWS) -> Iterator[Case]:
    centers = plackett_luce.mode(random_scores(n_rows))
    center, thetas = centers[0], np.linspace(0.1, 2, n_rows)
    Y = mallows.sample(center, _THETA, n_rows, random_state=0)
    for function, arguments, peer in (
        (mallows.log_probability, (Y, center, _THETA), _log_proba),
        (mallows.probability, (Y, center, _THETA), lambda *given: np.exp(_log_proba(*given))),
        (mallows.sample, (center, _THETA, n_rows, 0), _sample_by_insertion),
        (mallows.top_label_probabilities, (centers, thetas), _top_labels),
        (mallows.pairwise_probabilities, (centers, thetas), _pairs),
    ):
        yield same_result(function, arguments, {"NumPy": peer})
    yield same_result(_flat(mallows.estimate), (Y,), {"NumPy": _flat(_estimate)}, 1e-4, "estimate")


def of_listed_rankings(n_rows: int = 20_000) -> Iterator[Case]:
    listed = 1.0 + np.array(list(permutations(range(5))))
    proba = softmax(random_scores(n_rows, len(listed)), axis=1)
    peers = {"NumPy": lambda Y, P: P @ (Y == 1)}
    yield same_result(explicit.top_label_probabilities, (listed, proba), peers)


def by_falling_score(scores: Floats) -> Floats:
    positions = np.empty_like(scores)
    np.put_along_axis(positions, np.argsort(-scores), np.arange(1, scores.shape[1] + 1), axis=1)
    return positions


def ranking_proba(Y: Floats, scores: Floats) -> Floats:
    skills = np.exp(np.take_along_axis(scores, np.argsort(-Y), axis=1))  # The last label first.
    return (skills / skills.cumsum(axis=1)).prod(axis=1)


def pairwise_proba(scores: Floats) -> Floats:
    return expit(scores[:, :, None] - scores[:, None, :])


def _sample_by_gumbel_noise(scores: Floats, _size: None, seed: int) -> Floats:
    return by_falling_score(scores + np.random.default_rng(seed).gumbel(size=scores.shape))


def _log_proba(Y: Floats, center: Floats, theta: float) -> Floats:
    log_normaliser = np.log(np.exp(-theta * np.arange(len(center))).cumsum()).sum()
    return -theta * discordant_pairs(Y, center) - log_normaliser


def _sample_by_insertion(center: Floats, theta: float, size: int, seed: int) -> Ints:
    totals = np.exp(-theta * np.arange(len(center))).cumsum()
    draws = np.random.default_rng(seed).random((size, len(center))) * totals
    places = np.empty((len(center), size), int)
    for j in range(len(center)):
        places[j] = j - totals.searchsorted(draws[:, j])
        places[:j] += places[:j] >= places[j]
    return places[center.astype(int) - 1].T + 1


def _top_labels(centers: Floats, thetas: Floats) -> Floats:
    return softmax(-thetas[:, None] * centers, axis=1)


def _pairs(centers: Floats, thetas: Floats) -> Floats:
    """Mallows (1957): a gap g is kept with probability h(g + 1) - h(g), h(g) = g / (1 - q^g)."""
    n_rows, n_labels = centers.shape
    gaps = np.arange(1, n_labels + 1)
    kept = np.diff(gaps / -np.expm1(-thetas[:, None] * gaps), axis=1)
    by_gap = np.c_[1 - kept[:, ::-1], np.full(n_rows, 0.5), kept]
    places = centers.astype(int)
    columns = places[:, None, :] - places[:, :, None] + n_labels - 1
    return by_gap[np.arange(n_rows)[:, None, None], columns]


def _estimate(Y: Floats) -> tuple[Floats, float]:
    """The Borda count, and the theta whose mean distance is the observed one."""
    center = by_falling_score(-Y.mean(axis=0, keepdims=True))[0]
    observed, jumps = discordant_pairs(Y, center).mean(), np.arange(len(center))

    def excess(theta: float) -> float:
        odds = np.exp(-theta * jumps)
        return ((odds * jumps).cumsum() / odds.cumsum()).sum() - observed

    return center, brentq(excess, 0, 30)


def _flat(estimate: Callable[[Floats], tuple[Floats, float]]) -> Callable[[Floats], Floats]:
    return lambda Y: np.append(*estimate(Y))


_PEER = "Plain NumPy that checks nothing"
JOBS = [
    Job("distributions", "`plackett_luce`, 200,000 rows", _PEER, of_plackett_luce, itemised=True),
    Job("distributions", "`mallows`, 200,000 rows", _PEER, of_mallows, itemised=True),
    Job("distributions", "`explicit`, 20,000 rows", _PEER, of_listed_rankings),
]
