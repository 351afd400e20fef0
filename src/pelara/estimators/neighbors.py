"""Instance-based label ranking: IB-M (Cheng, Hühn and Hüllermeier 2009) and IB-PL (Cheng,
Dembczyński and Hüllermeier 2010).

Each query gets its own Mallows or Plackett-Luce model, which maximises

    sum over the k nearest training rows of  weight * log P(ranking of the row | model)

plus a prior, without which unanimous neighbours would have no finite estimate. With a given k it is
weak and favours no label. With "auto" it stands for some average training rows.
"""

from numbers import Integral
from types import ModuleType
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows, plackett_luce
from pelara.distributions.consensus import Ballots, count_pairs
from pelara.estimators.parameters import require, require_among
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights, fit_features, predict_features
from pelara.evidence import equal_rows, weigh_evidence
from pelara.neighborhoods.plackett_luce import estimate_scores, information, overall_scores
from pelara.neighborhoods.selection import UNDECIDED_ROWS, choose
from pelara.neighborhoods.voters import Voters

_MODELS = {"plackett-luce": plackett_luce, "mallows": mallows}
# The precision of a normal prior on the log skills, and a number of uniformly random rankings.
_WEAK_PRIORS = {"plackett-luce": 0.05, "mallows": 0.2}
_CROWD = 20


class NeighborsRanker(RankerMixin, BaseEstimator):
    """Rank labels by a model fitted to the rankings of the nearest training rows.

    Args:
        n_neighbors: The number k of neighbours. "auto" chooses it, up to 50, by leave-one-out,
            together with `smoothing_`.
        model: "plackett-luce" (IB-PL) or "mallows" (IB-M).
        weights: "uniform", or "distance" for weights that fall linearly with the distance and
            reach zero at the first row that is no neighbour.

    Attributes:
        n_neighbors_: The k in use.
        smoothing_: How many average training rows vote beside the neighbours. It is 0 for a given
            k, and 3 k where the features predict little or nothing.

    >>> X, Y = [[0], [1], [8], [9]], [[1, 2, 3], [1, 2, 3], [3, 2, 1], [3, 2, 1]]
    >>> NeighborsRanker(n_neighbors=2).fit(X, Y).predict([[7]])
    array([[3., 2., 1.]])
    """

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        model: str = "plackett-luce",
        weights: str = "uniform",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.model = model
        self.weights = weights

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store X, (n, d), and the positions y, (n, K). `sample_weight`, (n,), scales the votes."""
        k = self.n_neighbors
        is_count = isinstance(k, Integral) and k >= 1
        require(self, "n_neighbors", k == "auto" or is_count, "'auto' or a positive integer")
        require_among(self, model=_MODELS, weights=("uniform", "distance"))
        X = fit_features(self, X)
        positions = self._fit_rankings(y, X.shape[0])
        weights = check_weights(sample_weight, X.shape[0])
        kept = informative_rows(positions, weights)
        if len(kept) < len(positions):
            X, positions, weights = X[kept], positions[kept], weights[kept]
        neutral = 0 if self.model == "mallows" else np.zeros(self.n_labels_)
        self._prior: tuple[Any, Any] = neutral, _WEAK_PRIORS[self.model]
        if not isinstance(self.n_neighbors, str):
            self._voters = Voters(X, positions, weights)
            self.n_neighbors_, self.smoothing_ = min(self.n_neighbors, len(X)), 0.0
            return self
        rows, weights, copies = weigh_evidence(X, positions, weights).for_folds()
        X, by_distance = X[rows], self.weights == "distance"
        self._voters = Voters(X, positions[rows], weights, copies)
        self.n_neighbors_, self.smoothing_ = choose(self._voters, X, copies, by_distance)
        self._prior = self._average_rows(self._voters.points.pooled())
        return self

    def predict(self, X: Any) -> Any:
        """Return the mode of each row's model as positions, (n, K), for X, (n, d)."""
        if self.model == "mallows":
            centers, _ = self._local_models(X)
            return self._labelled(centers, X)
        (scores,) = self._local_models(X)
        return self._ranked(scores, X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first, (n, K), for X, (n, d)."""
        return self._labelled(self._family.top_label_probabilities(*self._local_models(X)), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return the probability that label i precedes label j, (n, K, K), for X, (n, d)."""
        return self._family.pairwise_probabilities(*self._local_models(X))

    def predict_ranking_proba(self, X: Any, Y: Any) -> Floats:
        """Return the (n,) probabilities of the positions Y, (n, K) or (K,), for X, (n, d)."""
        models = self._local_models(X)
        return self._family.probability(self._query_rankings(Y, len(models[0])), *models)

    @property
    def _family(self) -> ModuleType:
        return _MODELS[self.model]

    def _average_rows(self, everyone: Ballots) -> tuple[Any, Any]:
        """Return the prior that `smoothing_` average rows amount to."""
        share, weak = self.smoothing_ / (everyone.weights.sum() + UNDECIDED_ROWS), self._prior[1]
        if self.model == "mallows":
            margins, ordered = count_pairs(everyone)
            return share * margins, np.maximum(share * (ordered + UNDECIDED_ROWS), weak)
        scores = overall_scores(everyone)
        # The curvature at the average overstates the pull on scores that move far from it.
        share *= self.smoothing_ / (self.smoothing_ + self.n_neighbors_)
        return scores, max(share * information(everyone, scores), weak)

    def _local_models(self, X: Any) -> list[Floats]:
        """Return the parameters of every query's model: [scores] or [centers, thetas]."""
        X, voters = predict_features(self, X), self._voters
        copies: slice | Ints = slice(None)
        if voters.most_rows > _CROWD:  # Queries then cost many rows, and equal ones are common.
            _, distinct, copies = np.unique(equal_rows(X), return_index=True, return_inverse=True)
            X = X[distinct]
        batches = voters.neighborhoods(X, self.n_neighbors_, self.weights == "distance")
        models: list[tuple[Floats, ...]]
        if self.model == "mallows":
            models = [mallows.estimate_groups(batch, *self._prior) for batch in batches]
        else:
            models = [(estimate_scores(batch, *self._prior),) for batch in batches]
        return [np.concatenate(parameter)[copies] for parameter in zip(*models, strict=True)]
