"""Imputing, scaling and one-hot coding, learned from training rows alone."""

from collections.abc import Iterator
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from pelara.arrays import Features, Floats, Ints

RawFeatures: TypeAlias = pd.DataFrame | Features

MAX_LEVELS = 100
MAX_DENSE_INDICATORS = 50_000_000
_BLOCK_CELLS = 1 << 17


class Preprocessor(TransformerMixin, BaseEstimator):
    """Turn a `Dataset`'s features into finite numbers.

    - A number is standardised. An empty cell becomes the mean, and is marked in an extra column
      if its column had empty cells in training.
    - A category becomes one 0/1 column for each of its `MAX_LEVELS` most frequent levels that
      occur at least twice; "empty" counts as a level. Rare and unseen levels are all zeros.
    - A sparse matrix stays sparse: columns are divided by their largest magnitude, and an empty
      cell becomes 0.

    The result is dense unless the input is sparse or the 0/1 columns of the training rows would
    hold more than `MAX_DENSE_INDICATORS` cells. A `ColumnTransformer` could do the same, but takes
    longer than most fits on small data.
    """

    def fit(self, X: RawFeatures, y: object = None) -> Self:
        if sparse.issparse(X):
            self.scale_ = np.zeros(X.shape[1])
            matrix = sparse.csr_array(X)
            np.fmax.at(self.scale_, matrix.indices, np.abs(matrix.data))
            self.scale_[self.scale_ == 0] = 1
            return self
        numbers, categories = _separate(X)
        self.mean_, self.scale_, self.incomplete_ = _moments(numbers)
        self.levels_ = [_frequent_levels(column) for column in categories]
        self.n_indicators_ = len(self.incomplete_) + sum(map(len, self.levels_))
        self.sparse_output_ = len(numbers) * self.n_indicators_ > MAX_DENSE_INDICATORS
        return self

    def transform(self, X: RawFeatures) -> Features:
        if sparse.issparse(X):
            matrix = sparse.csr_array(X, dtype=np.float64, copy=True)
            matrix.data = np.nan_to_num(matrix.data / self.scale_[matrix.indices], copy=False)
            return matrix
        numbers, categories = _separate(X)
        code = self._to_sparse if self.sparse_output_ else self._to_dense
        return code(numbers, categories)

    def _to_dense(self, numbers: Floats, categories: list[pd.Categorical]) -> Floats:
        result = self._standardise(numbers, n_spare=self.n_indicators_)
        for columns in self._indicators(numbers, categories):
            rows_on = np.flatnonzero(columns >= 0)
            result[rows_on, columns[rows_on]] = 1
        return result

    def _to_sparse(self, numbers: Floats, categories: list[pd.Categorical]) -> sparse.csr_array:
        """A row has one slot for each group of indicators, since at most one of them is on."""
        n_rows, n_numbers = numbers.shape
        values = self._standardise(numbers, n_spare=len(self.incomplete_) + len(categories))
        n_slots = values.shape[1]
        indices = np.tile(np.arange(n_slots, dtype=np.int32), (n_rows, 1))
        for slot, columns in enumerate(self._indicators(numbers, categories), n_numbers):
            values[:, slot], indices[:, slot] = columns >= 0, np.maximum(columns, 0)
        starts = np.arange(n_rows + 1, dtype=np.int32) * n_slots
        shape = (n_rows, n_numbers + self.n_indicators_)
        matrix = sparse.csr_array((values.ravel(), indices.ravel(), starts), shape)
        matrix.eliminate_zeros()
        return matrix

    def _standardise(self, numbers: Floats, n_spare: int) -> Floats:
        """The standardised numbers, followed by `n_spare` columns of zeros."""
        n_rows, n_numbers = numbers.shape
        result = np.zeros((n_rows, n_numbers + n_spare))
        for rows in _blocks(numbers):
            block = (numbers[rows] - self.mean_) / self.scale_
            block[np.isnan(block)] = 0
            result[rows, :n_numbers] = block
        return result

    def _indicators(self, numbers: Floats, categories: list[pd.Categorical]) -> Iterator[Ints]:
        """For each incomplete number and each category: the column that a row turns on, or -1."""
        offset = numbers.shape[1]
        for index in self.incomplete_:
            yield np.where(np.isnan(numbers[:, index]), offset, -1)
            offset += 1
        for column, levels in zip(categories, self.levels_, strict=True):
            known = levels.get_indexer(_with_empty_level(column))
            yield np.where(known >= 0, offset + known, -1)[column.codes]
            offset += len(levels)


def _separate(X: RawFeatures) -> tuple[Floats, list[pd.Categorical]]:
    if not isinstance(X, pd.DataFrame):
        return np.asarray(X, dtype=np.float64), []
    is_category = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in X.dtypes])
    if not is_category.any():
        return X.to_numpy(np.float64), []
    categories = [X.iloc[:, index].array for index in np.flatnonzero(is_category)]
    return X.iloc[:, ~is_category].to_numpy(np.float64), categories


def _blocks(numbers: Floats) -> list[slice]:
    """Slices of rows small enough for their temporaries to stay in the cache."""
    step = max(1, _BLOCK_CELLS // max(1, numbers.shape[1]))
    return [slice(start, start + step) for start in range(0, len(numbers), step)]


def _moments(numbers: Floats) -> tuple[Floats, Floats, Ints]:
    """Each column's mean and standard deviation, and the columns that have empty cells."""
    mean = numbers.mean(axis=0)
    count = np.full(len(mean), len(numbers))
    incomplete = np.flatnonzero(np.isnan(mean))
    for index in incomplete:
        known = numbers[~np.isnan(numbers[:, index]), index]
        mean[index], count[index] = (known.mean(), len(known)) if len(known) else (0, 1)
    squares = sum(np.nansum((numbers[rows] - mean) ** 2, axis=0) for rows in _blocks(numbers))
    scale = np.sqrt(squares / count)
    # What is left of a constant column is the rounding error of its mean. Nothing can be learned
    # about such a column, so an infinite scale makes it 0 in test rows too.
    suspects = np.flatnonzero(scale <= 1e-9 * np.abs(mean))
    constant = ~(np.fmax.reduce(numbers[:, suspects]) > np.fmin.reduce(numbers[:, suspects]))
    scale[suspects[constant]] = np.inf
    scale[scale == 0] = np.inf
    return mean, scale, incomplete


def _with_empty_level(column: pd.Categorical) -> pd.Index:
    """The levels, with "empty" last, where its code of -1 finds it."""
    return pd.Index([*column.categories.tolist(), None], dtype=object)


def _frequent_levels(column: pd.Categorical) -> pd.Index:
    n_levels = len(column.categories) + 1
    counts = np.bincount(column.codes.astype(np.intp) % n_levels, minlength=n_levels)
    frequent = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    return _with_empty_level(column)[np.sort(frequent[counts[frequent] >= 2])]
