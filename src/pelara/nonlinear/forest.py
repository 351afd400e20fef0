"""Forests of extremely randomised trees: to average the rows' votes, and to rate the features."""

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints
from pelara.nonlinear.trees import Tree, TreeGrower

LEAF_SIZES = (1, 6)
_MOST_ROWS_PER_MEAN = 16
_RATING_ROWS, _RATING_TREES = 4000, 30


class Forest:
    """Trees that split to separate `targets` and predict weighted means of `votes`."""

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
        grower, features = TreeGrower(X, targets, weights, rng), np.arange(X.shape[1])
        self.trees = [grower.grow(features) for _ in range(n_trees)]

    def __call__(self, X: Floats) -> Floats:
        """Return the mean votes for each of `LEAF_SIZES`, (sizes, n, votes)."""
        X = np.ascontiguousarray(X, np.float32)
        totals = np.zeros((len(LEAF_SIZES), len(X), self.votes.shape[1]), np.float32)
        for tree in self.trees:
            _add_means(X, tree, self.votes, self.weights, totals)
        return totals.astype(np.float64) / len(self.trees)


def rate_features(X: Floats, votes: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Return each feature's relevance: its share of the gains of a small forest.

    Each tree favours the features that served the earlier ones. That uncovers features which
    matter only together, even among many that do not matter at all.
    """
    rows, n_features = rng.permutation(len(X))[:_RATING_ROWS], X.shape[1]
    grower = TreeGrower(X[rows], votes[rows], weights[rows], rng)
    relevance = np.full(n_features, 1 / n_features)
    for _ in range(_RATING_TREES):
        favourites = rng.choice(n_features, n_features, p=relevance)
        grower.grow(np.concatenate([np.arange(n_features), favourites]))
        relevance = (grower.gains + 1 / n_features) / (grower.gains.sum() + 1)
    return relevance


@njit(cache=True, fastmath=True, error_model="numpy")
def _add_means(X: Floats, tree: Tree, votes: Floats, weights: Floats, totals: Floats) -> None:
    """Descend once per query, stopping at each leaf size from the largest to the smallest."""
    rows, starts, stops, lefts, features, cuts = tree
    # Queries often end in the same node, so its mean is kept until another node needs the slot.
    n_slots = min(len(starts), len(X))
    owners, means = np.full(n_slots, -1), np.empty((n_slots, votes.shape[1]), np.float32)
    for query in range(len(X)):
        node = 0
        for level in range(len(LEAF_SIZES) - 1, -1, -1):
            while lefts[node]:
                child = lefts[node] + (X[query, features[node]] > cuts[node])
                if stops[child] - starts[child] < LEAF_SIZES[level]:
                    break
                node = child
            slot = node % n_slots
            if owners[slot] != node:
                owners[slot] = node
                _fill_mean(rows, starts[node], stops[node], votes, weights, means, slot)
            for k in range(votes.shape[1]):
                totals[level, query, k] += means[slot, k]


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _fill_mean(
    rows: Ints, start: int, stop: int, votes: Floats, weights: Floats, means: Floats, slot: int
) -> None:
    # A large leaf is pure or holds duplicates, so each tree need only sample it.
    sample = range(start, stop, (stop - start - 1) // _MOST_ROWS_PER_MEAN + 1)
    weight = 0.0
    for i in sample:
        weight += weights[rows[i]]
    for k in range(votes.shape[1]):
        means[slot, k] = 0
    for i in sample:
        share = np.float32(weights[rows[i]] / weight)
        for k in range(votes.shape[1]):
            means[slot, k] += share * votes[rows[i], k]
