"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006) that average their rows' votes.

A node is a range of the tree's own ordering of the rows, and stores no mean. So the size of a
tree does not depend on the number of labels, and one descent serves several leaf sizes.
"""

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints

LEAF_SIZES = (1, 8)
_SPLIT_TARGETS = 8  # Wider targets are projected at random, anew for each tree.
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
        columns, targets = (np.ascontiguousarray(a.T, np.float32) for a in (X, targets))
        n_tries = min(int(np.ceil(2 * np.sqrt(X.shape[1]))), X.shape[1])
        self.trees = []
        for _ in range(n_trees):
            rows = rng.permutation(len(X))[:_MOST_ROWS_PER_TREE].astype(np.uint32)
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
    if len(targets) <= _SPLIT_TARGETS:
        return targets
    return rng.choice(np.array([-1, 1], np.float32), (_SPLIT_TARGETS, len(targets))) @ targets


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
    residuals = np.empty((len(targets) + 1, len(rows)), np.float32)
    values, features = np.empty(len(rows), np.float32), np.arange(len(columns))
    nodes[0, _STOP], n_nodes, node = len(rows), 1, -1
    while (node := node + 1) < n_nodes:
        start, stop = nodes[node, _START], nodes[node, _STOP]
        if stop - start < 2:
            continue
        own = rows[start:stop]
        total, is_pure = _centre(targets, weights, own, residuals)
        best_gain, tries_left = -1.0, n_tries if len(own) > 2 else 1
        for draw in range(0 if is_pure else len(features)):
            other = draw + int(np.random.random() * (len(features) - draw))  # noqa: NPY002
            features[draw], features[other] = features[other], features[draw]
            cut, gain = _try_cut(columns, features[draw], own, residuals, values)
            if gain > best_gain:
                best_gain, cuts[node], nodes[node, _FEATURE] = gain, cut, features[draw]
            tries_left -= gain >= 0
            if not tries_left:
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
def _centre(targets: Floats, weights: Floats, rows: Ints, residuals: Floats) -> tuple[float, bool]:
    """Fill in the weighted residuals, then the shares of the weight. Return weight and purity."""
    total, spread, shares = 0.0, np.float32(0), len(targets)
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
            spread += abs(residuals[k, i])
        for i in range(len(rows)):
            residuals[k, i] = residuals[shares, i] * (residuals[k, i] - mean)
    return total, bool(spread < 1e-4)


@njit(cache=True, fastmath=True, error_model="numpy")
def _try_cut(
    columns: Floats, feature: int, rows: Ints, residuals: Floats, values: Floats
) -> tuple[float, float]:
    """Return a uniform random cut and the fall in variance, which is -1 for a constant feature."""
    low = high = columns[feature, rows[0]]
    for i in range(len(rows)):
        value = values[i] = columns[feature, rows[i]]
        low, high = min(low, value), max(high, value)
    if low == high:
        return low, -1.0
    cut = np.float32(low + np.random.random() * (high - low))  # noqa: NPY002
    cut = cut if cut < high else low
    left = squares = np.float32(0)
    for k in range(len(residuals)):
        squares += left * left
        left = np.float32(0)
        for i in range(len(rows)):
            left += np.float32(values[i] <= cut) * residuals[k, i]
    return cut, squares / max(left * (1.0 - left), 1e-7)  # The last sum is the left side's share.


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
