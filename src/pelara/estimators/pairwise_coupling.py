"""Pairwise coupling (Section 2.1): a model r_ij for each pair of classes, then one p per row."""

from typing import Any, Self

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.coupling import couple_pairs, coupling_named
from pelara.estimators.class_targets import encode_labels
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.pair_models import PairModels
from pelara.estimators.validation import check_weights
from pelara.solver.linear import MAX_ITER, TOL, RowGroup

# Up to this many products, scoring every pair on every row costs less than a call per class.
_SMALL = 2**17


class PairwiseCouplingClassifier(ProbabilityClassifierMixin, PairModels):
    """The paper's PC and PC-HT.

    Args:
        estimator: Any scikit-learn classifier, or None for logistic regression. One without
            `predict_proba` gets Platt's scaling.
        C, tol, max_iter: Of the logistic regressions, as for `PlackettLuceRanker`.
        coupling: "wu-lin-weng" (PC), "hastie-tibshirani" (PC-HT) or "wu-lin-weng-quadratic"
            (LIBSVM's); see `pelara.coupling`.

    >>> X, y = [[0], [1], [4], [5], [8], [9]], list("aabbcc")
    >>> PairwiseCouplingClassifier(C=1).fit(X, y).predict_proba([[9]]).round(2)
    array([[0.01, 0.09, 0.89]])
    """

    def __init__(
        self,
        estimator: Any = None,
        C: float | str = "auto",
        coupling: str = "wu-lin-weng",
        tol: float = TOL,
        max_iter: int = MAX_ITER,
    ) -> None:
        super().__init__(C, tol, max_iter)
        self.estimator = estimator
        self.coupling = coupling

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, (n, d), y, (n,), of at most 300 classes, and `sample_weight`, (n,)."""
        coupling_named(self.coupling)
        X = self._features(X, fitting=True)
        self.classes_, codes = encode_labels(y, X.shape[0])
        self._refuse_too_many(len(self.classes_))
        labels = np.arange(len(self.classes_))
        first, second = np.nonzero(labels[:, None] < labels)
        counts = np.bincount(codes, check_weights(sample_weight, len(codes)))
        self.pair_counts_ = np.add(counts[first], counts[second], dtype=np.float64)
        if X.shape[0] * X.shape[1] * len(first) <= _SMALL:
            groups = [_group_of_all(codes, first, second)]
        else:
            groups = [_group_of_class(label, codes, first, second) for label in range(len(labels))]
        self._fit_pairs(X, codes, sample_weight, groups, len(first))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the (n, K) probabilities of `classes_` for X, (n, d)."""
        return self._by_blocks(self._coupled, X)

    def _coupled(self, X: Any) -> Floats:
        upper = self._pair_probabilities(X)
        return couple_pairs(upper, len(self.classes_), self.coupling, self.pair_counts_)


def _group_of_all(codes: Ints, first: Ints, second: Ints) -> RowGroup:
    signs = np.subtract(codes == first[:, None], codes == second[:, None], dtype=np.int8)
    return RowGroup(slice(None), np.arange(len(first)), signs)


def _group_of_class(label: int, codes: Ints, first: Ints, second: Ints) -> RowGroup:
    rows = (codes == label).nonzero()[0]
    pairs = ((first == label) | (second == label)).nonzero()[0]
    signs = np.ones((len(pairs), len(rows)), np.int8)
    signs[:label] = -1  # The pairs (0, label) to (label - 1, label) come first.
    return RowGroup(rows, pairs, signs)
