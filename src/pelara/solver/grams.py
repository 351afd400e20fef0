"""Weighted Gram matrices, sum over rows of c_i x_i x_i', exact or from the rows that matter.

Near an optimum most rows have almost no curvature c_i. So each matrix takes row i with a chance in
proportion to c_i |x_i|^2, at most 1, and divides its term by that chance (Horvitz and Thompson).
The error only slows the optimiser a little, since loss and gradient always use every row.
"""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel

_LARGEST_SAMPLE = 2**17  # Numbers sampled at a time, so that they stay in the cache.
_ROUNDS, _FULL_ENOUGH = 3, 0.3  # The latter is a share of the budget.
_CERTAIN = 2**30  # Chances are whole numbers out of this many, since those add up faster.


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
    bars, chances = np.empty(n_matrices), np.empty(n_rows, np.int32)
    for b in range(n_matrices):
        bars[b] = _fill_chances(curvature[b], norms, budget, chances)
        counts[b] = _systematic_sample(chances, kept[b])

    sample = np.empty((n_matrices, max(counts.max(), 1), width))
    for b in range(n_matrices):
        for place in range(counts[b]):
            i = kept[b, place]
            root = np.sqrt(max(curvature[b, i], bars[b] / norms[i]))
            for j in range(width):
                sample[b, place, j] = root * rows[i, j]
        sample[b, counts[b] :] = 0.0
    return sample


@kernel
def _systematic_sample(chances: Ints, kept: Ints) -> int:
    """List the rows at which the running sum of chances passes a whole number, and count them.

    Every row is written to the next free place, and stays there only if it moves the sum on to the
    next. That avoids a branch, which the processor could not predict.
    """
    running = np.uint64(_CERTAIN // 2)
    for i in range(len(chances)):
        kept[running // np.uint64(_CERTAIN)] = i
        running += np.uint64(chances[i])
    return int(running // np.uint64(_CERTAIN))


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _fill_chances(curvature: Floats, norms: Floats, budget: int, chances: Ints) -> float:
    """Set each row's chance, and return the bar: the c_i |x_i|^2 at which it reaches 1.

    A few outliers may hold nearly all the mass, yet take one place each. The bar is then lowered,
    so that the other rows use the budget.
    """
    total = 0.0
    for i in range(len(norms)):
        total += curvature[i] * norms[i]
    bar = 1e-300 + (total / budget if budget < len(norms) else 0.0)
    for rounds_left in range(_ROUNDS - 1, -1, -1):
        per_mass, expected = 1 / bar, 0.0
        for i in range(len(norms)):
            chance = min(curvature[i] * norms[i] * per_mass, 1.0)
            chances[i] = np.int32(chance * _CERTAIN)
            expected += chance
        if rounds_left == 0 or expected >= _FULL_ENOUGH * budget:
            break
        bar = bar * expected / budget + 1e-300
    return bar
