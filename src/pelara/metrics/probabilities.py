"""Scores of class probabilities."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_list_like

from pelara.arrays import Bools, Floats, Ints
from pelara.compiled import kernel
from pelara.errors import InputError
from pelara.metrics.averaging import as_weights, average
from pelara.rankings.labels import as_pandas, column_names, in_label_order, labels_of
from pelara.rankings.positions import check_rankings

SMALLEST_PROBABILITY = np.finfo(np.float64).eps
_SUM_TOLERANCE = 1e-4
_NO_CANDIDATE_SETS = (
    "This metric needs a 1d array with the true class of each row. For candidate sets, use the "
    "classifier's own `score`, which a search does by default."
)


class ReliabilityCurve(NamedTuple):
    """For each bin that holds rows: their mean top probability, share of hits, and number."""

    confidence: Floats
    accuracy: Floats
    n_rows: Ints


def brier_score(
    y: Any, proba: Any, labels: Any = None, *, sample_weight: Any = None, per_row: bool = False
) -> Any:
    """Squared error of (n, K) `proba` for the (n,) classes y, summed over classes: from 0 to 2.

    Args:
        labels: The K classes that the columns stand for; if None, a frame's names or 0 to K - 1.
        sample_weight: (n,), for the mean over the rows.
        per_row: Return the (n,) values instead.

    >>> brier_score(["b"], [[0.5, 0.5]], labels=["a", "b"])
    0.5
    """
    codes, proba = _check(y, proba, labels)
    errors = proba.copy()
    errors[np.arange(len(codes)), codes] -= 1
    return average(np.einsum("ij,ij->i", errors, errors), sample_weight, per_row)


def log_loss(
    y: Any, proba: Any, labels: Any = None, *, sample_weight: Any = None, per_row: bool = False
) -> Any:
    """Negative log of the (n, K) `proba` of the (n,) classes y. A probability of 0 costs about 36.

    `labels`, `sample_weight` and `per_row` are as for `brier_score`.

    >>> round(log_loss([1], [[0.5, 0.5]]), 3)
    0.693
    """
    codes, proba = _check(y, proba, labels)
    of_truth = np.maximum(proba[np.arange(len(codes)), codes], SMALLEST_PROBABILITY)
    return average(-np.log(of_truth), sample_weight, per_row)


def accuracy(
    y: Any, proba: Any, labels: Any = None, *, sample_weight: Any = None, per_row: bool = False
) -> Any:
    """Share of the (n,) classes y that are the most probable in (n, K) `proba`.

    `labels`, `sample_weight` and `per_row` are as for `brier_score`.

    >>> accuracy([1, 0], [[0.2, 0.8], [0.4, 0.6]])
    0.5
    """
    codes, proba = _check(y, proba, labels)
    return average((proba.argmax(axis=1) == codes).astype(np.float64), sample_weight, per_row)


def reliability_curve(y: Any, proba: Any, labels: Any = None, n_bins: int = 10) -> ReliabilityCurve:
    """Group (n,) classes y into `n_bins` of equal width by the top of their (n, K) `proba`.

    The result has a value for each bin that holds rows. `labels` is as for `brier_score`.

    >>> reliability_curve([1, 0], [[0.25, 0.75], [0.25, 0.75]])
    ReliabilityCurve(confidence=array([0.75]), accuracy=array([0.5]), n_rows=array([2]))
    """
    bins, confidence, hits = _binned(y, proba, labels, n_bins)
    count = np.bincount(bins)
    used = count > 0
    return ReliabilityCurve(
        np.bincount(bins, confidence)[used] / count[used],
        np.bincount(bins, hits)[used] / count[used],
        count[used],
    )


def calibration_error(
    y: Any, proba: Any, labels: Any = None, n_bins: int = 10, *, sample_weight: Any = None
) -> float:
    """Mean gap of the reliability curve of (n,) classes y and (n, K) `proba` in `n_bins`.

    `labels` and `sample_weight` are as for `brier_score`.

    >>> calibration_error([1, 0], [[0.25, 0.75], [0.25, 0.75]])
    0.25
    """
    bins, confidence, hits = _binned(y, proba, labels, n_bins)
    weights = as_weights(sample_weight, len(bins))
    gaps = np.bincount(bins, weights * (confidence - hits))
    return float(np.abs(gaps).sum() / weights.sum()) if weights.any() else np.nan


def top_label_brier(
    Y_true: Any, proba: Any, *, sample_weight: Any = None, per_row: bool = False
) -> Any:
    """Brier score of the (n, K) `proba` of being first, against the (n, K) positions `Y_true`.

    Labels that tie for first place count equally. A row with an unobserved label does not say
    which is first, and is left out. `sample_weight` and `per_row` are as for `kendall_tau`.

    >>> top_label_brier([[2, 1, 3]], [[0.5, 0.5, 0]])
    0.5
    """
    positions = check_rankings(Y_true)
    proba = check_probabilities(in_label_order(proba, column_names(Y_true)))
    if proba.shape != positions.shape:
        raise InputError(f"The rankings have shape {positions.shape}, and proba {proba.shape}.")
    errors = _top_label_errors(positions, np.ascontiguousarray(proba))
    return average(errors, sample_weight, per_row)


def check_classes(y: Any) -> pd.Index:
    """Return the one true class of each row."""
    y = as_pandas(y)
    if not is_list_like(y) or getattr(y, "ndim", 1) != 1:
        raise InputError(f"y has shape {np.shape(y)}. {_NO_CANDIDATE_SETS}")
    classes = pd.Index(y, tupleize_cols=False)
    if classes.dtype == object and any(map(is_list_like, classes)):
        raise InputError(f"y holds collections. {_NO_CANDIDATE_SETS}")
    if classes.hasnans:
        raise InputError(f"y has no class in row {classes.isna().argmax()}.")
    return classes


@kernel(error_model="numpy")
def _top_label_errors(positions: Floats, proba: Floats) -> Floats:
    """`top_label_brier` is 2.4x faster by it than by NumPy."""
    errors = np.empty(len(positions))
    for row in range(len(positions)):
        best, squares, of_first, n_first = np.inf, 0.0, 0.0, 0
        for k in range(positions.shape[1]):
            best = np.minimum(best, positions[row, k])  # NaN spreads, and then none is first.
        for k in range(positions.shape[1]):
            is_first = positions[row, k] == best
            squares += proba[row, k] ** 2
            of_first += is_first * proba[row, k]
            n_first += is_first
        errors[row] = squares - 2 * of_first / n_first + 1
    return errors


def _binned(y: Any, proba: Any, labels: Any, n_bins: int) -> tuple[Ints, Floats, Bools]:
    """Return each row's bin, its top probability, and whether that class is the true one."""
    codes, proba = _check(y, proba, labels)
    if not (n_bins >= 1 and n_bins % 1 == 0):
        raise InputError(f"n_bins must be a whole number of at least 1, not {n_bins}.")
    top = proba.argmax(axis=1)
    confidence = proba[np.arange(len(top)), top]
    return np.searchsorted(np.arange(1, n_bins) / n_bins, confidence), confidence, top == codes


