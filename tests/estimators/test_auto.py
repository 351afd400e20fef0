"""The rules that all rankers share are in test_ranker_contract.py."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from pelara import AutoClassifier, AutoRanker, PlackettLuceClassifier
from pelara.estimators.auto import _lift_to_top
from pelara.estimators.auto_parts import KernelClassifier, NetworkClassifier
from pelara.metrics import brier_score, calibration_error
from pelara.nonlinear import ensemble, network
from pelara.rankings import from_scores


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(network, "_FEWEST_STEPS", 10)
    monkeypatch.setattr(network, "_NARROW", 16)
    monkeypatch.setattr("pelara.estimators.auto._CLASS_EFFORT", ensemble.Effort(1, 2000))
    monkeypatch.setattr(ensemble, "_MOST_TREES", 10)


def curved(rng, n_rows):
    X = rng.normal(size=(n_rows, 4))
    scores = 3 * np.column_stack([X[:, 0] * X[:, 1], np.sin(2 * X[:, 0]), np.zeros(n_rows)])
    return X, scores + rng.gumbel(size=scores.shape), softmax(scores, axis=1)


@parametrize_with_checks(
    [AutoClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows fall into other folds"
    },
)
def test_scikit_learns_checks(estimator, check, hasty):
    check(estimator)


@pytest.mark.parametrize("model", [AutoClassifier, NetworkClassifier, KernelClassifier])
def test_it_approaches_the_true_probabilities_of_a_curved_problem(rng, model):
    X, utilities, truth = curved(rng, 4500)
    y = utilities.argmax(axis=1)
    proba = model().fit(X[:500], y[:500]).predict_proba(X[500:])
    linear = PlackettLuceClassifier().fit(X[:500], y[:500]).predict_proba(X[500:])
    assert np.mean((proba - truth[500:]) ** 2) < np.mean((linear - truth[500:]) ** 2) / 4
    assert calibration_error(y[500:], proba) < 0.06


def test_it_learns_from_candidate_sets_that_never_name_the_class(rng):
    X, utilities, truth = curved(rng, 1600)
    y = utilities.argmax(axis=1)[:600]
    sets = [{label, (label + rng.integers(1, 3)) % 3} for label in y]
    proba = AutoClassifier().fit(X[:600], sets).predict_proba(X[600:])
    assert (proba.argmax(axis=1) == truth[600:].argmax(axis=1)).mean() > 0.75


def test_many_features_of_pure_noise_give_no_confidence(rng):
    X, y = rng.normal(size=(1100, 300)), rng.integers(2, size=1100)
    assert (
        brier_score(y[100:], AutoClassifier().fit(X[:100], y[:100]).predict_proba(X[100:])) < 0.54
    )


def test_weights_shift_the_probabilities(rng):
    X, y = rng.normal(size=(200, 2)), np.arange(200) % 2
    proba = AutoClassifier().fit(X, y, np.where(y, 4, 1)).predict_proba(rng.normal(size=(500, 2)))
    assert_allclose(proba[:, 1].mean(), 0.8, atol=0.05)


def test_units_of_features_and_weights_do_not_matter(rng, hasty):
    X, utilities, _ = curved(rng, 100)
    y, units = utilities.argmax(axis=1), 2.0 ** np.array([-40, 0, 20, 600])
    expected = AutoClassifier().fit(X, y).predict_proba(X)
    model = AutoClassifier().fit(X * units, y, sample_weight=np.full(100, 1024))
    assert_allclose(model.predict_proba(X * units), expected, atol=1e-6)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("code", [1e12, np.finfo(np.float64).min])
def test_a_huge_code_for_unknown_does_not_hide_the_other_values(rng, hasty, code):
    X = rng.normal(size=(400, 1))
    y = X[:, 0] > 0
    X[:40] = code
    assert AutoClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


def test_a_class_of_one_row_does_not_spoil_the_blend(rng, hasty):
    X = rng.normal(size=(200, 10))
    y = (1.5 * X @ rng.normal(size=(10, 3)) + rng.gumbel(size=(200, 3))).argmax(axis=1)
    assert AutoClassifier().fit(X, np.r_[3, y[1:]]).member_weights_["linear"] > 0.3


@pytest.mark.parametrize(("model", "y"), [(AutoClassifier, [0, 1]), (AutoRanker, [[1, 2], [2, 1]])])
def test_sparse_features_are_refused_without_being_densified(model, y):
    with pytest.raises((TypeError, ValueError), match="dense"):
        model().fit(csr_array((2, 10**12)), y)


def test_a_fit_does_not_depend_on_the_number_of_threads(rng, hasty):
    X, utilities, _ = curved(rng, 400)
    weights = []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            weights.append(AutoClassifier().fit(X, utilities.argmax(axis=1)).member_weights_)
    assert weights[0] == weights[1]


AWKWARD = {
    "two rows": lambda X, y: (X[:2], [0, 1]),
    "a class with one row": lambda X, y: (X, np.r_[7, y[1:]]),
    "one row against the rest": lambda X, y: (X, np.arange(len(y)) == 0),
    "a class for each row": lambda X, y: (X, np.arange(len(y))),
    "constant features": lambda X, y: (np.ones_like(X), y),
    "an outlier": lambda X, y: (np.vstack([1e12 * X[0], X[1:]]), y),
    "every class is a candidate": lambda X, y: (X, np.ones((len(y), 3), bool)),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_give_probabilities(rng, hasty, case):
    X, utilities, _ = curved(rng, 40)
    model = AutoClassifier().fit(*AWKWARD[case](X, utilities.argmax(axis=1)))
    proba = model.predict_proba(np.vstack([X, 1e300 * X]))
    assert proba.min() >= 0
    assert_allclose(proba.sum(axis=1), 1)


def test_a_large_set_of_few_distinct_rows_gives_their_frequencies(rng, hasty):
    X = rng.integers(2, size=(3200, 1))
    y = rng.random(3200) < np.where(X[:, 0], 0.9, 0.3)
    assert_allclose(
        AutoClassifier().fit(X, y).predict_proba([[0], [1]])[:, 1], [0.3, 0.9], atol=0.04
    )


def test_a_network_keeps_no_training_rows(rng, hasty):
    sizes = []
    for n_rows in (100, 1000):
        X, utilities, _ = curved(rng, n_rows)
        sizes.append(len(pickle.dumps(NetworkClassifier().fit(X, utilities.argmax(axis=1)))))
    assert sizes[1] < 1.01 * sizes[0]


def test_pairs_follow_the_larger_of_two_camps(rng):
    Y = np.where(rng.random((300, 1)) < 0.65, [1, 2, 3, 4], [4, 1, 2, 3])
    X = rng.normal(size=(400, 2))
    model = AutoRanker().fit(X[:300], Y)
    assert (model.predict(X[300:]) == [1, 2, 3, 4]).all(axis=1).mean() > 0.9
    assert_allclose(model.predict_proba(X[300:]).mean(axis=0), [0.65, 0.35, 0, 0], atol=0.07)
    assert model.predict_pairwise(X[300:])[:, 1, 2].mean() > 0.97


@pytest.mark.parametrize("n_labels", [6, 30])
def test_it_learns_from_a_mixture_of_observations(rng, n_labels):
    X = rng.normal(size=(500, 2))
    Y = from_scores(np.abs(X) @ rng.normal(size=(2, n_labels)))
    seen = Y[:300].copy()
    seen[:100] = np.minimum(seen[:100], 3)
    seen[100:][rng.random((200, n_labels)) < 0.6] = np.nan
    assert AutoRanker().fit(X[:300], seen).score(X[300:], Y[300:]) > 0.85


def test_lifting_a_label_changes_only_those_above_their_common_level():
    proba = np.array([[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.5, 0.45, 0.05]])
    lifted = _lift_to_top(proba, np.eye(3, dtype=bool))
    assert_allclose(lifted, [[0.5, 0.3, 0.2], [0.4, 0.4, 0.2], [1 / 3] * 3])
    assert_array_equal(lifted.argmax(axis=1), [0, 1, 2])
