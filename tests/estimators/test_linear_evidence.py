"""Copies, weights, little evidence, no optimum, and rare or many labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from pelara import (
    OneVsRestLogisticClassifier,
    PairwiseCouplingClassifier,
    PairwiseRanker,
    PlackettLuceClassifier,
    PlackettLuceRanker,
)
from pelara.errors import InputError
from pelara.rankings import from_comparisons

CLASSIFIERS = [PlackettLuceClassifier, PairwiseCouplingClassifier, OneVsRestLogisticClassifier]
pytestmark = pytest.mark.filterwarnings("error")


def featureless(kind, games, C="auto"):
    return kind(C=C).fit(np.zeros((len(games), 1)), from_comparisons(games))


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("d", [60, 1500], ids=["by evidence", "by held-out rows"])
def test_survey_weights_and_copies_are_no_evidence(kind, d, rng):
    X = rng.normal(size=(1150, d))
    y = (X[:, :3] + rng.gumbel(size=(1150, 3))).argmax(axis=1)
    weights, copies = rng.integers(1, 80, 150), np.tile(np.arange(150), 3)
    fits = [(X[:150], y[:150], weights), (X[:150], y[:150], weights + 1e-3), (X[copies], y[copies])]
    losses = [log_loss(y[150:], kind().fit(*data).predict_proba(X[150:])) for data in fits]
    assert max(losses) < 1.05 * np.log(3)
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_table_of_counts_keeps_its_effect(kind):
    model = kind().fit([[0], [0], [1], [1]], [0, 1, 0, 1], sample_weight=[700, 300, 350, 650])
    assert_allclose(model.predict_proba([[0], [1]])[:, 1], [0.3, 0.65], atol=0.005)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_one_huge_weight_does_not_drown_the_other_rows(kind, rng):
    X = rng.normal(size=(800, 3))
    y = (X + rng.gumbel(size=X.shape)).argmax(axis=1)
    model = kind().fit(X[:200], y[:200], np.r_[1e7, np.ones(199)])
    assert log_loss(y[200:], model.predict_proba(X[200:])) < np.log(3)


@pytest.mark.parametrize("kind", [PlackettLuceRanker, PairwiseRanker])
def test_one_win_gives_a_modest_lead_or_names_the_label(kind):
    games = [("ed", "flo")] * 5 + [("flo", "ed")] * 5 + [("gus", "ed")]
    model = featureless(kind, games)
    ed, gus = (list(model.labels_).index(name) for name in ("ed", "gus"))
    assert 0.55 < model.predict_pairwise([[0]])[0, gus, ed] < 0.8
    with pytest.warns(
        ConvergenceWarning, match="no finite estimate exists for '[a-z ]*gus[a-z ]*',"
    ):
        assert not featureless(kind, games, C=1).converged_


def test_labels_that_never_meet_are_named():
    games = [("a", "b"), ("b", "c"), ("c", "a"), ("x", "y"), ("y", "x")]
    with pytest.warns(ConvergenceWarning, match="'x', 'y' never meet 'a', 'b', 'c'"):
        featureless(PlackettLuceRanker, games, C=1)


def test_a_long_ring_of_wins_has_an_optimum():
    games = [(i, (i + 1) % 100) for i in range(100)]
    assert featureless(PlackettLuceRanker, games, C=1).converged_


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_separation_names_the_feature_and_the_class(kind, rng):
    X = pd.DataFrame({"age": rng.normal(size=300), "permit": np.arange(300) < 8})
    y = np.where(X.permit, "car", rng.choice(["bike", "bus", "car"], 300))
    with pytest.warns(ConvergenceWarning, match="separation: .*car.* from 'permit'\\."):
        assert not kind(C=np.inf).fit(X, y).converged_


def test_rare_labels_do_not_stall_the_solver(rng):
    skills, (first, second) = rng.normal(size=20), rng.integers(20, size=(2, 30_000))
    won = rng.logistic(size=len(first)) < skills[first] - skills[second]
    games = np.c_[np.where(won, first, second), np.where(won, second, first)][first != second]
    rare = [pair for label in range(20, 32) for pair in ((label, label % 5), (label % 9, label))]
    for C in "auto", 1:
        assert featureless(PlackettLuceRanker, games.tolist() + rare, C).n_iter_ < 12


def test_real_football_results_are_fitted(mirror):
    table = pd.read_csv(mirror / "preferences" / "football.csv").query("home_score != away_score")
    teams, won = table[["home_team", "away_team"]].to_numpy(), table.home_score > table.away_score
    games = np.where(won.to_numpy()[:, None], teams, teams[:, ::-1]).tolist()
    model = featureless(PlackettLuceRanker, games)
    assert model.n_iter_ < 100
    assert model.labels_[model.intercept_.argmax()] == "Brazil"


def test_too_many_labels_for_pairs_are_refused():
    X = np.zeros((301, 1))
    with pytest.raises(InputError, match="at most 300 classes or labels, not 301"):
        PairwiseCouplingClassifier().fit(X, np.arange(301))
    with pytest.raises(InputError, match="at most 300"):
        PairwiseRanker().fit(X, np.eye(301))


def test_a_summary_of_two_classes_is_that_of_logistic_regression(rng):
    X = np.c_[rng.normal(3, 2, (500, 2)), np.ones(500)]
    y = rng.logistic(size=500) < X @ [1, 0, -3]
    model = PlackettLuceClassifier(C=np.inf).fit(X[:, :2], y)
    table, proba = model.summary(X[:, :2], y), model.predict_proba(X[:, :2])
    assert list(table.index) == ["x0:True", "x1:True", "intercept:True"]
    assert_allclose(table.estimate, np.append(model.coef_, model.intercept_))
    covariance = np.linalg.inv(X.T * proba.prod(axis=1) @ X)
    assert_allclose(table.std_error, np.sqrt(np.diag(covariance)))
    sums = (X * (y - proba[:, 1])[:, None]).reshape(100, 5, 3).sum(axis=1)
    clustered = model.summary(X[:, :2], y, groups=np.arange(500) // 5)
    assert_allclose(clustered.std_error, np.linalg.norm(sums @ covariance, axis=0))
