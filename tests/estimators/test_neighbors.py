import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from pelara import GaussianMixtureRanker, NeighborsRanker
from pelara.distributions import mallows, plackett_luce
from pelara.errors import InputError
from pelara.rankings import from_comparisons, from_scores

both_models = pytest.mark.parametrize("model", ["plackett-luce", "mallows"])


def test_each_query_gets_the_mallows_center_of_its_neighbours(rng):
    X, Y, queries = rng.random((80, 3)), from_scores(rng.random((80, 4))), rng.random((15, 3))
    expected = [mallows.estimate(Y[rows])[0] for rows in cdist(queries, X).argsort()[:, :7]]
    assert_array_equal(NeighborsRanker(7, "mallows").fit(X, Y).predict(queries), expected)


def test_all_rows_as_neighbours_recover_the_skills(rng):
    scores = np.array([1.0, -0.5, 0.0])
    ranker = NeighborsRanker(10**6).fit(
        rng.random((4000, 1)), plackett_luce.sample(scores, 4000, 0)
    )
    assert ranker.n_neighbors_ == 4000
    expected = plackett_luce.top_label_probabilities(scores)
    assert_allclose(ranker.predict_proba([[0.5]])[0], expected, atol=0.02)


@both_models
def test_distance_weights_let_a_close_row_outvote_two_far_ones(model):
    X, Y = [[0.0], [9.0], [9.5], [10.0]], [[1, 2], [2, 1], [2, 1], [2, 1]]
    for weights, expected in (("uniform", [2, 1]), ("distance", [1, 2])):
        ranker = NeighborsRanker(3, model, weights).fit(X, Y)
        assert_array_equal(ranker.predict([[0.0]]), [expected])


@both_models
def test_distance_weights_cope_with_equal_distances(model):
    ranker = NeighborsRanker(2, model, "distance").fit(np.zeros((5, 1)), [[2, 1]] * 5)
    assert 0.8 < ranker.predict_proba([[0.0]])[0, 1] < 1


def test_rows_that_say_nothing_take_no_neighbours_place():
    ranker = NeighborsRanker(1).fit([[0.0], [1.0]], [[1, np.nan], [2, 1]])
    assert_array_equal(ranker.predict([[0.0]]), [[2, 1]])


def test_noisier_rankings_get_more_neighbours(rng):
    X = rng.random((400, 1))
    clean = np.sin(X * [20, 31, 43, 57])
    assert NeighborsRanker().fit(X, from_scores(clean)).n_neighbors_ <= 3
    assert (
        NeighborsRanker().fit(X, plackett_luce.sample(X * [0, 1, 2, 3], None, 0)).n_neighbors_ > 9
    )


def test_long_rankings_of_many_unanimous_neighbours_are_reproduced():
    Y = np.tile(np.arange(1, 201), (300, 1))
    assert_array_equal(NeighborsRanker(300).fit(np.eye(300), Y).predict(np.eye(1, 300)), Y[:1])


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_the_scales_of_features_and_weights_change_nothing(scale, rng):
    X, Y, weights = rng.random((60, 2)), from_scores(rng.random((60, 4))), rng.random(60)
    plain, scaled = (
        NeighborsRanker(weights="distance").fit(s * X, Y, s * weights).predict_proba(s * X / 2)
        for s in (1, scale)
    )
    assert_allclose(scaled, plain)


def test_a_single_masked_ranking_keeps_its_mask():
    ranker = NeighborsRanker().fit([[0.0]], [[1, 2, 3]])
    masked = np.ma.masked_equal([2, 1, 0], 0)
    expected = ranker.predict_ranking_proba(np.eye(2, 1), [2, 1, np.nan])
    assert_allclose(ranker.predict_ranking_proba(np.eye(2, 1), masked), expected)


def test_a_ranking_as_text_is_pointed_to_the_converters():
    with pytest.raises(InputError, match="from_strings"):
        NeighborsRanker().fit([[0.0]], [[1, 2]]).predict_ranking_proba([[0.0]], "a>b")


@pytest.mark.parametrize("bad", [{"n_neighbors": 0}, {"model": "borda"}, {"weights": "near"}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        NeighborsRanker(**bad).fit([[0.0]], [[1, 2]])


@both_models
@pytest.mark.parametrize("n_neighbors", [3, "auto"])
def test_rows_with_equal_features_all_vote(model, n_neighbors, rng):
    order = rng.permutation(12)
    chain = from_comparisons(np.c_[order[:-1], order[1:]])
    ranker = NeighborsRanker(n_neighbors, model).fit(np.ones((11, 2)), chain)
    assert_array_equal(ranker.predict([[1, 1], [0, 5]]), [order.argsort() + 1] * 2)


def test_a_crowd_at_the_edge_shares_the_votes_that_are_left():
    X, Y = [[0]] * 2 + [[1]] * 100, [[1, 2]] * 2 + [[2, 1]] * 100
    crowd, one = NeighborsRanker(3).fit(X, Y), NeighborsRanker(3).fit(X[:3], Y[:3])
    assert_allclose(crowd.predict_proba([[0]]), one.predict_proba([[0]]))


def test_the_order_of_the_rows_does_not_choose_among_equally_far_ones(rng):
    X, Y = rng.integers(2, size=(300, 7)), from_scores(rng.random((300, 3)))
    first, second = (NeighborsRanker(9).fit(X[::step], Y[::step]) for step in (1, -1))
    assert_allclose(first.predict_proba(X), second.predict_proba(X))


@both_models
def test_noise_gives_the_average_ranking(model, rng):
    X, Y = rng.normal(size=(300, 5)), plackett_luce.sample([0.4, 0.2, 0], 300, rng)
    proba = NeighborsRanker(model=model).fit(X, Y).predict_proba(X)
    assert np.abs(proba - (Y == 1).mean(axis=0)).mean() < 0.04


def test_a_weak_effect_in_incomplete_rankings_is_not_given_up(rng):
    X = rng.normal(size=(21, 250, 2))
    Y = np.array([plackett_luce.sample(0.3 * np.c_[x, -x], random_state=rng) for x in X])
    seen = np.where(rng.random(Y.shape) < 0.6, np.nan, Y)
    taus = [NeighborsRanker().fit(X[i], seen[i]).score(X[i + 1], Y[i + 1]) for i in range(20)]
    assert np.mean(taus) > 0.035  # The average ranking has 0.


def test_copies_are_no_evidence_for_fewer_neighbours(rng):
    X = rng.normal(size=(200, 3))
    Y = plackett_luce.sample(X, random_state=rng)
    plain, tripled = (NeighborsRanker().fit(X.repeat(n, 0), Y.repeat(n, 0)) for n in (1, 3))
    assert tripled.n_neighbors_ == plain.n_neighbors_ > 5
    assert_allclose(tripled.predict_proba(X), plain.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("ranker", [NeighborsRanker, GaussianMixtureRanker])
def test_a_table_of_counts_keeps_its_effect(ranker):
    X, Y, counts = np.c_[[0, 0, 1, 1]], np.array([[1, 2], [2, 1]] * 2), [700, 300, 300, 700]
    for model in (
        ranker().fit(X, Y, counts),
        ranker().fit(X.repeat(counts, 0), Y.repeat(counts, 0)),
    ):
        assert_allclose(model.predict_proba([[0], [1]])[:, 0], [0.7, 0.3], atol=0.04)
