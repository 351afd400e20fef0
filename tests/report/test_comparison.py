from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pelara.report.comparison import all_comparisons, learning_curves
from pelara.report.tables import best_cells, score_table
from pelara.study.evaluation.results import Predictions

MEANS = pd.DataFrame(
    {"a": [0.1, 0.2, 0.3], "b": [0.2, 0.200001, 0.1], "c": [0.3, 0.4, 0.5]}, ["x", "y", "z"]
)


def test_lower_brier_and_higher_tau_come_first(study):
    (classes,), (rankings,) = (
        all_comparisons(study(MEANS)),
        all_comparisons(study(MEANS, task="ranking")),
    )
    assert classes.mean_ranks.to_dict() == {"a": 1.5, "b": 1.5, "c": 3}
    assert rankings.mean_ranks.to_dict() == {"c": 1, "a": 2.5, "b": 2.5}


def test_a_difference_in_the_sixth_digit_is_a_tie(study):
    losses = all_comparisons(study(MEANS))[0].losses
    assert np.sign(losses["a"] - losses["b"]).tolist() == [-1, 0, 1]


def test_one_failed_fold_removes_the_mean_and_nothing_else(study, fail):
    (comparison,) = all_comparisons(
        fail(study(MEANS), "method == 'c' and dataset == 'x' and fold == 2")
    )
    expected = MEANS.copy()
    expected.loc["x", "c"] = np.nan
    np.testing.assert_allclose(comparison.means, expected)
    assert np.isnan(comparison.summarise("predict_seconds").loc["x", "c"])
    assert list(comparison.ranks) == ["a", "b"]


def test_a_data_set_that_nobody_finished_leaves_the_others_ranked(study, fail):
    (comparison,) = all_comparisons(fail(study(MEANS), "dataset == 'y' and fold == 0"))
    assert comparison.ranks.to_numpy().tolist() == [[1, 2, 3], [2, 1, 3]]


def test_tasks_and_deletion_rates_never_mix(study):
    rankers = pd.DataFrame({"r": [0.5], "s": [0.6]}, ["w"])
    found = all_comparisons(study(MEANS, rankers, missing=(0, 0.3)), "ranking")
    assert [(c.stem, c.datasets, c.methods) for c in found] == [
        ("ranking", ["w"], ["r", "s"]),
        ("ranking-missing-30", ["w"], ["r", "s"]),
    ]
    assert found[1].means.loc["w", "r"] == pytest.approx(0.47)


def test_methods_are_compared_at_the_largest_training_size(study):
    results = study(MEANS, train_rows=(0, 30, 60))
    np.testing.assert_allclose(all_comparisons(results)[0].means, MEANS)
    curve = learning_curves(results, "classification", "brier").loc["x", "a"]
    assert curve.to_dict() == pytest.approx({30: 0.2, 60: 0.15, 240: 0.1})


@pytest.mark.parametrize(
    ("on_failure", "ranks"),
    [
        ("drop-method", {"b": 1, "c": 2}),
        ("drop-dataset", {"b": 1.25, "a": 1.75, "c": 3}),
        ("rank-last", {"b": 3.5 / 3, "a": 6.5 / 3, "c": 8 / 3}),
    ],
)
@pytest.mark.parametrize(("task", "means"), [("classification", MEANS), ("ranking", 1 - MEANS)])
def test_a_method_that_failed_on_one_data_set_can_be_kept(
    study, fail, on_failure, ranks, task, means
):
    results = study(means.assign(broken=0.5), task=task, on_failure=on_failure)
    fail(results, "method == 'a' and dataset == 'x' or method == 'broken'")
    assert all_comparisons(results)[0].mean_ranks.to_dict() == pytest.approx(ranks)


def test_calibration_error_pools_each_repeat(study):
    # The first repeat is calibrated as a whole, though none of its rows or halves is.
    target, repeat = np.array([0, 0, 0, 1, 0, 0, 0, 0]), np.arange(8) // 4
    made = Predictions(target, np.tile([0.75, 0.25], (8, 1)), repeat=repeat)
    (comparison,) = all_comparisons(replace(study(MEANS), predictions=lambda *_: made))
    np.testing.assert_allclose(comparison.summarise("calibration_error"), (0 + 0.25) / 2)


def test_calibration_error_counts_the_weights_of_the_file(study):
    rows, data = np.array([2, 0]), SimpleNamespace(weights=np.array([1.0, 9, 3]))
    made = Predictions(np.arange(2), np.tile([0.75, 0.25], (2, 1)), rows=rows, repeat=0 * rows)
    (comparison,) = all_comparisons(
        replace(study(MEANS), predictions=lambda *_: made, dataset=lambda _: data)
    )
    np.testing.assert_allclose(comparison.summarise("calibration_error"), 0)


def test_methods_are_compared_on_the_folds_that_they_share(study):
    results = study(MEANS)
    results = replace(results, scores=results.scores.query("method != 'c' or fold < 2"))
    (comparison,) = all_comparisons(results)
    shared = results.scores.query("fold < 2").pivot_table("brier", "dataset", "method")
    np.testing.assert_allclose(comparison.means, shared)
    np.testing.assert_allclose(comparison.among(["a", "b"]).means, MEANS[["a", "b"]])
    made = comparison.predictions("x", "a")
    assert (set(made.fold), len(made.proba)) == ({0, 1}, 300)
    assert "c ran on only 2 of 5 folds" in score_table(comparison, "t", comparison.metric).caption


def test_a_failed_method_with_few_folds_costs_the_others_none(study, fail):
    results = fail(study(MEANS), "method == 'c' and dataset != 'z'")
    scores = results.scores.query("method != 'c' or fold < 2")
    (comparison,) = all_comparisons(replace(results, scores=scores))
    assert comparison.n_folds.tolist() == [5, 5, 2]
    np.testing.assert_allclose(comparison.means.iloc[:2, :2], MEANS.iloc[:2, :2])
    assert score_table(comparison, "t", comparison.metric).text.at["x", "c"] == "failed 2/2"


def test_a_learning_curve_measures_calibration_alike_at_every_size(study):
    curves = learning_curves(
        study(MEANS, train_rows=(0, 30)), "classification", "calibration_error"
    )
    assert curves.loc["x", "a"].tolist() == pytest.approx([0.2 / 9, 0.1 / 9])


def test_times_are_cpu_times_where_the_results_have_them(study):
    results = study(MEANS)
    assert all_comparisons(results)[0].clock == "wall-clock"
    results.scores["fit_cpu_seconds"] = 7.0
    (comparison,) = all_comparisons(results)
    assert comparison.clock == "CPU"
    np.testing.assert_allclose(comparison.summarise("fit_seconds"), 7)


def test_what_prints_like_the_best_is_bold():
    means = pd.DataFrame([[0.1231, 0.1234, 0.1236, np.nan], [0.1, np.nan, np.nan, np.nan]])
    assert best_cells(means).to_numpy().tolist() == [[True, True, False, False], [False] * 4]


def test_the_table_says_where_its_metric_is_undefined(study):
    results = study(MEANS)
    results.scores.loc[results.scores.eval("dataset == 'y' and fold == 0"), "brier"] = np.nan
    (comparison,) = all_comparisons(results)
    caption = score_table(comparison, "scores", comparison.metric).caption
    assert caption.endswith("undefined on the test rows of some fold of y.")
