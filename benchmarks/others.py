"""RPC, calibration, the metrics of probabilities, and how fits grow with the rows."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from sklearn import metrics as peer_metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression

import pelara
from benchmarks.harness import Case, Job
from benchmarks.inputs import dense, real_sets
from benchmarks.rankings import same_result
from pelara import metrics, rankings
from pelara.arrays import Features, Floats

_GROWING = [
    "PlackettLuceClassifier",
    "PairwiseCouplingClassifier",
    "OneVsRestLogisticClassifier",
    "PlackettLuceRanker",
    "PairwiseRanker",
    "GaussianMixtureRanker",
    "NeighborsRanker",
]


def one_fit_per_pair(X: Features, Y: Floats) -> None:
    for i, j in combinations(range(Y.shape[1]), 2):
        if len(np.unique(wins := Y[:, i] < Y[:, j])) == 2:
            LogisticRegression(solver="newton-cholesky").fit(X, wins)


def pairwise_rankers() -> Iterator[Case]:
    for name, X, Y in real_sets("ranking-records"):
        ours = partial(pelara.PairwiseRanker(C=1).fit, X, Y)
        yield Case(name, ours, {"newton-cholesky": partial(one_fit_per_pair, X, Y)})


def calibration() -> Iterator[Case]:
    """Both sides wrap the same classifier, so this compares the wrappers."""
    X, y = dense(20_000, 20, 5)
    base = pelara.PlackettLuceClassifier(C=1)
    for method in "isotonic", "temperature":
        ours = pelara.CalibratedClassifier(base, method=method)
        peer = CalibratedClassifierCV(base, method=method, ensemble=False)
        yield Case(method, partial(ours.fit, X, y), {"scikit-learn": partial(peer.fit, X, y)})


def probability_metrics() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    y, proba = rng.integers(10, size=10**6), rng.dirichlet(np.ones(10), 10**6)
    for ours, peer in (
        (metrics.brier_score, peer_metrics.brier_score_loss),
        (metrics.log_loss, peer_metrics.log_loss),
        (metrics.accuracy, lambda y, proba: peer_metrics.accuracy_score(y, proba.argmax(axis=1))),
    ):
        calls = partial(ours, y, proba), partial(peer, y, proba)
        yield same_result(ours.__name__, calls[0], "scikit-learn", calls[1])


def growth() -> Iterator[Case]:
    """The peer is the same fit on a tenth of the rows, so 0.1x is linear growth."""
    X, classes = dense(200_000, 20, 5)
    rng = np.random.default_rng(0)
    positions = rankings.from_scores(X[:, :5] + rng.gumbel(size=(len(X), 5)))
    for name in _GROWING:
        fit, y = getattr(pelara, name)().fit, positions if name.endswith("Ranker") else classes
        tenth = partial(fit, X[:20_000], y[:20_000])
        yield Case(name, partial(fit, X, y), {"a tenth of the rows": tenth})


JOBS = [
    Job("rpc", "`PairwiseRanker.fit`, 21 sets", "none", pairwise_rankers),
    Job("calibration", "`CalibratedClassifier.fit`", "none", calibration),
    Job("brier", "Metrics of probabilities, a million rows", "none", probability_metrics),
    Job("growth", "Ten times the rows", "at least 0.083x", growth, memory=True),
]
