"""The feature matrix as the solver sees it: standardised, with a last column of ones, in blocks.

Standardising is a change of variables that the penalty follows, so the optimum is that of the
features as given. Blocks are small enough to stay in the cache between two matrix products.
"""

from functools import cached_property
from math import ceil

import numpy as np
from scipy.sparse import issparse

from pelara.arrays import Features, Floats
from pelara.compiled import kernel
from pelara.solver.costs import LARGEST_HESSIAN, gram_cost
from pelara.solver.grams import weighted_grams
from pelara.solver.products import SHORTEST_ROW, times_columns, times_rows
from pelara.solver.scaling import Scaling

_WIDEST_DENSE_ROW = 2048  # Wider sparse rows are never expanded, not even a block at a time.
# These sizes count numbers.
_BLOCK_CELLS = 2**17
_MOST_SCORES = 2**22
_LARGEST_COPY = 2**20
_LARGEST_OUTER_PRODUCTS = 2**16
_LARGEST_OFFSET = 1e3  # In standard deviations. Beyond it, centring after the product loses digits.


class CopiedBlock:
    """Rows that are standardised once and kept: the least work per product."""

    def __init__(self, X: Features, scaling: Scaling) -> None:
        self.rows, self.n_rows = _standardise(X, scaling.mean, scaling.scale), X.shape[0]
        self._narrow = X.shape[1] + 1 < SHORTEST_ROW  # Then no kernel beats BLAS.

    def standardised(self) -> Floats:
        return self.rows

    def scores(self, parameters: Floats, out: Floats) -> None:
        if self._narrow:
            np.matmul(parameters, self.rows.T, out)
        else:
            times_rows(parameters, self.rows, out)

    def adjoint(self, slopes: Floats) -> Floats:
        return slopes @ self.rows if self._narrow else times_columns(slopes, self.rows)

    def grams(self, curvature: Floats, effort: float) -> Floats:
        """Return Gram matrices, where each row adds `effort` times the usual size to the sample."""
        n_rows, width = self.rows.shape
        if n_rows * width**2 > _LARGEST_OUTER_PRODUCTS:
            return _grams(self.rows, curvature, effort)
        # So few rows need no sampling. Their outer products pay for their memory if often used.
        if 3 * len(curvature) < width:
            return _grams(self.rows, curvature, np.inf)
        return (curvature @ self._outer_products).reshape(-1, width, width)

    @cached_property
    def _outer_products(self) -> Floats:
        return np.einsum("ij,ik->ijk", self.rows, self.rows).reshape(len(self.rows), -1)


class BorrowedBlock:
    """Rows of the caller's matrix, dense or sparse, with the scaling moved onto the parameters."""

    def __init__(self, X: Features, scaling: Scaling) -> None:
        self.X, self.scaling, self.n_rows = X, scaling, X.shape[0]

    def standardised(self) -> Floats:
        dense = self.X if isinstance(self.X, np.ndarray) else self.X.toarray()
        return _standardise(dense, self.scaling.mean, self.scaling.scale)

    def scores(self, parameters: Floats, out: Floats) -> None:
        coef, intercept = self.scaling.to_given(parameters)
        times_rows(coef, self.X, out)
        out += intercept[:, None]

    def adjoint(self, slopes: Floats) -> Floats:
        sums = slopes.sum(axis=1, keepdims=True)
        products = times_columns(slopes, self.X) - sums * self.scaling.mean
        products *= self.scaling.scale
        return np.concatenate([products, sums], axis=1)

    def grams(self, curvature: Floats, effort: float) -> Floats:
        return _grams(self.standardised(), curvature, effort)


Block = CopiedBlock | BorrowedBlock


def cost_of_grams(X: Features, n_grams: int, n_rows: int) -> float:
    """Return the cost of sampled Gram matrices of `n_rows` rows each; infinite if too large."""
    width = X.shape[1] + 1
    if n_grams * width**2 > LARGEST_HESSIAN or not _is_expandable(X):
        return float("inf")
    return gram_cost(n_grams, n_rows, _sample_size(width), width)


def _sample_size(width: int) -> int:
    """Rows per Gram matrix. Wide rows cost more each, and so get fewer per column."""
    return max(min(20 * width, 4 * width + 800), 400)


def _grams(rows: Floats, curvature: Floats, effort: float) -> Floats:
    n_rows, width = rows.shape
    share = ceil(n_rows * min(_sample_size(width) * effort, 1.0))
    return weighted_grams(rows, curvature, max(share, min(width, 64)))


def _is_expandable(X: Features) -> bool:
    return not issparse(X) or X.shape[1] <= _WIDEST_DENSE_ROW


def split_into_blocks(X: Features, scaling: Scaling, n_outputs: int) -> list[tuple[slice, Block]]:
    n_rows, size = X.shape[0], _rows_per_block(X, n_outputs)
    kind = CopiedBlock if _is_worth_copying(X, scaling) else BorrowedBlock
    if n_rows <= size:
        return [(slice(None), kind(X, scaling))]
    size = ceil(n_rows / ceil(n_rows / size))  # Equal blocks, so that none is a tiny remainder.
    slices = [slice(start, start + size) for start in range(0, n_rows, size)]
    return [(rows, kind(X[rows], scaling)) for rows in slices]


def _rows_per_block(X: Features, n_outputs: int) -> int:
    n_rows, width = _MOST_SCORES // n_outputs, X.shape[1]
    if _is_expandable(X):
        # Many scores may spill from the cache, since each block also pays for every Gram matrix.
        n_rows = min(n_rows, _BLOCK_CELLS // max(width, min(2 * n_outputs, 128)))
    # Thousands of pair models get shorter blocks, or fresh pages would take half of the time.
    return max(n_rows, min(256, _MOST_SCORES // (2 * n_outputs) + 1))


def _is_worth_copying(X: Features, scaling: Scaling) -> bool:
    if issparse(X):
        return False
    # A copy is in double precision, which would undo what single precision saves.
    small = X.size <= (_LARGEST_COPY if X.dtype == np.float64 else _BLOCK_CELLS)
    return small or np.abs(scaling.mean * scaling.scale).max() > _LARGEST_OFFSET


@kernel
def _standardise(X: Floats, mean: Floats, scale: Floats) -> Floats:
    n_rows, width = X.shape
    rows = np.empty((n_rows, width + 1))
    for i in range(n_rows):
        for j in range(width):
            rows[i, j] = (X[i, j] - mean[j]) * scale[j]
        rows[i, width] = 1.0
    return rows
