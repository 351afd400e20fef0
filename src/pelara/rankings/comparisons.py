"""Rankings as pairwise comparisons."""

from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from pelara.arrays import Bools, Floats, Ints
from pelara.compiled import kernel
from pelara.errors import InputError
from pelara.rankings.labels import as_pandas, label_index, labels_of, named
from pelara.rankings.lists import from_orderings
from pelara.rankings.positions import check_rankings, from_scores


def pairwise_preferences(Y: Any) -> Ints:
    """Turn (n, K) positions into (n, K, K) int8: 1 where i is ahead of j, -1 behind, 0 unknown.

    >>> pairwise_preferences([[2, 1]]).tolist()
    [[[0, -1], [1, 0]]]
    """
    positions = check_rankings(Y)
    preferences = np.empty((*positions.shape, positions.shape[1]), np.int8)
    _compare(positions, preferences)
    return preferences


def from_comparisons(comparisons: Any, labels: Any = None) -> Any:
    """Convert n rows, each a (winner, loser) pair of `labels` or a list of such, to positions.

    A row's pairs, with all that follows from them, must sort its labels into successive groups.
    `a>b, a>c` does, and leaves b tied with c. `a>b, c>d` does not, and needs two rows.

    >>> from_comparisons([(2, 0)], labels=3)
    array([[ 2., nan,  1.]])
    """
    comparisons = as_pandas(comparisons)
    rows = comparisons.to_numpy() if isinstance(comparisons, pd.DataFrame) else comparisons
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (2,):
        return from_orderings(comparisons, labels)
    rows = [_pairs(entry, row) for row, entry in enumerate(rows)]
    cells = list(chain.from_iterable(chain.from_iterable(rows)))
    names = label_index(labels, cells)
    columns = names.get_indexer(pd.Index(cells, dtype=object)).reshape(-1, 2)
    bounds = np.cumsum([0, *map(len, rows)])
    if (columns < 0).any():
        cell = int(np.argmax(columns < 0))
        row = np.searchsorted(bounds, cell // 2, side="right") - 1
        raise InputError(f"Row {row} names {cells[cell]!r}, which is not one of the labels.")
    beaten = np.full((len(rows), len(names)), np.nan)
    wrong_row, has_cycle = _count_beaten(columns, bounds, beaten)
    if has_cycle:
        raise InputError(f"The comparisons in row {wrong_row} form a cycle.")
    if wrong_row >= 0:
        raise InputError(
            f"The comparisons in row {wrong_row} are not one ranking: positions would state an "
            "order that they leave open. Repeat the instance, with one comparison per row."
        )
    return named(from_scores(beaten), names, comparisons)


def to_comparisons(Y: Any, labels: Any = None) -> list[list[tuple[Any, Any]]]:
    """List for each row of (n, K) positions every (winner, loser) pair of `labels` that it states.

    >>> to_comparisons([[2, 2, 1]], labels=["a", "b", "c"])
    [[('c', 'a'), ('c', 'b')]]
    """
    positions = check_rankings(Y)
    names = labels_of(Y, positions.shape[1], labels).tolist()
    pairs = np.fromiter(product(names, names), object).reshape(len(names), len(names))
    return [pairs[row[:, None] < row].tolist() for row in positions]


def _pairs(entry: Any, row: int) -> list[Any]:
    pairs = list(entry) if is_list_like(entry) else [entry]
    if pairs and not is_list_like(pairs[0]):
        pairs = [pairs]
    one_of_each_type = dict(zip(map(type, pairs), pairs, strict=True)).values()
    are_lists = all(is_list_like(pair, allow_sets=False) for pair in one_of_each_type)
    if not are_lists or set(map(len, pairs)) - {2}:
        raise InputError(f"Row {row} is {entry!r}, not a (winner, loser) pair or a list of them.")
    return pairs


@kernel
def _compare(positions: Floats, preferences: Ints) -> None:
    """7x faster than NumPy's broadcasting."""
    for row in range(len(positions)):
        for i in range(positions.shape[1]):
            own = positions[row, i]
            for j in range(positions.shape[1]):
                preferences[row, i, j] = int(own < positions[row, j]) - int(own > positions[row, j])


@kernel
def _count_beaten(pairs: Ints, bounds: Ints, beaten: Floats) -> tuple[int, bool]:
    """Fill in how many labels each compared label beats, by row i's pairs[bounds[i]:bounds[i + 1]].

    Return the first row that is no ranking, or -1, and whether it holds a cycle.
    """
    for row in range(len(beaten)):
        compared, beats = _implied(pairs[bounds[row] : bounds[row + 1]], beaten.shape[1])
        counts = beats.sum(axis=1)
        for i in range(len(compared)):
            if beats[i, i]:
                return row, True
        for i in range(len(compared)):
            beaten[row, compared[i]] = counts[i]
            for j in range(len(compared)):
                if beats[i, j] != (counts[i] > counts[j]):
                    return row, False
    return -1, False


@kernel
def _implied(pairs: Ints, n_labels: int) -> tuple[Ints, Bools]:
    """Return the compared labels, and which beats which, directly or not (Warshall's algorithm)."""
    place, compared, size = np.full(n_labels, -1), np.empty(n_labels, np.intp), 0
    for label in pairs.flat:
        if place[label] < 0:
            place[label], compared[size] = size, label
            size += 1
    beats = np.zeros((size, size), np.bool_)
    for winner, loser in pairs:
        beats[place[winner], place[loser]] = True
    for via in range(size):
        for i in range(size):
            if beats[i, via]:
                for j in range(size):
                    beats[i, j] |= beats[via, j]
    return compared[:size], beats
