"""Asking a fitted method for its predictions, and refusing those that cannot be right."""

from typing import Any

import numpy as np

from pelara.arrays import Features, Floats, Ints

_SUM_TOLERANCE = 1e-4  # leaves room for float32
_WRITTEN_TOLERANCE = 0.011  # and for a file's rounded decimals
# The order of the columns is checked on a few rows, and near-ties among classes do not count.
_MOST_CHECKED_ROWS = 64
_FEWEST_CHECKED_ROWS = 10
_NEAR_TIE = 0.05


class InvalidPredictionError(ValueError):
    """A method returned something that must not be scored."""


def predict_classes(model: Any, X: Features, n_labels: int) -> Floats:
    """Probabilities with one column per label. A class absent from training gets 0."""
    for needed in ("predict_proba", "classes_"):
        if not hasattr(model, needed):
            raise InvalidPredictionError(f"A classifier needs `{needed}` once it is fitted.")
    classes = np.asarray(model.classes_)
    if not np.isin(classes, np.arange(n_labels)).all() or len(np.unique(classes)) != len(classes):
        raise InvalidPredictionError("classes_ must list the values of y, each of them once.")
    proba = np.zeros((X.shape[0], n_labels))
    proba[:, classes.astype(int)] = _probabilities(
        model.predict_proba(X), (len(proba), len(classes))
    )
    return proba


def check_class_order(model: Any, X: Features, proba: Floats) -> None:
    """Columns in another order than `classes_` show in a `predict` that mostly contradicts them."""
    proba = proba[:_MOST_CHECKED_ROWS]
    if not hasattr(model, "predict") or len(proba) < _FEWEST_CHECKED_ROWS:
        return
    is_chosen = np.reshape(model.predict(X[: len(proba)]), (-1, 1)) == np.arange(proba.shape[1])
    shortfall = proba.max(axis=1) - (proba * is_chosen).sum(axis=1)
    if np.mean(shortfall > _NEAR_TIE) > 0.5:
        raise InvalidPredictionError(
            "predict contradicts predict_proba on most rows. "
            "The columns of predict_proba must be in the order of classes_."
        )


def predict_rankings(model: Any, X: Features, n_labels: int) -> Floats:
    return finite(model.predict(X), (X.shape[0], n_labels), "predict")


def ranker_extras(model: Any, X: Features, n_labels: int) -> dict[str, Floats]:
    """What some rankers offer besides the ranking."""
    extras, n_rows = {}, X.shape[0]
    if hasattr(model, "predict_proba"):
        extras["proba"] = _probabilities(model.predict_proba(X), (n_rows, n_labels))
    if hasattr(model, "predict_reliability"):
        reliability = model.predict_reliability(X)
        extras["reliability"] = finite(reliability, (n_rows,), "predict_reliability")
    return extras


def predict_items(model: Any, X: Any) -> Floats:
    if not hasattr(model, "predict_proba"):
        raise InvalidPredictionError("A method for items needs `predict_proba`.")
    return finite(model.predict_proba(X), (len(X),), "predict_proba")


def shares_of_cases(values: Floats, cases: Ints) -> Floats:
    """Scale each case to a sum of 1, as if a draw could not happen."""
    totals = np.bincount(cases, values)[cases]
    if values.min() < 0 or not totals.all():
        raise InvalidPredictionError("The probabilities of a case are negative, or all 0.")
    return values / totals


def finite(values: Any, shape: tuple[int, ...], source: str) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.shape != shape:
        raise InvalidPredictionError(f"{source} returned shape {array.shape} instead of {shape}.")
    if not np.isfinite(array).all():
        raise InvalidPredictionError(f"{source} returned NaN or infinite values.")
    return array


def written_probabilities(values: Floats, source: str) -> Floats:
    return _probabilities(values, values.shape, source, _WRITTEN_TOLERANCE)


def _probabilities(
    values: Any,
    shape: tuple[int, ...],
    source: str = "predict_proba",
    tolerance: float = _SUM_TOLERANCE,
) -> Floats:
    proba = finite(values, shape, source)
    if proba.min() < 0:
        raise InvalidPredictionError(f"{source} returned the negative value {proba.min():g}.")
    sums = proba.sum(axis=1, keepdims=True)
    worst = sums.flat[np.abs(sums - 1).argmax()]
    if abs(worst - 1) > tolerance:
        raise InvalidPredictionError(f"A row of {source} sums to {worst:g} instead of 1.")
    return proba / sums
