"""One logistic regression per class against all others, normalised to sum to 1 (Section 6.2)."""

from typing import Any, Self

import numpy as np
from scipy.special import log_expit

from pelara.arrays import Floats
from pelara.estimators.class_targets import encode_labels
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.linear import LinearModel
from pelara.estimators.validation import check_weights, fit_features
from pelara.likelihoods.softmax import softmax
from pelara.solver.binary import BinaryObjective, RowGroup


class OneVsRestLogisticClassifier(ProbabilityClassifierMixin, LinearModel):
    """The paper's OVR. See `LinearModel` for parameters and attributes."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = fit_features(self, X, sparse=True)
        self.classes_, codes = encode_labels(y, X.shape[0])
        weights = check_weights(sample_weight, X.shape[0])
        problems = np.arange(len(self.classes_))
        signs = np.where(problems[:, None] == codes, np.int8(1), np.int8(-1))
        groups = [RowGroup(slice(None), problems, signs)]
        self._solve(BinaryObjective(X, weights, groups, len(problems)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        # Normalised in logs, because far from the data every model may say 0.
        return self._from_scores(X, lambda scores: softmax(log_expit(scores)))
