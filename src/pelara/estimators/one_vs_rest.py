"""One logistic regression per class against all others, normalised to sum to 1 (Section 6.2)."""

from typing import Any, Self

import numpy as np
from scipy.special import log_expit

from pelara.arrays import Floats
from pelara.estimators.class_targets import encode_labels
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.linear import LinearModel, weigh
from pelara.estimators.validation import fit_features
from pelara.likelihoods.softmax import softmax
from pelara.solver.linear import RowGroup, binary_objective


class OneVsRestLogisticClassifier(ProbabilityClassifierMixin, LinearModel):
    """The paper's OVR: a logistic regression per class, and so a row of `coef_` for each.

    `C`, `tol`, `max_iter` and the other attributes are as for `PlackettLuceRanker`.

    >>> OneVsRestLogisticClassifier().fit([[0], [1], [5], [6]], list("aabb")).predict([[7]])
    array(['b'], dtype='<U1')
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, (n, d), the classes y, (n,), and `sample_weight`, (n,)."""
        X = fit_features(self, X, sparse=True)
        self.classes_, codes = encode_labels(y, X.shape[0])
        weights, evidence = weigh(self.C, X, codes, sample_weight)
        problems = np.arange(len(self.classes_))
        signs = np.where(problems[:, None] == codes, np.int8(1), np.int8(-1))
        groups = [RowGroup(slice(None), problems, signs)]
        self._solve(binary_objective(X, weights, groups, len(problems)), evidence)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the (n, K) probabilities of `classes_` for X, (n, d)."""
        # Normalised in logs, because far from the data every model may say 0.
        return self._from_scores(X, lambda scores: softmax(log_expit(scores)))
