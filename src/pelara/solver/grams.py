"""Weighted Gram matrices, sum over rows of c_i x_i x_i', from the rows that matter.

Every Hessian here is assembled from them. Near an optimum most rows have almost no curvature, so
each matrix samples rows in proportion to c_i |x_i|^2 and reweights them. The error only slows
the solver a little: loss and gradient always use every row.
"""

import numpy as np
from numba import njit

from pelara.arrays import Floats

_LARGEST_SAMPLE = 2**17  # Numbers sampled at a time, so that they stay in the cache.


def weighted_grams(rows: Floats, curvature: Floats, budget: int) -> Floats:
    """Return one (d, d) matrix per row of `curvature`, each from at most `budget` rows."""
    width = rows.shape[1]
    grams = np.empty((len(curvature), width, width))
    budget = min(budget, len(rows))
    leverage = np.einsum("ij,ij->i", rows, rows) if budget < len(rows) else rows[0, :0]
    step = max(_LARGEST_SAMPLE // (budget * width), 1)
    for start in range(0, len(curvature), step):
        sample = _sample_rows(rows, leverage, curvature[start : start + step], budget)
        np.matmul(sample.transpose(0, 2, 1), sample, out=grams[start : start + step])
    return grams


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _sample_rows(rows: Floats, leverage: Floats, curvature: Floats, budget: int) -> Floats:
    """Return sampled rows times the root of their new weight, padded with zeros."""
    n_matrices, (n_rows, width) = len(curvature), rows.shape
    kept = np.empty((n_matrices, n_rows + 1), np.uint32)
    counts, thresholds = np.zeros(n_matrices, np.int64), np.zeros(n_matrices)
    ticks = np.empty(n_rows, np.int32)
    longest = 1
    for b in range(n_matrices):
        weights, count = curvature[b], 0
        if budget < n_rows:
            # Systematic sampling: a row is kept where the running sum of chances passes a whole.
            mass = 0.0
            for i in range(n_rows):
                mass += weights[i] * leverage[i]
            thresholds[b] = mass / budget + 1e-300
            per_mass = 1.0 / thresholds[b]
            for i in range(n_rows):
                ticks[i] = np.int32(min(weights[i] * leverage[i] * per_mass, 1.0) * 2**30)
            running = 2**29
            for i in range(n_rows):
                kept[b, running >> 30] = i
                running += ticks[i]
            count = running >> 30
        else:
            for i in range(n_rows):
                kept[b, count] = i
                count += weights[i] > 0
        counts[b], longest = count, max(longest, count)

    sample = np.empty((n_matrices, longest, width))
    for b in range(n_matrices):
        for place in range(counts[b]):
            i = kept[b, place]
            weight = curvature[b, i]
            root = np.sqrt(max(weight, thresholds[b] / leverage[i]) if budget < n_rows else weight)
            for j in range(width):
                sample[b, place, j] = root * rows[i, j]
        for place in range(counts[b], longest):
            for j in range(width):
                sample[b, place, j] = 0.0
    return sample
