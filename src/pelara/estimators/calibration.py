"""Calibration of any classifier or ranker (Section 2.2 of Cheng and Hüllermeier 2012).

Copies of the estimator predict held-out folds, one monotone map is learned from those
predictions, and the estimator is refitted on all rows. The maps are in `calibration.maps`.
"""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from pelara.arrays import Floats, Ints
from pelara.calibration.maps import MAPS, Choices, logarithm
from pelara.calibration.shift import prior_shift
from pelara.calibration.splits import CalibrationSplit, calibration_splits
from pelara.calibration.wrapped import (
    ScoreLink,
    needs_scores,
    plain_probabilities,
    weight_arguments,
)
from pelara.errors import InputError
from pelara.estimators.class_targets import class_mask, encode_classes
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.parameters import require, require_among
from pelara.estimators.plackett_luce import PlackettLuceClassifier, PlackettLuceRanker
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights
from pelara.rankings.labels import in_label_order

_MOST_PAIRS_PER_FOLD = 200_000
_SAMPLE_ROWS = 2000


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
        require_among(self, method=MAPS)
        require(self, "cv", not (isinstance(self.cv, Integral) and self.cv < 2), "at least 2")
        if isinstance(self.cv, str):
            raise InputError(f"cv cannot be {self.cv!r}. Wrap a fitted model in FrozenEstimator.")
        self.estimator_: Any = self._fit_copy(X, y, sample_weight)

    def _fit_on_split(self, split: CalibrationSplit, X: Any, y: Any, weighted: bool) -> Any:
        X, y = _safe_indexing(X, split.training), _safe_indexing(y, split.training)
        return self._fit_copy(X, y, split.weights if weighted else None)

    def _fit_copy(self, X: Any, y: Any, weights: Any) -> Any:
        model = clone(self._template())
        return model.fit(X, y, **weight_arguments(model, weights))

    def _fit_map(self, choices: Choices | None) -> Any:
        return choices and MAPS[self.method](choices)


