from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from pelara.decisions import bayes_decision, expected_costs, rank_with_ties
from pelara.errors import InputError


def pairwise_of(scores):
    scores = np.asarray(scores, float)
    return expit(scores[:, :, None] - scores[:, None, :])


def test_zero_one_costs_pick_the_likeliest_class(rng):
    proba = rng.dirichlet(np.ones(4), 50)
    assert_array_equal(bayes_decision(proba, 1 - np.eye(4)), proba.argmax(axis=1))


def test_rows_of_costs_are_classes_and_columns_are_actions():
    proba, costs = [[0.99, 0.01], [0.7, 0.3], [0.1, 0.9]], [[0, 2, 1], [10, 0, 1]]
    assert_allclose(expected_costs(proba, costs)[1], [3, 1.4, 1])
    assert_array_equal(bayes_decision(proba, costs), [0, 2, 1])


def test_close_neighbours_are_tied():
    pairwise = pairwise_of([[0, 5, 0.2, -4]])
    assert_array_equal(rank_with_ties(pairwise), [[2, 1, 2, 3]])
    assert_array_equal(rank_with_ties(pairwise, 0.5), [[3, 1, 2, 4]])
    assert_array_equal(rank_with_ties(pairwise, 1), [[1, 1, 1, 1]])


def test_every_stated_preference_is_confident_even_among_cycles(rng):
    log_odds = 2 * rng.normal(size=(200, 5, 5))
    pairwise = expit(log_odds - log_odds.transpose(0, 2, 1))
    positions = rank_with_ties(pairwise, 0.7)
    assert 1 < positions.max(axis=1).mean() < 5
    for i, j in product(range(5), repeat=2):
        assert (pairwise[positions[:, i] < positions[:, j], i, j] >= 0.7).all()


def test_every_confident_cut_is_made(rng):
    skills = 2 * rng.normal(size=(100, 6))
    gaps = np.diff(np.sort(skills, axis=1), axis=1)
    n_groups = 1 + (expit(gaps) >= 0.75).sum(axis=1)
    assert_array_equal(rank_with_ties(pairwise_of(skills)).max(axis=1), n_groups)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (bayes_decision, ([0.5, 0.5], np.eye(2)), "shape"),
        (bayes_decision, ([[0.5, 0.5], [2, 1]], np.eye(2)), "Row 1"),
        (bayes_decision, ([[np.nan, 0.5]], np.eye(2)), "Row 0"),
        (bayes_decision, ([[0.5, 0.5]], np.eye(3)), "each of the 2 classes"),
        (bayes_decision, ([[0.5, 0.5]], [[0, 1], [np.inf, 0]]), "row 1"),
        (rank_with_ties, (np.eye(2),), "shape"),
        (rank_with_ties, (np.ones((1, 2, 2)),), "Row 0"),
        (rank_with_ties, (pairwise_of([[0, 1]]), 0.3), "confidence"),
    ],
)
def test_bad_input_is_refused(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)


def test_frames_of_probabilities_and_costs_are_matched_by_class():
    costs = pd.DataFrame({"wait": [0, 10], "treat": [1, 0]}, ["well", "ill"])
    proba = pd.DataFrame({"ill": [0.25], "well": 0.75})
    assert expected_costs(proba, costs).tolist() == [[2.5, 0.75]]
