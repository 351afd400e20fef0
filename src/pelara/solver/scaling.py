"""Standardising features: weighted means and standard deviations, dense or sparse."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.sparsefuncs import mean_variance_axis

from pelara.arrays import Bools, Features, Floats
from pelara.errors import InputError

_CELLS_AT_A_TIME = 2**16
_ROUNDING = 1e-14  # A spread this small, relative to the mean, is no spread.
_SPARSE_ROUNDING = 1e-12  # The same for the variance of a sparse column, and its squared mean.


class Scaling(NamedTuple):
    """Standardised features are (x - mean) * scale. A constant column has a typical scale."""

    mean: Floats
    scale: Floats
    varies: Bools

    def apply(self, X: Floats) -> Floats:
        return (X - self.mean) * self.scale

    def to_given(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Turn rows of standardised slopes and an intercept into those of the given features."""
        coef = parameters[:, :-1] * self.scale
        return coef, parameters[:, -1] - coef @ self.mean

    def from_given(self, coef: Floats, intercept: Floats) -> Floats:
        return np.column_stack([coef / self.scale, intercept + coef @ self.mean])


def standardisation(X: Features, weights: Floats | None = None) -> Scaling:
    """Measure the columns without the copy of X that NumPy's `var` would make."""
    weights = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    if isinstance(X, np.ndarray):
        with np.errstate(over="ignore", invalid="ignore"):
            mean, variance = _moments(X, weights)
    else:
        mean, variance = mean_variance_axis(X.astype(np.float64, copy=False), 0, weights)
        variance[variance < _SPARSE_ROUNDING * mean**2] = 0.0
    if not np.isfinite(variance).all():
        column = np.argmax(variance)
        raise InputError(f"Column {column} of X holds values too large to square; rescale it.")
    varies = variance > _ROUNDING**2 * mean**2 + 1e-200
    if not varies.all():
        variance[~varies] = np.median(variance[varies]) if varies.any() else 1.0
    return Scaling(mean, variance**-0.5, varies)


def _moments(X: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the means and variances under weights that sum to 1."""
    # Sums are taken around a row of the data, so a large offset costs no precision.
    anchor, step = X[weights.argmax()].astype(np.float64), _CELLS_AT_A_TIME // X.shape[1] + 1
    mean, squares = np.zeros((2, X.shape[1]))
    for start in range(0, len(X), step):
        deviations, own = X[start : start + step] - anchor, weights[start : start + step]
        mean += own @ deviations
        squares += own @ np.square(deviations, out=deviations)
    return anchor + mean, squares - mean**2
