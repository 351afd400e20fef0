"""From one value per row to a score."""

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
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != values.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight must hold {len(values)} finite, non-negative numbers.")
    weights = weights[known]
    return float(np.average(values[known], weights=weights)) if weights.any() else np.nan
