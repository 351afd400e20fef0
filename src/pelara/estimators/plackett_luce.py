"""PELARA (Cheng and Hüllermeier 2012): a Plackett-Luce model with log-linear skills.

    v_k(x) = exp(<w_k, x> + b_k)                                  (Eq. 10)
    P(ranking | x) = product over places i of v_i / (v_i + ... + v_last)   (Eq. 7)
    p_k(x) = v_k / (v_1 + ... + v_K)                              (Eq. 8 and 16)

With two labels there is one row of coefficients, the second label's lead, as in scikit-learn.
"""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax

from pelara.arrays import Floats
from pelara.distributions import plackett_luce
from pelara.estimators.class_targets import class_likelihood, encode_classes
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.linear import LinearModel
from pelara.estimators.ranker import RankerMixin
from pelara.estimators.validation import check_weights, fit_features
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.likelihoods.softmax import softmax
from pelara.solver.joint import JointObjective


def _log_skills(scores: Floats) -> Floats:
    """Return log v, (K, n). The single score of two labels is the second's lead."""
    return np.concatenate([np.zeros(scores.shape), scores]) if len(scores) == 1 else scores


def _top_probabilities(scores: Floats) -> Floats:
    return softmax(_log_skills(scores))


class PlackettLuceClassifier(ProbabilityClassifierMixin, LinearModel):
    """PELARA on class labels, where it equals multinomial logistic regression (Section 5.2).

    `y` may also hold candidate sets ("the class is one of these"): a set of labels per row, or a
    boolean matrix with a column per class. See `LinearModel` for parameters and attributes.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = fit_features(self, X, sparse=True)
        self.classes_, target = encode_classes(y, X.shape[0])
        weights = check_weights(sample_weight, X.shape[0])
        self._solve(JointObjective(X, class_likelihood(target, len(self.classes_), weights)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self._from_scores(X, _top_probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        return log_softmax(self._from_scores(X, _log_skills), axis=1)

    def decision_function(self, X: Any) -> Floats:
        """Return the log skills, (n, K); for two classes the second's lead, (n,)."""
        scores = self._from_scores(X, _log_skills)
        return scores[:, 1] if len(self.classes_) == 2 else scores


class PlackettLuceRanker(RankerMixin, LinearModel):
    """PELARA on rankings, also known as Lin-PL (Eq. 10 to 13).

    Complete, incomplete, top-k, tied and pairwise observations can be mixed in one target.
    See `LinearModel` for parameters and attributes.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = fit_features(self, X, sparse=True)
        positions = self._fit_rankings(y, X.shape[0])
        weights = check_weights(sample_weight, X.shape[0])
        self._solve(JointObjective(X, RankingLikelihood(positions, weights)))
        return self

    def predict(self, X: Any) -> Any:
        """Return the most probable ranking of each row, as positions."""
        return self._ranked(self._from_scores(X, _log_skills), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first."""
        return self._labelled(self._from_scores(X, _top_probabilities), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return [row, i, j], the probability that label i precedes label j."""
        return plackett_luce.pairwise_probabilities(self._from_scores(X, _log_skills))

    def predict_ranking_proba(self, X: Any, Y: Any) -> Floats:
        """Return the probability of each row's observation in Y, of any kind."""
        scores = self._from_scores(X, _log_skills)
        return plackett_luce.probability(self._query_rankings(Y, len(scores)), scores)

    def decision_function(self, X: Any) -> Any:
        """Return the log skills, (n, K)."""
        return self._labelled(self._from_scores(X, _log_skills), X)
