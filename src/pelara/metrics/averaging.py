"""Row weights, and the way from one value per row to a score."""

from typing import Any

import numpy as np

from pelara.arrays import Floats
from pelara.errors import InputError


def average(values: Floats, sample_weight: Any, per_row: bool) -> Any:
    """Return the weighted mean of the rows that have a value (NaN if none has), or the rows."""
    if per_row:
        return values
    known = ~np.isnan(values)
    if sample_weight is None:
        return float(values[known].mean()) if known.any() else np.nan
    weights = as_weights(sample_weight, len(values))[known]
    return float(np.average(values[known], weights=weights)) if weights.any() else np.nan


def as_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return one finite, non-negative weight per row. A number serves all rows, and None is 1."""
    weights = np.asarray(1 if sample_weight is None else sample_weight, np.float64, order="C")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if wrong.size:
        raise InputError(
            f"sample_weight is {weights[wrong[0]]} at row {wrong[0]}; "
            "weights must be finite and not negative."
        )
    return weights


def assured_gain(gains: Floats, weights: Floats, n_errors: int = 2) -> Floats:
    """Return the mean over the last axis less some standard errors. Weights count observations."""
    shares = weights / weights.sum()
    mean = gains @ shares
    return mean - n_errors * np.sqrt(np.square(gains - mean[..., None]) @ shares / weights.sum())
