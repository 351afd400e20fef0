"""Standardised numbers, followed by 0/1 columns for gaps and for frequent levels."""

import numpy as np
from scipy.sparse import csr_array

from pelara.arrays import Floats, Ints
from pelara.encoding.columns import Cells

_BLOCK_CELLS = 1 << 17
_OFF = -1  # In place of a column, where a row turns none on.


class Coding:
    """Turns `Cells` into a matrix, with means, scales and frequent levels from the training cells.

    Attributes:
        incomplete: The numbers that have gaps.
        frequent: For each category, the codes that have a column.
    """

    def __init__(self, cells: Cells, most_levels: int) -> None:
        self.mean, self.scale, self.incomplete = _moments(cells.numbers)
        counts = [np.bincount(codes) for codes in cells.codes.T]
        self.frequent = [_frequent(own, most_levels) for own in counts]
        self.width = len(self.mean) + len(self.incomplete)
        # All categories share one table from code to column. Each has a last entry for the codes
        # that training lacks, and a first one for the code of unseen levels, which is -1.
        self.ends = np.array([len(own) for own in counts], np.intp)
        self.starts = np.cumsum(self.ends + 2) - self.ends - 1
        self.places = np.full((self.ends + 2).sum(), _OFF)
        for start, codes in zip(self.starts, self.frequent, strict=True):
            self.places[start + codes] = self.width + np.arange(len(codes))
            self.width += len(codes)

    def dense(self, cells: Cells) -> Floats:
        result = self._standardised(cells.numbers, self.width)
        if self.width > len(self.mean):
            places = self._indicators(cells)
            rows, slots = np.nonzero(places != _OFF)
            result[rows, places[rows, slots]] = 1
        return result

    def sparse(self, cells: Cells) -> csr_array:
        """A row has one slot for each group of indicators, since at most one of them is on."""
        places, (n_rows, n_numbers) = self._indicators(cells), cells.numbers.shape
        n_slots = n_numbers + places.shape[1]
        values = self._standardised(cells.numbers, n_slots)
        indices = np.tile(np.arange(n_slots, dtype=np.int32), (n_rows, 1))
        values[:, n_numbers:], indices[:, n_numbers:] = places != _OFF, np.maximum(places, 0)
        starts = np.arange(n_rows + 1, dtype=np.int32) * n_slots
        matrix = csr_array((values.ravel(), indices.ravel(), starts), (n_rows, self.width))
        matrix.eliminate_zeros()
        return matrix

    def _standardised(self, numbers: Floats, width: int) -> Floats:
        """The standardised numbers, followed by zeros up to this width."""
        result = np.zeros((len(numbers), width))
        for rows in _blocks(numbers):
            block = (numbers[rows] - self.mean) / self.scale
            block[np.isnan(block)] = 0
            result[rows, : len(self.mean)] = block
        return result

    def _indicators(self, cells: Cells) -> Ints:
        """For each incomplete number and each category, the column that a row turns on."""
        marks = len(self.mean) + np.arange(len(self.incomplete))
        gaps = np.where(np.isnan(cells.numbers[:, self.incomplete]), marks, _OFF)
        levels = self.places[self.starts + np.minimum(cells.codes, self.ends)]
        return np.concatenate([gaps, levels], axis=1)


def _frequent(counts: Ints, most: int) -> Ints:
    codes = np.argsort(-counts, kind="stable")[:most]
    return np.sort(codes[counts[codes] >= 2])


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
