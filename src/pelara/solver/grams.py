"""Weighted Gram matrices, sum over rows of c_i x_i x_i', exact or from the rows that matter.

Near an optimum most rows have almost no curvature c_i. So each matrix takes row i with a chance in
proportion to c_i |x_i|^2, at most 1, and divides its term by that chance (Horvitz and Thompson).
The error only slows the optimiser a little, since loss and gradient always use every row.
"""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel

_LARGEST_SAMPLE = 2**17  # Numbers sampled at a time, so that they stay in the cache.


def weighted_grams(rows: Floats, curvature: Floats, budget: int) -> Floats:
    """Return one (d, d) matrix per row of `curvature`, each from at most `budget` rows."""
    width, budget = rows.shape[1], min(budget, len(rows))
    grams, norms = np.empty((len(curvature), width, width)), np.einsum("ij,ij->i", rows, rows)
    step = max(_LARGEST_SAMPLE // (budget * width), 1)
    for start in range(0, len(curvature), step):
        sample = _sample_rows(rows, norms, curvature[start : start + step], budget)
        np.matmul(sample.transpose(0, 2, 1), sample, out=grams[start : start + step])
    return grams


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _sample_rows(rows: Floats, norms: Floats, curvature: Floats, budget: int) -> Floats:
    """Return each matrix's sampled rows times sqrt(c_i / chance), padded with zeros."""
    n_matrices, (n_rows, width) = len(curvature), rows.shape
    kept, counts = np.empty((n_matrices, n_rows + 1), np.uint32), np.empty(n_matrices, np.int64)
    certain = np.full(n_matrices, 1e-300)  # From this c_i |x_i|^2 on, a row is always taken.
    chances = np.empty(n_rows)
    for b in range(n_matrices):
        if budget < n_rows:
            total = 0.0
            for i in range(n_rows):
                total += curvature[b, i] * norms[i]
            certain[b] += total / budget
        per_mass = 1 / certain[b]
        for i in range(n_rows):
            chances[i] = min(curvature[b, i] * norms[i] * per_mass, 1.0)
        counts[b] = _systematic_sample(chances, kept[b])

    sample = np.zeros((n_matrices, max(counts.max(), 1), width))
    for b in range(n_matrices):
        for place, i in enumerate(kept[b, : counts[b]]):
            root = np.sqrt(max(curvature[b, i], certain[b] / norms[i]))
            for j in range(width):
                sample[b, place, j] = root * rows[i, j]
    return sample


@kernel
def _systematic_sample(chances: Floats, kept: Ints) -> int:
    """List the rows at which the running sum of chances passes a whole number, and count them.

    Every row is written to the next free place, and stays there if it moves the sum on. That
    avoids a branch, which the processor could not predict.
    """
    running = 0.5
    for i in range(len(chances)):
        kept[np.uint32(running)] = i
        running += chances[i]
    return int(running)
