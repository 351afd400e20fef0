import json

import numpy as np
import pandas as pd
import pytest

from pelara.errors import InputError
from pelara.study.config.metrics import check_metrics, metrics_of
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.item_metrics import log_loss
from pelara.study.evaluation.measuring import measure
from pelara.study.fitting.checks import InvalidPredictionError
from pelara.study.fitting.exchange import prediction_table
from pelara.study.folds.fold import Fold
from pelara.study.folds.supervision import training_set
from pelara.study.target_kinds import TARGET_KINDS

MODELS = "pelara.study.rivals.item_models"


@pytest.fixture
def trips(rng):
    """The cheapest wins, but the rich take the car. The 10 test cases have a new item."""
    cases, items = np.arange(900) // 3, np.tile([0, 1, 2], 300)
    items[:30:3] = 3
    price, rich = rng.normal(size=900), rng.choice(["no", "yes"], 300)[cases]
    utility = -price + 9 * ((rich == "yes") & (items == 2))
    target = 1.0 + (pd.Series(utility).groupby(cases).rank(ascending=False) > 1).to_numpy()
    price[40] = np.nan
    features = pd.DataFrame({"item": price, "rich": pd.Categorical(rich), "same": 1.0})
    labels = ["air", "bus", "car", "new"]
    return Dataset("items", features, target, labels, cases, cases=cases, items=items)


@pytest.mark.parametrize(
    "entry",
    [
        {"estimator": f"{MODELS}.ItemPlackettLuce"},
        {"estimator": f"{MODELS}.ItemBoosting", "features": "raw"},
    ],
)
def test_the_built_in_methods_use_features_of_items_and_of_cases(run, trips, entry):
    arrays, _ = run(trips, **entry)
    np.testing.assert_allclose(arrays["proba"].reshape(10, 3).sum(axis=1), 1)
    assert log_loss(trips.target[:30], arrays["proba"], trips.cases[:30]) < 0.35
    assert (
        arrays["positions"].reshape(10, 3).argmin(1) == arrays["proba"].reshape(10, 3).argmax(1)
    ).all()


def test_tuning_and_imported_predictions_work_on_items(run, trips, tmp_path):
    entry = {"estimator": f"{MODELS}.ItemPlackettLuce", "grid": {"C": [1e-6, 1]}}
    arrays, facts = run(trips, "log_loss", **entry)
    assert json.loads(facts["chosen"]) == {"C": 1}
    table = prediction_table(trips, Fold("d", 0, 2, 0, 0), arrays)
    assert list(table)[4:] == ["row", "case", "item", "target", "p(first)"]
    table.to_csv(tmp_path / "d.csv", index=False)
    np.testing.assert_allclose(run(trips, predictions=".")[0]["proba"], arrays["proba"])


def test_a_command_gets_the_long_table(run, trips, tmp_path):
    command = "cp {train} . && (echo first; seq 30) > {predictions}"
    arrays, _ = run(trips, command=command, features="raw")
    np.testing.assert_allclose(arrays["proba"][:3], [1 / 6, 2 / 6, 3 / 6])
    columns = ["case", "item", "item_", "rich", "same", "target"]
    assert list(pd.read_csv(tmp_path / "train.csv")) == columns
    with pytest.raises(InvalidPredictionError, match="negative"):
        run(trips, command="(echo first; seq -1 28) > {predictions}")


def test_a_training_subset_holds_whole_cases(trips):
    subset = training_set(trips, np.arange(900), 0, Fold("d", 0, 2, 0, 0, train_rows=50), None)
    assert np.unique(subset.cases, return_counts=True)[1].tolist() == [3] * 16


def test_a_long_table_cannot_be_shown_as_classes(run, trips):
    with pytest.raises(InputError, match="needs rankings"):
        run(trips, estimator="sklearn.naive_bayes.GaussianNB", supervision="class")


def test_a_users_metric_gets_the_cases_if_it_takes_them(trips, tmp_path):
    (tmp_path / "by_case.py").write_text("def count(y, p, cases):\n    return len(set(cases))")
    entry = {"function": "by_case.count", "needs": "proba", "better": "lower", "folder": tmp_path}
    metric = metrics_of({"metrics": {"own": entry}})["own"]
    check_metrics([metric])
    assert measure(metric, trips, np.arange(900), {"proba": np.ones(900) / 3}) == 300


def test_the_baseline_of_a_fixed_offer_is_about_each_items_share(trips):
    proba = TARGET_KINDS["items"].baseline(trips, np.arange(30, 900), np.arange(30, 33))["proba"]
    shares = (trips.target[30:] == 1).reshape(-1, 3).mean(axis=0)
    np.testing.assert_allclose(proba, shares, atol=0.01)
