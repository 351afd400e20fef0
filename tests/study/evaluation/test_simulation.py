import numpy as np
import pandas as pd
import pytest

from pelara.study.evaluation.simulation import noisy_pairs, renormalised, simulate_reconstruction


@pytest.fixture(scope="module")
def errors():
    return simulate_reconstruction(seed=1)


def test_both_routes_recover_p_without_noise(errors):
    assert errors.query("noise == 0")[["coupling", "ranking"]].max(axis=None) < 1e-8


def test_the_seed_decides_everything(errors):
    pd.testing.assert_frame_equal(errors, simulate_reconstruction(seed=1))
    assert not errors.equals(simulate_reconstruction(seed=2))


def test_pairs_get_the_stated_noise_and_stay_complementary(rng):
    pairs = noisy_pairs(np.tile([0.3, 0.2, 0.5], (5000, 1)), 0.05, rng)
    np.testing.assert_allclose(pairs + pairs.transpose(0, 2, 1), 1)
    assert pairs[:, 0, 1].mean() == pytest.approx(0.6, abs=0.003)
    assert pairs[:, 0, 1].std() == pytest.approx(0.05, abs=0.003)


def test_overwhelming_noise_still_gives_probabilities(rng):
    estimates = renormalised(np.full((500, 2), 0.5), 10, rng)
    assert estimates.min() >= 0
    np.testing.assert_allclose(estimates.sum(axis=1), 1)
