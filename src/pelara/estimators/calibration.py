"""Calibration of any classifier or ranker (Section 2.2 of Cheng and Hüllermeier 2012).

Copies of the estimator predict held-out folds, one monotone map is learned from those
predictions, and the estimator is refitted on all rows. The maps are in `nonlinear.monotone`.
"""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.estimators.class_targets import encode_classes
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.plackett_luce import PlackettLuceClassifier, PlackettLuceRanker
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights
from pelara.nonlinear.folds import deal
from pelara.nonlinear.monotone import MAPS, Choices
from pelara.rankings.labels import in_label_order

_MOST_PAIRS_PER_FOLD = 200_000


class _Calibrated(MetaEstimatorMixin, BaseEstimator):
    _default: type[BaseEstimator]

    def __init__(self, estimator: Any = None, method: str = "isotonic", cv: Any = 5) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._template()).input_tags
        return tags

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

    def _template(self) -> Any:
        return self._default() if self.estimator is None else self.estimator

    def _fit_on_all_rows(self, X: Any, y: Any, sample_weight: Any) -> None:
        if self.method not in MAPS:
            raise InputError(f"method must be one of {', '.join(MAPS)}, not {self.method!r}.")
        if isinstance(self.cv, Integral) and self.cv < 2:
            raise InputError(f"cv must be at least 2, not {self.cv}.")
        self.estimator_: Any = self._fit_copy(X, y, sample_weight)

    def _fit_on_rows(self, rows: Ints, X: Any, y: Any, weights: Floats | None) -> Any:
        own_weights = None if weights is None else weights[rows]
        return self._fit_copy(_safe_indexing(X, rows), _safe_indexing(y, rows), own_weights)

    def _fit_copy(self, X: Any, y: Any, weights: Any) -> Any:
        options = {} if weights is None else {"sample_weight": weights}
        return clone(self._template()).fit(X, y, **options)

    def _splits(self, X: Any, strata: Ints, weights: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Yield training and held-out rows, without the rows of weight 0."""
        rows = np.arange(len(weights))
        if isinstance(self.cv, Integral):
            used = np.flatnonzero(weights)
            part = deal(strata[used], int(self.cv), np.random.default_rng(0))
            splits = [(used[part != k], used[part == k]) for k in np.unique(part)]
        else:
            splits = list(check_cv(self.cv, strata, classifier=True).split(X, strata))
        if not splits:
            raise InputError("cv holds no split. A generator serves only once: pass a list.")
        for split in splits:
            training, held_out = (rows[side][weights[side] > 0] for side in split)
            if len(training) and len(held_out):
                yield training, held_out

    def _fit_map(self, folds: list[Choices]) -> Any:
        """Learn from the choices of all folds. Return None if there are none."""
        if not any(len(fold.weights) for fold in folds):
            return None
        choices = Choices(*map(np.concatenate, zip(*folds, strict=True)))
        return MAPS[self.method](choices._replace(weights=choices.weights / choices.weights.mean()))


class CalibratedClassifier(ProbabilityClassifierMixin, _Calibrated):
    """A classifier's probabilities, calibrated without changing the order of the classes.

    Args:
        estimator: A classifier with `predict_proba` or `decision_function`, or None for
            `PlackettLuceClassifier`. Wrap a fitted one in scikit-learn's `FrozenEstimator`.
        method: "isotonic" or "temperature".
        cv: A number of shuffled, stratified folds, a scikit-learn splitter, or a list of splits.

    Attributes:
        estimator_: The estimator, fitted on all rows.
        map_: The monotone map; None if no row could be held out.
    """

    _default = PlackettLuceClassifier

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        template = self._template()
        if not (hasattr(template, "predict_proba") or hasattr(template, "decision_function")):
            raise InputError(
                f"{type(template).__name__} has neither predict_proba nor decision_function."
            )
        self._fit_on_all_rows(X, y, sample_weight)
        X, y = indexable(X, y)
        classes, target = encode_classes(y, len(y))
        self.classes_ = np.asarray(self.estimator_.classes_)
        mask = target if target.ndim == 2 else target[:, None] == np.arange(len(classes))
        mask = self._in_class_order(mask, classes)
        weights, folds = check_weights(sample_weight, len(mask)), []
        for training, held_out in self._splits(X, mask.argmax(axis=1), weights):
            if mask[training].any(axis=0).sum() < 2:
                continue
            model = self._fit_on_rows(training, X, y, None if sample_weight is None else weights)
            # A class that this copy never saw says nothing about the final estimator.
            rows = held_out[mask[held_out] @ np.isin(self.classes_, model.classes_)]
            if len(rows):
                proba = _probabilities(model, _safe_indexing(X, rows))
                proba = self._in_class_order(proba, model.classes_)
                folds.append(Choices(proba, mask[rows], np.ones_like(mask[rows]), weights[rows]))
        self.map_ = self._fit_map(folds)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return _apply(self.map_, _probabilities(self.estimator_, X))

    def _in_class_order(self, columns: Any, classes: Any) -> Any:
        place = {label: k for k, label in enumerate(self.classes_)}
        if unknown := [label for label in classes if label not in place]:
            raise InputError(f"y holds the class {unknown[0]}, which the estimator does not know.")
        result = np.zeros((len(columns), len(place)), columns.dtype)
        result[:, [place[label] for label in classes]] = columns
        return result


class CalibratedRanker(RankerMixin, _Calibrated):
    """A ranker with calibrated top-label and pairwise probabilities. Its rankings are unchanged.

    Args:
        estimator: A ranker with `predict_proba` and `predict_pairwise`, or None for
            `PlackettLuceRanker`.
        method, cv: As for `CalibratedClassifier`.

    Attributes:
        estimator_: The estimator, fitted on all rows.
        map_, pair_map_: The maps of the top-label and of the pairwise probabilities.
    """

    _default = PlackettLuceRanker

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if not hasattr(self._template(), "predict_pairwise"):
            raise InputError(
                f"{type(self._template()).__name__} has no predict_pairwise. To use a Pipeline or "
                "a search, put CalibratedRanker inside it, around the ranker itself."
            )
        self._fit_on_all_rows(X, y, sample_weight)
        X, y = indexable(X, y)
        # A frozen ranker keeps the order of the labels that it was fitted on.
        labels = getattr(self.estimator_, "labels_", None)
        positions = self._fit_rankings(in_label_order(y, labels), len(y))
        if labels is not None and len(labels) != self.n_labels_:
            raise InputError(f"y has {self.n_labels_} labels, but the ranker has {len(labels)}.")
        weights = check_weights(sample_weight, len(positions))
        useful = informative_rows(positions, weights)
        tops, pairs = [], []
        for training, held_out in self._splits(X, (positions == 1).argmax(axis=1), weights):
            if not len(rows := useful[np.isin(useful, held_out)]):
                continue
            model = self._fit_on_rows(training, X, y, None if sample_weight is None else weights)
            # Of an incomplete ranking we know only which of the observed labels is first.
            first, observed = positions[rows] == 1, ~np.isnan(positions[rows])
            proba = _probabilities(model, _safe_indexing(X, rows))
            tops.append(Choices(proba, first, observed, weights[rows]))
            n_pairs = len(rows) * self.n_labels_**2 // 2
            rows = rows[:: n_pairs // _MOST_PAIRS_PER_FOLD + 1]
            pairwise = model.predict_pairwise(_safe_indexing(X, rows))
            pairs.append(_pairs_as_choices(pairwise, positions[rows], weights[rows]))
        self.map_, self.pair_map_ = self._fit_map(tops), self._fit_map(pairs)
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._labelled(np.asarray(self.estimator_.predict(X)), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first."""
        check_is_fitted(self)
        return self._labelled(_apply(self.map_, _probabilities(self.estimator_, X)), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return [row, i, j], the probability that label i precedes label j."""
        check_is_fitted(self)
        raw = np.asarray(self.estimator_.predict_pairwise(X), np.float64)
        first, second = np.triu_indices(self.n_labels_, 1)
        sides = np.column_stack([raw[:, first, second].ravel(), raw[:, second, first].ravel()])
        ahead, behind = _apply(self.pair_map_, sides).T.reshape(2, len(raw), -1)
        pairwise = np.full(raw.shape, 0.5)
        pairwise[:, first, second], pairwise[:, second, first] = ahead, behind
        return pairwise


def _apply(monotone_map: Any, proba: Floats) -> Floats:
    if monotone_map is None:
        return proba
    mapped = monotone_map(proba)
    # Rounding can tie the likeliest label with one that was a hair behind.
    best = proba.argmax(axis=1)
    tied = np.flatnonzero(mapped.argmax(axis=1) != best)
    mapped[tied, best[tied]] = np.nextafter(mapped[tied].max(axis=1), 1)
    return mapped


def _probabilities(model: Any, X: Any) -> Floats:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), np.float64)
    scores = np.asarray(model.decision_function(X), np.float64)
    return softmax(np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores, axis=1)


def _pairs_as_choices(pairwise: Floats, positions: Floats, weights: Floats) -> Choices:
    """Return each ordered pair as a choice of the first of two labels."""
    rows, ahead, behind = np.nonzero(positions[:, :, None] < positions[:, None, :])
    proba = np.column_stack([pairwise[rows, ahead, behind], pairwise[rows, behind, ahead]])
    chosen = np.tile([True, False], (len(rows), 1))
    return Choices(proba.astype(np.float64), chosen, np.ones_like(chosen), weights[rows])
