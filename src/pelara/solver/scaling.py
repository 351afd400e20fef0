"""Standardising features: weighted means and standard deviations, dense or sparse."""

from typing import NamedTuple

import numpy as np

from pelara.arrays import Bools, Features, Floats
from pelara.compiled import kernel
from pelara.errors import InputError

_ROUNDING = 1e-14  # A spread this small, relative to the mean, is no spread.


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
    """Measure the columns in one pass, without the copy of X that NumPy's `var` would make."""
    shares = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    if isinstance(X, np.ndarray):
        mean, variance = _moments(X, shares)
    else:
        mean, variance = _sparse_moments(X.data, X.indices, X.indptr, shares, X.shape[1])
    if not np.isfinite(variance).all():
        column = np.argmax(variance)
        raise InputError(f"Column {column} of X holds values too large to square; rescale it.")
    varies = variance > _ROUNDING**2 * mean**2 + 1e-200
    if not varies.all():
        variance[~varies] = np.median(variance[varies]) if varies.any() else 1.0
    return Scaling(mean, variance**-0.5, varies)


@kernel(fastmath={"contract"})
def _moments(X: Floats, shares: Floats) -> tuple[Floats, Floats]:
    # Sums are taken around a row of the data, so a large offset costs no precision.
    anchor = 0
    while shares[anchor] == 0:
        anchor += 1
    width = X.shape[1]
    mean, variance = np.zeros(width), np.zeros(width)
    for i in range(len(X)):
        share = shares[i]
        for j in range(width):
            deviation = np.float64(X[i, j]) - X[anchor, j]
            mean[j] += share * deviation
            variance[j] += share * deviation * deviation
    for j in range(width):
        variance[j] -= mean[j] ** 2
        mean[j] += X[anchor, j]
    return mean, variance


@kernel
def _sparse_moments(
    data: Floats, indices: np.ndarray, indptr: np.ndarray, shares: Floats, width: int
) -> tuple[Floats, Floats]:
    mean, variance = np.zeros(width), np.zeros(width)
    for i in range(len(shares)):
        for entry in range(indptr[i], indptr[i + 1]):
            mean[indices[entry]] += shares[i] * data[entry]
            variance[indices[entry]] += shares[i] * data[entry] * data[entry]
    for j in range(width):
        variance[j] -= mean[j] ** 2
        if variance[j] < 1e-12 * mean[j] ** 2:  # A constant column, up to rounding.
            variance[j] = 0.0
    return mean, variance
