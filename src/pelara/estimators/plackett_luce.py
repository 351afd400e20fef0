"""PELARA (Cheng and Hüllermeier 2012): a Plackett-Luce model with log-linear skills.

    v_k(x) = exp(<w_k, x> + b_k)                                  (Eq. 10)
    P(ranking | x) = product over places i of v_i / (v_i + ... + v_last)   (Eq. 7)
    p_k(x) = v_k / (v_1 + ... + v_K)                              (Eq. 8 and 16)

With two labels there is one row of coefficients, the second label's lead, as in scikit-learn.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from pelara.arrays import Features, Floats, Ints
from pelara.distributions import plackett_luce
from pelara.errors import InputError
from pelara.estimators import intervals
from pelara.estimators.class_targets import are_candidates, class_likelihood, encode_classes
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.linear import LinearModel, weigh
from pelara.estimators.no_optimum import gap_in_comparisons
from pelara.estimators.ranker import RankerMixin
from pelara.estimators.validation import fit_features, predict_features
from pelara.evidence import Evidence
from pelara.likelihoods.base import Likelihood
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.likelihoods.softmax import softmax
from pelara.solver.covariance import MOST_EXACT_PARAMETERS
from pelara.solver.existence import plainly_connected
from pelara.solver.linear import label_objective

_FEW_ROWS = 64


def _log_skills(scores: Floats) -> Floats:
    """Return log v, (K, n). The single score of two labels is the second's lead."""
    return np.concatenate([np.zeros(scores.shape), scores]) if len(scores) == 1 else scores


def _top_probabilities(scores: Floats) -> Floats:
    return softmax(_log_skills(scores))


def _gap_in_rankings(positions: Floats, weights: Floats, labels: np.ndarray) -> str | None:
    """Say why free intercepts have no optimum on these dense positions, if so."""
    step = len(positions) // _FEW_ROWS + 1  # Nearly always, a few rows settle it.
    if plainly_connected(*_comparisons(positions[::step], weights[::step]), len(labels)):
        return None
    return gap_in_comparisons(*_comparisons(positions, weights), labels)


def _comparisons(positions: Floats, weights: Floats) -> tuple[Ints, Ints]:
    """Return the labels and levels that `comparison_groups` takes."""
    ordered = positions[(weights > 0) & (positions == 2).any(axis=1)]
    rows, labels = np.nonzero(ordered > 0)
    places = ordered[rows, labels].astype(np.intp)
    return labels.copy(), rows * (places.max(initial=0) + 1) + places


class _PlackettLuceModel(LinearModel):
    """One weight vector per label, under one likelihood."""

    def summary(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        reference: Any = None,
        robust: bool = False,
        groups: Any = None,
    ) -> pd.DataFrame:
        """Return `estimate`, `std_error`, `lower`, `upper` (95%) and `p_value` for each term.

        Give the X, y and `sample_weight` of the fit. Terms are named like `income:bus` and
        `intercept:bus`, and compare a label with `reference`. If that is None they are `coef_` and
        `intercept_`. With `robust`, errors hold even if the model is wrong. `groups`, (n,), makes
        them hold where rows of one group, such as a person, depend on each other.
        """
        X, labels = predict_features(self, X, sparse=True), self._score_names()
        if (size := (len(labels) - 1) * (X.shape[1] + 1)) > MOST_EXACT_PARAMETERS:
            raise InputError(f"summary takes {MOST_EXACT_PARAMETERS} parameters, not {size}.")
        place = intervals.place_of_reference(reference, labels)
        likelihood, evidence = self._known_likelihood(X, y, sample_weight)
        objective = label_objective(X, likelihood)
        clusters = None if groups is None else intervals.number_clusters(groups, X.shape[0])
        own = _log_skills(objective.design.scaling.from_given(self.coef_, self.intercept_))
        parameters = (own[:-1] - own[-1]).reshape(1, -1)
        rows = intervals.estimate_and_root(self, parameters, objective, evidence, robust, clusters)
        place = 0 if place is None and len(labels) == 2 else place
        return intervals.summary_table(objective, rows, [], self._feature_names(), labels, place)

    def _known_likelihood(
        self, X: Features, y: Any, sample_weight: Any
    ) -> tuple[Likelihood, Evidence | None]:
        """Return the likelihood of the training target, which must have the fitted labels."""
        raise NotImplementedError


