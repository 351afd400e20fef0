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

from pelara.arrays import Floats, Ints
from pelara.distributions.consensus import pair_signs
from pelara.errors import InputError
from pelara.estimators.parameters import require, require_among
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights, fit_features, predict_features
from pelara.evidence import weigh_evidence
from pelara.prototypes.clustering import cluster, describe
from pelara.prototypes.mixture import MallowsMixture
from pelara.prototypes.model import Examples, FreeWidths, Prototypes
from pelara.prototypes.refinement import refine
from pelara.prototypes.scale import CommonScale
from pelara.prototypes.selection import select
from pelara.prototypes.ties import tied_rankings

_CLUSTERERS = {
    "k-means": lambda size, init: KMeans(size, init=init, n_init=1, max_iter=5),
    # Splitting by inertia fails on a single row once all clusters are free of spread.
    "bisecting-k-means": lambda size, init: BisectingKMeans(
        size, init=init, max_iter=5, bisecting_strategy="largest_cluster"
    ),
    "ward": lambda size, init: AgglomerativeClustering(size),
}
_MAX_SEED = 2**31 - 1
_MAX_PROTOTYPES = 256
_MAX_CENTER_CELLS = 2**24  # prototypes times labels squared
_SIZE_DIVISORS = (1, 4, 16, 64, 256)
_ROWS_PER_CLUSTER, _MIN_ROWS_TO_CLUSTER = 16, 1000
_CELLS_PER_BATCH, _MIN_BATCH_SIZE = 2**20, 64
# These limits keep float32 arithmetic finite. The features' are in standard deviations.
_FEATURE_WIDTHS = (1e-6, 1e12)
_RANKING_WIDTHS = (1e-3, 1e12)
_MIN_WEIGHT = 1e-12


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
        decision: "consensus" predicts the ranking of highest expected tau, "mode" that of maximum
            posterior probability. Both start with the label most likely to be first.
        random_state: Seeds the clustering, the held-out rows and the batches.

    Attributes:
        n_prototypes_: The number M of prototypes.
        centers_: (M, d) mu.
        center_rankings_: (M, K) pi, as positions, with ties where the training rankings have them.
        priors_: (M,) beta.
        feature_width_: sigma_1.
        ranking_width_: sigma_2.

    >>> X, Y = [[0], [1], [8], [9]], [[1, 2, 3], [1, 2, 3], [3, 2, 1], [3, 2, 1]]
    >>> GaussianMixtureRanker().fit(X, Y).predict([[7]])
    array([[3., 2., 1.]])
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
        decision: str = "consensus",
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
        """Learn from X, (n, d), positions y of any kind, (n, K), and `sample_weight`, (n,)."""
        self._check_parameters()
        X = fit_features(self, X)
        positions = self._fit_rankings(y, X.shape[0])
        weights = check_weights(sample_weight, X.shape[0])
        kept = informative_rows(positions, weights)
        evidence = weigh_evidence(X[kept], positions[kept], weights[kept])
        pieces, weights, copies = evidence.for_folds()
        X, positions = X[kept[pieces]], positions[kept[pieces]].astype(np.float32)
        self._scale = scale = CommonScale(X)
        rows = Examples(scale(X), positions, np.maximum(weights, _MIN_WEIGHT, dtype=np.float32))

        rng = np.random.default_rng(check_random_state(self.random_state).randint(_MAX_SEED))
        train = partial(self._train, rng)
        self._model = model = select(train, rows, copies, self._sizes, rng, self._free_widths)
        self._mixture = MallowsMixture(tied_rankings(model, rows, rng), model.theta)

        self.n_prototypes_ = len(model.centers)
        self.centers_ = scale.origin + scale.unit * model.centers.astype(np.float64)
        self.center_rankings_ = self._mixture.centers
        self.priors_ = softmax(model.log_priors.astype(np.float64))
        self.feature_width_ = self._scale.unit / model.precision**0.5
        self.ranking_width_ = (2 * model.theta) ** -0.5
        return self

    def predict(self, X: Any) -> Any:
        """Return the rankings that `decision` picks as positions, (n, K), for X, (n, d)."""
        return self._labelled(np.concatenate([self._decide(w) for _, w in self._weights(X)]), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first, (n, K), for X, (n, d)."""
        parts = [self._mixture.top_label_probabilities(w) for _, w in self._weights(X)]
        return self._labelled(np.concatenate(parts), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return the probability that label i precedes label j, (n, K, K), for X, (n, d)."""
        parts = [self._mixture.pairwise_probabilities(w) for _, w in self._weights(X)]
        return np.concatenate(parts)

    def predict_ranking_proba(self, X: Any, Y: Any) -> Floats:
        """Return the (n,) probabilities of the positions Y, (n, K) or (K,), for X, (n, d)."""
        positions = self._query_rankings(Y, len(predict_features(self, X)))
        parts = [self._mixture.probability(w, positions[rows]) for rows, w in self._weights(X)]
        return np.concatenate(parts)

    def predict_reliability(self, X: Any) -> Floats:
        """Return the (n,) shares of label pairs that `predict(X)` is expected to get right."""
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
        cells_per_row = max(self.n_prototypes_, self.n_labels_**2)
        batch_size = max(_CELLS_PER_BATCH // cells_per_row, _MIN_BATCH_SIZE)
        for start in range(0, len(X), batch_size):
            rows = slice(start, start + batch_size)
            yield rows, self._model.odds(self._scale(X[rows]))

    @property
    def _free_widths(self) -> FreeWidths:
        return FreeWidths(self.feature_width == "auto", self.ranking_width == "auto")

    def _sizes(self, n_rows: int) -> list[int]:
        """Return the numbers of prototypes to try, largest first."""
        if not isinstance(self.n_prototypes, str):
            return [self.n_prototypes]
        most = max(min(_MAX_PROTOTYPES, n_rows // 2, _MAX_CENTER_CELLS // self.n_labels_**2), 1)
        if not isinstance(self.clusterer, str):
            return [most]
        return [most // divisor for divisor in _SIZE_DIVISORS if divisor <= most]

    def _train(
        self, rng: np.random.Generator, rows: Examples, size: int, final: bool
    ) -> Iterator[Prototypes]:
        model, margins = describe(*self._cluster(rng, rows, size))
        if not isinstance(self.feature_width, str):
            width = float(np.clip(self.feature_width / self._scale.unit, *_FEATURE_WIDTHS))
            model = replace(model, precision=1 / width**2)
        if not isinstance(self.ranking_width, str):
            width = float(np.clip(self.ranking_width, *_RANKING_WIDTHS))
            model = replace(model, theta=0.5 / width**2)
        # Without features, the clusters' shares are exact, and batches would only add noise.
        max_steps = (self.max_steps if final else self.max_steps // 2) * bool(rows.features.any())
        return refine(model, margins, rows, max_steps, rng, self._free_widths)

    def _cluster(
        self, rng: np.random.Generator, rows: Examples, size: int
    ) -> tuple[Examples, Ints]:
        """Return the rows that the clusterer saw, and their clusters."""
        choice = self.clusterer if rows.features.any() else "k-means"
        if isinstance(choice, str):
            n_seen = max(_ROWS_PER_CLUSTER * size, _MIN_ROWS_TO_CLUSTER)
            rows = rows.take(rng.permutation(len(rows.weights))[:n_seen])
            clusterer = _CLUSTERERS[choice](min(size, len(rows.weights)), self.init)
        else:
            clusterer = clone(choice)
        if getattr(clusterer, "random_state", 0) is None:
            clusterer.set_params(random_state=int(rng.integers(_MAX_SEED)))
        return rows, cluster(rows, clusterer, self.ranking_weight, self._scale.unit)

    def _check_parameters(self) -> None:
        size, steps, weight = self.n_prototypes, self.max_steps, self.ranking_weight
        is_count = isinstance(size, Integral) and size > 0
        require(self, "n_prototypes", size == "auto" or is_count, "'auto' or a positive integer")
        for name in ("feature_width", "ranking_width"):
            width = getattr(self, name)
            is_positive = isinstance(width, Real) and 0 < float(width) < np.inf
            require(self, name, width == "auto" or is_positive, "'auto' or a positive number")
        is_weight = isinstance(weight, Real) and 0 <= float(weight) < np.inf
        require(self, "ranking_weight", is_weight, "a number of at least 0")
        require(self, "max_steps", isinstance(steps, Integral) and steps >= 0, "a whole number")
        require_among(self, init=("random", "k-means++"), decision=("mode", "consensus"))
        if not hasattr(self.clusterer, "fit_predict"):
            require_among(self, clusterer=_CLUSTERERS)
        elif size != "auto":
            raise InputError("Set the number of prototypes on your clusterer, not in n_prototypes.")
