"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006) that average their rows' votes.

A node is a range of the tree's own ordering of the rows, and stores no mean. So the size of a
tree does not depend on the number of labels, and one descent serves several leaf sizes.
"""

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints

LEAF_SIZES = (1, 8)
_SPLIT_TARGETS = 16  # Wider targets are projected at random, anew for each tree.
_MOST_ROWS_PER_TREE = 100_000
_MOST_ROWS_PER_MEAN = 32
_START, _STOP, _FEATURE, _LEFT = range(4)  # A node's fields. Its right child follows the left.


class Forest:
    """Trees that split to separate `targets` and predict weighted means of `votes`.

    Attributes:
        relevance: The fall in squared error that is due to each feature.
    """

    def __init__(
        self,
        X: Floats,
        targets: Floats,
        votes: Floats,
        weights: Floats,
        n_trees: int,
        rng: np.random.Generator,
    ) -> None:
        self.votes, self.weights = np.ascontiguousarray(votes, np.float32), weights
        self.relevance = np.zeros(X.shape[1])
        columns = np.ascontiguousarray(X.T, np.float32)
        n_tries = min(int(np.ceil(2 * np.sqrt(X.shape[1]))), X.shape[1])
        self.trees = []
        for _ in range(n_trees):
            rows = rng.permutation(len(X))[:_MOST_ROWS_PER_TREE].astype(np.int32)
            narrow, seed = _narrow(targets, rng), rng.integers(2**31)
            nodes, cuts = _grow(columns, narrow, weights, rows, n_tries, seed, self.relevance)
            self.trees.append((nodes, cuts, rows))

    def __call__(self, X: Floats) -> Floats:
        """Return the mean votes for each of `LEAF_SIZES`, (sizes, n, votes)."""
        X = np.ascontiguousarray(X, np.float32)
        totals = np.zeros((len(LEAF_SIZES), len(X), self.votes.shape[1]), np.float32)
        for nodes, cuts, rows in self.trees:
            _add_means(X, nodes, cuts, rows, self.votes, self.weights, totals)
        return totals.astype(np.float64) / len(self.trees)


def _narrow(targets: Floats, rng: np.random.Generator) -> Floats:
    """Return exactly `_SPLIT_TARGETS` columns: loops of a fixed length compile to SIMD."""
    shape = targets.shape[1], _SPLIT_TARGETS
    projection = np.eye(*shape) if shape[0] <= shape[1] else rng.choice([-1.0, 1.0], shape)
    return targets.astype(np.float32, copy=False) @ projection.astype(np.float32)


@njit(cache=True, error_model="numpy")
def _grow(
    columns: Floats,
    targets: Floats,
    weights: Floats,
    rows: Ints,
    n_tries: int,
    seed: int,
    relevance: Floats,
) -> tuple[Ints, Floats]:
    """Split until the targets or the features are constant. Reorders `rows`."""
    np.random.seed(seed)  # noqa: NPY002 (numba's own state, and far cheaper than a Generator)
    nodes, cuts = np.zeros((2 * len(rows), 4), np.int32), np.zeros(2 * len(rows), np.float32)
    residuals = np.empty((len(rows), _SPLIT_TARGETS), np.float32)
    values, shares = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    features, sums = np.arange(len(columns)), np.empty(_SPLIT_TARGETS, np.float32)
    nodes[0, _STOP], n_nodes, node = len(rows), 1, -1
    while (node := node + 1) < n_nodes:
        start, stop = nodes[node, _START], nodes[node, _STOP]
        own = rows[start:stop]
        if len(own) < 2:
            continue
        total, is_pure = _centre(targets, weights, own, shares, residuals, sums)
        best_gain, tried = -1.0, 0
        for draw in range(0 if is_pure else len(features)):
            other = draw + int(np.random.random() * (len(features) - draw))  # noqa: NPY002
            features[draw], features[other] = features[other], features[draw]
            cut, gain = _try_cut(columns[features[draw]], own, shares, residuals, values, sums)
            if gain > best_gain:
                best_gain, cuts[node], nodes[node, _FEATURE] = gain, cut, features[draw]
            tried += gain >= 0
            if tried == n_tries:
                break
        if best_gain >= 0:
            relevance[nodes[node, _FEATURE]] += total * best_gain
            middle = start + _partition(columns[nodes[node, _FEATURE]], cuts[node], own)
            nodes[node, _LEFT] = n_nodes
            nodes[n_nodes, _START], nodes[n_nodes, _STOP] = start, middle
            nodes[n_nodes + 1, _START], nodes[n_nodes + 1, _STOP] = middle, stop
            n_nodes += 2
    return nodes[:n_nodes].copy(), cuts[:n_nodes].copy()


@njit(cache=True, fastmath=True, error_model="numpy")
def _centre(
    targets: Floats, weights: Floats, rows: Ints, shares: Floats, residuals: Floats, mean: Floats
) -> tuple[float, bool]:
    """Fill in the rows' shares of the weight and weighted residuals; return weight and purity."""
    total, spread = 0.0, np.float32(0)
    for row in rows:
        total += weights[row]
    mean[:] = 0
    for i, row in enumerate(rows):
        share = shares[i] = np.float32(weights[row] / total)
        for k in range(_SPLIT_TARGETS):
            mean[k] += share * targets[row, k]
            spread += abs(targets[row, k] - targets[rows[0], k])
    for i, row in enumerate(rows):
        for k in range(_SPLIT_TARGETS):
            residuals[i, k] = shares[i] * (targets[row, k] - mean[k])
    return total, bool(spread < 1e-4)


