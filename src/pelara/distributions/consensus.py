"""The ranking that contradicts the fewest pairwise preferences (Kemeny's consensus).

Preferences come as margins: for each pair i < j of labels, in the order of `numpy.triu_indices`,
the weight for "i precedes j" minus the weight against.

A series of such rankings climbs to the mode of a Mallows mixture: `mean_shift`.
"""

from functools import cache
from typing import TypeAlias

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints
from pelara.distributions.columns import heaviest_in_columns
from pelara.errors import InputError

# Relative to the largest margin. Gains within rounding error would let the search run in circles.
_LEAST_GAIN = 1e-6
_MAX_SHIFTS = 10
_NEGLIGIBLE = 1e-3  # A climb ignores components that are this much lighter than the heaviest.
_LEAST_PULL = 1e-12  # Leaving out weaker ones avoids subnormal numbers, which are slow.

# The margins as a matrix, the Borda counts, and the labels from best to worst.
_Workspace: TypeAlias = tuple[Floats, Floats, Ints]
# The centers' margins, the label pairs, exp(-theta D) for each distance D, and theta.
_Mixture: TypeAlias = tuple[Floats, Ints, Floats, float]


def pair_signs(positions: Floats, pairs: Ints | slice = slice(None)) -> Floats:
    """Return the margins of single rankings as float32: 1, -1, or 0 where the order is unknown."""
    first, second = np.ascontiguousarray(_pairs(positions.shape[-1])[:, pairs])
    rows = np.ascontiguousarray(positions, np.float64).reshape(-1, positions.shape[-1])
    return _signs(rows, first, second).reshape(*positions.shape[:-1], len(first))


