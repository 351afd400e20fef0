import numpy as np
import pytest
from numpy.testing import assert_allclose

from pelara.nonlinear.levels import LevelEffects


def test_the_shrinkage_is_the_ratio_of_the_variances(rng):
    codes, effects = rng.integers(1000, size=8000), rng.normal(size=(1000, 1))
    votes = effects[codes] + 2 * rng.normal(size=(8000, 1))
    assert_allclose(LevelEffects(codes, votes, np.ones(8000)).shrinkage, 4, rtol=0.15)


@pytest.mark.parametrize("n_levels", [20, 1000, 100_000])
def test_a_rows_own_vote_does_not_enter_its_features(rng, n_levels):
    codes, votes, weights = rng.integers(n_levels, size=2000), rng.random((2000, 2)), np.ones(2000)
    effects = LevelEffects(codes, votes, weights)
    before = effects.cross_fitted(codes, votes, weights, np.arange(2000), np.random.default_rng(1))
    votes[0] += 100
    after = effects.cross_fitted(codes, votes, weights, np.arange(2000), np.random.default_rng(1))
    assert_allclose(after[0], before[0], atol=1e-6)
