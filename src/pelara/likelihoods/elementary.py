"""exp and log in a form that compiles to SIMD instructions.

They are most of the cost of a likelihood, and without AVX-512 NumPy takes doubles one at a time.
There, fits gain 1.1 to 1.45 times from this exp and `predict_proba` 2.3 times, and pairwise fits
gain up to 1.4 times from this log. With AVX-512, NumPy is about as fast. Both agree with NumPy to
a few units in the last place.
"""

import math

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_BIAS, _DIGITS = 1023, 52  # Of a double: the offset of its exponent, and the bits of its mantissa.
_ROUNDER = 1.5 * 2.0**_DIGITS  # Adding it leaves the nearest integer in the low bits.
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))
_UNDERFLOW = -600.0  # Early enough that products of the results avoid slow subnormal numbers.


@kernel(nogil=True, fastmath={"contract"}, error_model="numpy")
def exp_in_place(values: Floats) -> None:
    """Exponentiate a contiguous array of numbers that are at most 0."""
    flat = values.reshape(values.size)
    for i in range(flat.size):
        x = flat[i]
        shifted = x * (1 / _LN2_HIGH) + _ROUNDER
        exponent = shifted - _ROUNDER
        rest = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
        series = 0.0
        for coefficient in _EXP_SERIES:
            series = series * rest + coefficient
        biased = np.float64(shifted).view(np.int64) + _BIAS
        power = np.int64(biased << _DIGITS).view(np.float64)
        flat[i] = 0.0 if x < _UNDERFLOW else series * power


@kernel(nogil=True, fastmath={"contract"}, error_model="numpy")
def log_in_place(values: Floats) -> None:
    """Take logarithms of a contiguous array of positive finite numbers."""
    flat = values.reshape(values.size)
    for i in range(flat.size):
        bits = np.float64(flat[i]).view(np.int64)
        exponent = (bits - _SQRT_HALF_BITS) >> _DIGITS
        mantissa = np.int64(bits - (exponent << _DIGITS)).view(np.float64)
        ratio = (mantissa - 1.0) / (mantissa + 1.0)
        series = 0.0
        for coefficient in _ATANH_SERIES:
            series = series * (ratio * ratio) + coefficient
        flat[i] = series * ratio + np.int32(exponent) * (_LN2_HIGH + _LN2_LOW)


@kernel(nogil=True, error_model="numpy")
def softmax_columns(scores: Floats, with_normaliser: bool) -> tuple[Floats, Floats]:
    """Return the softmax of each column and, if asked, the log of its sum of exps.

    Small calls of `predict_proba` gain 1.2 to 1.3 times over NumPy around the same exp.
    """
    n_labels, n_rows = scores.shape
    top, total, proba = np.full(n_rows, -np.inf), np.zeros(n_rows), np.empty(scores.shape)
    for k in range(n_labels):
        for i in range(n_rows):
            top[i] = max(scores[k, i], top[i])
    for k in range(n_labels):
        for i in range(n_rows):
            proba[k, i] = scores[k, i] - top[i]
        exp_in_place(proba[k])
        for i in range(n_rows):
            total[i] += proba[k, i]
    for k in range(n_labels):
        for i in range(n_rows):
            proba[k, i] /= total[i]
    if with_normaliser:
        log_in_place(total)
        for i in range(n_rows):
            total[i] += top[i]
    return proba, total
