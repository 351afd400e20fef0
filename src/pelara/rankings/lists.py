"""Lists of labels, best first: orderings, top-k lists and class labels."""

from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.errors import InputError
from pelara.rankings.labels import as_pandas, label_index, named
from pelara.rankings.positions import dense_positions, with_labels


def from_orderings(orderings: Any, labels: Any = None) -> Any:
    """Convert n `orderings` of labels, best first, to (n, K) positions. The rest are unobserved.

    `labels` is the sequence of all label names, or their number K for the names 0 to K - 1. By
    default they are the names that occur, sorted. Positions come as a DataFrame with those names,
    or as an array where the names are 0 to K - 1.

    >>> from_orderings([["b", "a"]], labels=["a", "b", "c"])
         a    b   c
    0  2.0  1.0 NaN
    """
    return _from_lists(orderings, labels, rest_is_last=False)


def from_top_k(lists: Any, labels: Any = None) -> Any:
    """Convert n `lists` of the best `labels` to (n, K) positions. The rest share the last place.

    >>> from_top_k([[3, 0]], labels=4)
    array([[2., 3., 3., 1.]])
    """
    return _from_lists(lists, labels, rest_is_last=True)


def from_classes(y: Any, labels: Any = None) -> Any:
    """Convert (n,) classes y among `labels` to (n, K) positions: the class, and then all others.

    >>> from_classes([2], labels=3)
    array([[2., 2., 1.]])
    """
    if np.ndim(y) != 1:
        raise InputError(f"Class labels must be one-dimensional, but the shape is {np.shape(y)}.")
    return from_top_k(pd.Series(as_pandas(y)).to_frame(), labels)


def to_orderings(Y: Any, labels: Any = None) -> np.ndarray:
    """List the `labels` of (n, K) positions Y, best first, as (n, K). Short rows end in None.

    >>> to_orderings([[2, 3, 1]], labels=["a", "b", "c"]).tolist()
    [['c', 'a', 'b']]
    """
    positions, names = with_labels(Y, labels)
    return _names(_leading_columns(positions, len(names)), names)


def to_top_k(Y: Any, k: int, labels: Any = None) -> np.ndarray:
    """List the k best `labels` of (n, K) positions Y in order, as (n, k).

    >>> to_top_k([[2, 3, 1]], 2)
    array([[2, 0]])
    """
    positions, names = with_labels(Y, labels)
    if k not in range(1, len(names) + 1):
        raise InputError(f"k must be between 1 and the number of labels, {len(names)}, not {k}.")
    if np.isnan(positions).any():
        row = np.argwhere(np.isnan(positions))[0, 0]
        raise InputError(f"The top of row {row} is unknown: an unobserved label might be first.")
    return _names(_leading_columns(positions, int(k)), names)


def to_classes(Y: Any, labels: Any = None) -> np.ndarray:
    """Return the best of the `labels` in each row of (n, K) positions Y, as (n,).

    >>> to_classes([[2, 3, 1]])
    array([2])
    """
    return to_top_k(Y, 1, labels)[:, 0]


def _from_lists(lists: Any, labels: Any, rest_is_last: bool) -> Any:
    cells = _padded(as_pandas(lists))
    codes, seen = _factorize(cells)
    names = label_index(labels, seen)
    columns = names.get_indexer(seen)
    if (columns < 0).any():
        unknown = np.argmax(columns < 0)
        row = np.argwhere(codes == unknown)[0, 0]
        raise InputError(f"Row {row} lists {seen[unknown]!r}, which is not one of the labels.")
    positions = np.empty((len(cells), len(names)))
    row = _place(codes, columns, rest_is_last, positions)
    if row >= 0:
        raise InputError(f"Row {row} lists a label twice: {cells[row].tolist()}.")
    return named(positions, names, lists)


def _padded(lists: Any) -> np.ndarray:
    if getattr(lists, "ndim", 1) == 2:
        return np.asarray(lists)
    rows = list(lists)
    for row, entries in enumerate(rows):
        if not pd.api.types.is_list_like(entries, allow_sets=False):
            raise InputError(f"Row {row} is {entries!r}, which is not a list of labels.")
    places = list(zip_longest(*rows))
    return np.array(places, dtype=object).reshape(len(places), len(rows)).T


def _factorize(cells: np.ndarray) -> tuple[Ints, list[Any]]:
    """Return a code for each cell (-1 if it is empty) and the value of each code."""
    if cells.dtype.kind == "i" and cells.size and cells.min() == 0:
        # Column numbers are their own codes, which makes `from_orderings` 1.7x faster.
        largest = int(cells.max())
        if largest < cells.size and np.bincount(cells.ravel()).all():
            return np.ascontiguousarray(cells, dtype=np.intp), list(range(largest + 1))
    codes, seen = pd.factorize(cells.ravel())
    codes, seen = codes.reshape(cells.shape), seen.tolist()
    if "" in seen:
        return _factorize(np.where(codes == seen.index(""), np.array(None), cells))
    return codes, seen


@kernel
def _place(codes: Ints, columns: Ints, rest_is_last: bool, positions: Floats) -> int:
    """Fill in the positions, 3.9x faster than NumPy. Return a row that repeats a label, or -1."""
    last_listed_in = np.full(positions.shape[1], -1)
    for row in range(len(codes)):
        n_listed = 0
        for i in range(codes.shape[1]):
            n_listed += codes[row, i] >= 0
        rest = n_listed + 1 if rest_is_last and n_listed else np.nan
        for column in range(positions.shape[1]):
            positions[row, column] = rest
        place = 0
        for i in range(codes.shape[1]):
            if codes[row, i] >= 0:
                column = columns[codes[row, i]]
                if last_listed_in[column] == row:
                    return row
                place += 1
                positions[row, column], last_listed_in[column] = place, row
    return -1


def _leading_columns(positions: Floats, k: int) -> Ints:
    columns = np.empty((len(positions), k), dtype=np.intp)
    # Most input is numbered 1, 2, 3, ... already and needs no ranking.
    if _invert(positions, columns) >= 0:
        row = _invert(dense_positions(positions), columns)
        if row >= 0:
            raise InputError(f"Row {row} has tied labels, whose order a list cannot leave open.")
    return columns


@kernel
def _invert(positions: Floats, columns: Ints) -> int:
    """Fill in the column at each place. Return the first row with a tie or a gap there, or -1.

    `to_orderings` is 5x faster by it than by `argsort`.
    """
    k = columns.shape[1]
    for row in range(len(positions)):
        for place in range(k):
            columns[row, place] = -1
        observed = placed = 0
        for column in range(positions.shape[1]):
            position = positions[row, column]
            observed += not np.isnan(position)
            if position <= k:
                is_a_place = position >= 1 and position == int(position)
                if not is_a_place or columns[row, int(position) - 1] >= 0:
                    return row
                columns[row, int(position) - 1] = column
                placed += 1
        if placed < min(observed, k):
            return row
        for place in range(placed, k):
            if columns[row, place] >= 0:
                return row
    return -1


def _names(columns: Ints, names: pd.Index) -> np.ndarray:
    if (columns[:, -1] < 0).any():
        return np.array([*names, None], dtype=object)[columns]
    return columns if names.equals(pd.RangeIndex(len(names))) else names.to_numpy()[columns]
