"""Forests of extremely randomised trees: to average the rows' votes, and to rate the features."""

from functools import partial

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.nonlinear.descent import Trees
from pelara.nonlinear.member import Batch, Model, Problem, Sample, Trial
from pelara.nonlinear.questions import Question
from pelara.nonlinear.trees import Tree, TreeGrower

LEAF_SIZES = (1, 6)
_MOST_ROWS_PER_MEAN = 16
_RATING_ROWS, _RATING_TREES = 4000, 30
# Small data get more trees, which cost little there.
_FEWEST_TREES, _MOST_TREES, _ROWS_IN_ALL_TREES = 60, 300, 350_000
_LEAST_EFFORT = 0.2


class ForestMember:
    """One forest, read at each of its leaf sizes."""

    names = tuple(f"forest-{size}" for size in LEAF_SIZES)
    averages_votes = True

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        n_trees = np.clip(_ROWS_IN_ALL_TREES // len(problem.whole.rows), _FEWEST_TREES, _MOST_TREES)

        def fit(sample: Sample, effort: float) -> Model:
            votes, size = np.hstack(sample.votes), round(effort * n_trees)
            weights = sample.likelihood.weights
            forest = Forest(sample.batch.X, sample.votes[0], votes, weights, size, rng)
            return partial(_answers, forest, problem.kinds, sample.vote_places)

        # The trees' chance errors enter the blend in proportion to the forest's share of it.
        return Trial(
            [fit(fold.training, 0.5) for fold in problem.folds],
            lambda share: fit(problem.whole, max(share, _LEAST_EFFORT)),
        )


def _answers(
    forest: "Forest", kinds: list[type[Question]], places: list[slice], batch: Batch
) -> list[Floats]:
    means = forest(batch.X).transpose(0, 2, 1)
    return [kind.from_mean_votes(means[:, own]) for kind, own in zip(kinds, places, strict=True)]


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
        self.votes = np.ascontiguousarray(votes, np.float32)
        self.weights = np.maximum(weights / weights.mean(), 1e-30).astype(np.float32)
        grower, features = TreeGrower(X, targets, weights, rng), np.arange(X.shape[1])
        grown = [grower.grow(features) for _ in range(n_trees)]
        self.trees = Trees.of([(tree.features, tree.cuts, tree.children) for tree in grown])
        self.rows = np.array([tree.rows for tree in grown])
        self.spans = np.concatenate([_spans_by_size(tree) for tree in grown])

    def __call__(self, X: Floats) -> Floats:
        """Return the mean votes for each of `LEAF_SIZES`, (sizes, n, votes)."""
        return _mean_votes(self.trees.leaves(X), self.spans, self.rows, self.votes, self.weights)


def rate_features(X: Floats, votes: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Return each feature's relevance: its share of the gains of a small forest.

    Each tree favours the features that served the earlier ones. That uncovers features which
    matter only together, even among many that do not matter at all.
    """
    rows, n_features = rng.permutation(len(X))[:_RATING_ROWS], X.shape[1]
    grower = TreeGrower(X[rows], votes[rows], weights[rows] / weights[rows].mean(), rng)
    relevance = np.full(n_features, 1 / n_features)
    for _ in range(_RATING_TREES):
        favourites = rng.choice(n_features, n_features, p=relevance)
        grower.grow(np.concatenate([np.arange(n_features), favourites]))
        relevance = (grower.gains + 1 / n_features) / (grower.gains.sum() + 1)
    return relevance


@kernel(nogil=True)
def _spans_by_size(tree: Tree) -> Ints:
    """For each node and leaf size, the span of the last node on its path that is large enough."""
    spans = np.empty((len(tree.spans), len(LEAF_SIZES), 2), np.uint32)
    spans[0, :, 0], spans[0, :, 1] = 0, len(tree.rows)
    for parent in range(len(spans)):
        for side in range(2):
            child = tree.children[parent, side]
            start, stop = tree.spans[child, 0], tree.spans[child, 1]
            for level, size in enumerate(LEAF_SIZES):
                if stop - start >= size:
                    spans[child, level, 0], spans[child, level, 1] = start, stop
                else:
                    spans[child, level, 0] = spans[parent, level, 0]
                    spans[child, level, 1] = spans[parent, level, 1]
    return spans


@kernel(fastmath=True, error_model="numpy", nogil=True)
def _mean_votes(leaves: Ints, spans: Ints, rows: Ints, votes: Floats, weights: Floats) -> Floats:
    n_trees, n_queries = leaves.shape
    means = np.zeros((len(LEAF_SIZES), n_queries, votes.shape[1]), np.float32)
    for tree in range(n_trees):
        for query in range(n_queries):
            leaf = leaves[tree, query]
            for level in range(len(LEAF_SIZES)):
                start, stop = spans[leaf, level, 0], spans[leaf, level, 1]
                # A large leaf is pure or holds duplicates, so each tree need only sample it.
                sample = range(start, stop, (stop - start - 1) // _MOST_ROWS_PER_MEAN + 1)
                weight = np.float32(0)
                for i in sample:
                    weight += weights[rows[tree, i]]
                for i in sample:
                    row = rows[tree, i]
                    share = weights[row] / weight
                    for k in range(votes.shape[1]):
                        means[level, query, k] += share * votes[row, k]
    return means.astype(np.float64) / n_trees
