import numpy as np
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesRegressor

from pelara.nonlinear.forest import LEAF_SIZES, Forest, rate_features
from pelara.nonlinear.trees import TreeGrower


def test_full_trees_reproduce_their_rows_however_wide_the_votes(rng):
    X, votes = rng.normal(size=(80, 3)), rng.normal(size=(80, 30))
    assert_allclose(Forest(X, votes, votes, np.ones(80), 3, rng)(X)[0], votes, atol=1e-5)


def test_a_prediction_is_the_weighted_mean_of_the_deepest_node_that_is_large_enough(rng):
    X, votes, weights = rng.normal(size=(16, 2)), rng.normal(size=(16, 2)), rng.uniform(1, 5, 16)
    forest = Forest(X, votes, votes, weights, 1, np.random.default_rng(1))
    queries = rng.normal(size=(20, 2))
    tree = TreeGrower(X, votes, weights, np.random.default_rng(1)).grow(np.arange(2), 16)
    for size, means in zip(LEAF_SIZES, forest(queries), strict=True):
        for query, mean in zip(queries, means, strict=True):
            path = [0]
            while (node := path[-1]) not in tree.children[node]:
                path.append(tree.children[node, int(query[tree.features[node]] > tree.cuts[node])])
            nodes = [tree.rows[slice(*tree.spans[node])] for node in path]
            rows = [rows for rows in nodes if len(rows) >= size][-1]
            assert_allclose(mean, np.average(votes[rows], axis=0, weights=weights[rows]), atol=1e-5)


def test_it_is_as_accurate_as_scikit_learns_extra_trees(rng):
    X = rng.normal(size=(1200, 4))
    y = np.column_stack([np.sin(2 * X[:, 0]), X[:, 1] > X[:, 2]])
    ours = Forest(X[:400], y[:400], y[:400], np.ones(400), 50, rng)(X[400:])[0]
    theirs = ExtraTreesRegressor(50, random_state=0).fit(X[:400], y[:400]).predict(X[400:])
    assert np.mean((ours - y[400:]) ** 2) < 1.15 * np.mean((theirs - y[400:]) ** 2)


def test_features_that_matter_only_together_are_found(rng):
    X = rng.normal(size=(600, 30))
    votes = np.sign(X[:, [3]] * X[:, [7]])
    assert rate_features(X, votes, np.ones(600), rng)[[3, 7]].sum() > 0.8
