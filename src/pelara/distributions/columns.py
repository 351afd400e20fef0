"""Work on the columns of float32 (M, n) mixture weights, in loops that compile to SIMD code.

NumPy needs five passes for a softmax, and a transposed copy for an argmax of columns.
"""

import math

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints

# Smaller weights would give subnormal products, on which many processors crawl.
_LEAST_EXPONENT = np.float32(-36)
_ROUNDER = np.float32(1.5 * 2**23)  # Adding it leaves the nearest integer in the low bits.
_LOG2_E = np.float32(math.log2(math.e))
_POWER_SERIES = tuple(np.float32(math.log(2) ** i / math.factorial(i)) for i in range(6, -1, -1))


@njit(cache=True, fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
def softmax_columns(values: Floats, factors: Floats | None = None) -> None:
    """Overwrite values by `factors * exp(values)`, normalised."""
    n_components, n_rows = values.shape
    top, total = values[0].copy(), np.zeros(n_rows, np.float32)
    # Taking one row at a time would compile to conditional stores, which are slow.
    for k in range((n_components + 1) // 2):
        front, back = values[k], values[-1 - k]
        for i in range(n_rows):
            top[i] = max(top[i], front[i], back[i])
    for k in range(n_components):
        for i in range(n_rows):
            # exp is 2^power: a series for the fraction, times the whole power built from its bits.
            power = max(values[k, i] - top[i], _LEAST_EXPONENT) * _LOG2_E
            shifted = power + _ROUNDER
            rest, term = power - (shifted - _ROUNDER), np.float32(0)
            for coefficient in _POWER_SERIES:
                term = term * rest + coefficient
            term *= np.int32((np.float32(shifted).view(np.int32) + 127) << 23).view(np.float32)
            if factors is not None:
                term *= factors[k, i]
            values[k, i] = term
            total[i] += term
    share = np.float32(1) / total
    for k in range(n_components):
        for i in range(n_rows):
            values[k, i] *= share[i]


@njit(cache=True)
def heaviest_in_columns(weights: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the row and the weight of each column's maximum, and the next largest weight."""
    bits = weights.view(np.int32)  # They are in the order of the weights, and compare faster.
    n_components, n_rows = weights.shape
    where = np.zeros(n_rows, np.int32)
    top, second = where.copy(), where.copy()
    for k in range(n_components):
        for i in range(n_rows):
            where[i] = max(where[i], np.int32(k * (bits[k, i] > top[i])))
        for i in range(n_rows):
            second[i] = max(second[i], min(top[i], bits[k, i]))
            top[i] = max(top[i], bits[k, i])
    return where, top.view(np.float32), second.view(np.float32)


@njit(cache=True)
def merge_rows(values: Floats, groups: Ints, n_groups: int) -> Floats:
    """Return the sum of the rows in each group."""
    sums = np.zeros((n_groups, values.shape[1]), np.float32)
    for k in range(len(values)):
        group = sums[groups[k]]
        for i in range(values.shape[1]):
            group[i] += values[k, i]
    return sums
