"""LR-GMM: label ranking with Gaussian prototypes (Zhou, Liu, Gao and Qiu 2014).

A prototype k has a center mu_k, a center ranking pi_k and a prior beta_k. From the paper's mixture
(Eq. 3) of Gaussians with one width sigma_1 (Eq. 4) follows its Eq. 5:

    P(k | x) = beta_k exp(-|x - mu_k|^2 / (2 sigma_1^2)) / the same, summed over k

The rest is a reconstruction. A second kernel, on Kendall's distance D, gives

    P(pi | x) = sum_k P(k | x) exp(-D(pi, pi_k) / (2 sigma_2^2)) / phi(sigma_2)

Prototypes start from clusters, and are refined to raise the likelihood of P(pi | x).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import AgglomerativeClustering, BisectingKMeans, KMeans
from sklearn.utils import check_random_state

from pelara.arrays import Floats
from pelara.distributions.columns import merge_rows
from pelara.distributions.consensus import pair_signs
from pelara.distributions.mallows_mixture import MallowsMixture
from pelara.errors import InputError
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights, fit_features, predict_features
from pelara.prototypes.clustering import cluster, describe
from pelara.prototypes.model import Prototypes, Rows
from pelara.prototypes.refinement import refine
from pelara.prototypes.selection import select

_CHOICES = {
    "init": ("random", "k-means++"),
    "decision": ("mode", "consensus"),
}
_CLUSTERERS = {
    "k-means": lambda size, init: KMeans(size, init=init, n_init=1, max_iter=5),
    # Splitting by inertia fails on a single row once all clusters are free of spread.
    "bisecting-k-means": lambda size, init: BisectingKMeans(
        size, init=init, max_iter=5, bisecting_strategy="largest_cluster"
    ),
    "ward": lambda size, init: AgglomerativeClustering(size),
}
_MAX_PROTOTYPES = 256
_MAX_CENTER_SIGNS = 2**23
_CELLS_PER_BATCH = 2**20
_FARTHEST = 1e12  # in standard deviations; it keeps float32 exponents finite


class GaussianMixtureRanker(RankerMixin, BaseEstimator):
    """Rank labels with a few prototypes, whose number does not grow with the training set.

    Args:
        n_prototypes: Their number. "auto" chooses it, up to 256, on held-out rows.
        feature_width: sigma_1, in the units of the features, or "auto".
        ranking_width: sigma_2, or "auto".
        clusterer: "k-means", "bisecting-k-means" or "ward"; or any scikit-learn clusterer, whose
            own settings then decide the number of prototypes.
        init: How the two k-means clusterers place their first centers: "random" or "k-means++".
        ranking_weight: How much the rankings count in clustering beside the features; 0 for none.
        max_steps: The most refinement steps. With 0, the prototypes are the clusters.
        decision: "mode" predicts the ranking of maximum posterior probability, "consensus" that
            of highest expected tau. Both start with the label most likely to be first.
        random_state: Seeds the clustering, the held-out rows and the batches.

    Attributes:
        n_prototypes_: The number M of prototypes.
        centers_: (M, d) mu.
        center_rankings_: (M, K) pi, as positions.
        priors_: (M,) beta.
        feature_width_: sigma_1.
        ranking_width_: sigma_2.
    """

    def __init__(
        self,
        n_prototypes: int | str = "auto",
        *,
        feature_width: float | str = "auto",
        ranking_width: float | str = "auto",
        clusterer: Any = "k-means",
        init: str = "random",
        ranking_weight: float = 0.5,
        max_steps: int = 600,
        decision: str = "mode",
        random_state: Any = 0,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.feature_width = feature_width
        self.ranking_width = ranking_width
        self.clusterer = clusterer
        self.init = init
        self.ranking_weight = ranking_weight
        self.max_steps = max_steps
        self.decision = decision
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the prototypes from complete, incomplete, top-k or tied rankings."""
        self._check_parameters()
        X = fit_features(self, X)
        positions = self._fit_rankings(y, X.shape[0])
        weights = check_weights(sample_weight, X.shape[0])
        kept = informative_rows(positions, weights)
        X, weights = X[kept], np.maximum(weights[kept] / weights[kept].max(), 1e-12)
        self._origin = X.mean(axis=0, dtype=np.float64)
        self._unit = float(np.sqrt(X.var(axis=0, dtype=np.float64).mean())) or 1.0
        rows = Rows(self._scaled(X), positions[kept].astype(np.float32), weights.astype(np.float32))

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        free = self.feature_width == "auto", self.ranking_width == "auto"
        model = select(partial(self._train, rng), rows, self._sizes(len(X)), rng, *free)
        self._model = model
        # Prototypes with the same ranking act as one component of the mixture.
        rankings, self._components = np.unique(model.rankings, axis=0, return_inverse=True)
        self._mixture = MallowsMixture(rankings, model.theta)

        self.n_prototypes_ = len(model.centers)
        self.centers_ = self._origin + self._unit * model.centers.astype(np.float64)
        self.center_rankings_ = model.rankings
        self.priors_ = softmax(model.log_priors.astype(np.float64))
        self.feature_width_ = self._unit / model.precision**0.5
        self.ranking_width_ = (2 * model.theta) ** -0.5 if model.theta else np.inf
        return self

    def predict(self, X: Any) -> Any:
        """Return a ranking for each row, as positions."""
        return self._labelled(np.concatenate([self._decide(w) for _, w in self._weights(X)]), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first."""
        parts = [self._mixture.top_label_probabilities(w) for _, w in self._weights(X)]
        return self._labelled(np.concatenate(parts), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return the probability that label i precedes label j at [row, i, j]."""
        parts = [self._mixture.pairwise_probabilities(w) for _, w in self._weights(X)]
        return np.concatenate(parts)

    def predict_ranking_proba(self, X: Any, Y: Any) -> Floats:
        """Return the probability of each row's ranking in Y."""
        positions = self._query_rankings(Y, len(predict_features(self, X)))
        parts = [self._mixture.probability(w, positions[rows]) for rows, w in self._weights(X)]
        return np.concatenate(parts)

    def predict_reliability(self, X: Any) -> Floats:
        """Return the share of label pairs that each prediction is expected to order correctly."""
        expected_tau = [
            (self._mixture.margins(w) * pair_signs(self._decide(w))).mean(axis=1)
            for _, w in self._weights(X)
        ]
        return (1 + np.concatenate(expected_tau)) / 2

    def _decide(self, weights: Floats) -> Floats:
        return (self._mixture.mode if self.decision == "mode" else self._mixture.consensus)(weights)

    def _weights(self, X: Any) -> Iterator[tuple[slice, Floats]]:
        """Yield batches of rows with the weights of the components of P(pi | x)."""
        X = predict_features(self, X)
        batch_size = max(_CELLS_PER_BATCH // max(self.n_prototypes_, self.n_labels_**2), 64)
        for start in range(0, len(X), batch_size):
            rows = slice(start, start + batch_size)
            assigned = self._model.assignments(self._scaled(X[rows]))
            yield rows, merge_rows(assigned, self._components, len(self._mixture.centers))

    def _scaled(self, X: Floats) -> Floats:
        return np.clip((X - self._origin) / self._unit, -_FARTHEST, _FARTHEST).astype(np.float32)

    def _sizes(self, n_rows: int) -> list[int]:
        if not isinstance(self.n_prototypes, str):
            return [self.n_prototypes]
        most = max(min(_MAX_PROTOTYPES, n_rows // 2, 2 * _MAX_CENTER_SIGNS // self.n_labels_**2), 1)
        if not isinstance(self.clusterer, str):
            return [most]
        return [most // 4**step for step in range(5) if most >= 4**step]

    def _train(
        self, rng: np.random.Generator, rows: Rows, size: int, final: bool
    ) -> Iterator[Prototypes]:
        sample = rows
        if isinstance(self.clusterer, str):
            sample = rows.take(rng.permutation(len(rows.weights))[: max(16 * size, 1000)])
            clusterer = _CLUSTERERS[self.clusterer](min(size, len(sample.weights)), self.init)
        else:
            clusterer = clone(self.clusterer)
        if getattr(clusterer, "random_state", 0) is None:
            clusterer.set_params(random_state=int(rng.integers(2**31 - 1)))
        clusters = np.zeros(1, int)
        if len(sample.weights) > 1:
            clusters = cluster(sample, clusterer, self.ranking_weight, self._unit)
        model, margins = describe(sample, clusters)
        if not isinstance(self.feature_width, str):
            model = replace(model, precision=float(min(self._unit / self.feature_width, 1e6)) ** 2)
        if not isinstance(self.ranking_width, str):
            model = replace(model, theta=float(0.5 / max(self.ranking_width, 1e-3) ** 2))
        free = self.feature_width == "auto", self.ranking_width == "auto"
        max_steps = self.max_steps if final else self.max_steps // 2
        return refine(model, margins, rows, max_steps, rng, *free)

    def _check_parameters(self) -> None:
        for name in ("n_prototypes", "feature_width", "ranking_width"):
            value, kind = getattr(self, name), Integral if name == "n_prototypes" else Real
            if value != "auto" and not (isinstance(value, kind) and 0 < float(value) < np.inf):
                noun = "integer" if kind is Integral else "number"
                raise InputError(f"{name} must be 'auto' or a positive {noun}, not {value!r}.")
        for name, kind in (("ranking_weight", Real), ("max_steps", Integral)):
            if not (isinstance(value := getattr(self, name), kind) and 0 <= float(value) < np.inf):
                noun = "an integer" if kind is Integral else "a number"
                raise InputError(f"{name} must be {noun} of at least 0, not {value!r}.")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {choices}, not {getattr(self, name)!r}.")
        if not hasattr(self.clusterer, "fit_predict"):
            if self.clusterer not in list(_CLUSTERERS):
                raise InputError(
                    f"clusterer must have fit_predict or be one of {list(_CLUSTERERS)}, "
                    f"not {self.clusterer!r}."
                )
        elif self.n_prototypes != "auto":
            raise InputError("Set the number of prototypes on your clusterer, not in n_prototypes.")
