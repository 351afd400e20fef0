"""The feature matrix as the solver sees it: standardised, with a last column of ones, in blocks.

Standardising is a change of variables that the penalty follows, so the optimum is that of the
features as given. Blocks are small enough to stay in the cache between two matrix products.

The three kernels serve blocks that are not copied, and pay together. With NumPy in their place,
dense fits of two classes take 1.1 to 1.2 times as long, and up to 1.7 times the memory.
"""

from functools import cached_property
from math import ceil

import numpy as np

from pelara.arrays import Features, Floats, Ints
from pelara.compiled import kernel
from pelara.solver.products import SHORTEST_LOOP, add_at, add_dense_grams, add_product
from pelara.solver.sampling import sample_rows, sample_size
from pelara.solver.scaling import Scaling
from pelara.solver.sparse import add_sparse_grams, compressed

_LARGEST_OFFSET = 1e3  # In standard deviations. Beyond it, centring after the product loses digits.

# The rest are round figures, tuned for time and memory on the fits that docs/performance.md times.
# The size of a block:
_BLOCK_CELLS = 2**18
_MOST_SCORES = 2**22
_CELLS_PER_SCORE, _MOST_SCORE_CELLS = 4, 256  # The room in the cache that a row's scores count for.
_ROWS_PER_OUTPUT, _ENOUGH_ROWS = 32, 1024  # The fewest rows, up to the latter.
_WIDEST_SPLIT = 2048  # Wider sparse rows stay together, since each block pays for every column.
# The form of a block:
_SMALL_COPY, _LARGEST_COPY = 2**16, 2**20  # In cells. The former is always made.
_WIDE = 256  # Wider rows get no Hessian at first, and so many passes.
_SPARSE_ENOUGH, _ROWS_TO_JUDGE = 1 / 8, 64  # The fraction of cells that are not 0.
_FEWEST_SPARSE_CELLS = 2**15
# Its Gram matrices:
_FEW_PRODUCTS = 2**16  # So few need no sampling.
_FREE_COLUMNS = 10  # Copied for each row of a block, they cost about half an evaluation.
_MOST_ENLARGEMENT = 3  # Of the usual sample, by those free columns.
_FEWEST_SAMPLED = 64  # Rows, or one for each column if that is fewer.
_COLUMNS_PER_GRAM = 3  # With no more than these, keeping the rows' outer products pays.


class FeatureBlock:
    """Rows of the caller's matrix, dense or sparse, with the scaling moved onto the parameters."""

    def __init__(self, X: Features, scaling: Scaling) -> None:
        self.X, self.transposed, self.n_rows = X, X.T, X.shape[0]
        self.mean, self.scale = scaling.mean, scaling.scale

    def standardised(self, rows: slice = slice(None)) -> Floats:
        X = self.X[rows] if isinstance(self.X, np.ndarray) else self.X[rows].toarray()
        return _standardised_columns(X, self.mean, self.scale).T

    def add_scores(self, parameters: Floats, scores: Floats) -> None:
        add_product(_slopes(parameters, self.mean, self.scale, scores), self.transposed, scores)

    def add_adjoint(self, score_gradient: Floats, gradient: Floats) -> None:
        products = np.zeros((len(score_gradient), len(self.mean)))
        add_product(score_gradient, self.X, products)
        _add_standardised(products, score_gradient, self.mean, self.scale, gradient)

    def add_grams(self, curvature: Floats, per_row: float, places: Ints, grams: Floats) -> None:
        """Add the sum of curvature[b, i] x_i x_i' to the lower triangle of `grams[places[b]]`.

        A sample of the rows stands for them. Its size is the usual one, times `per_row` for each.
        """
        width, X = len(self.mean) + 1, self.X
        usual = sample_size(width) * per_row
        # Few narrow matrices cost less than the pass that they need, so they get more rows.
        free = _FREE_COLUMNS / (width * len(curvature))
        fraction = min(max(usual, free), _MOST_ENLARGEMENT * usual, 1.0)
        fraction = fraction if self.n_rows * width**2 > _FEW_PRODUCTS else 1.0
        size = max(ceil(self.n_rows * fraction), min(width, _FEWEST_SAMPLED))
        sample = sample_rows(curvature, self._norms, size)
        if isinstance(X, np.ndarray):
            add_dense_grams(X, self.mean, self.scale, sample, places, grams)
        else:
            arrays = X.data, X.indices, X.indptr
            add_sparse_grams(arrays, self.mean, self.scale, sample, places, grams)

    @cached_property
    def _norms(self) -> Floats:
        """The squared lengths of the standardised rows."""
        if isinstance(self.X, np.ndarray):
            return _squared_norms(self.X, self.mean, self.scale)
        changes, weights = self.X.astype(np.float64), self.scale**2
        changes.data *= changes.data - 2 * self.mean.take(changes.indices)
        return 1 + np.maximum(changes @ weights + self.mean**2 @ weights, 0)


