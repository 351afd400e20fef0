import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from pelara.distributions import plackett_luce
from pelara.distributions.consensus import Ballots
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.neighborhoods.plackett_luce import estimate_scores

nan = np.nan
PARTIAL = [[1, 2, 3, 3, 3], [2, nan, 1, nan, 3], [1, 1, 2, 2, 3], [2, 1, 1, nan, 3], [nan] * 5]


def ballots(Y, groups, weights):
    return Ballots(Y, groups.ravel(), weights.ravel(), groups.shape[1] * np.arange(len(groups) + 1))


@pytest.mark.parametrize("inner_ties", [False, True])
def test_batched_plackett_luce_estimates_are_each_groups_optimum(inner_ties, rng):
    Y = np.vstack([PARTIAL, *[[1, 2, 5, 4, 3]] * 3, [3, 4, 1, 2, 5]])
    if not inner_ties:
        Y[2:4] = [[1, nan, 2, 3, 3], [nan, nan, 1, nan, nan]]
    groups, weights = np.array([[0, 1, 2], [5, 6, 7], [3, 4, 8], [4, 4, 4]]), rng.random((4, 3))
    found = estimate_scores(ballots(Y, groups, weights), mean := rng.normal(size=5), 0.05)

    def loss(scores, rows, w):
        return 0.025 * np.sum((scores - mean) ** 2) - w @ plackett_luce.log_probability(
            Y[rows], scores
        )

    for scores, rows, w in zip(found, groups, weights, strict=True):
        assert_allclose(scores, minimize(loss, np.zeros(5), (rows, w)).x, atol=2e-3)


@pytest.mark.parametrize("n_labels", [12, 65])
def test_group_estimates_have_no_slope_left(n_labels, rng):
    Y = plackett_luce.sample(np.linspace(0, 9, n_labels), 6, rng)
    Y[rng.random(Y.shape) < 0.2] = nan
    groups, weights = rng.integers(6, size=(3, 50)), rng.random((3, 50))
    found = estimate_scores(ballots(Y, groups, weights), np.zeros(n_labels), 0.05)
    for scores, rows, w in zip(found, groups, weights, strict=True):
        gradient = RankingLikelihood(Y[rows], w).evaluate(np.tile(scores, (50, 1)).T)[1]
        assert_allclose(gradient.sum(axis=1), -0.05 * scores, atol=5e-3)
