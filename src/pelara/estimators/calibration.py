"""Calibration of any classifier or ranker (Section 2.2 of Cheng and Hüllermeier 2012).

Copies of the estimator predict held-out folds, one monotone map is learned from those
predictions, and the estimator is refitted on all rows. The maps are in `nonlinear.monotone`.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.estimators.class_targets import encode_classes
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.plackett_luce import PlackettLuceClassifier, PlackettLuceRanker
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights
from pelara.nonlinear.folds import deal
from pelara.nonlinear.monotone import MAPS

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

    def _fit_all(self, X: Any, y: Any, sample_weight: Any) -> None:
        if self.method not in MAPS:
            raise InputError(f"method must be one of {', '.join(MAPS)}, not {self.method!r}.")
        self.estimator_: Any = self._fit_copy(X, y, sample_weight)

    def _fit_copy(self, X: Any, y: Any, weights: Any) -> Any:
        options = {} if weights is None else {"sample_weight": weights}
        return clone(self._template()).fit(X, y, **options)

    def _splits(self, X: Any, strata: Ints, weights: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Yield training and held-out rows, without the rows of weight 0."""
        if isinstance(self.cv, int | np.integer):
            if self.cv < 2:
                raise InputError(f"cv must be at least 2, not {self.cv}.")
            rows = np.flatnonzero(weights)
            part = deal(strata[rows], int(self.cv), np.random.default_rng(0))
            splits = ((rows[part != k], rows[part == k]) for k in np.unique(part))
        else:
            splits = check_cv(self.cv).split(X, strata)
        for split in splits:
            training, held_out = (np.asarray(rows)[weights[rows] > 0] for rows in split)
            if len(training) and len(held_out):
                yield training, held_out

    def _fit_map(self, parts: list[tuple[Any, ...]]) -> Any:
        """Learn from each fold's (proba, chosen, offered, weights). None if there is nothing."""
        if not sum(len(part[0]) for part in parts):
            return None
        proba, chosen, offered, weights = map(np.concatenate, zip(*parts, strict=True))
        return MAPS[self.method](proba, chosen, offered, weights / weights.mean())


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
        self._fit_all(X, y, sample_weight)
        X, y = indexable(X, y)
        classes, target = encode_classes(y, np.shape(X)[0])
        self.classes_ = np.asarray(self.estimator_.classes_)
        mask = target if target.ndim == 2 else target[:, None] == np.arange(len(classes))
        mask = self._in_class_order(mask, classes)
        weights, parts = check_weights(sample_weight, len(mask)), []
        for training, held_out in self._splits(X, mask.argmax(axis=1), weights):
            if mask[training].any(axis=0).sum() < 2:
                continue
            own_weights = None if sample_weight is None else weights[training]
            model = self._fit_copy(_rows(X, training), _rows(y, training), own_weights)
            # A class that this copy never saw says nothing about the final estimator.
            rows = held_out[mask[held_out] @ np.isin(self.classes_, model.classes_)]
            if len(rows):
                proba = _probabilities(model, _rows(X, rows))
                proba = self._in_class_order(proba, model.classes_)
                parts.append((proba, mask[rows], np.ones_like(mask[rows]), weights[rows]))
        self.map_ = self._fit_map(parts)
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
        self._fit_all(X, y, sample_weight)
        X, y = indexable(X, y)
        positions = self._fit_rankings(y, np.shape(X)[0])
        weights = check_weights(sample_weight, len(positions))
        useful = informative_rows(positions, weights)
        tops, pairs = [], []
        for training, held_out in self._splits(X, (positions == 1).argmax(axis=1), weights):
            if not len(rows := np.intersect1d(held_out, useful)):
                continue
            own_weights = None if sample_weight is None else weights[training]
            model = self._fit_copy(_rows(X, training), _rows(y, training), own_weights)
            # Of an incomplete ranking we know only which of the observed labels is first.
            proba = np.asarray(model.predict_proba(_rows(X, rows)), np.float64)
            tops.append((proba, positions[rows] == 1, positions[rows] > 0, weights[rows]))
            rows = rows[:: len(rows) * self.n_labels_**2 // (2 * _MOST_PAIRS_PER_FOLD) + 1]
            pairwise = model.predict_pairwise(_rows(X, rows))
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
        sides = np.column_stack([raw.ravel(), raw.transpose(0, 2, 1).ravel()])
        return _apply(self.pair_map_, sides)[:, 0].reshape(raw.shape)


def _rows(data: Any, rows: Ints) -> Any:
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    return data.iloc[rows] if hasattr(data, "iloc") else data[rows]


def _apply(monotone_map: Any, proba: Floats) -> Floats:
    return proba if monotone_map is None else monotone_map(proba)


def _probabilities(model: Any, X: Any) -> Floats:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), np.float64)
    scores = np.asarray(model.decision_function(X), np.float64)
    return softmax(np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores, axis=1)


def _pairs_as_choices(pairwise: Floats, positions: Floats, weights: Floats) -> tuple[Any, ...]:
    """Return each ordered pair as a choice of the first of two labels."""
    rows, ahead, behind = np.nonzero(positions[:, :, None] < positions[:, None, :])
    proba = np.column_stack([pairwise[rows, ahead, behind], pairwise[rows, behind, ahead]])
    chosen = np.tile([True, False], (len(rows), 1))
    return proba.astype(np.float64), chosen, np.ones_like(chosen), weights[rows]
