"""The ranking that contradicts the fewest pairwise preferences (Kemeny's consensus).

Preferences come as margins: for each pair i < j of labels, in the order of `numpy.triu_indices`,
the weight for "i precedes j" minus the weight against.
"""

from functools import cache

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints
from pelara.errors import InputError


def pair_signs(positions: Floats, pairs: Ints | slice = slice(None)) -> Floats:
    """Return the margins of single rankings as float32: 1, -1, or 0 where the order is unknown."""
    first, second = _pairs(positions.shape[-1])[:, pairs]
    ours, theirs = positions.take(first, axis=-1), positions.take(second, axis=-1)
    return np.subtract(ours < theirs, ours > theirs, dtype=np.float32)


def consensus(margins: Floats, n_labels: int, first: Ints | None = None) -> Floats:
    """Return a ranking for each row of margins, with the labels `first` on top if given.

    The exact problem is NP-hard. This starts from the Borda count, and moves single labels to
    better places until no such move is left.
    """
    margins = np.ascontiguousarray(margins, dtype=np.float32)
    if margins.shape[1:] != (n_labels * (n_labels - 1) // 2,) or not np.isfinite(margins).all():
        raise InputError(f"Each row needs one finite margin for each pair of {n_labels} labels.")
    positions = np.empty((len(margins), n_labels))
    first = np.full(len(margins), -1) if first is None else first
    _search(margins, first, positions)
    return positions


@cache
def _pairs(n_labels: int) -> Ints:
    return np.array(np.triu_indices(n_labels, 1))


@njit(cache=True)
def _search(margins: Floats, first: Ints, positions: Floats) -> None:
    n_labels = positions.shape[1]
    margin = np.zeros((n_labels, n_labels))
    borda = np.empty(n_labels)
    order = np.empty(n_labels, np.int64)
    for row in range(len(margins)):
        pair, largest = 0, 0.0
        borda[:] = 0
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                value = margins[row, pair]
                margin[i, j], margin[j, i] = value, -value
                borda[i] += value
                borda[j] -= value
                largest = max(largest, abs(value))
                pair += 1
        if first[row] >= 0:
            borda[first[row]] = np.inf
        for i in range(n_labels):
            ahead = 0
            for j in range(n_labels):
                ahead += (borda[j] > borda[i]) | ((borda[j] == borda[i]) & (j < i))
            order[ahead] = i
        # Gains within rounding error would let the search run in circles.
        _improve(margin, order, int(first[row] >= 0), 1e-6 * largest)
        for place in range(n_labels):
            positions[row, order[place]] = place + 1


@njit(cache=True)
def _improve(margin: Floats, order: Ints, n_fixed: int, least_gain: float) -> None:
    moved = True
    while moved:
        moved = False
        for place in range(n_fixed, len(order)):
            label, best_gain, target = order[place], least_gain, place
            for step, stop in ((-1, n_fixed - 1), (1, len(order))):
                gain = 0.0
                for other in range(place + step, stop, step):
                    gain -= step * margin[label, order[other]]
                    if gain > best_gain:
                        best_gain, target = gain, other
            if target != place:
                step = 1 if target > place else -1
                for other in range(place, target, step):
                    order[other] = order[other + step]
                order[target] = label
                moved = True
