import numpy as np
import pytest
from numpy.testing import assert_allclose

from pelara.likelihoods.classes import ClassLikelihood
from pelara.nonlinear.blending import fit_blend, fit_sharpness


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


def test_the_blend_finds_the_true_combination_and_ignores_noise(rng):
    members = rng.normal(size=(3, 4, 5000))
    factors, weights = fit_blend(members, draw(2 * members[0] + members[1], rng))
    assert_allclose(factors * weights, [2, 1, 0], atol=0.1)
