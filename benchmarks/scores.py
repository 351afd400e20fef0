"""The functions of `pelara.metrics`."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from scipy import stats
from scipy.special import softmax
from sklearn import metrics as sklearn_metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import Case, Job, same_result
from benchmarks.inputs import MILLION, dense, random_scores
from benchmarks.neighbors import scikit_lr
from pelara import metrics, rankings
from pelara.arrays import Floats, Ints

_N_BINS = 10


def of_rankings(n_rows: int = MILLION) -> Iterator[Case]:
    sklr = scikit_lr().metrics
    pair = tuple(rankings.from_scores(random_scores(n_rows, seed=seed)) for seed in (0, 1))
    distance = partial(sklr.kendall_distance, normalize=False)
    for function, peers in (
        (metrics.kendall_tau, {"scikit-lr": sklr.kendall_tau_score}),
        (metrics.kendall_distance, {"scikit-lr": distance, "NumPy": _mean_distance}),
        (metrics.tau_x, {"scikit-lr": sklr.tau_x_score}),
        (metrics.spearman_rho, {"SciPy": lambda A, B: stats.spearmanrho(A, B, axis=1)[0].mean()}),
        (metrics.footrule, {"SciPy": _footrule}),
    ):
        yield same_result(function, pair, peers)


def of_probabilities(n_rows: int = MILLION) -> Iterator[Case]:
    proba = softmax(random_scores(n_rows), axis=1)
    positions = rankings.from_scores(random_scores(n_rows, seed=1))
    y = positions.argmin(axis=1)
    for function, target, peer_name, peer in (
        (metrics.brier_score, y, "scikit-learn", sklearn_metrics.brier_score_loss),
        (metrics.log_loss, y, "scikit-learn", sklearn_metrics.log_loss),
        (metrics.accuracy, y, "scikit-learn", _accuracy),
        (metrics.reliability_curve, y, "scikit-learn", _reliability_curve),
        (metrics.calibration_error, y, "NumPy", calibration_error),
        (metrics.top_label_brier, positions, "scikit-learn", _top_label_brier),
    ):
        yield same_result(function, (target, proba), {peer_name: peer})

    X, y = dense(n_rows, 10, 3)
    model = LogisticRegression().fit(X[:1000], y[:1000])
    ours, peer = metrics.get_scorer("neg_log_loss"), sklearn_metrics.get_scorer("neg_log_loss")
    yield same_result(ours, (model, X, y), {"scikit-learn": peer}, name="get_scorer")


def discordant_pairs(A: Floats, B: Floats) -> Ints:
    """Kendall's distance between complete rankings, for each row."""
    A, B = np.ascontiguousarray(A.T), np.ascontiguousarray(B.T)
    return sum((A[i] < A[j]) != (B[i] < B[j]) for i, j in combinations(range(len(A)), 2))


def calibration_error(y: Ints, proba: Floats) -> float:
    confidence, hits = proba.max(axis=1), proba.argmax(axis=1) == y
    return np.abs(np.bincount(_bins(confidence), confidence - hits)).sum() / len(y)


def _bins(confidence: Floats) -> Ints:
    return np.ceil(confidence * _N_BINS).astype(int)


def _mean_distance(A: Floats, B: Floats) -> float:
    return discordant_pairs(A, B).mean()


def _footrule(A: Floats, B: Floats) -> float:
    return np.abs(stats.rankdata(A, axis=1) - stats.rankdata(B, axis=1)).sum(axis=1).mean()


def _accuracy(y: Ints, proba: Floats) -> float:
    return sklearn_metrics.accuracy_score(y, proba.argmax(axis=1))


def _reliability_curve(y: Ints, proba: Floats) -> tuple[Floats, Floats, Ints]:
    confidence = proba.max(axis=1)
    hit_rates, means = calibration_curve(proba.argmax(axis=1) == y, confidence, n_bins=_N_BINS)
    counts = np.bincount(_bins(confidence))
    return means, hit_rates, counts[counts > 0]


def _top_label_brier(Y: Floats, proba: Floats) -> float:
    return sklearn_metrics.brier_score_loss(Y.argmin(axis=1), proba)


JOBS = [
    Job(
        "metrics",
        "Metrics of a million rankings",
        "scikit-lr, SciPy, plain NumPy",
        of_rankings,
        "2x",
        itemised=True,
    ),
    Job(
        "metrics",
        "Metrics of a million probabilities",
        "scikit-learn, plain NumPy",
        of_probabilities,
        itemised=True,
    ),
]
