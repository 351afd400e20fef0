import numpy as np
import pytest
from numpy.testing import assert_allclose

from pelara.calibration.sharpness import fit_sharpness
from pelara.likelihoods.classes import ClassLikelihood


def draw(scores, rng):
    return ClassLikelihood((scores + rng.gumbel(size=scores.shape)).argmax(axis=0), len(scores))


@pytest.mark.parametrize("scale", [1e-4, 1, 300])
def test_sharpness_undoes_any_scale(rng, scale):
    scores = 2 * rng.normal(size=(4, 4000))
    assert_allclose(scale * fit_sharpness(scale * scores, draw(scores, rng)).factor, 1, rtol=0.06)


def test_flawless_scores_stay_doubtful_in_keeping_with_their_number():
    errors = []
    for n_rows in (10, 1000):
        codes = np.arange(n_rows) % 2
        factor = fit_sharpness(np.eye(2)[:, codes], ClassLikelihood(codes, 2)).factor
        errors.append(n_rows / (1 + np.exp(factor)))
    assert_allclose(errors, 0.25, rtol=0.1)
