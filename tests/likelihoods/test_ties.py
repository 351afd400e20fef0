"""The recursion for small ties and the integral for large ones."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from pelara.likelihoods.rankings import RankingLikelihood


@pytest.mark.parametrize("size", [2, 3, 5, 6])
@pytest.mark.parametrize("spread", [1, 8, 60])
def test_a_tie_is_the_mixture_of_its_orders(size, spread, rng):
    scores = rng.normal(0, spread, (size + 2, 1))
    orders = np.array([[*order, size, size] for order in permutations(range(size))], float)
    tie, each = RankingLikelihood(1.0 * (orders[:1] == size)), RankingLikelihood(orders)
    losses, gradients = each.evaluate(scores.repeat(len(orders), axis=1))
    chances = softmax(-losses)
    loss, gradient = tie.evaluate(scores)
    assert_allclose(loss, -np.logaddexp.reduce(-losses), atol=1e-9)
    assert_allclose(gradient[:, 0], gradients @ chances, atol=1e-9)

    covariance = np.cov(gradients, aweights=chances, bias=True)[np.triu_indices(size + 2, 1)]
    expected = each.pair_curvature(scores.repeat(len(orders), axis=1)) @ chances + covariance
    assert_allclose(tie.pair_curvature(scores)[:, 0], expected, atol=1e-9)