class CalibratedClassifier(ProbabilityClassifierMixin, _Calibrated):
    """A classifier's probabilities, calibrated by a map that keeps the order of the classes.

    Only predictions that are plainly shifted towards some classes, as class weights or resampling
    make them, first get an intercept per class.

    Args:
        estimator: A classifier with `predict_proba` or `decision_function`, or None for
            `PlackettLuceClassifier`. Wrap a fitted one in scikit-learn's `FrozenEstimator`.
        method: "isotonic" or "temperature".
        cv: A number of shuffled, stratified folds, a scikit-learn splitter, or a list of splits.

    Attributes:
        estimator_: The estimator, fitted on all rows.
        shift_: The `slope` and `intercepts` of the log probabilities; None if they need none.
        map_: The monotone map; None if no row could be held out.

    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> model = CalibratedClassifier(GaussianNB(), "temperature")
    >>> model.fit(*load_wine(return_X_y=True)).map_.temperature > 1  # It was too confident.
    True
    """

    _default = PlackettLuceClassifier

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the estimator, and learn the map from its predictions on held-out folds.

        Args:
            X: Whatever the estimator takes, with n rows.
            y: Classes, (n,), or candidate sets if the estimator takes them.
            sample_weight: (n,), for the map and for the estimator, or a Pipeline's last step.
            groups: (n,), equal for rows that must share a fold.
        """
        template = self._template()
        if not (hasattr(template, "predict_proba") or hasattr(template, "decision_function")):
            raise InputError(
                f"{type(template).__name__} has neither predict_proba nor decision_function."
            )
        self._fit_on_all_rows(X, y, sample_weight)
        X, y = indexable(X, y)
        classes, target = encode_classes(y, len(y))
        self.classes_ = np.asarray(self.estimator_.classes_)
        mask = self._in_class_order(class_mask(target, len(classes)), classes)
        weights, folds = check_weights(sample_weight, len(mask)), []
        sample = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_SAMPLE_ROWS]
        by_scores = needs_scores(self.estimator_, _safe_indexing(X, sample))

        def link(model: Any, rows: Ints) -> Callable[[Any, Any], Floats]:
            if not by_scores:
                return plain_probabilities
            known = mask[rows][:, np.isin(self.classes_, model.classes_)]
            rows, known = rows[known.any(axis=1)], known[known.any(axis=1)]
            return ScoreLink(model, _safe_indexing(X, rows), known, weights[rows])

        self._link = link(self.estimator_, sample)
        for split in calibration_splits(self.cv, X, target, mask.argmax(axis=1), weights, groups):
            if mask[split.training].any(axis=0).sum() < 2:
                continue
            model = self._fit_on_split(split, X, y, sample_weight is not None)
            # A class that this copy never saw says nothing about the final estimator.
            known = mask[split.held_out] @ np.isin(self.classes_, model.classes_)
            if len(rows := split.held_out[known]):
                seen = split.training[:: len(split.training) // _SAMPLE_ROWS + 1]
                proba = link(model, seen)(model, _safe_indexing(X, rows))
                proba = self._in_class_order(proba, model.classes_)
                chosen = mask[rows]
                folds.append(Choices(proba, chosen, np.ones_like(chosen), split.worth[known]))
        choices = _joined(folds)
        self.shift_ = prior_shift(choices) if choices else None
        self.map_ = self._fit_map(choices and choices._replace(proba=self._shifted(choices.proba)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the calibrated (n, K) probabilities of `classes_` for the n rows of X."""
        check_is_fitted(self)
        return _apply(self.map_, self._shifted(self._link(self.estimator_, X)))

    def _shifted(self, proba: Floats) -> Floats:
        return self.shift_(logarithm(proba)) if self.shift_ else proba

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

    >>> X, Y = [[x] for x in range(40)], [[1, 2, 3]] * 20 + [[3, 1, 2]] * 20
    >>> CalibratedRanker().fit(X, Y).predict_proba([[35]]).round().tolist()
    [[0.0, 1.0, 0.0]]
    """

    _default = PlackettLuceRanker

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the ranker on the positions y, (n, K), and learn the maps on held-out folds.

        X, `sample_weight` and `groups` are as for `CalibratedClassifier.fit`.
        """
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
        strata = (positions == 1).argmax(axis=1)
        for split in calibration_splits(self.cv, X, positions, strata, weights, groups):
            if not (used := np.isin(split.held_out, useful)).any():
                continue
            rows, worth = split.held_out[used], split.worth[used]
            model = self._fit_on_split(split, X, y, sample_weight is not None)
            # Of an incomplete ranking we know only which of the observed labels is first.
            first, observed = positions[rows] == 1, ~np.isnan(positions[rows])
            proba = plain_probabilities(model, _safe_indexing(X, rows))
            tops.append(Choices(proba, first, observed, worth))
            step = len(rows) * self.n_labels_**2 // 2 // _MOST_PAIRS_PER_FOLD + 1
            pairwise = model.predict_pairwise(_safe_indexing(X, rows[::step]))
            pairs.append(_pairs_as_choices(pairwise, positions[rows[::step]], worth[::step]))
        self.map_, self.pair_map_ = self._fit_map(_joined(tops)), self._fit_map(_joined(pairs))
        return self

    def predict(self, X: Any) -> Any:
        """Return the estimator's rankings as positions, (n, K), for the n rows of X."""
        check_is_fitted(self)
        return self._labelled(np.asarray(self.estimator_.predict(X)), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first, (n, K), for the n rows of X."""
        check_is_fitted(self)
        return self._labelled(_apply(self.map_, plain_probabilities(self.estimator_, X)), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return the probability that label i precedes label j, (n, K, K), for the n rows of X."""
        check_is_fitted(self)
        raw = np.asarray(self.estimator_.predict_pairwise(X), np.float64)
        first, second = np.triu_indices(self.n_labels_, 1)
        sides = np.column_stack([raw[:, first, second].ravel(), raw[:, second, first].ravel()])
        ahead, behind = _apply(self.pair_map_, sides).T.reshape(2, len(raw), -1)
        pairwise = np.full(raw.shape, 0.5)
        pairwise[:, first, second], pairwise[:, second, first] = ahead, behind
        return pairwise


def _joined(folds: list[Choices]) -> Choices | None:
    """Return the choices of all folds, or None if there are none."""
    if not any(len(fold.weights) for fold in folds):
        return None
    return Choices(*map(np.concatenate, zip(*folds, strict=True)))


def _apply(monotone_map: Any, proba: Floats) -> Floats:
    if monotone_map is None:
        return proba
    mapped = monotone_map(proba)
    # Rounding can tie the likeliest label with one that was a hair behind.
    best = proba.argmax(axis=1)
    tied = np.flatnonzero(mapped.argmax(axis=1) != best)
    mapped[tied, best[tied]] = np.nextafter(mapped[tied].max(axis=1), 1)
    return mapped


def _pairs_as_choices(pairwise: Floats, positions: Floats, weights: Floats) -> Choices:
    """Return each ordered pair as a choice of the first of two labels."""
    rows, ahead, behind = np.nonzero(positions[:, :, None] < positions[:, None, :])
    proba = np.column_stack([pairwise[rows, ahead, behind], pairwise[rows, behind, ahead]])
    chosen = np.tile([True, False], (len(rows), 1))
    return Choices(proba.astype(np.float64), chosen, np.ones_like(chosen), weights[rows])
