from itertools import permutations, product
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit, softmax

from pelara.likelihoods.binary import BinaryLikelihood
from pelara.likelihoods.candidates import CandidateLikelihood
from pelara.likelihoods.classes import ClassLikelihood
from pelara.likelihoods.elementary import exp_in_place, log_in_place
from pelara.likelihoods.rankings import RankingLikelihood

N, K = 40, 5


def equation_7(ordering, skills):
    return np.prod([skills[j] / skills[list(ordering[t:])].sum() for t, j in enumerate(ordering)])


def by_enumeration(positions, scores):
    """Sum Eq. 7 over every complete ranking that agrees with the observation."""
    total = 0.0
    for ordering in permutations(range(len(scores))):
        seen = [positions[j] for j in ordering if not np.isnan(positions[j])]
        if seen == sorted(seen):
            total += equation_7(ordering, np.exp(scores))
    return total


def mixed_rankings(rng):
    positions = rng.integers(1, 5, (N, K)).astype(float)
    positions[:10] = rng.random((10, K))
    positions[5:][rng.random((N - 5, K)) < 0.25] = np.nan
    positions[-2:] = [[np.nan] * K, [1, 1, 1, 1, 2]]
    return positions


def candidate_mask(rng):
    return (rng.random((N, K)) < 0.4) | np.eye(K, dtype=bool)[rng.integers(K, size=N)]


@pytest.fixture(params=["classes", "rankings", "candidates"])
def likelihood(request, rng):
    weights = rng.random(N) + 0.5
    if request.param == "classes":
        return ClassLikelihood(rng.integers(K, size=N), K, weights)
    if request.param == "rankings":
        return RankingLikelihood(mixed_rankings(rng), weights)
    return CandidateLikelihood(candidate_mask(rng), weights)


def central_differences(function, scores):
    steps = 1e-5 * np.eye(K)[:, :, None]
    return np.array([function(scores + step) - function(scores - step) for step in steps]) / 2e-5


def hessians(pairs):
    contrasts = np.subtract(*(np.eye(K)[side] for side in np.triu_indices(K, 1)))
    return np.einsum("pk,pl,pn->kln", contrasts, contrasts, pairs)


def test_exp_and_log_match_numpy(rng):
    x = np.concatenate([-rng.random(1000) * 590, -rng.random(1000), [0, -1e300, -np.inf]])
    result = x.copy()
    exp_in_place(result)
    assert_allclose(result, np.exp(x), rtol=1e-15)
    x = np.concatenate([np.exp(rng.normal(0, 100, 1000)), 1 + rng.random(1000), [1]])
    result = x.copy()
    log_in_place(result)
    assert_allclose(result, np.log(x), rtol=1e-15)


@pytest.mark.parametrize("spread", [0.5, 6])
def test_ranking_loss_is_the_sum_over_agreeing_rankings(rng, spread):
    positions, scores = mixed_rankings(rng), rng.normal(0, spread, (K, N))
    expected = [by_enumeration(row, s) for row, s in zip(positions, scores.T, strict=True)]
    losses = RankingLikelihood(positions).evaluate(scores)[0]
    assert_allclose(losses, -np.log(expected), atol=1e-10)


def test_probabilities_of_all_splits_into_two_groups_of_a_size_sum_to_one(rng):
    splits = np.array([row for row in product([1.0, 2.0], repeat=9) if sum(row) == 13])
    scores = np.tile(rng.normal(0, 2, (9, 1)), len(splits))
    assert np.exp(-RankingLikelihood(splits).evaluate(scores)[0]).sum() == pytest.approx(1, 1e-10)


@pytest.mark.parametrize("size", [2, 10, 100, 199])
def test_a_large_tie_of_equal_labels_has_the_combinatorial_probability(size):
    positions = np.where(np.arange(200) < size, 1.0, 2.0)[None]
    loss = RankingLikelihood(positions).evaluate(np.zeros((200, 1)))[0]
    assert loss[0] == pytest.approx(np.log(float(comb(200, size))), abs=1e-9)


def test_a_class_is_a_top_one_list_and_a_single_candidate(rng):
    codes, scores = rng.integers(K, size=N), rng.normal(size=(K, N))
    mask = np.eye(K, dtype=bool)[codes]
    expected = -np.log(softmax(scores, axis=0).T[mask])
    for same in ClassLikelihood(codes, K), CandidateLikelihood(mask), RankingLikelihood(2.0 - mask):
        assert_allclose(same.evaluate(scores)[0], expected)


def test_candidates_add_their_probabilities(rng):
    mask, scores = candidate_mask(rng), rng.normal(size=(K, N))
    expected = (softmax(scores, axis=0).T * mask).sum(axis=1)
    assert_allclose(np.exp(-CandidateLikelihood(mask).evaluate(scores)[0]), expected)


def test_gradient_matches_finite_differences(likelihood, rng):
    scores = rng.normal(0, 2, (K, N))
    expected = central_differences(lambda s: likelihood.evaluate(s)[0], scores)
    assert_allclose(likelihood.evaluate(scores)[1], expected, atol=1e-7)


def test_curvature_matches_finite_differences(likelihood, rng):
    scores = rng.normal(0, 2, (K, N))
    expected = central_differences(lambda s: likelihood.evaluate(s)[1], scores)
    actual = hessians(likelihood.pair_curvature(scores))
    assert_allclose(likelihood.label_curvature(scores), np.einsum("kkn->kn", actual), atol=1e-10)
    if isinstance(likelihood, CandidateLikelihood):
        assert np.linalg.eigvalsh((actual - expected).T).min() > -1e-7
    else:
        assert_allclose(actual, expected, atol=1e-7)


def test_huge_scores_stay_finite(likelihood, rng):
    scores = rng.normal(0, 1e9, (K, N))
    results = [*likelihood.evaluate(scores), likelihood.pair_curvature(scores)]
    assert all(np.isfinite(result).all() for result in results)


def test_late_stages_survive_a_dominant_first_label():
    scores = np.array([[1e9], [0.0], [0.0]])
    loss = RankingLikelihood(np.array([[1.0, 2, 3]])).evaluate(scores)[0]
    assert loss[0] == pytest.approx(np.log(2))


def test_take_keeps_the_chosen_rows(likelihood, rng):
    scores, rows = rng.normal(size=(K, N)), rng.permutation(N)[:15]
    losses = likelihood.take(rows).evaluate(scores[:, rows])[0]
    assert_allclose(losses, likelihood.evaluate(scores)[0][rows])


def test_binary_problems_follow_the_logistic_formulas(rng):
    signs, weights = rng.integers(-1, 2, (4, N)), rng.random(N)
    problems, scores = np.array([3, 1]), rng.normal(0, 5, (2, N))
    likelihood, sign = BinaryLikelihood(signs, weights).only(problems), signs[problems]
    losses, gradient = likelihood.evaluate(scores)
    assert_allclose(losses, -(abs(sign) * log_expit(sign * scores)) @ weights)
    assert_allclose(gradient, -sign * weights * expit(-sign * scores))
    expected = abs(sign) * weights * expit(scores) * expit(-scores)
    assert_allclose(likelihood.label_curvature(scores), expected)
