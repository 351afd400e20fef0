import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pelara.errors import InputError
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.tuning import inner_folds

LOGISTIC = "sklearn.linear_model.LogisticRegression"


def classes(X, y, **more):
    return Dataset("classification", pd.DataFrame(X).rename(columns=str), y, ["a", "b"], **more)


@pytest.fixture
def skewed(rng):
    y = (rng.random(400) < 0.1).astype(int)
    return classes(rng.normal(y[:, None], size=(400, 1)), y)


@pytest.mark.parametrize(("metric", "best"), [("brier", None), ("balanced_accuracy", "balanced")])
def test_the_studys_metric_chooses(run, skewed, metric, best):
    _, facts = run(skewed, metric, estimator=LOGISTIC, grid={"class_weight": [None, "balanced"]})
    assert json.loads(facts["chosen"]) == {"class_weight": best}


@pytest.mark.parametrize("grouped", [False, True])
def test_copies_of_a_row_do_not_reward_memorising(run, rng, grouped):
    rows = rng.permutation(np.repeat(np.arange(150), 3))
    groups = np.r_[np.arange(40) // 2, 40:450] if grouped else None
    noise = classes(rng.normal(size=(150, 3))[rows], rng.integers(2, size=150)[rows], groups=groups)
    entry = {
        "estimator": "sklearn.neighbors.KNeighborsClassifier",
        "grid": {"n_neighbors": [1, 60]},
    }
    assert json.loads(run(noise, **entry)[1]["chosen"]) == {"n_neighbors": 60}
    for train, test in inner_folds(noise, 0):
        assert not set(rows[train]) & set(rows[test])
        assert not grouped or not set(groups[train]) & set(groups[test])


def test_inner_folds_train_on_the_past(rng):
    time = rng.integers(20, size=100)
    dataset = classes(rng.normal(size=(100, 1)), time % 2, time=time)
    for train, test in inner_folds(dataset, 0):
        assert time[train].max() < time[test].min()


@pytest.mark.parametrize("key", ["time", "groups"])
@pytest.mark.parametrize("n_values", [1, 2, 3])
def test_a_training_fold_of_few_years_or_sites_can_be_tuned_on(rng, key, n_values):
    values = np.arange(60) % n_values
    dataset = classes(rng.normal(size=(60, 1)), rng.integers(2, size=60), **{key: values})
    folds = inner_folds(dataset, 0)
    assert len(folds) == (3 if n_values == 1 else n_values - (key == "time"))
    for train, test in folds:
        assert len(train) >= 20 <= len(test)
        assert n_values == 1 or not set(values[train]) & set(values[test])


def test_a_fit_that_asks_for_the_groups_gets_those_of_its_rows(run, rng, tmp_path):
    (tmp_path / "grouped.py").write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "class Grouped(DummyClassifier):\n"
        "    def fit(self, X, y, groups):\n"
        "        assert (X['0'] == groups).all()\n"
        "        return super().fit(X, y)\n"
    )
    groups = np.arange(90) // 3
    dataset = classes(groups[:, None] * 1.0, rng.integers(2, size=90), groups=groups)
    entry = {"file": "grouped.py", "estimator": "Grouped", "grid": {"strategy": ["prior"]}}
    assert run(dataset, features="raw", **entry)[0]["proba"].shape == (30, 2)


def test_declared_weights_reach_the_fit_and_the_tuning_or_the_fold_fails(run, skewed):
    weighted = replace(skewed, weights=np.where(skewed.target, 80.0, 1))
    grid = {"strategy": ["constant"], "constant": [0, 1]}
    dummy = "sklearn.dummy.DummyClassifier"
    for metric in ("brier", None):  # the study's, and the stand-in for it
        chosen = run(weighted, metric, estimator=dummy, grid=grid)[1]["chosen"]
        assert json.loads(chosen)["constant"] == 1
    share = np.average(skewed.target[30:], weights=weighted.weights[30:])
    np.testing.assert_allclose(run(weighted, estimator=dummy)[0]["proba"][:, 1], share)
    for entry in ({"estimator": "sklearn.neighbors.KNeighborsClassifier"}, {"command": "true"}):
        with pytest.raises(InputError, match="weights its rows"):
            run(weighted, **entry)


def test_a_search_finds_a_good_setting_repeatably_and_survives_bad_ones(run, skewed):
    pytest.importorskip("optuna", reason="the extra `search` is not installed")
    space = {
        "C": {"low": 1e-8, "high": 10, "log": True},
        "max_iter": {"low": 50, "high": 90, "step": 10},
        "class_weight": ["wrong", None, {0: 1, 1: 50}],
    }
    first, again = (
        run(skewed, "brier", estimator=LOGISTIC, search={"trials": 15, "space": space})[1]["chosen"]
        for _ in range(2)
    )
    chosen = json.loads(first)
    assert first == again
    assert chosen["class_weight"] is None
    assert chosen["C"] > 1e-2
    assert chosen["max_iter"] in range(50, 100, 10)
    with pytest.raises(ValueError, match="class_weight"):
        run(skewed, estimator=LOGISTIC, search={"trials": 2, "space": {"class_weight": ["wrong"]}})