@njit(cache=True, fastmath=True, error_model="numpy")
def _try_cut(
    column: Floats, rows: Ints, shares: Floats, residuals: Floats, values: Floats, sums: Floats
) -> tuple[float, float]:
    """Return a uniform random cut and the fall in variance, which is -1 for a constant feature."""
    low = high = column[rows[0]]
    for i, row in enumerate(rows):
        value = values[i] = column[row]
        low, high = min(low, value), max(high, value)
    if low == high:
        return low, -1.0
    cut = np.float32(low + np.random.random() * (high - low))  # noqa: NPY002
    cut = cut if cut < high else low
    left, squares = np.float32(0), np.float32(0)
    sums[:] = 0
    for i in range(len(rows)):
        goes_left = np.float32(values[i] <= cut)
        left += goes_left * shares[i]
        for k in range(_SPLIT_TARGETS):
            sums[k] += goes_left * residuals[i, k]
    for k in range(_SPLIT_TARGETS):
        squares += sums[k] * sums[k]
    return cut, squares / max(left * (1.0 - left), 1e-7)


@njit(cache=True)
def _partition(column: Floats, cut: float, rows: Ints) -> int:
    n_left = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i], rows[n_left] = rows[n_left], row
        n_left += column[row] <= cut
    return n_left


@njit(cache=True, fastmath=True, error_model="numpy")
def _add_means(
    X: Floats, nodes: Ints, cuts: Floats, rows: Ints, votes: Floats, weights: Floats, totals: Floats
) -> None:
    for query in range(len(X)):
        node = 0
        for level in range(len(LEAF_SIZES) - 1, -1, -1):
            while nodes[node, _LEFT]:
                child = nodes[node, _LEFT] + (X[query, nodes[node, _FEATURE]] > cuts[node])
                if nodes[child, _STOP] - nodes[child, _START] < LEAF_SIZES[level]:
                    break
                node = child
            # A large leaf is pure or holds duplicates, so each tree need only sample it.
            start, stop = nodes[node, _START], nodes[node, _STOP]
            sample = range(start, stop, (stop - start - 1) // _MOST_ROWS_PER_MEAN + 1)
            weight = 0.0
            for i in sample:
                weight += weights[rows[i]]
            for i in sample:
                share = np.float32(weights[rows[i]] / weight)
                for k in range(votes.shape[1]):
                    totals[level, query, k] += share * votes[rows[i], k]