def _check(y: Any, proba: Any, labels: Any) -> tuple[Ints, Floats]:
    table = check_probabilities(in_label_order(proba, labels))
    classes, columns = check_classes(y), labels_of(proba, table.shape[1], labels)
    if len(classes) != len(table):
        raise InputError(f"y has {len(classes)} rows, but proba has {len(table)} rows.")
    codes = _true_as_one(columns).get_indexer(_true_as_one(classes))
    if (codes < 0).any():
        row = np.argmax(codes < 0)
        raise InputError(
            f"The class {classes.tolist()[row]!r} in row {row} is no column of proba. "
            "`labels` names the columns, as a classifier's `classes_` does."
        )
    return codes, table


def _true_as_one(classes: pd.Index) -> pd.Index:
    return classes.astype(np.intp) if is_bool_dtype(classes) else classes


def check_probabilities(proba: Any) -> Floats:
    """Return (n, K) floats whose rows are distributions."""
    try:
        proba = np.asarray(proba, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"proba must be a table of numbers without gaps: {error}") from None
    if proba.ndim != 2 or proba.size == 0:
        raise InputError(f"proba needs rows, and a column per class; its shape is {proba.shape}.")
    sums_to_one = np.abs(np.einsum("ij->i", proba) - 1) <= _SUM_TOLERANCE
    if not sums_to_one.all() or proba.min() < 0:
        row = np.argmin(sums_to_one & (proba >= 0).all(axis=1))
        raise InputError(f"Row {row} of proba is not non-negative with a sum of 1: {proba[row]}.")
    return proba
