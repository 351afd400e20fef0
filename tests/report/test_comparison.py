import numpy as np
import pandas as pd
import pytest

from pelara.report.comparison import comparisons, learning_curves
from pelara.report.plots.critical_difference import indistinct_groups
from pelara.study.statistics import corrected_t_test

MEANS = pd.DataFrame(
    {"a": [0.1, 0.2, 0.3], "b": [0.2, 0.200001, 0.1], "c": [0.3, 0.4, 0.5]}, ["x", "y", "z"]
)


def test_lower_brier_and_higher_tau_come_first(study):
    (classes,), (rankings,) = comparisons(study(MEANS)), comparisons(study(MEANS, task="ranking"))
    assert classes.mean_ranks.to_dict() == {"a": 1.5, "b": 1.5, "c": 3}
    assert rankings.mean_ranks.to_dict() == {"c": 1, "a": 2.5, "b": 2.5}


def test_a_difference_in_the_sixth_digit_is_a_tie(study):
    assert comparisons(study(MEANS))[0].tally("a", "b") == (1, 1, 1)


def test_one_failed_fold_removes_the_mean_and_nothing_else(study, fail):
    (comparison,) = comparisons(
        fail(study(MEANS), "method == 'c' and dataset == 'x' and fold == 2")
    )
    expected = MEANS.copy()
    expected.loc["x", "c"] = np.nan
    np.testing.assert_allclose(comparison.means, expected)
    assert np.isnan(comparison.summarise("predict_seconds").loc["x", "c"])
    assert list(comparison.ranks) == ["a", "b"]
    assert comparison.tests_across_datasets["datasets"].tolist() == [3, 2, 2]
    assert len(comparison.tests_within_datasets.query("dataset == 'x'")) == 1


def test_a_data_set_that_nobody_finished_leaves_the_others_ranked(study, fail):
    (comparison,) = comparisons(fail(study(MEANS), "dataset == 'y' and fold == 0"))
    assert comparison.ranks.to_numpy().tolist() == [[1, 2, 3], [2, 1, 3]]


def test_t_tests_pair_the_folds_whatever_their_order(study):
    results = study(MEANS.loc[["x"], ["a", "b"]])
    a, b = (results.scores.query("method == @name")["brier"].to_numpy() for name in "ab")
    results.scores.iloc[:] = results.scores.sample(frac=1, random_state=0).to_numpy()
    (test,) = comparisons(results)[0].tests_within_datasets.itertuples()
    assert test.t == pytest.approx(corrected_t_test(a - b, 60 / 240))
    assert test.gap == pytest.approx(-0.1)


def test_tasks_and_deletion_rates_never_mix(study):
    rankers = pd.DataFrame({"r": [0.5], "s": [0.6]}, ["w"])
    found = comparisons(study(MEANS, rankers, missing=(0, 0.3)), "ranking")
    assert [(c.stem, c.datasets, c.methods) for c in found] == [
        ("ranking", ["w"], ["r", "s"]),
        ("ranking-missing-30", ["w"], ["r", "s"]),
    ]
    assert found[1].means.loc["w", "r"] == pytest.approx(0.47)


def test_methods_are_compared_at_the_largest_training_size(study):
    results = study(MEANS, train_rows=(0, 30, 60))
    np.testing.assert_allclose(comparisons(results)[0].means, MEANS)
    curve = learning_curves(results, "classification", "brier").loc["x", "a"]
    assert curve.to_dict() == pytest.approx({30: 0.2, 60: 0.15, 240: 0.1})


def test_bars_join_the_longest_runs_within_the_critical_difference():
    assert indistinct_groups([1, 1.5, 2, 2.8, 5], 1) == [(0, 2), (2, 3)]
