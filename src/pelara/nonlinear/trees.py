"""Growing extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on vector targets.

A node is a range of the tree's own ordering of the rows, and stores no mean. So the size of a
tree does not depend on the number of labels, and one descent serves several leaf sizes.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints

_SPLIT_TARGETS = 8  # Wider targets are projected at random, anew for each tree.
_MOST_ROWS = 100_000
_CHANCE_CREDIT = 0.05  # What a split that could be luck still adds to its feature's gains.


class Tree(NamedTuple):
    """Node i holds rows[starts[i]:stops[i]]. Its children are lefts[i] and the next, unless 0."""

    rows: Ints
    starts: Ints
    stops: Ints
    lefts: Ints
    features: Ints
    cuts: Floats


class TreeGrower:
    """Grows trees on one data set. `gains` sums each feature's fall in error beyond chance."""

    def __init__(
        self, X: Floats, targets: Floats, weights: Floats, rng: np.random.Generator
    ) -> None:
        self.columns = np.ascontiguousarray(X.T, np.float32)
        self.targets = np.ascontiguousarray(targets.T, np.float32)
        self.weights, self.rng, self.gains = weights, rng, np.zeros(X.shape[1])
        self.n_tries = min(int(np.ceil(2 * np.sqrt(X.shape[1]))), X.shape[1])

    def grow(self, pool: Ints) -> Tree:
        """Grow a tree whose nodes try features drawn from the pool, which may hold repeats."""
        targets, rng = self.targets, self.rng
        if len(targets) > _SPLIT_TARGETS:
            targets = rng.standard_normal((_SPLIT_TARGETS, len(targets)), np.float32) @ targets
        rows = rng.permutation(len(self.weights))[:_MOST_ROWS].astype(np.uint32)
        seed = int(rng.integers(2**31))
        nodes, cuts = _grow(
            self.columns, targets, self.weights, rows, pool.copy(), self.n_tries, seed, self.gains
        )
        starts, stops, lefts, features = nodes
        return Tree(rows, starts, stops, lefts, features, cuts)


@njit(cache=True, error_model="numpy")
def _grow(
    columns: Floats,
    targets: Floats,
    weights: Floats,
    rows: Ints,
    pool: Ints,
    n_tries: int,
    seed: int,
    gains: Floats,
) -> tuple[Ints, Floats]:
    """Split until the targets or the features are constant. Reorders `rows`."""
    np.random.seed(seed)  # noqa: NPY002 (numba's own state, and far cheaper than a Generator)
    nodes, cuts = np.zeros((4, 2 * len(rows)), np.int32), np.zeros(2 * len(rows), np.float32)
    starts, stops, lefts, features = nodes[0], nodes[1], nodes[2], nodes[3]
    residuals = np.empty((len(targets) + 1, len(rows)), np.float32)
    values = np.empty(len(rows), np.float32)
    chance = 1 + 2 * np.log(n_tries)  # About the best of as many chi-squared gains on pure noise.
    stops[0], n_nodes, node = len(rows), 1, -1
    while (node := node + 1) < n_nodes:
        start, stop = starts[node], stops[node]
        if stop - start < 2:
            continue
        own = rows[start:stop]
        total, variance = _centre(targets, weights, own, residuals)
        best_gain, tries_left = -1.0, n_tries if len(own) > 2 else 1
        for draw in range(len(pool) if variance > 1e-10 else 0):
            # Draw without replacement. A constant feature does not count as a try.
            other = draw + int(np.random.random() * (len(pool) - draw))  # noqa: NPY002
            pool[draw], pool[other] = pool[other], pool[draw]
            cut, gain = _try_cut(columns, pool[draw], own, residuals, values)
            if gain > best_gain:
                best_gain, cuts[node], features[node] = gain, cut, pool[draw]
            tries_left -= gain >= 0
            if not tries_left:
                break
        if best_gain >= 0:
            excess = max(best_gain - chance * variance / len(own), 0.0)
            gains[features[node]] += total * (excess + _CHANCE_CREDIT * best_gain)
            middle = start + _partition(columns[features[node]], cuts[node], own)
            lefts[node] = n_nodes
            starts[n_nodes], stops[n_nodes] = start, middle
            starts[n_nodes + 1], stops[n_nodes + 1] = middle, stop
            n_nodes += 2
    return nodes[:, :n_nodes].copy(), cuts[:n_nodes].copy()


# Called and not inlined, these two round differently in the process that compiles them than when
# they are loaded from the cache. One other split then changes the rest of the tree.
@njit(cache=True, fastmath=True, error_model="numpy", forceinline=True)
def _centre(targets: Floats, weights: Floats, rows: Ints, residuals: Floats) -> tuple[float, float]:
    """Fill in the weighted residuals, then the shares of the weight. Return weight and variance."""
    total, variance, shares = 0.0, np.float32(0), len(targets)
    for i in range(len(rows)):
        total += weights[rows[i]]
    for i in range(len(rows)):
        residuals[shares, i] = weights[rows[i]] / total
    for k in range(len(targets)):
        mean, first = np.float32(0), targets[k, rows[0]]
        for i in range(len(rows)):
            residuals[k, i] = targets[k, rows[i]] - first
        for i in range(len(rows)):
            mean += residuals[shares, i] * residuals[k, i]
        for i in range(len(rows)):
            residual = residuals[k, i] - mean
            residuals[k, i] = residuals[shares, i] * residual
            variance += residuals[k, i] * residual
    return total, float(variance)


@njit(cache=True, fastmath=True, error_model="numpy", forceinline=True)
def _try_cut(
    columns: Floats, feature: int, rows: Ints, residuals: Floats, values: Floats
) -> tuple[float, float]:
    """Return a uniform random cut and the fall in variance, which is -1 for a constant feature."""
    low = high = columns[feature, rows[0]]
    for i in range(len(rows)):
        value = values[i] = columns[feature, rows[i]]
        low, high = min(low, value), max(high, value)
    if low == high:
        return float(low), -1.0
    cut = np.float32(low + np.random.random() * (high - low))  # noqa: NPY002
    cut = cut if cut < high else low
    left = squares = np.float32(0)
    for k in range(len(residuals)):
        squares += left * left
        left = np.float32(0)
        for i in range(len(rows)):
            left += np.float32(values[i] <= cut) * residuals[k, i]
    share = float(left)  # The last of the sums is the left side's share of the weight.
    return float(cut), float(squares) / max(share * (1 - share), 1e-7)


@njit(cache=True)
def _partition(column: Floats, cut: float, rows: Ints) -> int:
    """Move the rows at or below the cut to the front, without branching, and count them."""
    n_left = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i], rows[n_left] = rows[n_left], row
        n_left += column[row] <= cut
    return n_left
