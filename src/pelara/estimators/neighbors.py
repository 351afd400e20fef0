"""Instance-based label ranking: IB-M (Cheng, Hühn and Hüllermeier 2009) and IB-PL (Cheng,
Dembczyński and Hüllermeier 2010).

Each query gets its own Mallows or Plackett-Luce model, which maximises

    sum over the k nearest training rows of  weight * log P(ranking of the row | model)

plus a weak prior, without which unanimous neighbours would have no finite estimate.
"""

from numbers import Integral
from types import ModuleType
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows, plackett_luce, plackett_luce_groups
from pelara.distributions.consensus import pair_signs
from pelara.errors import InputError
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights, fit_features, predict_features
from pelara.nearest import NeighborIndex

_MODELS = {"plackett-luce": plackett_luce, "mallows": mallows}
_WEIGHTS = ("uniform", "distance")
_MALLOWS_PRIOR = 0.2  # in neighbours with a uniformly random ranking
_SCORE_PRIOR = 0.05  # precision of a normal prior on the log skills
_CANDIDATES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
_ROWS_TO_CHOOSE_ON = 500
_PAIRS_TO_CHOOSE_ON = 128
_CELLS_PER_BATCH = 2**20


class NeighborsRanker(RankerMixin, BaseEstimator):
    """Rank labels by a model fitted to the rankings of the nearest training rows.

    Args:
        n_neighbors: The number k of neighbours. "auto" chooses it, up to 50, by leave-one-out.
        model: "plackett-luce" (IB-PL) or "mallows" (IB-M).
        weights: "uniform", or "distance" for weights that fall linearly with the distance and
            reach zero at the first row that is no neighbour.

    Attributes:
        n_neighbors_: The k in use. It is at most the number of rows that order a pair of labels.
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
        """Store the rows. A row's weight scales its vote, not its chance of being a neighbour."""
        self._check_parameters()
        X = fit_features(self, X)
        positions = self._fit_rankings(y, X.shape[0])
        row_weights = check_weights(sample_weight, X.shape[0])
        kept = informative_rows(positions, row_weights)
        if len(kept) < len(positions):
            X, positions = X.take(kept, axis=0), positions.take(kept, axis=0)
        self._positions, self._row_weights = np.ascontiguousarray(positions), row_weights[kept]
        self._index = NeighborIndex(X)
        if isinstance(self.n_neighbors, str):
            self.n_neighbors_ = self._choose_n_neighbors(X)
        else:
            self.n_neighbors_ = min(self.n_neighbors, len(X))
        return self

    def predict(self, X: Any) -> Any:
        """Return the mode of each query's model, as positions."""
        if self.model == "mallows":
            centers, _ = self._local_models(X)
            return self._labelled(centers, X)
        (scores,) = self._local_models(X)
        return self._ranked(scores, X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first."""
        return self._labelled(self._family.top_label_probabilities(*self._local_models(X)), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return the probability that label i precedes label j at [row, i, j]."""
        return self._family.pairwise_probabilities(*self._local_models(X))

    def predict_ranking_proba(self, X: Any, Y: Any) -> Floats:
        """Return the probability of each row's ranking in Y."""
        models = self._local_models(X)
        return self._family.probability(self._query_rankings(Y, len(models[0])), *models)

    @property
    def _family(self) -> ModuleType:
        return _MODELS[self.model]

    def _check_parameters(self) -> None:
        k = self.n_neighbors
        if k != "auto" and not (isinstance(k, Integral) and k >= 1):
            raise InputError(f"n_neighbors must be 'auto' or a positive integer, not {k!r}.")
        if self.model not in list(_MODELS):
            raise InputError(f"model must be one of {list(_MODELS)}, not {self.model!r}.")
        if self.weights not in _WEIGHTS:
            raise InputError(f"weights must be one of {list(_WEIGHTS)}, not {self.weights!r}.")

    def _local_models(self, X: Any) -> list[Floats]:
        """Return the parameters of every query's model: [scores] or [centers, thetas]."""
        X = predict_features(self, X)
        step = max(_CELLS_PER_BATCH // (self.n_neighbors_ * self.n_labels_**2), 1)
        batches = [self._fit_models(X[start : start + step]) for start in range(0, len(X), step)]
        return [np.concatenate(parameter) for parameter in zip(*batches, strict=True)]

    def _fit_models(self, queries: Floats) -> tuple[Floats, ...]:
        k = self.n_neighbors_
        n_queried = min(k + (self.weights == "distance"), len(self._positions))
        distances, rows = self._index.query(queries, n_queried)
        groups = self._positions, np.ascontiguousarray(rows[:, :k]), self._votes(distances, rows, k)
        if self.model == "mallows":
            return mallows.estimate_groups(*groups, _MALLOWS_PRIOR)
        return (plackett_luce_groups.estimate_groups(*groups, _SCORE_PRIOR),)

    def _votes(self, distances: Floats, rows: Ints, k: int) -> Floats:
        """Return the weights of the first k neighbours, which average 1 for each query."""
        votes = self._row_weights[rows[:, :k]]
        if self.weights == "distance":
            # If all rows are neighbours, the weights reach zero at twice the largest distance.
            edge = distances[:, [k]] if k < distances.shape[1] else 2 * distances[:, [-1]]
            nearness = edge - distances[:, :k]
            votes *= np.where(nearness[:, :1] > 0, nearness, 1)
        return votes / votes.mean(axis=1, keepdims=True)

    def _choose_n_neighbors(self, X: Floats) -> int:
        """Pick the k whose neighbours' majority best predicts the pairs of a left-out row."""
        n_rows = len(X)
        if n_rows == 1:
            return 1
        rng = np.random.default_rng(0)
        held_out = rng.choice(n_rows, min(n_rows, _ROWS_TO_CHOOSE_ON), replace=False)
        distances, rows = self._other_rows(X, held_out, min(_CANDIDATES[-1] + 1, n_rows - 1))

        n_pairs = self.n_labels_ * (self.n_labels_ - 1) // 2
        pairs = rng.choice(n_pairs, min(n_pairs, _PAIRS_TO_CHOOSE_ON), replace=False)
        truth = pair_signs(self._positions[held_out], pairs) * self._row_weights[held_out, None]
        distinct, where = np.unique(rows, return_inverse=True)
        signs = pair_signs(self._positions[distinct], pairs)[where]

        def agreement(k: int) -> float:
            votes = self._votes(distances, rows, k).astype(np.float32)
            return float(np.vdot(np.sign(votes[:, None] @ signs[:, :k]), truth))

        # Of equally good counts, the largest gives the steadiest probabilities.
        return max((k for k in reversed(_CANDIDATES) if k < n_rows), key=agreement)

    def _other_rows(self, X: Floats, held_out: Ints, k: int) -> tuple[Floats, Ints]:
        """Return the distances and numbers of the k other rows nearest to each held-out row."""
        distances, rows = self._index.query(X[held_out], k + 1)
        # Among duplicates a row need not be its own nearest neighbour, or be found at all.
        others = np.argsort(rows == held_out[:, None], axis=1, kind="stable")[:, :k]
        return np.take_along_axis(distances, others, 1), np.take_along_axis(rows, others, 1)
