from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pelara.distributions import explicit, mallows
from pelara.distributions.consensus import pair_signs
from pelara.prototypes.mixture import MallowsMixture

ALL = np.array(list(permutations(range(1, 6))), dtype=float)


@pytest.mark.parametrize("theta", [0.4, 1.5, 5.0])
def test_mixture_against_enumeration(theta, rng):
    centers, weights = rng.choice(ALL, 6, replace=False), rng.dirichlet(np.ones(6) / 2, 200)
    centers[:2] = np.ceil(centers[:2] / 2)
    exact = weights @ [mallows.probability(ALL, center, theta) for center in centers]
    mixture, weights = MallowsMixture(centers, theta), weights.T.astype(np.float32, order="C")
    top = explicit.top_label_probabilities(ALL, exact)
    assert_allclose(mixture.top_label_probabilities(weights), top, atol=1e-6)
    assert_allclose(mixture.margins(weights), exact @ pair_signs(ALL), atol=1e-6)
    best = np.where(ALL.argmin(axis=1) == top.argmax(axis=1)[:, None], exact, 0).max(axis=1)
    assert_allclose(mixture.probability(weights, mixture.mode(weights)), best, rtol=1e-5)


@pytest.mark.parametrize("theta", [0.4, 1.5, 5.0])
def test_local_search_mostly_finds_the_mode_of_a_mixture(theta, rng):
    rankings = np.array(list(permutations(range(1, 7))), dtype=float)
    centers, weights = rng.choice(rankings, 6, replace=False), rng.dirichlet(np.ones(6) / 2, 200)
    exact = weights @ [mallows.probability(rankings, center, theta) for center in centers]
    mixture, weights = MallowsMixture(centers, theta), weights.T.astype(np.float32, order="C")
    first = mixture.top_label_probabilities(weights).argmax(axis=1)
    best = np.where(rankings.argmin(axis=1) == first[:, None], exact, 0).max(axis=1)
    assert np.isclose(mixture.probability(weights, mixture.mode(weights)), best).mean() > 0.85
