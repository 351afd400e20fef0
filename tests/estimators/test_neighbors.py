import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from pelara import NeighborsRanker
from pelara.distributions import mallows, plackett_luce
from pelara.errors import InputError
from pelara.rankings import from_scores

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
