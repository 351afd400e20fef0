from itertools import permutations

import choix
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from pelara import PairwiseRanker, PlackettLuceClassifier, PlackettLuceRanker

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def draw(rng, n, K=5, d=3):
    X, W = rng.normal(size=(n, d)), rng.normal(size=(K, d))
    return X, rankdata(-(X @ W.T + rng.gumbel(size=(n, K))), axis=1), W - W.mean(axis=0)


def keep_two(Y, rng):
    return np.where(rankdata(rng.random(Y.shape), axis=1) <= 2, Y, np.nan)


def mix(Y, rng):
    kinds = np.stack([observe(Y, rng) for observe in OBSERVATIONS.values() if observe is not mix])
    return kinds[rng.integers(len(kinds), size=len(Y)), np.arange(len(Y))]


OBSERVATIONS = {
    "complete": lambda Y, rng: Y,
    "incomplete": lambda Y, rng: np.where(rng.random(Y.shape) < 0.4, np.nan, Y),
    "top-2": lambda Y, rng: np.minimum(Y, 3),
    "tied at the top": lambda Y, rng: np.maximum(Y, 3),
    "tied inside": lambda Y, rng: Y // 2,
    "pairs": keep_two,
    "mixed": mix,
}


@pytest.mark.parametrize("kind", OBSERVATIONS)
def test_known_weights_are_recovered(kind, rng):
    X, Y, W = draw(rng, 12000)
    model = PlackettLuceRanker(C=100).fit(X, OBSERVATIONS[kind](Y, rng))
    assert_allclose(model.coef_, W, atol=0.12)


@pytest.mark.parametrize("K", [2, 5])
@pytest.mark.parametrize("C", [1, "auto"])
def test_top_one_targets_give_the_classifier(K, C, rng):
    X, Y, _ = draw(rng, 200, K)
    ranker = PlackettLuceRanker(C).fit(X, np.minimum(Y, 2))
    classifier = PlackettLuceClassifier(C).fit(X, Y.argmin(axis=1))
    assert_allclose(ranker.coef_, classifier.coef_, atol=1e-6)
    assert_allclose(ranker.predict_proba(X), classifier.predict_proba(X), atol=1e-6)


def test_without_features_the_fit_is_choixs(rng):
    Y = OBSERVATIONS["incomplete"](draw(rng, 300)[1], rng)
    orderings = [np.argsort(row)[: np.isfinite(row).sum()] for row in Y]
    expected = choix.ilsr_rankings(5, [o for o in orderings if len(o) > 1], tol=1e-12)
    assert_allclose(
        PlackettLuceRanker(C=1).fit(np.zeros((300, 1)), Y).intercept_, expected, atol=1e-6
    )


def test_all_predictions_come_from_one_distribution(rng):
    X, Y, _ = draw(rng, 100, K=4)
    model, rankings = PlackettLuceRanker().fit(X, Y), np.array(list(permutations([1, 2, 3, 4])))
    proba = model.predict_ranking_proba(np.tile(X[0], (24, 1)), rankings)
    assert proba.sum() == pytest.approx(1)
    assert_array_equal(model.predict(X)[0], rankings[proba.argmax()])
    assert_allclose(model.predict_proba(X)[0], proba @ (rankings == 1))
    assert_allclose(model.predict_pairwise(X)[0, 1, 3], proba @ (rankings[:, 1] < rankings[:, 3]))


def test_rpc_is_a_logistic_regression_per_pair_and_a_vote(rng):
    X, Y, _ = draw(rng, 300)
    Y = mix(Y, rng)
    peer = LogisticRegression(C=3, solver="newton-cholesky", tol=1e-12)
    expected = np.full((300, 5, 5), 0.5)
    for i, j in permutations(range(5), 2):
        rows = (Y[:, i] < Y[:, j]) | (Y[:, i] > Y[:, j])
        expected[:, i, j] = peer.fit(X[rows], Y[rows, i] < Y[rows, j]).predict_proba(X)[:, 1]
    for model in PairwiseRanker(C=3).fit(X, Y), PairwiseRanker(peer).fit(X, Y):
        assert_allclose(model.predict_pairwise(X), expected, atol=1e-5)
        assert_array_equal(model.predict(X), rankdata(-expected.sum(axis=2), axis=1))
        assert_array_equal(model.predict(X), rankdata(-model.predict_proba(X), axis=1))


@pytest.mark.parametrize("base", [None, LogisticRegression()])
def test_rpc_on_unanimous_and_uncompared_pairs(base, rng):
    X, Y = rng.normal(size=(20, 2)), np.tile([1, 2, np.nan], (20, 1))
    pairwise = PairwiseRanker(base).fit(X, Y).predict_pairwise(X)
    assert_allclose(pairwise[:, 0], np.tile([0.5, 1 if base else 0.97, 0.5], (20, 1)), atol=0.02)


def test_tied_votes_put_the_same_label_first_in_both_predictions(rng):
    X, Y = rng.normal(size=(200, 3)), rng.random((50, 6))
    ranker = PairwiseRanker(DecisionTreeClassifier(random_state=0)).fit(X[:50], Y)
    assert (ranker.predict(X).argmin(axis=1) == ranker.predict_proba(X).argmax(axis=1)).all()
