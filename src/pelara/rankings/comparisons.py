"""Rankings as pairwise comparisons."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.rankings.labels import label_index, labels_of, named
from pelara.rankings.lists import from_orderings
from pelara.rankings.positions import check_rankings, from_scores


def pairwise_preferences(Y: Any) -> Ints:
    """Return (n, K, K) int8: 1 where label i is ahead of j, -1 where behind, 0 where unknown."""
    positions = check_rankings(Y)
    ahead = (positions[:, :, None] < positions[:, None, :]).view(np.int8)
    return ahead - ahead.transpose(0, 2, 1)


def from_comparisons(comparisons: Any, labels: Any = None) -> Any:
    """Convert rows that are each one (winner, loser) pair, or each a list of such pairs.

    A row's pairs, with all that follows from them, must sort its labels into successive groups.
    `a>b, a>c` does, and leaves b tied with c. `a>b, c>d` does not, and needs two rows.
    """
    rows = comparisons.to_numpy() if isinstance(comparisons, pd.DataFrame) else comparisons
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (2,):
        return from_orderings(comparisons, labels)
    rows = [_pairs(entry, row) for row, entry in enumerate(rows)]
    names = label_index(labels, (name for pairs in rows for pair in pairs for name in pair))
    columns = {name: column for column, name in enumerate(names)}
    scores = np.full((len(rows), len(names)), np.nan)
    for row, pairs in enumerate(rows):
        try:
            codes = [columns[name] for pair in pairs for name in pair]
        except KeyError as unknown:
            raise InputError(
                f"Row {row} names {unknown}, which is not one of the labels."
            ) from None
        if codes:
            compared, edges = np.unique(codes, return_inverse=True)
            scores[row, compared] = _count_beaten(edges.reshape(-1, 2), len(compared), row)
    return named(from_scores(scores), names, comparisons)


def to_comparisons(Y: Any, labels: Any = None) -> list[list[tuple[Any, Any]]]:
    """List for each row every (winner, loser) pair whose order it states."""
    positions = check_rankings(Y)
    names = labels_of(Y, positions.shape[1], labels).tolist()
    return [
        [(names[winner], names[loser]) for winner, loser in np.argwhere(row[:, None] < row)]
        for row in positions
    ]


def _pairs(entry: Any, row: int) -> list[Any]:
    is_list = pd.api.types.is_list_like
    pairs = list(entry) if is_list(entry) else [entry]
    if pairs and not is_list(pairs[0]):
        pairs = [pairs]
    if not all(is_list(pair, allow_sets=False) and len(pair) == 2 for pair in pairs):
        raise InputError(f"Row {row} is {entry!r}, not a (winner, loser) pair or a list of them.")
    return pairs


def _count_beaten(edges: Ints, n_labels: int, row: int) -> Floats:
    beats = np.zeros((n_labels, n_labels), dtype=bool)
    beats[edges[:, 0], edges[:, 1]] = True
    if len(edges) > 1:
        beats |= np.isfinite(shortest_path(beats, method="FW")) & ~np.eye(n_labels, dtype=bool)
    if (beats & beats.T).any():
        raise InputError(f"The comparisons in row {row} form a cycle.")
    beaten = beats.sum(axis=1)
    if (beats != (beaten[:, None] > beaten)).any():
        raise InputError(
            f"The comparisons in row {row} are not one ranking: positions would state an order "
            "that they leave open. Repeat the instance, with one comparison per row."
        )
    return beaten