def consensus(margins: Floats, n_labels: int, first: Ints | None = None) -> Floats:
    """Return a ranking for each row of margins, with the labels `first` on top if given.

    The exact problem is NP-hard. This starts from the Borda count, and moves single labels to
    better places until no such move is left.
    """
    margins = np.ascontiguousarray(margins, dtype=np.float32)
    if margins.shape[1:] != (n_labels * (n_labels - 1) // 2,) or not np.isfinite(margins).all():
        raise InputError(f"Each row needs one finite margin for each pair of {n_labels} labels.")
    return _rank_rows(margins, n_labels, np.full(len(margins), -1) if first is None else first)


def mean_shift(
    weights: Floats, centers: Floats, theta: float, first: Ints, peaks: Floats
) -> Floats:
    """Climb the mixture of each column of float32 (M, n) weights, with the label `first` on top.

    A step moves to the consensus of the centers, weighted by their responsibilities. The start is
    the likelier of the centers' plain consensus and the column's heaviest center, its peak.
    """
    n_labels, signs = centers.shape[1], pair_signs(centers)
    kernel = np.exp(-theta * np.arange(signs.shape[1] + 1))
    rankings = _rank_rows(weights.T @ signs, n_labels, first)
    least = _NEGLIGIBLE * heaviest_in_columns(weights)[1]
    _climb(weights, least, (signs, _pairs(n_labels), kernel, float(theta)), first, peaks, rankings)
    return rankings


@cache
def _pairs(n_labels: int) -> Ints:
    return np.array(np.triu_indices(n_labels, 1), np.uint32)


@njit(cache=True)
def _signs(positions: Floats, first: Ints, second: Ints) -> Floats:
    signs = np.empty((len(positions), len(first)), np.float32)
    for row in range(len(positions)):
        for pair in range(len(first)):
            ours, theirs = positions[row, first[pair]], positions[row, second[pair]]
            signs[row, pair] = np.int32(ours < theirs) - np.int32(ours > theirs)
    return signs


@njit(cache=True)
def _rank_rows(margins: Floats, n_labels: int, first: Ints) -> Floats:
    positions, workspace = np.empty((len(margins), n_labels)), _workspace(n_labels)
    for row in range(len(margins)):
        _rank(margins[row], first[row], workspace, positions[row])
    return positions


@njit(cache=True)
def _workspace(n_labels: int) -> _Workspace:
    return np.zeros((n_labels, n_labels)), np.empty(n_labels), np.empty(n_labels, np.uint32)


@njit(cache=True, inline="always")
def _rank(margins: Floats, first: int, workspace: _Workspace, positions: Floats) -> None:
    """Fill in the positions of one consensus. A negative `first` leaves the top label free."""
    margin, borda, order = workspace
    n_labels, pair, largest = len(order), 0, 0.0
    borda.fill(0)
    for i in range(n_labels):
        for j in range(i + 1, n_labels):
            value = margins[pair]
            margin[i, j], margin[j, i] = value, -value
            borda[i] += value
            borda[j] -= value
            largest = max(largest, abs(value))
            pair += 1
    if first >= 0:
        borda[first] = np.inf
    for i in range(n_labels):
        ahead = 0
        for j in range(n_labels):
            ahead += (borda[j] > borda[i]) | ((borda[j] == borda[i]) & (j < i))
        order[ahead] = i
    _improve(margin, order, int(first >= 0), _LEAST_GAIN * largest)
    for place in range(n_labels):
        positions[order[place]] = place + 1


@njit(cache=True)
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


@njit(cache=True)
def _climb(
    weights: Floats, least: Floats, mixture: _Mixture, first: Ints, peaks: Floats, rankings: Floats
) -> None:
    n_components, n_labels = len(weights), rankings.shape[1]
    numbers, workspace = np.empty(n_components, np.uint32), _workspace(n_labels)
    for row, ranking in enumerate(rankings):
        count = 0
        for k in range(n_components):
            numbers[count] = k
            count += weights[k, row] >= least[row]
        kept, column = numbers[:count], weights[:, row]
        height, margins = _assess(kept, column, mixture, ranking)
        if peaks[row, first[row]] == 1 and _differ(peaks[row], ranking):
            reached, pulls = _assess(kept, column, mixture, peaks[row])
            if reached > height:
                ranking, height, margins = peaks[row], reached, pulls
        for _ in range(_MAX_SHIFTS):
            proposal = np.empty(n_labels)
            _rank(margins, first[row], workspace, proposal)
            if not _differ(proposal, ranking):
                break
            reached, pulls = _assess(kept, column, mixture, proposal)
            if reached <= height:
                break
            ranking, height, margins = proposal, reached, pulls
        for j in range(n_labels):
            rankings[row, j] = ranking[j]


@njit(cache=True, inline="always")
def _differ(ours: Floats, theirs: Floats) -> bool:
    """`numpy.array_equal` would allocate."""
    differ = False
    for j in range(len(ours)):
        differ |= ours[j] != theirs[j]
    return differ


@njit(cache=True, fastmath={"reassoc", "contract"})
def _assess(
    numbers: Ints, weights: Floats, mixture: _Mixture, ranking: Floats
) -> tuple[float, Floats]:
    """Return log P(ranking) up to a constant, and the margins weighted by responsibility."""
    signs, pairs, kernel, theta = mixture
    n_pairs, own = signs.shape[1], _signs(ranking[None], pairs[0], pairs[1])
    distances, nearest = np.empty(len(numbers), np.int64), n_pairs
    for slot, k in enumerate(numbers):
        agreement = np.float32(0)
        for pair in range(n_pairs):
            agreement += signs[k, pair] * own[0, pair]
        distances[slot] = (n_pairs - int(agreement)) // 2
        nearest = min(nearest, distances[slot])
    total, margins = 0.0, np.zeros(n_pairs, np.float32)
    for slot, k in enumerate(numbers):
        pull = np.float32(weights[k] * kernel[distances[slot] - nearest])
        total += float(pull)
        if pull > _LEAST_PULL:
            for pair in range(n_pairs):
                margins[pair] += pull * signs[k, pair]
    return np.log(total) - theta * nearest, margins
