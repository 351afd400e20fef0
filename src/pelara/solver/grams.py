"""Weighted Gram matrices, sum over rows of c_i x_i x_i', exact or from the rows that matter.

Near an optimum most rows have almost no curvature c_i. So each matrix takes row i with a chance in
proportion to c_i |x_i|^2, at most 1, and divides its term by that chance (Horvitz and Thompson).
The error only slows the optimiser a little, since loss and gradient always use every row.
"""

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel

_LARGEST_SAMPLE = 2**17  # Numbers sampled at a time, so that they stay in the cache.
_ROUNDS, _FULL_ENOUGH = 4, 0.5
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples spread more evenly over (0, 1) than random draws.


def weighted_grams(rows: Floats, curvature: Floats, budget: int) -> Floats:
    """Return one (d, d) matrix per row of `curvature`, each from about `budget` rows at most."""
    width, budget = rows.shape[1], min(budget, len(rows))
    grams, (norms, hurdles) = np.empty((len(curvature), width, width)), _norms_and_hurdles(rows)
    step = max(_LARGEST_SAMPLE // (budget * width), 1)
    for start in range(0, len(curvature), step):
        sample = _sample_rows(rows, norms, hurdles, curvature[start : start + step], budget)
        np.matmul(sample.transpose(0, 2, 1), sample, out=grams[start : start + step])
    return grams


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _norms_and_hurdles(rows: Floats) -> tuple[Floats, Floats]:
    """Return each |x_i|^2, and a uniform number u_i over it. Row i is taken if its chance > u_i."""
    norms, hurdles = np.empty(len(rows)), np.empty(len(rows))
    for i in range(len(rows)):
        norm, turns = 0.0, (i + 1) * _GOLDEN_RATIO
        for j in range(rows.shape[1]):
            norm += rows[i, j] ** 2
        norms[i], hurdles[i] = norm, (turns - np.floor(turns)) / norm
    return norms, hurdles


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _sample_rows(
    rows: Floats, norms: Floats, hurdles: Floats, curvature: Floats, budget: int
) -> Floats:
    """Return each matrix's sampled rows times sqrt(c_i / chance), padded with zeros."""
    n_matrices, (n_rows, width) = len(curvature), rows.shape
    kept, counts = np.empty((n_matrices, n_rows), np.uint32), np.empty(n_matrices, np.int64)
    certain = np.zeros(n_matrices)  # From this c_i |x_i|^2 on, a row is always taken.
    for b in range(n_matrices):
        certain[b] = bar = _certainty(curvature[b], norms, budget) if budget < n_rows else 0.0
        count = np.uint64(0)
        for i in range(n_rows):
            # A row that is not taken is overwritten; a branch here could not be predicted.
            kept[b, count] = i
            count += np.uint64(curvature[b, i] > bar * hurdles[i])
        counts[b] = count

    sample = np.empty((n_matrices, max(counts.max(), 1), width))
    for b in range(n_matrices):
        for place in range(counts[b]):
            i = kept[b, place]
            root = np.sqrt(max(curvature[b, i], certain[b] / norms[i]))
            for j in range(width):
                sample[b, place, j] = root * rows[i, j]
        sample[b, counts[b] :] = 0.0
    return sample


@kernel(fastmath=True)
def _certainty(curvature: Floats, norms: Floats, budget: int) -> float:
    """Return the c_i |x_i|^2 at which the chance reaches 1.

    A few outliers may hold nearly all the mass, yet take one place each. The budget that they
    leave over goes to the other rows.
    """
    bar = 1e200
    for _ in range(_ROUNDS):
        capped = 0.0
        for i in range(len(norms)):
            capped += min(curvature[i] * norms[i], bar)
        if capped >= _FULL_ENOUGH * budget * bar:
            break
        bar = capped / budget
    return bar
