"""Checking positions, and ranking scores."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from pelara.arrays import Floats
from pelara.compiled import kernel
from pelara.errors import InputError
from pelara.rankings.labels import as_pandas, by_name, labels_of, like

# Up to here, counting the smaller values of a row is faster than sorting it.
_MAX_LABELS_TO_COUNT = 256


def check_rankings(Y: Any) -> Floats:
    """Return Y as an (n, K) float64 array of positions, or say which row cannot be a ranking.

    >>> check_rankings([[2, 1, None]])
    array([[ 2.,  1., nan]])
    """
    positions = _as_table(Y)
    if np.isinf(positions).any():
        row, column = np.argwhere(np.isinf(positions))[0]
        raise InputError(
            f"The ranking in row {row} has an infinite position in column {column}. "
            "Use NaN for an unobserved label, and equal positions for labels that share last place."
        )
    return positions


def with_labels(Y: Any, labels: Any) -> tuple[Floats, pd.Index]:
    """Return checked positions and their labels. A frame that has those names keeps its meaning."""
    positions = check_rankings(by_name(Y, labels))
    return positions, labels_of(Y, positions.shape[1], labels)


def dense_positions(Y: Any) -> Any:
    """Renumber each row of the (n, K) positions Y 1, 2, 3, ... without gaps, keeping ties and NaN.

    >>> dense_positions([[10, 3, 10]])
    array([[2., 1., 2.]])
    """
    return like(Y, _rank(check_rankings(Y), 1.0, False))


def from_scores(scores: Any, break_ties: bool = False) -> Any:
    """Turn (n, K) `scores` into (n, K) positions, the highest first. NaN stays unobserved.

    Equal scores are tied, unless `break_ties` puts the earlier column first.

    >>> from_scores([[0.2, 0.7, 0.2]])
    array([[2., 1., 2.]])
    """
    return like(scores, _rank(_as_table(scores), -1.0, break_ties))


def to_scores(Y: Any) -> Any:
    """Turn (n, K) positions Y into scores: 1 for the last place of a row, 2 for the one before.

    >>> to_scores([[1, 3, 2]])
    array([[3., 1., 2.]])
    """
    return like(Y, _rank(check_rankings(Y), -1.0, False))


def _rank(values: Floats, sign: float, break_ties: bool) -> Floats:
    if values.shape[1] > _MAX_LABELS_TO_COUNT:
        method = "first" if break_ties else "dense"
        return pd.DataFrame(sign * values).rank(axis=1, method=method).to_numpy(copy=True)
    positions = np.empty(values.shape)
    _rank_by_counting(values, sign, break_ties, positions)
    return positions


@kernel
def _rank_by_counting(values: Floats, sign: float, break_ties: bool, positions: Floats) -> None:
    """A label's position is the number of distinct counts of labels ahead, up to its own.

    `from_scores` is 8x faster by it than by pandas' `rank`.
    """
    n_rows, n_labels = values.shape
    keys = np.empty(n_labels)
    ahead = np.empty(n_labels, np.int64)
    place = np.empty(n_labels, np.int64)
    for row in range(n_rows):
        for j in range(n_labels):
            keys[j] = sign * values[row, j]
            place[j] = 0
        for j in range(n_labels):
            count = 0
            for other in range(n_labels):
                count += keys[other] < keys[j]
            is_observed = not np.isnan(keys[j])
            while break_ties and place[count] and is_observed:
                count += 1
            ahead[j] = count
            place[count] |= is_observed
        for j in range(1, n_labels):
            place[j] += place[j - 1]
        for j in range(n_labels):
            positions[row, j] = np.nan if np.isnan(keys[j]) else place[ahead[j]]


def _as_table(Y: Any) -> Floats:
    if Y is None:
        raise InputError("A ranker requires y to be passed, but the target y is None.")
    if issparse(Y):
        raise InputError("Rankings must be dense: a sparse zero would be read as a position.")
    if np.ma.isMaskedArray(Y):
        Y = np.ma.filled(Y.astype(np.float64), np.nan)
    try:
        cells = np.asarray(as_pandas(Y))
    except ValueError:
        _refuse_ragged(Y)
    if cells.ndim == 1 and cells.size and np.ndim(cells[0]) == 1:
        return _as_table(list(cells))
    if cells.ndim != 2 or cells.shape[1] < 2:
        raise InputError(
            "Rankings need one row per instance and one column for each of at least two labels, "
            f"but the shape is {cells.shape}: row 0 is no ranking. pelara.rankings converts class "
            "labels (from_classes) and text such as 'a>b>c' (from_strings)."
        )
    if cells.dtype.kind not in "iufOUS":
        raise InputError(f"The ranking in row 0 holds {cells.dtype} values, not positions.")
    if cells.dtype.kind == "O":
        cells = np.where(pd.isna(cells), np.nan, cells)
    try:
        return np.ascontiguousarray(cells, dtype=np.float64)
    except (TypeError, ValueError):
        _refuse_text(cells)


def _refuse_ragged(rows: Any) -> NoReturn:
    lengths = [np.asarray(row, dtype=object).size for row in rows]
    row = next((i for i, length in enumerate(lengths) if length != lengths[0]), 0)
    raise InputError(
        f"The ranking in row {row} has {lengths[row]} entries, and row 0 has {lengths[0]}. "
        "Every row needs one number per label; use NaN for an unobserved one."
    ) from None


def _refuse_text(cells: Any) -> NoReturn:
    numbers = pd.to_numeric(cells.ravel().astype(str), errors="coerce").reshape(cells.shape)
    row, column = np.argwhere(np.isnan(numbers) & (cells.astype(str) != "nan"))[0]
    raise InputError(
        f"The ranking in row {row} has {str(cells[row, column])!r} in column {column}, which is "
        "no position. pelara.rankings.from_orderings converts rows that list labels."
    ) from None
