"""Rankings as pairwise comparisons."""

from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy.sparse import csr_array

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.errors import InputError
from pelara.rankings.labels import as_pandas, label_index, named
from pelara.rankings.lists import from_orderings
from pelara.rankings.positions import check_rankings, with_labels


def pairwise_preferences(Y: Any) -> Ints:
    """Turn (n, K) positions Y into (n, K, K) int8: 1 where i is ahead of j, -1 behind, else 0.

    >>> pairwise_preferences([[2, 1]]).tolist()
    [[[0, -1], [1, 0]]]
    """
    positions = check_rankings(Y)
    preferences = np.empty((*positions.shape, positions.shape[1]), np.int8)
    _compare(positions, preferences)
    return preferences


def from_comparisons(comparisons: Any, labels: Any = None) -> Any:
    """Convert n rows of `comparisons` to (n, K) positions. `labels` is as for `from_orderings`.

    A row is a (winner, loser) pair or a list of such. Its pairs, with all that follows from them,
    must sort its labels into successive groups. `a>b, a>c` does, and leaves b tied with c.
    `a>b, c>d` does not, and needs two rows.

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
    columns = names.get_indexer(pd.Index(cells, dtype=object))
    row_of = np.repeat(np.arange(len(rows)), [2 * len(pairs) for pairs in rows])
    if (columns < 0).any():
        cell = int(np.argmax(columns < 0))
        raise InputError(
            f"Row {row_of[cell]} names {cells[cell]!r}, which is not one of the labels."
        )
    positions = np.full((len(rows), len(names)), np.nan)
    if cells:
        mentions, compared = pd.factorize(row_of * len(names) + columns)
        positions.flat[compared] = _places(mentions[::2], mentions[1::2], compared // len(names))
    return named(positions, names, comparisons)


def to_comparisons(Y: Any, labels: Any = None) -> list[list[tuple[Any, Any]]]:
    """List the (winner, loser) pairs of `labels` that each row of (n, K) positions Y states.

    >>> to_comparisons([[2, 2, 1]], labels=["a", "b", "c"])
    [[('c', 'a'), ('c', 'b')]]
    """
    positions, index = with_labels(Y, labels)
    names = index.tolist()
    # Picking from a table of all pairs is faster, unless a row has few of many labels.
    if len(names) > 100 and np.isnan(positions).sum() > 0.9 * positions.size:
        rows = ([(names[j], row[j]) for j in np.flatnonzero(~np.isnan(row))] for row in positions)
        return [[(a, b) for (a, i), (b, j) in product(row, row) if i < j] for row in rows]
    pairs = np.fromiter(product(names, names), object).reshape(len(names), len(names))
    return [pairs[row[:, None] < row].tolist() for row in positions]


def _pairs(entry: Any, row: int) -> list[Any]:
    pairs = list(entry) if is_list_like(entry) else [entry]
    if pairs and not is_list_like(pairs[0]):
        pairs = [pairs]
    are_plain = set(map(type, pairs)) <= {tuple, list}  # Much quicker to tell.
    are_lists = are_plain or all(is_list_like(pair, allow_sets=False) for pair in pairs)
    if not are_lists or set(map(len, pairs)) - {2}:
        raise InputError(f"Row {row} is {entry!r}, not a (winner, loser) pair or a list of them.")
    return pairs


def _places(winners: Ints, losers: Ints, rows: Ints) -> Ints:
    """Place the nodes, each a label in one of `rows`, by Kahn's algorithm: the unbeaten go next."""
    beats = csr_array((np.ones(len(winners), bool), (winners, losers)), (len(rows), len(rows)))
    winners, losers = beats.nonzero()  # Now without repeats.
    places, waiting = np.zeros(len(rows), np.intp), np.bincount(losers, minlength=len(rows))
    unbeaten, place = np.flatnonzero(waiting == 0), 1
    while len(unbeaten):
        places[unbeaten], place = place, place + 1
        beaten = beats[unbeaten].indices
        np.subtract.at(waiting, beaten, 1)
        unbeaten = pd.unique(beaten[waiting[beaten] == 0])
    if not places.all():
        raise InputError(f"The comparisons in row {rows[places.argmin()]} form a cycle.")
    # In a ranking, each label has lost to all of the place before it.
    groups = rows * place + places
    defeats = np.bincount(losers, groups[losers] == groups[winners] + 1, len(rows))
    if (is_open := defeats < np.bincount(groups)[groups - 1]).any():
        raise InputError(
            f"The comparisons in row {rows[is_open.argmax()]} are not one ranking: positions would "
            "state an order that they leave open. Repeat the instance, with one comparison per row."
        )
    return places


@kernel
def _compare(positions: Floats, preferences: Ints) -> None:
    """7x faster than NumPy's broadcasting."""
    for row in range(len(positions)):
        for i in range(positions.shape[1]):
            own = positions[row, i]
            for j in range(positions.shape[1]):
                preferences[row, i, j] = int(own < positions[row, j]) - int(own > positions[row, j])
