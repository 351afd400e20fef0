"""Standardised numbers, followed by 0/1 columns for gaps and for frequent levels."""

import numpy as np
from scipy.sparse import csr_array

from pelara.arrays import Floats, Ints
from pelara.encoding.columns import Cells
from pelara.encoding.wild_values import GAP, MOST_WILD, Fences, log_scale
from pelara.solver.scaling import Scaling, standardisation

_BLOCK_CELLS = 1 << 17
_FEW_ENTRIES = 10  # So few in a sparse column cannot show what is ordinary.
_OFF = -1  # In place of a column, where a row turns none on.


class Coding:
    """Turns `Cells` into a matrix, with means, scales and frequent levels from the training cells.

    Attributes:
        incomplete: The numbers that have gaps or wild cells, which count as gaps.
        frequent: For each category, the codes that have a column.
    """

    def __init__(self, cells: Cells, most_levels: int) -> None:
        self.fences = Fences(cells.numbers, most_wild=MOST_WILD)
        numbers = self.fences.tame(cells.numbers)
        # Powers of two, by which division is exact, keep sums and squares in range.
        sizes = np.fmax(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
        self.units = np.ldexp(0.5, np.frexp(sizes)[1])
        self.scaling, self.incomplete = _scaling(numbers / self.units)
        self.n_numbers = cells.numbers.shape[1]
        counts = [np.bincount(codes) for codes in cells.codes.T]
        self.frequent = [_frequent(own, most_levels) for own in counts]
        self.width = self.n_numbers + len(self.incomplete)
        # All categories share one table from code to column. Each has a last entry for the codes
        # that training lacks, and a first one for the code of unseen levels, which is -1.
        self.ends = np.array([len(own) for own in counts], np.intp)
        self.starts = np.cumsum(self.ends + 2) - self.ends - 1
        self.places = np.full((self.ends + 2).sum(), _OFF)
        for start, codes in zip(self.starts, self.frequent, strict=True):
            self.places[start + codes] = self.width + np.arange(len(codes))
            self.width += len(codes)

    def dense(self, cells: Cells) -> Floats:
        result, places = self._encode(cells, self.width)
        if self.width > self.n_numbers:
            rows, slots = np.nonzero(places != _OFF)
            result[rows, places[rows, slots]] = 1
        return result

    def sparse(self, cells: Cells) -> csr_array:
        """A row has one slot for each group of indicators, since at most one of them is on."""
        n_rows, n_numbers = cells.numbers.shape
        n_slots = n_numbers + len(self.incomplete) + len(self.frequent)
        values, places = self._encode(cells, n_slots)
        indices = np.tile(np.arange(n_slots, dtype=np.int32), (n_rows, 1))
        values[:, n_numbers:], indices[:, n_numbers:] = places != _OFF, np.maximum(places, 0)
        starts = np.arange(n_rows + 1, dtype=np.int32) * n_slots
        matrix = csr_array((values.ravel(), indices.ravel(), starts), (n_rows, self.width))
        matrix.eliminate_zeros()
        return matrix

    def columns_of(self, codes: Ints) -> Ints:
        """Return the column that each code turns on, or -1."""
        return self.places[self.starts + np.minimum(codes, self.ends)]

    def _encode(self, cells: Cells, width: int) -> tuple[Floats, Ints]:
        """Return the standardised numbers, followed by zeros up to this width, and for each
        incomplete number and each category the column that a row turns on."""
        numbers = self.fences.tame(cells.numbers)
        result, step = np.zeros((len(numbers), width)), _BLOCK_CELLS // (self.n_numbers + 1) + 1
        for start in range(0, len(numbers), step):  # The temporaries stay in the cache.
            block = self.scaling.apply(numbers[start : start + step] / self.units)
            block[np.isnan(block)] = 0
            result[start : start + step, : self.n_numbers] = block
        marks = self.n_numbers + np.arange(len(self.incomplete))
        gaps = np.where(np.isnan(numbers[:, self.incomplete]), marks, _OFF)
        return result, np.concatenate([gaps, self.columns_of(cells.codes)], axis=1)


class SparseCoding:
    """Divides a sparse matrix's columns by their largest magnitude, so that 0 stays 0.

    Attributes:
        limits: The magnitude in each column beyond which a cell is wild.
        deviations: Those of the columns on a logarithmic scale, and 0 for all others.
    """

    def __init__(self, matrix: csr_array) -> None:
        sizes, n_columns = np.abs(matrix.data), matrix.shape[1]
        self.limits, self.deviations = np.full(n_columns, np.inf), np.zeros(n_columns)
        least = np.full(n_columns, np.inf)
        np.fmin.at(least, matrix.indices, np.where(sizes > 0, sizes, np.inf))
        is_full = np.bincount(matrix.indices, minlength=n_columns) > _FEW_ENTRIES
        far = np.flatnonzero(is_full & (_largest(sizes, matrix) / GAP > least))
        columns = abs(matrix[:, far]).tocsc()
        for place, own in zip(far, np.split(columns.data, columns.indptr[1:-1]), strict=False):
            fences = Fences(np.append(0, own)[:, None], most_wild=MOST_WILD)
            self.limits[place] = np.inf if fences.graded[0] else fences.high[0]
            self.deviations[place] = fences.deviation[fences.logarithmic].sum()
        self.scales = _largest(np.abs(self._tamed(matrix)), matrix)

    def __call__(self, matrix: csr_array) -> csr_array:
        values = self._tamed(matrix) / self.scales[matrix.indices]
        return csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)

    def _tamed(self, matrix: csr_array) -> Floats:
        """Return the stored values, with 0 for empty and wild ones."""
        values = np.where(np.abs(matrix.data) <= self.limits[matrix.indices], matrix.data, 0)
        long = np.flatnonzero((self.deviations > 0)[matrix.indices])
        values[long] = log_scale(values[long], 0, self.deviations[matrix.indices[long]])
        return values


def _largest(sizes: Floats, matrix: csr_array) -> Floats:
    """Return the largest of the stored cells' sizes in each column, or 1 if all are 0."""
    largest = np.zeros(matrix.shape[1])
    np.fmax.at(largest, matrix.indices, sizes)
    return np.where(largest > 0, largest, 1)


def _frequent(counts: Ints, most: int) -> Ints:
    codes = np.argsort(-counts, kind="stable")[:most]
    return np.sort(codes[counts[codes] >= 2])


def _scaling(numbers: Floats) -> tuple[Scaling, Ints]:
    """Return the scaling of the cells that are not empty, and the columns that have empty ones."""
    if not numbers.size:
        return Scaling(np.empty(0), np.empty(0), np.empty(0, bool)), np.empty(0, np.intp)
    incomplete, filled = np.flatnonzero(np.isnan(numbers.sum(axis=0))), np.ones(numbers.shape[1])
    for place in incomplete:
        known = ~np.isnan(column := numbers[:, place])
        column[~known], filled[place] = column[known].mean() if known.any() else 0, known.mean()
    mean, scale, varies = standardisation(numbers)
    # Nothing can be learned about a constant column, so it is 0 in later rows too.
    return Scaling(mean, scale * varies * np.sqrt(filled), varies), incomplete
