"""Every closed form against a sum over all rankings."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar

from pelara.distributions import explicit, mallows, plackett_luce
from pelara.distributions.consensus import consensus, pair_signs
from pelara.errors import InputError
from pelara.rankings import from_strings

nan = np.nan
ALL = np.array(list(permutations(range(1, 6))), dtype=float)
AHEAD = ALL[:, :, None] < ALL[:, None, :]
SCORES = np.array([0.3, -1.0, 1.2, 0.0, 0.7])
CENTER = np.array([2, 3, 1, 5, 4])
TIED = np.array([2, 2, 1, 3, 2])
PARTIAL = [[1, 2, 3, 3, 3], [2, nan, 1, nan, 3], [1, 1, 2, 2, 3], [2, 1, 1, nan, 3], [nan] * 5]


def literal_plackett_luce(scores):
    skills = np.exp(scores)[ALL.argsort(axis=1)]
    return np.array([np.prod([v[i] / v[i:].sum() for i in range(5)]) for v in skills])


def literal_mallows(center, theta):
    odds = np.exp(-theta * (AHEAD & (center[:, None] > center)).sum(axis=(1, 2)))
    return odds / odds.sum()


def completions(y):
    return ALL[np.less_equal(y[:, None] < y, AHEAD).all(axis=(1, 2))]


@pytest.fixture(
    params=[
        (plackett_luce, (SCORES,), literal_plackett_luce(SCORES)),
        (mallows, (CENTER, 0.6), literal_mallows(CENTER, 0.6)),
        (mallows, (CENTER, 0.0), literal_mallows(CENTER, 0.0)),
        (mallows, (TIED, 0.6), np.mean([literal_mallows(c, 0.6) for c in completions(TIED)], 0)),
    ],
    ids=["plackett-luce", "mallows", "uniform", "tied center"],
)
def case(request):
    return request.param


def test_complete_rankings_follow_the_equation_and_sum_to_one(case):
    family, parameters, exact = case
    assert_allclose(family.probability(ALL, *parameters), exact)
    assert_allclose(exact.sum(), 1)


def test_partial_rankings_sum_over_their_completions(case):
    family, parameters, exact = case
    expected = [
        exact[np.less_equal(y[:, None] < y, AHEAD).all(axis=(1, 2))].sum()
        for y in np.array(PARTIAL)
    ]
    assert_allclose(family.probability(PARTIAL, *parameters), expected)


def test_marginals(case):
    family, parameters, exact = case
    top = explicit.top_label_probabilities(ALL, exact)
    assert_allclose(family.top_label_probabilities(*parameters), top)
    pairwise = np.tensordot(exact, AHEAD, 1) + np.eye(5) / 2
    assert_allclose(family.pairwise_probabilities(*parameters), pairwise)


def test_samples_have_the_right_frequencies(case):
    family, parameters, exact = case
    draws = family.sample(*parameters, size=50_000, random_state=0)
    rankings, counts = np.unique(draws, axis=0, return_counts=True)
    assert_array_equal(rankings, ALL)
    assert np.abs((counts - 50_000 * exact) / np.sqrt(50_000 * exact)).max() < 4.5


def test_mode():
    assert_array_equal(plackett_luce.mode(SCORES), ALL[literal_plackett_luce(SCORES).argmax()])


def test_table_1_maps_to_the_class_probabilities_of_the_paper():
    rankings = from_strings(["a>b>c", "a>c>b", "b>a>c", "b>c>a", "c>a>b", "c>b>a"])
    classes = explicit.top_label_probabilities(rankings, [0.10, 0.25, 0.20, 0.20, 0.25, 0])
    assert_allclose(classes, [0.35, 0.4, 0.25])


def test_mallows_parameters_may_differ_by_row():
    centers, thetas = ALL[[3, 50, 99]], np.array([0.1, 1.0, 40.0])
    expected = [literal_mallows(c, t)[7] for c, t in zip(centers, thetas, strict=True)]
    assert_allclose(mallows.probability(ALL[[7] * 3], centers, thetas), expected)
    assert_array_equal(mallows.sample(centers, 40, random_state=0), centers)


def test_mallows_reads_positions_by_their_order_alone():
    Y, center = np.array([[3, 1, 4, 2], [2, 1, 2, 3], [2, 1, np.nan, 1]]), np.array([2, 4, 1, 3])
    expected = mallows.log_probability(Y, center, 0.7)
    assert_allclose(mallows.log_probability(2.5 * Y - 6, 4 * center, 0.7), expected)


def test_mallows_estimate_maximises_the_likelihood():
    Y = mallows.sample(CENTER, 0.5, size=300, random_state=0)
    center, theta = mallows.estimate(Y)
    best = minimize_scalar(lambda t: -mallows.log_probability(Y, CENTER, t).sum(), bounds=(0, 5))
    assert_array_equal(center, CENTER)
    assert theta == pytest.approx(best.x, abs=1e-4)


def test_mallows_estimate_from_incomplete_and_unanimous_rankings(rng):
    Y = mallows.sample(CENTER, 0.8, size=5000, random_state=rng)
    center, theta = mallows.estimate(np.where(rng.random(Y.shape) < 0.5, nan, Y))
    assert_array_equal(center, CENTER)
    assert theta == pytest.approx(0.8, abs=0.05)
    assert 10 < mallows.estimate([CENTER] * 3)[1] < np.inf


@pytest.mark.parametrize("weight", [1e-300, 1e300])
def test_the_mallows_estimate_ignores_the_scale_of_the_weights(weight):
    Y = mallows.sample(CENTER, 1.0, 50, random_state=0)
    assert_allclose(np.append(*mallows.estimate(Y, weight)), np.append(*mallows.estimate(Y)))


def test_consensus_is_nearly_always_the_kemeny_optimum(rng):
    margins = rng.normal(size=(300, 10))
    best = ALL[(margins @ pair_signs(ALL).T).argmax(axis=1)]
    assert (consensus(margins, 5) == best).all(axis=1).mean() > 0.9
    assert (consensus(margins, 5, first=np.full(300, 3))[:, 3] == 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mallows.sample([1, nan, 2], 1), "unobserved"),
        (lambda: mallows.sample([1, 2], -1), "theta"),
        (lambda: mallows.probability([[nan, *range(16)]], range(17), 1), "at most 16"),
        (lambda: mallows.sample([[1, 2], [2, 1]], 1, size=3), "size is 3, but .* 2 rows"),
        (lambda: mallows.sample([[1, 2], [2, 1]], [1, 2, 3]), "2 centers"),
        (lambda: mallows.estimate([[1, 2]], sample_weight=0), "positive weight"),
        (lambda: plackett_luce.sample(np.eye(2), size=1), "size is 1, but .* 2 rows"),
        (lambda: plackett_luce.sample(SCORES, size=2.5), "whole number"),
        (lambda: plackett_luce.sample([0, nan]), "column 1"),
        (lambda: plackett_luce.probability([[1, 2]], SCORES), "shape"),
        (lambda: consensus(np.full((1, 3), nan), 3), "finite"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_named_rankings_meet_named_parameters_by_name():
    Y = from_strings(["c>a>b"])
    skills = pd.Series([0.5, 0.3, 0.2], list("cab"))
    assert_allclose(plackett_luce.probability(Y, np.log(skills)), 0.5 * 0.3 / 0.5)
    assert_allclose(mallows.probability(Y, Y[list("cab")], 50), 1)
