"""The ranking that contradicts the fewest pairwise preferences (Kemeny's consensus).

Preferences come as margins: for each pair i < j of labels, in the order of `numpy.triu_indices`,
the weight for "i precedes j" minus the weight against.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.errors import InputError

# Relative to the largest margin. Gains within rounding error would let the search run in circles.
_LEAST_GAIN = 1e-6


class Ballots(NamedTuple):
    """Groups of weighted rankings.

    Group g holds the entries from bounds[g] to bounds[g + 1]. Entry e is positions[rows[e]].
    """

    positions: Floats
    rows: Ints
    weights: Floats
    bounds: Ints

    def pooled(self) -> "Ballots":
        return self._replace(bounds=self.bounds[[0, -1]])


@cache
def label_pairs(n_labels: int) -> Ints:
    """Return the first and the second labels of all P pairs, (2, P)."""
    return np.array(np.triu_indices(n_labels, 1), np.uint32)


def pair_signs(positions: Floats, pairs: Ints | None = None) -> Floats:
    """Return the margins of single rankings as float32: 1, -1, or 0 where the order is unknown."""
    first, second = label_pairs(positions.shape[-1]) if pairs is None else pairs
    ours, theirs = positions.take(first, axis=-1), positions.take(second, axis=-1)
    return np.subtract(ours < theirs, ours > theirs, dtype=np.int8).astype(np.float32)


def count_pairs(ballots: Ballots, pairs: Ints | None = None) -> tuple[Floats, Floats]:
    """Return each group's margins, and the weight of its rankings that order each pair: (G, P)."""
    pairs = label_pairs(ballots.positions.shape[1]) if pairs is None else pairs.copy()
    return _count_pairs(*ballots, pairs)


def consensus(margins: Floats, n_labels: int, first: Ints | None = None) -> Floats:
    """Return a ranking for each row of margins, with the labels `first` on top if given.

    The exact problem is NP-hard. This starts from the Borda count, and moves single labels to
    better places until no such move is left. It is exact for preferences without cycles.
    """
    margins = np.ascontiguousarray(margins, dtype=np.float32)
    if margins.shape[1:] != (n_labels * (n_labels - 1) // 2,) or not np.isfinite(margins).all():
        raise InputError(f"Each row needs one finite margin for each pair of {n_labels} labels.")
    return _rank_rows(margins, n_labels, np.full(len(margins), -1) if first is None else first)


@kernel(fastmath={"reassoc", "nsz"})
def _count_pairs(
    positions: Floats, rows: Ints, weights: Floats, bounds: Ints, pairs: Ints
) -> tuple[Floats, Floats]:
    """IB-M predicts 1.4x faster by it than by sums of `pair_signs`, which also take more memory."""
    margins, ordered = np.empty((2, len(bounds) - 1, pairs.shape[1]))
    by_label = np.empty((positions.shape[1], np.diff(bounds).max()))
    for group in range(len(margins)):
        own = weights[bounds[group] : bounds[group + 1]]
        for member in range(len(own)):
            for label in range(len(by_label)):
                by_label[label, member] = positions[rows[bounds[group] + member], label]
        for pair in range(pairs.shape[1]):
            first, second, ahead, behind = pairs[0, pair], pairs[1, pair], 0.0, 0.0
            for member in range(len(own)):
                ours, theirs = by_label[first, member], by_label[second, member]
                weight = own[member]
                ahead += weight if ours < theirs else 0.0
                behind += weight if ours > theirs else 0.0
            margins[group, pair], ordered[group, pair] = ahead - behind, ahead + behind
    return margins, ordered


@kernel
def _rank_rows(margins: Floats, n_labels: int, first: Ints) -> Floats:
    """A negative `first` leaves the top label free."""
    positions, margin = np.empty((len(margins), n_labels)), np.zeros((n_labels, n_labels))
    borda, order = np.empty(n_labels), np.empty(n_labels, np.uint32)
    for row in range(len(margins)):
        pair, largest, has_gaps = 0, 0.0, False
        borda.fill(0)
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                value = margins[row, pair]
                margin[i, j], margin[j, i] = value, -value
                borda[i] += value
                borda[j] -= value
                has_gaps |= value == 0
                largest = max(largest, abs(value))
                pair += 1
        if first[row] >= 0:
            borda[first[row]] = np.inf
        for i in range(n_labels):
            ahead = 0
            for j in range(n_labels):
                ahead += (borda[j] > borda[i]) | ((borda[j] == borda[i]) & (j < i))
            order[ahead] = i
        if has_gaps:
            _lift_unbeaten(margin, order, int(first[row] >= 0))
        _improve(margin, order, int(first[row] >= 0), _LEAST_GAIN * largest)
        for place in range(n_labels):
            positions[row, order[place]] = place + 1
    return positions


@kernel
def _lift_unbeaten(margin: Floats, order: Ints, n_fixed: int) -> None:
    """Fill each place with the first label that no remaining one beats, if there is one.

    Single moves cannot sort a chain a > b > c > ... whose other pairs were never compared.
    """
    for place in range(n_fixed, len(order)):
        for candidate in range(place, len(order)):
            label, rival = order[candidate], place
            while rival < len(order) and margin[label, order[rival]] >= 0:
                rival += 1
            if rival == len(order):
                for other in range(candidate, place, -1):
                    order[other] = order[other - 1]
                order[place] = label
                break


@kernel
def _improve(margin: Floats, order: Ints, n_fixed: int, least_gain: float) -> None:
    """Move each label to its best place, earlier or later, until none gains by moving."""
    moved = True
    while moved:
        moved = False
        for place in range(n_fixed, len(order)):
            label, best_gain, target = order[place], least_gain, place
            gain = 0.0
            for other in range(place - 1, n_fixed - 1, -1):
                gain += margin[label, order[np.uint64(other)]]
                if gain > best_gain:
                    best_gain, target = gain, other
            gain = 0.0
            for other in range(place + 1, len(order)):
                gain -= margin[label, order[np.uint64(other)]]
                if gain > best_gain:
                    best_gain, target = gain, other
            if target != place:
                step = 1 if target > place else -1
                for other in range(place, target, step):
                    order[other] = order[other + step]
                order[target] = label
                moved = True