class CopiedBlock(FeatureBlock):
    """Rows that are standardised once and kept by column, so that inner loops are long."""

    def __init__(self, X: Features, scaling: Scaling) -> None:
        self.columns, self.n_rows = _standardised_columns(X, scaling.mean, scaling.scale), len(X)
        self.X = self.columns[:-1].T
        self.mean, self.scale = np.zeros(X.shape[1]), np.ones(X.shape[1])

    def standardised(self, rows: slice = slice(None)) -> Floats:
        return self.columns.T[rows]

    def add_scores(self, parameters: Floats, scores: Floats) -> None:
        add_product(parameters, self.columns, scores)

    def add_adjoint(self, score_gradient: Floats, gradient: Floats) -> None:
        add_product(score_gradient, self.columns.T, gradient)

    def add_grams(self, curvature: Floats, per_row: float, places: Ints, grams: Floats) -> None:
        width = len(self.columns)
        # The outer products of a few rows pay for their memory if many matrices use them.
        if self.n_rows * width**2 > _FEW_PRODUCTS or _COLUMNS_PER_GRAM * len(curvature) < width:
            super().add_grams(curvature, per_row, places, grams)
        else:
            add_at(grams.reshape(len(grams), -1), places, curvature @ self._outer_products)

    @cached_property
    def _outer_products(self) -> Floats:
        return (self.columns[:, None] * self.columns).reshape(-1, self.n_rows).T

    @cached_property
    def _norms(self) -> Floats:
        return np.einsum("ji,ji->i", self.columns, self.columns)


def _is_mostly_zeros(X: Features, scaling: Scaling) -> bool:
    """Say if a dense matrix, such as one of one-hot codes, is better served as a sparse one."""
    if not isinstance(X, np.ndarray) or X.size < _FEWEST_SPARSE_CELLS:
        return False
    density = float(np.mean(X[:: len(X) // _ROWS_TO_JUDGE + 1] != 0))
    return density < min(_SPARSE_ENOUGH, _LARGEST_COPY / X.size) and not _is_far_off(scaling)


def split_into_blocks(
    X: Features, scaling: Scaling, n_outputs: int
) -> list[tuple[slice, FeatureBlock]]:
    if _is_mostly_zeros(X, scaling):
        X = compressed(X)
    n_rows, size = X.shape[0], _rows_per_block(X, n_outputs)
    kind = CopiedBlock if _is_worth_copying(X, scaling, n_outputs) else FeatureBlock
    if n_rows <= size:
        return [(slice(None), kind(X, scaling))]
    size = ceil(n_rows / ceil(n_rows / size))  # Equal blocks, so that none is a tiny remainder.
    slices = [slice(start, start + size) for start in range(0, n_rows, size)]
    return [(rows, kind(X[rows], scaling)) for rows in slices]


def _rows_per_block(X: Features, n_outputs: int) -> int:
    n_rows, n_cells = _MOST_SCORES // n_outputs, X.size // max(X.shape[0], 1)
    if isinstance(X, np.ndarray) or X.shape[1] <= _WIDEST_SPLIT:
        # Many scores may spill from the cache, since each block also pays for every Gram matrix.
        score_cells = min(_CELLS_PER_SCORE * n_outputs, _MOST_SCORE_CELLS)
        n_rows = min(n_rows, _BLOCK_CELLS // max(n_cells, score_cells))
    # Each block also pays for every parameter. But thousands of pair models get shorter blocks,
    # or fresh pages would take half of the time.
    fewest = min(_ROWS_PER_OUTPUT * n_outputs, _ENOUGH_ROWS, _MOST_SCORES // (2 * n_outputs) + 1)
    return max(n_rows, fewest)


def _is_worth_copying(X: Features, scaling: Scaling, n_outputs: int) -> bool:
    if not isinstance(X, np.ndarray):
        return False
    # A copy is in double precision, which would undo what single precision saves. And the few
    # products of one vector, unless rows are short or Newton's method is out of reach, gain less.
    pays = X.dtype == np.float64 and (n_outputs > 2 or not SHORTEST_LOOP <= X.shape[1] <= _WIDE)
    return X.size <= (_LARGEST_COPY if pays else _SMALL_COPY) or _is_far_off(scaling)


def _is_far_off(scaling: Scaling) -> bool:
    return np.abs(scaling.mean * scaling.scale).max() > _LARGEST_OFFSET


def _standardised_columns(X: Floats, mean: Floats, scale: Floats) -> Floats:
    columns = np.empty((X.shape[1] + 1, len(X)))
    np.subtract(X.T, mean[:, None], out=columns[:-1])
    columns[:-1] *= scale[:, None]
    columns[-1] = 1.0
    return columns


@kernel(fastmath={"reassoc", "contract"})
def _squared_norms(X: Floats, mean: Floats, scale: Floats) -> Floats:
    norms = np.empty(len(X))
    for i in range(len(X)):
        total = 1.0
        for j in range(len(mean)):
            total += ((X[i, j] - mean[j]) * scale[j]) ** 2
        norms[i] = total
    return norms


@kernel(nogil=True, fastmath={"reassoc", "contract"})
def _slopes(parameters: Floats, mean: Floats, scale: Floats, scores: Floats) -> Floats:
    """Return the slopes for the features as given, and add their intercepts to the scores."""
    slopes = np.empty((len(parameters), len(mean)))
    for k in range(len(parameters)):
        intercept = parameters[k, -1]
        for j in range(len(mean)):
            slopes[k, j] = parameters[k, j] * scale[j]
        for j in range(len(mean)):  # Beside a store, the order of a sum would depend on addresses.
            intercept -= slopes[k, j] * mean[j]
        for i in range(scores.shape[1]):
            scores[k, i] += intercept
    return slopes


@kernel(nogil=True, fastmath={"reassoc", "contract"})
def _add_standardised(
    products: Floats, score_gradient: Floats, mean: Floats, scale: Floats, gradient: Floats
) -> None:
    """Add the adjoint of the standardised features, given that of the features as they are."""
    for k in range(len(score_gradient)):
        total = 0.0
        for i in range(score_gradient.shape[1]):
            total += score_gradient[k, i]
        for j in range(len(mean)):
            gradient[k, j] += (products[k, j] - total * mean[j]) * scale[j]
        gradient[k, -1] += total
