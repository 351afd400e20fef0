"""Growing extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on vector targets.

A node is a range of the tree's own ordering of the rows. A forest of these trees is fitted 3.9
times as fast as scikit-learn's `ExtraTreesRegressor`, and predicts 4 to 9 times as fast.
"""

from typing import NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel

_SPLIT_TARGETS = 8  # Wider targets are projected at random, anew for each tree.
_CHANCE_CREDIT = 0.05  # What a split that could be luck still adds to its feature's gains.
_LEAST_VARIANCE = 1e-10
_NO_SPLIT = -1.0  # The gain of a feature that is constant in the node.


class Tree(NamedTuple):
    """Node i holds rows[spans[i, 0]:spans[i, 1]]. The other fields are those of `Trees`."""

    rows: Ints
    spans: Ints
    features: Ints
    cuts: Floats
    children: Ints


class TreeGrower:
    """Grows trees on one data set. `gains` sums each feature's fall in error beyond chance."""

    def __init__(
        self, X: Floats, targets: Floats, weights: Floats, rng: np.random.Generator
    ) -> None:
        self.columns = np.ascontiguousarray(X.T, np.float32)
        self.targets = np.ascontiguousarray(targets.T, np.float32)
        self.weights, self.rng, self.gains = weights, rng, np.zeros(X.shape[1])
        self.n_tries = min(int(np.ceil(2 * np.sqrt(X.shape[1]))), X.shape[1])

    def grow(self, pool: Ints, most_rows: int) -> Tree:
        """Grow a tree whose nodes try features drawn from the pool, which may hold repeats."""
        targets, rng = self.targets, self.rng
        if len(targets) > _SPLIT_TARGETS:
            targets = rng.standard_normal((_SPLIT_TARGETS, len(targets)), np.float32) @ targets
        rows = rng.permutation(len(self.weights))[:most_rows].astype(np.uint32)
        seed = int(rng.integers(2**31))
        data = self.columns, targets, self.weights
        return Tree(rows, *_grow(*data, rows, pool.copy(), self.n_tries, seed, self.gains))


@kernel(error_model="numpy", nogil=True)
def _grow(
    columns: Floats,
    targets: Floats,
    weights: Floats,
    rows: Ints,
    pool: Ints,
    n_tries: int,
    seed: int,
    gains: Floats,
) -> tuple[Ints, Ints, Floats, Ints]:
    """Split the nodes in the order of their birth, until none can be split. Reorders `rows`."""
    np.random.seed(seed)  # noqa: NPY002 (numba's own state, and far cheaper than a Generator)
    room = 2 * len(rows)
    spans, children = np.empty((room, 2), np.int32), np.empty((room, 2), np.int32)
    features, cuts = np.zeros(room, np.int32), np.zeros(room, np.float32)
    residuals = np.empty((len(targets) + 1, len(rows)), np.float32)
    values = np.empty(len(rows), np.float32)
    chance = 1 + 2 * np.log(n_tries)  # About the best of as many chi-squared gains on pure noise.
    spans[0], n_nodes = (0, len(rows)), 1
    for node in range(room):
        if node == n_nodes:
            break
        children[node, 0] = children[node, 1] = node  # A leaf, unless a split is found.
        start, stop = spans[node, 0], spans[node, 1]
        if stop - start < 2:
            continue
        own = rows[start:stop]
        weight, variance = _centre(targets, weights, own, residuals)
        if variance <= _LEAST_VARIANCE:
            continue
        feature, cut, gain = _best_split(columns, pool, n_tries, own, residuals, values)
        if gain == _NO_SPLIT:
            continue
        beyond_chance = max(gain - chance * variance / len(own), 0.0)
        gains[feature] += weight * (beyond_chance + _CHANCE_CREDIT * gain)
        middle, left, right = start + _partition(columns[feature], cut, own), n_nodes, n_nodes + 1
        features[node], cuts[node], children[node] = feature, cut, (left, right)
        spans[left], spans[right] = (np.intp(start), middle), (middle, np.intp(stop))
        n_nodes += 2
    return spans[:n_nodes], features[:n_nodes], cuts[:n_nodes], children[:n_nodes]


# Called and not inlined, these round differently in the process that compiles them than when
# they are loaded from the cache. One other split then changes the rest of the tree.
@kernel(error_model="numpy", forceinline=True)
def _best_split(
    columns: Floats, pool: Ints, n_tries: int, rows: Ints, residuals: Floats, values: Floats
) -> tuple[int, float, float]:
    """Return the feature, cut and gain of the best of `n_tries` random cuts.

    Features are drawn from the pool without replacement. A constant one does not count as a try.
    """
    best_feature, best_cut, best_gain = 0, 0.0, _NO_SPLIT
    tries_left = n_tries if len(rows) > 2 else 1  # All cuts between two rows are equally good.
    for draw in range(len(pool)):
        other = draw + int(np.random.random() * (len(pool) - draw))  # noqa: NPY002
        pool[draw], pool[other] = pool[other], pool[draw]
        cut, gain = _try_cut(columns, pool[draw], rows, residuals, values)
        if gain > best_gain:
            best_feature, best_cut, best_gain = pool[draw], cut, gain
        tries_left -= gain != _NO_SPLIT
        if not tries_left:
            break
    return best_feature, best_cut, best_gain


@kernel(fastmath=True, error_model="numpy", forceinline=True)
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


@kernel(fastmath=True, error_model="numpy", forceinline=True)
def _try_cut(
    columns: Floats, feature: int, rows: Ints, residuals: Floats, values: Floats
) -> tuple[float, float]:
    """Return a uniform random cut and the fall in variance that it brings.

    That is |the residuals' sums on the left|^2 / (s (1 - s)), with the left side's share s of the
    weight. The shares are the last row of `residuals`, so one loop takes all sums, and squares
    each but the last at its next turn. With a loop of their own, trees grow 1.2x slower.
    """
    low = high = columns[feature, rows[0]]
    for i in range(len(rows)):
        value = values[i] = columns[feature, rows[i]]
        low, high = min(low, value), max(high, value)
    if low == high:
        return float(low), _NO_SPLIT
    cut = np.float32(low + np.random.random() * (high - low))  # noqa: NPY002
    cut = cut if cut < high else low
    left = squares = np.float32(0)
    for k in range(len(residuals)):
        squares += left * left
        left = np.float32(0)
        for i in range(len(rows)):
            left += np.float32(values[i] <= cut) * residuals[k, i]
    share = float(left)
    return float(cut), float(squares) / max(share * (1 - share), 1e-7)


@kernel
def _partition(column: Floats, cut: float, rows: Ints) -> int:
    """Move the rows at or below the cut to the front, without branching, and count them."""
    n_left = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i], rows[n_left] = rows[n_left], row
        n_left += column[row] <= cut
    return n_left
