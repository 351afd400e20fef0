import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from pelara import metrics
from pelara.errors import InputError


@pytest.mark.parametrize("n_classes", [2, 5])
def test_agreement_with_scikit_learn(n_classes, rng):
    y, proba = rng.integers(n_classes, size=99), rng.dirichlet(np.ones(n_classes), 99)
    weights = {"sample_weight": rng.random(99)}
    brier = peer.brier_score_loss(y, proba, scale_by_half=False, **weights)
    assert metrics.brier_score(y, proba, **weights) == approx(brier)
    assert metrics.log_loss(y, proba, **weights) == approx(peer.log_loss(y, proba, **weights))
    assert metrics.accuracy(y, proba) == approx(peer.accuracy_score(y, proba.argmax(axis=1)))


def test_labels_name_the_columns_in_their_given_order():
    assert metrics.brier_score(["a"], [[0.2, 0.8]], labels=["b", "a"]) == approx(0.08)


@pytest.mark.parametrize("y", [[True], [1]])
@pytest.mark.parametrize("columns", [[False, True], [0, 1]])
def test_true_is_the_class_one(y, columns):
    assert metrics.brier_score(y, pd.DataFrame([[0.2, 0.8]], columns=columns)) == approx(0.08)


def test_a_frame_is_matched_to_boolean_labels_by_name():
    proba = pd.DataFrame({True: [0.8] * 3, False: 0.2})
    assert metrics.brier_score([True] * 3, proba, labels=[False, True]) == approx(0.08)


def test_log_loss_of_an_impossible_class_is_finite():
    assert metrics.log_loss([0], [[0, 1]]) == approx(36.04, abs=0.01)


def test_calibration_error_weighs_bins_by_rows():
    y, proba = [0, 0, 1, 1], [[1, 0], [0.95, 0.05], [0.96, 0.04], [0.45, 0.55]]
    assert metrics.reliability_curve(y, proba).n_rows.tolist() == [1, 3]
    assert metrics.calibration_error(y, proba) == approx((0.45 + 3 * (0.97 - 2 / 3)) / 4)


def test_top_label_brier_averages_over_tied_tops_and_skips_unknown_ones():
    proba = [[0.5, 0.3, 0.2]] * 3
    by_class = metrics.brier_score([0, 1, 2], proba, per_row=True)
    rows = metrics.top_label_brier([[2, 3, 1], [1, 1, 2], [1, 2, np.nan]], proba, per_row=True)
    np.testing.assert_allclose(rows, [by_class[2], by_class[:2].mean(), np.nan])


@pytest.mark.parametrize(
    ("y", "proba", "message"),
    [
        ([0, -1], [[1, 0], [1, 0]], "class -1 in row 1"),
        ([0, 1], [[1, 0], [0.7, 0.7]], "Row 1"),
        ([0, 1], [[1, 0], [np.nan, 1]], "Row 1"),
        ([0, 1], [[1, 0], [-1, 2]], "Row 1"),
        ([0], [[1, 0], [1, 0]], "2 rows"),
        ([0, 1], [[1, 0], [1]], "table of numbers"),
    ],
)
def test_bad_input(y, proba, message):
    with pytest.raises(InputError, match=message):
        metrics.brier_score(y, proba)


def test_scorer_gives_probability_zero_to_a_class_unseen_in_training():
    model = LogisticRegression().fit([[0], [0]], ["a", "b"])
    assert metrics.get_scorer("neg_brier_score")(model, [[0]], ["c"]) == approx(-1.5)
    with pytest.raises(InputError, match="kendall_tau"):
        metrics.get_scorer("tau")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([{0}, {0, 1}], "candidate sets"),
        ([frozenset({0}), frozenset({0, 1})], "candidate sets"),
        ([[0], [0, 1]], "candidate sets"),
        (np.eye(2, dtype=bool), "candidate sets"),
        (["0", "1"], "the model has"),
        ([0, np.nan], "no class in row 1"),
    ],
)
def test_a_scorer_refuses_what_it_cannot_judge(y, message):
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    with pytest.raises(InputError, match=message):
        metrics.get_scorer("neg_log_loss")(model, [[0], [1]], y)


@pytest.mark.parametrize("name", ["neg_brier_score", "neg_calibration_error"])
def test_a_search_gives_its_weights_to_the_scorer(name, rng):
    X, y, weights = rng.normal(size=(40, 2)), rng.integers(2, size=40), rng.integers(4, size=40)
    rows, scorer = np.arange(40), metrics.get_scorer(name)
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scorer, cv=[(rows, rows)])
    search.fit(X, y, sample_weight=weights)
    repeated = rows.repeat(weights)
    assert search.best_score_ == approx(scorer(search.best_estimator_, X[repeated], y[repeated]))
