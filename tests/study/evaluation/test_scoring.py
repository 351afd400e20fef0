from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pelara.errors import InputError
from pelara.study.config.metrics import metrics_of
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.measuring import measure
from pelara.study.evaluation.scoring import score_folds
from pelara.study.folds.fold import Fold
from pelara.study.storage.predictions import save_predictions
from pelara.study.target_kinds import TARGET_KINDS

FEATURES = pd.DataFrame({"x": np.arange(6.0)})
HOLDOUT = np.array([-1, -1, -1, -1, 0, 0])
CLASSES = Dataset("classification", FEATURES, np.array([0, 0, 0, 1, 0, 1]), [*"ab"], folds=HOLDOUT)
PROBA = np.array([[0.9, 0.1], [0.6, 0.4]])


@pytest.fixture
def score(tmp_path):
    def score(dataset, study=None, later=None, **arrays):
        dataset.save(tmp_path / "data")
        facts = {"environment": {}, "data": Dataset.load(tmp_path / "data").digest}
        save_predictions(tmp_path / "fold.npz", {"rows": np.array([4, 5]), **arrays}, facts)
        (later or dataset).save(tmp_path / "data")
        folds = [("m", Fold("d", 0, 1, 0, 0), tmp_path / "fold.npz")]
        score_folds(tmp_path / "data", folds, tmp_path / "scores", study)
        table = pd.read_parquet(tmp_path / "scores")
        return table.iloc[0], table.attrs["baseline"]

    return score


def own(function, needs, **more):
    return {"function": function, "needs": needs, "better": "higher", "folder": ".", **more}


def test_the_baseline_predicts_the_training_shares(score):
    row, baseline = score(CLASSES, proba=PROBA)
    assert (row.auc, row.balanced_accuracy, baseline["auc"]) == (1, 0.5, 0.5)
    assert baseline["brier"] == pytest.approx((2 * 0.25**2 + 2 * 0.75**2) / 2)


def test_the_baseline_of_costs_is_the_label_that_is_cheapest_on_average(score):
    costs = np.array([[1.0, 2], [1, 2], [1, 2], [99, 2], [1, 5], [3, 1]])
    ranked = replace(CLASSES, task="ranking", target=costs.argsort() + 1.0, costs=costs)
    row, baseline = score(ranked, positions=np.array([[1.0, 2], [1, 2]]))
    assert (row.regret, baseline["regret"]) == (1, 2)
    row, _ = score(ranked, {"metric": "brier"}, positions=np.array([[1.0, 2], [1, 2]]))
    assert (row.status, "needs probabilities" in row.message) == ("invalid", True)


def test_a_users_metric_gets_what_it_needs_and_fails_only_a_study_that_it_decides(score):
    metrics = {
        "ap": own("sklearn.metrics.average_precision_score", "positive"),
        "hits": own("sklearn.metrics.accuracy_score", "predict", params={"normalize": False}),
        "broken": own("sklearn.metrics.accuracy_score", "proba"),
    }
    row, _ = score(CLASSES, {"metrics": metrics}, proba=PROBA)
    assert (row.status, row.ap, row.hits, np.isnan(row.broken)) == ("ok", 1, 1, True)
    row, _ = score(CLASSES, {"metrics": metrics, "metric": "broken"}, proba=PROBA)
    assert row.status == "invalid"
    assert row.message.startswith("The metric broken fails. ValueError")


@pytest.mark.parametrize("change", [{"features": -FEATURES}, {"target": 1 - CLASSES.target}])
def test_predictions_for_other_data_are_not_scored(score, change):
    with pytest.raises(InputError, match=r"fold\.npz holds predictions for other data"):
        score(CLASSES, later=replace(CLASSES, **change), proba=PROBA)


@pytest.mark.parametrize("task", ["classification", "ranking"])
def test_a_row_of_weight_n_scores_as_n_copies_do(rng, task):
    weights, proba = rng.integers(1, 9, 40) ** 2, rng.dirichlet(np.ones(3), 40).round(1) + 0.01
    proba /= proba.sum(axis=1, keepdims=True)
    positions = rng.random((40, 3)).argsort() + 1.0
    positions[:3, 1:] = np.nan  # which leaves these rows without a tau
    target = positions if task == "ranking" else rng.integers(3, size=40)
    found = []
    for rows, given in [(np.arange(40), weights / 7), (np.repeat(np.arange(40), weights), None)]:
        data = Dataset(task, FEATURES, target[rows], [*"abc"], weights=given)
        arrays = {"proba": proba[rows], "positions": (-proba).argsort().argsort()[rows] + 1.0}
        every = np.arange(len(rows))
        baseline = TARGET_KINDS[task].baseline(data, every, every)
        metrics = metrics_of({"metric": "top_2_accuracy"}).values()
        scores = [measure(m, data, every, a) for m in metrics for a in (arrays, baseline)]
        found.append(scores)
    assert np.isfinite(found[0]).sum() >= 10
    np.testing.assert_allclose(*found, atol=1e-12)


def test_weights_add_no_spread_to_rows_that_score_alike():
    data = replace(CLASSES, weights=np.arange(1.0, 7) ** 2)
    arrays = {"proba": np.full((3, 2), 0.5)}
    terms = measure(metrics_of({})["brier"], data, np.arange(3), arrays, per_row=True)
    np.testing.assert_allclose(terms, 0.5)
