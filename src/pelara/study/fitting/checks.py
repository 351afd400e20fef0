"""Refusing predictions that cannot be right."""

import math
from typing import Any

import numpy as np

from pelara.arrays import Features, Floats

# The order of the columns is checked on a few rows, and near-ties among classes do not count.
_MOST_CHECKED_ROWS = 64
_FEWEST_CHECKED_ROWS = 10
_NEAR_TIE = 0.05


class InvalidPredictionError(ValueError):
    """A method returned something that must not be scored."""


def require_attributes(model: Any, *attributes: str) -> None:
    for name in attributes:
        if not hasattr(model, name):
            raise InvalidPredictionError(f"The method needs `{name}` once it is fitted.")


def check_class_order(model: Any, X: Features) -> None:
    """Columns in another order than `classes_` show in a `predict` that mostly contradicts them.

    So may one with its own threshold, but that picks each class where its probability is highest.
    """
    if not hasattr(model, "predict") or X.shape[0] < _FEWEST_CHECKED_ROWS:
        return
    sample = X[:: math.ceil(X.shape[0] / _MOST_CHECKED_ROWS)]  # the rows may be sorted by class
    proba = np.asarray(model.predict_proba(sample.copy()))
    is_chosen = np.reshape(model.predict(sample.copy()), (-1, 1)) == np.asarray(model.classes_)
    shortfall = proba.max(axis=1) - (proba * is_chosen).sum(axis=1)
    covariances = ((is_chosen - is_chosen.mean(axis=0)) * proba).sum(axis=0)[is_chosen.any(axis=0)]
    if np.mean(shortfall > _NEAR_TIE) > 0.5 and not (covariances.size and covariances.min() > 0):
        raise InvalidPredictionError(
            "predict contradicts predict_proba on most rows. "
            "The columns of predict_proba must be in the order of classes_."
        )


def finite(values: Any, shape: tuple[int, ...], source: str) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.shape != shape:
        raise InvalidPredictionError(f"{source} returned shape {array.shape} instead of {shape}.")
    if not np.isfinite(array).all():
        raise InvalidPredictionError(f"{source} returned NaN or infinite values.")
    return array


def probabilities(
    values: Any, shape: tuple[int, ...], source: str = "predict_proba", tolerance: float = 1e-4
) -> Floats:
    """Rows that sum to 1 exactly. The default `tolerance` leaves room for float32."""
    proba = finite(values, shape, source)
    if proba.min() < 0:
        raise InvalidPredictionError(f"{source} returned the negative value {proba.min():g}.")
    sums = proba.sum(axis=1, keepdims=True)
    worst = sums.flat[np.abs(sums - 1).argmax()]
    if abs(worst - 1) > tolerance:
        raise InvalidPredictionError(f"A row of {source} sums to {worst:g} instead of 1.")
    return proba / sums
