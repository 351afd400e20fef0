"""The neighbour rankers, LR-GMM's predictions, ranking metrics and converters."""

import pickle
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats
from sklearn.model_selection import train_test_split

from benchmarks.harness import Case, Job, Unavailable
from benchmarks.inputs import real_sets
from pelara import GaussianMixtureRanker, NeighborsRanker, metrics, rankings

_N_NEIGHBORS = 10
_MILLION_ROWS = (1_000_000, 10)


def scikit_lr():
    try:
        import sklr.metrics
        import sklr.neighbors
    except ImportError:
        raise Unavailable("install scikit-lr 0.3.0, which needs Python 3.13") from None
    return sklr


def splits() -> Iterator[tuple]:
    """Yield the name, X_train, X_test, Y_train and Y_test of each set without ties."""
    for name, X, Y in real_sets("ranking"):
        if (Y.max(axis=1) == Y.shape[1]).all():
            yield name, *train_test_split(X, Y, test_size=0.1, random_state=0)


def fit_and_predict(ranker, X_train, Y_train, X_test):
    return ranker.fit(X_train, Y_train).predict(X_test)


def compared(name: str, ours, peer_name: str, peer, Y_test, note: str = "") -> Case:
    """The loss is the number of discordant pairs plus one, since small test sets may have none."""
    predictions = ours(), peer()
    tau, peer_tau = (metrics.kendall_tau(Y_test, Y) for Y in predictions)
    loss, peer_loss = (len(Y) * metrics.kendall_distance(Y_test, Y) + 1 for Y in predictions)
    note = f"tau {tau:.3f} against {peer_tau:.3f}{note}"
    return Case(name, ours, {peer_name: peer}, note, loss / peer_loss)


def neighbors(model: str) -> Iterator[Case]:
    peer = scikit_lr().neighbors.KNeighborsLabelRanker(_N_NEIGHBORS, model=model.replace("-", "_"))
    for name, X_train, X_test, Y_train, Y_test in splits():
        ours, theirs = (
            partial(fit_and_predict, ranker, X_train, Y_train, X_test)
            for ranker in (NeighborsRanker(_N_NEIGHBORS, model), peer)
        )
        yield compared(name, ours, "scikit-lr", theirs, Y_test)


def prototypes() -> Iterator[Case]:
    for name, X_train, X_test, Y_train, Y_test in splits():
        if len(X_train) + len(X_test) > 10_000:
            pair = [r.fit(X_train, Y_train) for r in (GaussianMixtureRanker(), NeighborsRanker())]
            ours, theirs = (partial(ranker.predict, X_test) for ranker in pair)
            size, peer_size = (len(pickle.dumps(ranker)) for ranker in pair)
            yield compared(
                name, ours, "ib-pl", theirs, Y_test, f", {peer_size / size:.0f}x smaller"
            )


def same_result(name: str, ours, peer_name: str, peer) -> Case:
    np.testing.assert_allclose(ours(), peer(), atol=1e-9)
    return Case(name, ours, {peer_name: peer})


def ranking_metrics() -> Iterator[Case]:
    peer, rank = scikit_lr().metrics, partial(stats.rankdata, axis=1)
    A, B = map(rankings.from_scores, np.random.default_rng(0).random((2, *_MILLION_ROWS)))
    for ours, peer_name, theirs in (
        (metrics.kendall_tau, "scikit-lr", peer.kendall_tau_score),
        (metrics.kendall_distance, "scikit-lr", partial(peer.kendall_distance, normalize=False)),
        (metrics.tau_x, "scikit-lr", peer.tau_x_score),
        (metrics.spearman_rho, "SciPy", lambda a, b: stats.spearmanrho(a, b, axis=1)[0].mean()),
        (metrics.footrule, "SciPy", lambda a, b: np.abs(rank(a) - rank(b)).sum(axis=1).mean()),
    ):
        yield same_result(ours.__name__, partial(ours, A, B), peer_name, partial(theirs, A, B))


def converters() -> Iterator[Case]:
    scores = np.random.default_rng(0).random(_MILLION_ROWS)
    positions, orderings = rankings.from_scores(scores), np.argsort(-scores, axis=1)
    rank = partial(stats.rankdata, method="dense", axis=1)
    for ours, value, peer_name, theirs in (
        (rankings.from_scores, scores, "SciPy", lambda: rank(-scores)),
        (rankings.to_scores, positions, "SciPy", lambda: rank(-positions)),
        (rankings.dense_positions, scores, "SciPy", lambda: rank(scores)),
        (rankings.from_orderings, orderings, "NumPy", lambda: orderings.argsort(axis=1) + 1),
        (rankings.to_orderings, positions, "NumPy", lambda: positions.argsort(axis=1)),
    ):
        yield same_result(ours.__name__, partial(ours, value), peer_name, theirs)


JOBS = [
    Job("ib-m", "`NeighborsRanker`, Mallows", "2x", partial(neighbors, "mallows")),
    Job("ib-pl", "`NeighborsRanker`, Plackett-Luce", "2x", partial(neighbors, "plackett-luce")),
    Job("lr-gmm", "`GaussianMixtureRanker.predict` against IB-PL", "10x on each", prototypes),
    Job("metrics", "Ranking metrics, a million rows", "2x", ranking_metrics),
    Job("converters", "Ranking converters, a million rows", "2x", converters),
]
