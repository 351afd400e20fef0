import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from pelara.likelihoods.classes import ClassLikelihood
from pelara.nonlinear.blending import fit_blend, fit_prior


def test_the_blend_finds_the_true_combination_and_drops_noise(rng):
    members = rng.normal(size=(3, 4, 5000))
    classes = (2 * members[0] + members[1] + rng.gumbel(size=(4, 5000))).argmax(axis=0)
    blend = fit_blend(members, np.zeros((4, 1)), ClassLikelihood(classes, 4))
    assert_allclose(blend.coefficients, [2, 1, 0], atol=0.1)
    assert blend.weights[2] == 0


def test_the_luckiest_of_many_useless_members_hardly_moves_the_prior(rng):
    loss, members = ClassLikelihood(np.repeat([0, 1], [24, 6]), 2), rng.normal(size=(7, 2, 1030))
    prior = fit_prior(loss, 30)
    blend = fit_blend(members[..., :30], prior, loss)
    proba = softmax(blend.offset + np.tensordot(blend.coefficients, members[..., 30:], 1), axis=0)
    assert np.abs(proba[0] - 0.8).mean() < 0.05
