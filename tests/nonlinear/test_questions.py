import numpy as np
from numpy.testing import assert_allclose

from pelara.likelihoods.rankings import RankingLikelihood
from pelara.nonlinear.questions import FirstLabel, LabelOrder, PairOrder

nan = np.nan
ROW, ONE = np.array([0]), np.ones(1)


def test_an_unobserved_label_may_be_first_and_a_beaten_one_may_not():
    question = FirstLabel.of_rankings(np.array([[1, 1, 2, nan]]), ONE)
    votes = question.votes(ROW, np.log([[0.1], [0.3], [0.4], [0.2]]))
    assert_allclose(votes, [[0.2, 0.6, 0, 0.2]], atol=1e-9)


def test_only_unknown_pairs_take_the_guess():
    question = PairOrder(np.array([[2, 1, nan]]), ONE)
    assert_allclose(question.votes(ROW), [[-1, 0, 0]])
    assert_allclose(question.votes(ROW, np.full((3, 1), np.log(3))), [[-1, 0.5, 0.5]])


def test_borda_votes_are_centred_and_silent_on_unobserved_labels():
    votes = LabelOrder(np.array([[2, 1, nan, 2]]), ONE).votes(ROW)
    assert_allclose(votes, [[-0.25, 0.5, 0, -0.25]])


def test_the_loss_of_a_pair_is_its_plackett_luce_likelihood(rng):
    positions = np.array([[1, 2], [2, 1], [1, 1], [1, nan]])
    weights, skills = rng.uniform(1, 2, 4), 3 * rng.normal(size=(2, 4))
    losses, gradient = PairOrder(positions, weights).loss.evaluate(PairOrder.from_skills(skills))
    expected = RankingLikelihood(positions, weights).evaluate(skills)
    assert_allclose(losses, expected[0], atol=1e-5)
    assert_allclose(gradient[0], expected[1][0], atol=1e-5)
