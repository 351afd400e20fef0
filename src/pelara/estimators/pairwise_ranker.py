"""Ranking by pairwise comparison (RPC; Hüllermeier, Fürnkranz, Cheng and Brinker 2008).

A binary model r_ij learns from the rows that put labels i and j in order, and labels are ranked
by their votes, the sum over j of r_ij.
"""

from typing import Any, Self

import numpy as np

from pelara.arrays import Floats
from pelara.coupling import couple_pairs
from pelara.errors import listing
from pelara.estimators.no_optimum import one_sided
from pelara.estimators.pair_models import PairModels
from pelara.estimators.ranker import RankerMixin
from pelara.solver.linear import MAX_ITER, TOL, RowGroup


class PairwiseRanker(RankerMixin, PairModels):
    """RPC. A pair that is never compared gets the probability 1/2.

    Args:
        estimator: Any scikit-learn classifier, or None for logistic regression. One without
            `predict_proba` gets Platt's scaling.
        C, tol, max_iter: Of the logistic regressions, as for `PlackettLuceRanker`.

    >>> Y = [[1, 2, 3], [1, 3, 2], [3, 2, 1], [2, np.nan, 1]]
    >>> PairwiseRanker().fit([[0], [1], [2], [3]], Y).predict([[0]])
    array([[1., 2., 3.]])
    """

    def __init__(
        self,
        estimator: Any = None,
        C: float | str = "auto",
        tol: float = TOL,
        max_iter: int = MAX_ITER,
    ) -> None:
        super().__init__(C, tol, max_iter)
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, (n, d), the positions y, (n, K <= 300), and `sample_weight`, (n,)."""
        X = self._features(X, fitting=True)
        positions = self._fit_rankings(y, X.shape[0])
        self._refuse_too_many(self.n_labels_)
        by_label = positions.T.copy()
        signs = np.concatenate(
            [
                np.subtract(own < by_label[i + 1 :], own > by_label[i + 1 :], dtype=np.int8)
                for i, own in enumerate(by_label)
            ]
        )
        group = RowGroup(slice(None), np.arange(len(signs)), signs)
        self._fit_pairs(X, positions, sample_weight, [group], len(signs))
        return self

    def predict(self, X: Any) -> Any:
        """Return the labels' positions by their votes, (n, K), for X, (n, d)."""
        return self._ranked(self._by_blocks(lambda rows: self._matrices(rows).sum(axis=2), X), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first, (n, K), for X, (n, d).

        This is Hastie and Tibshirani's coupling with equal counts, which keeps the votes' order.
        """
        return self._labelled(self._by_blocks(self._coupled, X), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return the probability that label i precedes label j, (n, K, K), for X, (n, d)."""
        return self._by_blocks(self._matrices, X)

    def _unanimous_pairs(self, groups: list[RowGroup], weights: Floats) -> str | None:
        signs = groups[0].signs if weights.all() else groups[0].signs[:, weights > 0]
        unanimous = np.maximum(signs.max(axis=1), 0) + np.minimum(signs.min(axis=1), 0) != 0
        if not unanimous.any():
            return None
        return one_sided(listing(np.array(self._score_names())[unanimous]))

    def _coupled(self, X: Any) -> Floats:
        upper = self._pair_probabilities(X)
        proba = couple_pairs(upper, self.n_labels_, "hastie-tibshirani")
        # Equal votes get equal values only up to rounding, which must not contradict `predict`.
        order = np.argsort(-self._as_matrices(upper).sum(axis=2), axis=1, kind="stable")
        np.put_along_axis(proba, order, -np.sort(-proba, axis=1), axis=1)
        return proba

    def _matrices(self, X: Any) -> Floats:
        return self._as_matrices(self._pair_probabilities(X))

    def _as_matrices(self, upper: Floats) -> Floats:
        first, second = np.triu_indices(self.n_labels_, 1)
        matrices = np.full((self.n_labels_, self.n_labels_, upper.shape[1]), 0.5)
        matrices[first, second], matrices[second, first] = upper, 1 - upper
        return matrices.transpose(2, 0, 1)
