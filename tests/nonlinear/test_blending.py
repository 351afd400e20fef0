import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from pelara.likelihoods.classes import ClassLikelihood
from pelara.nonlinear.blending import Prior, fit_blend, fit_prior
from pelara.nonlinear.questions import PairLoss


def fifths(n):
    return [(np.flatnonzero(np.arange(n) % 5 != k), np.arange(k, n, 5)) for k in range(5)]


def test_the_blend_finds_the_true_combination_and_drops_noise(rng):
    members = rng.normal(size=(3, 4, 5000))
    classes = (2 * members[0] + members[1] + rng.gumbel(size=(4, 5000))).argmax(axis=0)
    blend = fit_blend(members, Prior(*np.zeros((2, 4, 1))), ClassLikelihood(classes, 4))
    assert_allclose(blend.coefficients, [2, 1, 0], atol=0.1)
    assert blend.weights[2] == 0


def test_the_luckiest_of_many_useless_members_hardly_moves_the_prior(rng):
    loss, members = ClassLikelihood(np.repeat([0, 1], [24, 6]), 2), rng.normal(size=(7, 2, 1030))
    splits = fifths(30)
    held_out = np.concatenate([own for _, own in splits])
    blend = fit_blend(members[..., :30], fit_prior(loss, 30, splits), loss.take(held_out))
    proba = softmax(blend.offset + np.tensordot(blend.coefficients, members[..., 30:], 1), axis=0)
    assert np.abs(proba[0] - 0.8).mean() < 0.05


def test_a_prior_that_held_out_rows_contradict_is_flat():
    # Each fifth holds its own class, which the other rows never show.
    prior = fit_prior(ClassLikelihood(np.arange(32) % 5, 5), 32, fifths(32))
    assert np.ptp(prior.new) < 1e-3


def test_a_useless_member_gets_no_weight_for_the_sake_of_evenness(rng):
    members = rng.normal(size=(2, 2, 200))
    classes = (2 * members[0] + rng.gumbel(size=(2, 200))).argmax(axis=0)
    blend = fit_blend(members, Prior(*np.zeros((2, 2, 1))), ClassLikelihood(classes, 2))
    assert blend.weights[0] > 0.8
    assert blend.weights[1] == 0


def test_a_slight_lead_of_a_pair_is_doubted_and_a_clear_one_kept():
    def log_odds(wins):
        loss = PairLoss(np.where(np.arange(100) < wins, 1.0, -1.0)[None], np.ones(100))
        return fit_prior(loss, 100, fifths(100), by_sign=True).new.item()

    assert 0 <= log_odds(55) < 0.02
    assert_allclose(log_odds(90), np.log(9), rtol=0.1)
