"""The rows that matter to a weighted Gram matrix, the sum over rows of c_i x_i x_i'.

Near an optimum most rows have almost no curvature c_i. So each matrix takes row i with a chance in
proportion to c_i |x_i|^2, at most 1, and divides its term by that chance (Horvitz and Thompson).
The error only slows the optimiser a little, since loss and gradient always use every row.

Over the same sampling in NumPy, fits gain 1.1 to 4 times, the most with many classes.
"""

from typing import TypeAlias

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel

# Where each matrix's sample starts, and all samples' rows with their weights c_i / chance.
RowSample: TypeAlias = tuple[Ints, Ints, Floats]

# Round figures, tuned on the fits that docs/performance.md times.
_FEWEST_ROWS = 400
_ROWS_PER_COLUMN = 20
_ROWS_PER_WIDE_COLUMN, _EXTRA_WIDE_ROWS = 4, 800  # These take over at 50 columns.
_ROUNDS, _FULL_ENOUGH = 3, 0.3  # The latter is a fraction of the sample's size.

_CERTAIN = 2**30  # Chances are whole numbers out of this many, since those add up faster.


def sample_size(width: int) -> int:
    """Rows per Gram matrix. Wide rows cost more each, and so get fewer per column."""
    wide = _ROWS_PER_WIDE_COLUMN * width + _EXTRA_WIDE_ROWS
    return max(min(_ROWS_PER_COLUMN * width, wide), _FEWEST_ROWS)


@kernel(error_model="numpy")
def sample_rows(curvature: Floats, norms: Floats, size: int) -> RowSample:
    """Draw at most `size` rows for each row of `curvature`, given the rows' |x_i|^2."""
    room = len(curvature) * (min(size, len(norms)) + 2)
    rows, weights = np.empty(room, np.uint32), np.empty(room)
    starts, chances = np.zeros(len(curvature) + 1, np.uint64), np.empty(len(norms), np.int32)
    for b in range(len(curvature)):
        own = curvature[b]
        threshold = _fill_chances(own, norms, size, chances)
        starts[b + 1] = starts[b] + _systematic_sample(chances, rows[starts[b] :])
        for at in range(starts[b], starts[b + 1]):
            weights[at] = max(own[rows[at]], threshold / norms[rows[at]])
    return starts, rows, weights


@kernel
def _systematic_sample(chances: Ints, kept: Ints) -> np.uint64:
    """List the rows at which the running sum of chances passes a whole number, and count them.

    Every row is written to the next free place, and stays there only if it moves the sum on to the
    next. That avoids a branch, which the processor could not predict.
    """
    running = np.uint64(_CERTAIN // 2)
    for i in range(len(chances)):
        kept[running // np.uint64(_CERTAIN)] = i
        running += np.uint64(chances[i])
    return running // np.uint64(_CERTAIN)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _fill_chances(curvature: Floats, norms: Floats, size: int, chances: Ints) -> float:
    """Set each row's chance, and return the threshold: the c_i |x_i|^2 at which it reaches 1.

    A few outliers may hold nearly all the mass, yet take one place each. The threshold is then
    lowered, so that the other rows fill the sample.
    """
    total = 0.0
    for i in range(len(norms)):
        total += curvature[i] * norms[i]
    threshold = 1e-300 + (total / size if size < len(norms) else 0.0)
    for rounds_left in range(_ROUNDS - 1, -1, -1):
        per_mass, expected = 1 / threshold, 0.0
        for i in range(len(norms)):
            chance = min(curvature[i] * norms[i] * per_mass, 1.0)
            chances[i] = np.int32(chance * _CERTAIN)
            expected += chance
        if rounds_left == 0 or expected >= _FULL_ENOUGH * size:
            break
        threshold = threshold * expected / size + 1e-300
    return threshold
