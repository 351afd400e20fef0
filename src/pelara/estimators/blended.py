"""What the auto models and their members share: reading the data, and answering from a blend."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from pelara.arrays import Floats
from pelara.calibration.splits import even_pieces
from pelara.distributions.consensus import consensus
from pelara.encoding.columns import Cells, Columns, as_table, take_rows
from pelara.estimators.class_targets import class_likelihood, class_mask, encode_classes
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.likelihoods.softmax import softmax
from pelara.nonlinear.ensemble import Ensemble, Observations
from pelara.nonlinear.folds import class_strata, independent_rows, without_identifiers
from pelara.nonlinear.member import Member
from pelara.nonlinear.questions import FirstLabel, LabelOrder, PairOrder, Question
from pelara.threads import one_thread

_MOST_LABELS_FOR_PAIRS = 20  # Beyond this, a score per pair costs too much time and memory.
_HELD_OUT_CLASSES, _HELD_OUT_RANKINGS = 2400, 1200  # A ranking says more than a class does.


class Blended(BaseEstimator):
    def __init__(self, random_state: Any = 0, *, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _members(self) -> Sequence[Member]:
        raise NotImplementedError

    def _read(self, X: Any) -> tuple[Any, Cells]:
        table = as_table(X)
        self.columns_ = Columns(table)
        self.columns_.describe(self)
        return table, self.columns_.read(table)

    def _independent_rows(self, cells: Cells, target: Any, weights: Floats) -> tuple[Any, ...]:
        # A user's member may read text that only identifies a row to the others.
        seen = cells if getattr(self, "members", None) else without_identifiers(cells)
        return independent_rows(seen, target, weights)

    def _fit_ensemble(self, data: Observations) -> None:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        members = self._members()
        with one_thread():
            self.ensemble_ = Ensemble(members, data, rng, self.n_jobs)
        self.member_weights_ = self.ensemble_.weights

    def _predict(self, X: Any, link: Callable[..., Floats], n_asked: int = 1) -> Floats:
        """Return `link` of the blended scores of the first questions, which gives a row per row."""
        if not hasattr(self, "ensemble_"):  # scikit-learn's check costs a fifth of a prediction.
            check_is_fitted(self, "ensemble_")
        table = self.columns_.select(X, type(self).__name__)
        return self.ensemble_(table, self.columns_.read(table), link, n_asked)


class BlendedClassifier(ProbabilityClassifierMixin, Blended):
    """Base of the classifiers that blend the members which `_members` returns."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune, fit and weigh the members.

        Args:
            X: An array or a pandas or polars frame, (n, d). It may hold text, categories,
                booleans, dates and gaps.
            y: Classes, (n,), or candidate sets: Python sets, or a boolean matrix (n, K).
            sample_weight: Counts or relative weights, (n,).
        """
        table, cells = self._read(X)
        self.classes_, target = encode_classes(y, len(table))
        rows, weights, groups = self._independent_rows(
            cells, target, check_weights(sample_weight, len(table))
        )
        target, n_classes = target[rows], len(self.classes_)
        likelihood = class_likelihood(target, n_classes, weights)
        mask: Any = class_mask(target, n_classes)
        questions: list[Question] = [FirstLabel(likelihood, mask, np.zeros_like(mask))]
        strata = even_pieces(class_strata(mask, weights), rows)
        features = take_rows(table, rows), cells.take(rows)
        self._fit_ensemble(
            Observations(*features, likelihood, questions, strata, groups, _HELD_OUT_CLASSES)
        )
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the (n, K) probabilities of `classes_` for X, (n, d)."""
        return self._predict(X, lambda scores: softmax(scores).T)


class BlendedRanker(RankerMixin, Blended):
    """Base of the rankers that blend the members which `_members` returns."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune, fit and weigh the members.

        Args:
            X: An array or a pandas or polars frame, (n, d). It may hold text, categories,
                booleans, dates and gaps.
            y: Positions, (n, K): smaller is better, equal is tied, NaN is unobserved.
            sample_weight: Counts or relative weights, (n,).
        """
        table, cells = self._read(X)
        positions = self._fit_rankings(y, len(table))
        given = check_weights(sample_weight, len(table))
        useful = np.isin(np.arange(len(table)), informative_rows(positions, given))
        rows, weights, groups = self._independent_rows(cells, positions, given * useful)
        positions = positions[rows]
        order = PairOrder if self._scores_pairs else LabelOrder
        questions: list[Question] = [
            order(positions, weights),
            FirstLabel.of_rankings(positions, weights),
        ]
        likelihood = RankingLikelihood(positions, weights)
        strata = even_pieces((positions == 1).argmax(axis=1), rows)
        features = take_rows(table, rows), cells.take(rows)
        self._fit_ensemble(
            Observations(*features, likelihood, questions, strata, groups, _HELD_OUT_RANKINGS)
        )
        return self

    def predict(self, X: Any) -> Any:
        """Return the positions, (n, K), that agree best with `predict_pairwise(X)`."""
        return self._labelled(self._predict(X, self._decode), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first, (n, K), for X, (n, d).

        Where `predict` puts another label than the likeliest on top, the two share their
        probability equally, so that the methods agree.
        """
        return self._labelled(self._predict(X, self._top_probabilities, n_asked=2), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return the probability that label i precedes label j, (n, K, K), for X, (n, d)."""
        return self._predict(X, self._matrices)

    @property
    def _scores_pairs(self) -> bool:
        return self.n_labels_ <= _MOST_LABELS_FOR_PAIRS

    def _log_odds(self, order: Floats) -> Floats:
        """Return those of the pairs i < j, (n, pairs)."""
        return (order if self._scores_pairs else PairOrder.from_skills(order)).T

    def _decode(self, order: Floats) -> Floats:
        return consensus(np.tanh(self._log_odds(order) / 2), self.n_labels_)

    def _top_probabilities(self, order: Floats, first: Floats) -> Floats:
        return _lift_to_top(softmax(first).T, self._decode(order) == 1)

    def _matrices(self, order: Floats) -> Floats:
        log_odds = np.zeros((order.shape[1], self.n_labels_, self.n_labels_))
        log_odds[:, *np.triu_indices(self.n_labels_, 1)] = self._log_odds(order)
        return expit(log_odds - log_odds.transpose(0, 2, 1))


def _lift_to_top(proba: Floats, is_first: Any) -> Floats:
    """Return the nearest probabilities in which the marked label has the highest.

    It and the labels above their common mean all get that mean, the others a hair less.
    """
    descending = -np.sort(-np.where(is_first, 2.0, proba), axis=1)
    descending[:, 0] = proba[is_first]
    means = descending.cumsum(axis=1) / np.arange(1, proba.shape[1] + 1)
    level = means.max(axis=1, keepdims=True)
    return np.where(is_first, level, np.minimum(proba, level * (1 - 1e-12)))