class PlackettLuceClassifier(ProbabilityClassifierMixin, _PlackettLuceModel):
    """PELARA on class labels, where it equals multinomial logistic regression (Section 5.2).

    `y` may also hold candidate sets ("the class is one of these"): a set of labels per row, or a
    boolean matrix with a column per class. `C`, `tol`, `max_iter` and the attributes are as for
    `PlackettLuceRanker`.

    >>> model = PlackettLuceClassifier(C=1).fit([[0], [1], [2], [3]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[3]]).round(2)
    array([[0.19, 0.81]])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, (n, d), the n classes or candidate sets y, and `sample_weight`, (n,)."""
        X = fit_features(self, X, sparse=True)
        self.classes_, target = encode_classes(y, X.shape[0])
        weights, evidence = weigh(self.C, X, target, sample_weight)
        likelihood = class_likelihood(target, len(self.classes_), weights)
        self._solve(label_objective(X, likelihood), evidence)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the (n, K) probabilities of `classes_` for X, (n, d)."""
        return self._from_scores(X, _top_probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of `predict_proba(X)`, (n, K), which do not underflow."""
        return log_softmax(self._from_scores(X, _log_skills), axis=1)

    def decision_function(self, X: Any) -> Floats:
        """Return the log skills, (n, K), for X, (n, d); for two classes the second's lead, (n,)."""
        scores = self._from_scores(X, _log_skills)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _known_likelihood(
        self, X: Features, y: Any, sample_weight: Any
    ) -> tuple[Likelihood, Evidence | None]:
        classes, target = encode_classes(y, X.shape[0])
        if not np.array_equal(classes, self.classes_):
            raise InputError(intervals.OTHER_DATA)
        if are_candidates(target):
            raise InputError("summary needs one class per row, and cannot take candidate sets.")
        weights, evidence = weigh(self.C, X, target, sample_weight)
        return class_likelihood(target, len(classes), weights), evidence


class PlackettLuceRanker(RankerMixin, _PlackettLuceModel):
    """PELARA on rankings, also known as Lin-PL (Eq. 10 to 13).

    The target is positions: 1 is best, equal is tied, and NaN is unobserved. So complete,
    incomplete, top-k, tied and pairwise observations can be mixed.

    Args:
        C: The fit minimises the summed log loss plus |W|^2 / 2C, with free intercepts, on the
            features as given. "auto" chooses C from the training data, and shrinks intercepts too.
        tol: The fit stops when it expects to gain less than this share of the objective.
        max_iter: The fit gives up, with a `ConvergenceWarning`, after this many iterations.

    Attributes:
        coef_, intercept_: (K, d) and (K,). Two labels have one row, the second's lead.
        C_: The C that was used.
        n_iter_, converged_: How the solver fared at that C. Where no optimum exists, `converged_`
            is False, and the warning names the labels or features that are the cause.

    >>> Y = [[1, 2, 3], [1, 3, 2], [3, 2, 1], [2, np.nan, 1]]
    >>> PlackettLuceRanker().fit([[0], [1], [2], [3]], Y).predict([[0]])
    array([[1., 2., 3.]])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, (n, d), the positions y, (n, K), and `sample_weight`, (n,)."""
        X = fit_features(self, X, sparse=True)
        positions = self._fit_rankings(y, X.shape[0])
        weights, evidence = weigh(self.C, X, positions, sample_weight)
        no_optimum = None if evidence else _gap_in_rankings(positions, weights, self.labels_)
        self._solve(label_objective(X, RankingLikelihood(positions, weights)), evidence, no_optimum)
        return self

    def predict(self, X: Any) -> Any:
        """Return the most probable rankings as positions, (n, K), for X, (n, d)."""
        return self._ranked(self._from_scores(X, _log_skills), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first, (n, K), for X, (n, d)."""
        return self._labelled(self._from_scores(X, _top_probabilities), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return the probability that label i precedes label j, (n, K, K), for X, (n, d)."""
        return plackett_luce.pairwise_probabilities(self._from_scores(X, _log_skills))

    def predict_ranking_proba(self, X: Any, Y: Any) -> Floats:
        """Return the (n,) probabilities of the positions Y, (n, K) or (K,), for X, (n, d)."""
        scores = self._from_scores(X, _log_skills)
        return plackett_luce.probability(self._query_rankings(Y, len(scores)), scores)

    def decision_function(self, X: Any) -> Any:
        """Return the log skills, (n, K), for X, (n, d)."""
        return self._labelled(self._from_scores(X, _log_skills), X)

    def _known_likelihood(
        self, X: Features, y: Any, sample_weight: Any
    ) -> tuple[Likelihood, Evidence | None]:
        positions = self._query_rankings(y, X.shape[0])
        weights, evidence = weigh(self.C, X, positions, sample_weight)
        return RankingLikelihood(positions, weights), evidence
