"""The rankers that look for what is near: neighbours, and the prototypes of LR-GMM."""

import pickle
from collections.abc import Iterator
from functools import cache, partial
from types import ModuleType
from typing import Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans

from benchmarks.harness import Case, Job, Unavailable
from benchmarks.held_out import Fitted, Split, against
from benchmarks.inputs import real_sets
from pelara import GaussianMixtureRanker, NeighborsRanker, metrics
from pelara.arrays import Floats

_N_NEIGHBORS = 10
_LARGE_SET = 10_000


class ClusterRanker(BaseEstimator):
    """The plainest prototypes: k-means clusters, each with the mean positions of its rows."""

    def __init__(self, n_clusters: int) -> None:
        self.n_clusters = n_clusters

    def fit(self, X: Floats, Y: Floats) -> Self:
        self.clusters_ = KMeans(self.n_clusters, random_state=0).fit(X)
        self.positions_ = pd.DataFrame(Y).groupby(self.clusters_.labels_).mean().to_numpy()
        return self

    def predict(self, X: Floats) -> Floats:
        return self.positions_[self.clusters_.predict(X)]


def scikit_lr() -> ModuleType:
    try:
        import sklr.metrics
        import sklr.neighbors
    except ImportError:
        raise Unavailable("install scikit-lr 0.3.0, which needs Python 3.13") from None
    return sklr


@cache
def _splits() -> dict[str, Split]:
    """The sets without ties, which scikit-lr's label rankers refuse."""
    return {
        name: Split.of(X, Y, test_size=0.1)
        for name, X, Y in real_sets("ranking")
        if (Y.max(axis=1) == Y.shape[1]).all()
    }


def local_models(model: str) -> Iterator[Case]:
    """The peer gets its faster search."""
    ranker = scikit_lr().neighbors.KNeighborsLabelRanker
    for name, split in _splits().items():
        ours = Fitted.on(split, NeighborsRanker(_N_NEIGHBORS, model))
        template = ranker(_N_NEIGHBORS, model=model.replace("-", "_"))
        tree, brute = (
            Fitted.on(split, template.set_params(algorithm=search))
            for search in ("kd_tree", "brute")
        )
        yield Case(
            name,
            ours.fit_and_predict,
            {"kd_tree": tree.fit_and_predict, "brute": brute.fit_and_predict},
            f"tau {_tau(split, ours):.3f} against {_tau(split, tree):.3f}",
            ours.loss / tree.loss,
            has_n_jobs=True,
        )


def _tau(split: Split, ranker: Fitted) -> float:
    return metrics.kendall_tau(split.y_test, ranker.predict())


@cache
def _prototypes_of_large_sets() -> list[tuple[str, Split, Fitted]]:
    return [
        (name, split, Fitted.on(split, GaussianMixtureRanker()))
        for name, split in _splits().items()
        if len(split.X_train) + len(split.X_test) > _LARGE_SET
    ]


def prototypes_against_neighbors() -> Iterator[Case]:
    for name, split, ours in _prototypes_of_large_sets():
        peer = Fitted.on(split, NeighborsRanker())
        case = against(name, ours, {"IB-PL": peer}, "predict")
        size, peer_size = (len(pickle.dumps(each.model)) for each in (ours, peer))
        case.note += f", {peer_size / size:.0f} times smaller"
        yield case


def prototypes_against_clusters() -> Iterator[Case]:
    for name, split, ours in _prototypes_of_large_sets():
        peer = Fitted.on(split, ClusterRanker(ours.model.n_prototypes_))
        yield against(name, ours, {"KMeans": peer}, "fit")


JOBS = [
    Job(
        "ib-m",
        "`NeighborsRanker`, Mallows, fit and predict",
        "scikit-lr, faster search",
        partial(local_models, "mallows"),
        "2x",
    ),
    Job(
        "ib-pl",
        "`NeighborsRanker`, Plackett-Luce, fit and predict",
        "scikit-lr, faster search",
        partial(local_models, "plackett-luce"),
        "2x",
    ),
    Job(
        "lr-gmm",
        "`GaussianMixtureRanker.predict`, sets above 10,000 rows",
        "Our IB-PL",
        prototypes_against_neighbors,
        "10x on each",
    ),
    Job(
        "lr-gmm",
        "`GaussianMixtureRanker.fit`, which also chooses the number of prototypes",
        "`KMeans` with that number, and mean positions",
        prototypes_against_clusters,
    ),
]
