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
_MOST_ROWS, _MOST_VOTES = 100_000, 10_000_000  # Of one tree. Its means grow with the votes.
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
        grower, features = TreeGrower(X, targets, weights, rng), np.arange(X.shape[1])
        means, places, nodes = [np.ascontiguousarray(votes, np.float32)], [], []
        for _ in range(n_trees):
            tree = grower.grow(features, min(_MOST_ROWS, _MOST_VOTES // votes.shape[1]))
            own_places, own_means = _node_means(tree, means[0], weights, sum(map(len, means)))
            places.append(own_places)
            means.append(own_means)
            nodes.append((tree.features, tree.cuts, tree.children))
        self.trees = Trees.of(nodes)
        self.means, self.places = np.concatenate(means), np.concatenate(places)

    def __call__(self, X: Floats) -> Floats:
        """Return the mean votes for each of `LEAF_SIZES`, (sizes, n, votes)."""
        return _average(self.trees.leaves(X), self.places, self.means)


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
        grower.grow(np.concatenate([np.arange(n_features), favourites]), len(rows))
        relevance = (grower.gains + 1 / n_features) / (grower.gains.sum() + 1)
    return relevance


@kernel(nogil=True, error_model="numpy")
def _node_means(tree: Tree, votes: Floats, weights: Floats, n_known: int) -> tuple[Ints, Floats]:
    """Return where each leaf finds its mean for each leaf size, and the means that are new.

    The table of means starts with the rows' own votes, and has `n_known` entries so far. For a
    leaf size, a leaf takes the mean of the last node on its path that is large enough.
    """
    n_nodes = len(tree.spans)
    sources = np.zeros((n_nodes, len(LEAF_SIZES)), np.intp)
    places, place_of_node = np.zeros(sources.shape, np.uint32), np.full(n_nodes, -1)
    means, n_new = np.empty((n_nodes, votes.shape[1]), np.float32), 0
    for node in range(n_nodes):
        for level, size in enumerate(LEAF_SIZES):
            if tree.spans[node, 1] - tree.spans[node, 0] >= size:
                sources[node, level] = node
            source, left, right = (
                sources[node, level],
                tree.children[node, 0],
                tree.children[node, 1],
            )
            sources[left, level] = sources[right, level] = source
            if left != node:
                continue
            if place_of_node[source] < 0:
                start, stop = tree.spans[source, 0], tree.spans[source, 1]
                if stop - start > 1 and _fill_mean(
                    tree.rows, start, stop, votes, weights, means[n_new]
                ):
                    place_of_node[source], n_new = n_known + n_new, n_new + 1
                else:
                    place_of_node[source] = tree.rows[start]
            places[node, level] = place_of_node[source]
    return places, means[:n_new].copy()


@kernel(error_model="numpy", inline="always")
def _fill_mean(
    rows: Ints, start: int, stop: int, votes: Floats, weights: Floats, mean: Floats
) -> bool:
    """Return whether the votes differ at all. Of a large node, each tree needs only a sample."""
    total, differ = 0.0, False
    sample = range(start, stop, (stop - start - 1) // _MOST_ROWS_PER_MEAN + 1)
    for i in sample:
        total += weights[rows[i]]
    mean[:] = 0
    for i in sample:
        share = np.float32(weights[rows[i]] / total)
        for k in range(len(mean)):
            mean[k] += share * votes[rows[i], k]
            differ |= votes[rows[i], k] != votes[rows[start], k]
    return differ


@kernel(nogil=True)
def _average(leaves: Ints, places: Ints, means: Floats) -> Floats:
    """With 12 labels, `predict` gains 2.6x on NumPy, which would gather every tree's votes."""
    n_trees, n_queries = leaves.shape
    totals = np.zeros((len(LEAF_SIZES), n_queries, means.shape[1]), np.float32)
    for tree in range(n_trees):
        for level in range(len(LEAF_SIZES)):
            for query in range(n_queries):
                place = places[leaves[tree, query], level]
                for k in range(means.shape[1]):
                    totals[level, query, k] += means[place, k]
    return totals.astype(np.float64) / n_trees
