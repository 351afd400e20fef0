"""Tests within one data set, and what the headline and the diagram say across data sets."""

from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from pelara.metrics import brier_score
from pelara.report import differences
from pelara.report.build import compose
from pelara.report.comparison import all_comparisons
from pelara.report.plots.critical_difference import indistinct_groups
from pelara.report.sections import significance
from pelara.study.evaluation.results import Predictions
from pelara.study.statistics import corrected_t_test

MINE = np.array([0.05, 0.45, 0.03, 0.2, 0.3, 0.1, 0.25, 0.4])
PRIOR = np.array([0.67, 0.74, 0.66, 0.9, 0.75, 0.85, 0.5, 0.57])
DUMMIES = pd.DataFrame(
    {"mine": MINE, "prior": PRIOR, "even": PRIOR + 0.04, "mode": 1.7 * PRIOR, "dice": 2 * PRIOR},
    list("abcdefgh"),
)


def opening(results):
    section = compose(results)[0]
    named = {part.name: part for part in section.contents if not isinstance(part, str)}
    return " ".join(section.findings[0][:2]), named


def bars(chart):
    return [tuple(line.get_xdata()) for line in chart.draw().axes[0].lines if line.get_lw() > 1.5]


def test_a_sweep_against_four_dummies_is_significant_in_headline_and_diagram(study):
    said, named = opening(study(DUMMIES.assign(even=PRIOR)))
    assert "mine is significantly better than prior, even, mode and dice (" in said
    assert bars(named["classification-critical-difference"]) == [(2.5, 2.5)]


def test_with_too_few_data_sets_both_say_that_nothing_could_be_significant(study):
    said, named = opening(study(DUMMIES.head(3)))
    diagram = named["classification-critical-difference"]
    assert "no outcome could be significant" in said
    assert "no outcome could be significant" in diagram.caption
    assert bars(diagram) == [(1, 2, 3, 4, 5)]
    assert "On a, b and c, mine is significantly better than prior" in said


def test_alpha_sets_the_level_of_tests_and_intervals(study):
    means = DUMMIES[["mine", "prior"]]
    assert "significantly better" in opening(study(means))[0]
    said, named = opening(study(means, alpha=0.005))
    assert "no outcome could be significant (Wilcoxon test" in said
    interval = named["classification-differences"].values.loc["mine", "prior"][["Lower", "Upper"]]
    expected = stats.ttest_rel(MINE, PRIOR).confidence_interval(0.995)
    assert interval.tolist() == pytest.approx(expected)


def test_only_pairs_with_the_control_are_tested(study):
    said, named = opening(study(DUMMIES, control="prior"))
    assert "The control, prior, is in place 2 of 5." in said
    assert "better than even, mode and dice, and worse than mine" in said
    for name in ("differences", "tests"):
        assert named[f"classification-{name}"].values.index.unique("Method").tolist() == ["prior"]


def test_the_bayesian_test_follows_the_metrics_direction_and_the_rope(study):
    means = DUMMIES[["prior", "even"]]
    for rope, outcome in (0.01, "P(better)"), (0.1, "P(equivalent)"):
        _, named = opening(study(means, task="ranking", rope=rope))
        row = named["ranking-differences"].values.loc["even", "prior"]
        assert row["Difference"] == pytest.approx(0.04)
        assert row[outcome] > 0.99


def test_ratings_keep_a_method_that_failed_on_some_data_sets(study, fail):
    results = fail(study(DUMMIES), "method == 'mine' and dataset in ['a', 'b']")
    section = compose(results)[1]
    (board,) = (p.values for p in section.contents if "-ratings" in getattr(p, "name", ""))
    assert board["Data sets"].to_dict() == {"mine": 6, "prior": 8, "even": 8, "mode": 8, "dice": 8}
    assert list(board.index) == list(DUMMIES)
    assert board.loc["mine", "Lower"] > board.loc["dice", "Upper"]


@pytest.mark.filterwarnings("error")
def test_ratings_of_methods_that_never_meet_stand_apart(study, fail):
    results = fail(study(DUMMIES), "(method in ['mine', 'prior']) == (dataset < 'e')")
    section = compose(results)[1]
    (board,) = (p.values for p in section.contents if "-ratings" in getattr(p, "name", ""))
    assert board["Group"].tolist() == [1, 1, 1, 2, 2]


def test_differences_of_small_scores_keep_their_digits(study):
    _, named = opening(study(pd.DataFrame({"a": 2e-4, "b": 2.3e-4}, ["fraud"])))
    assert named["classification-t-tests"].text["Difference"].tolist() == ["-0.000030"]


def test_two_methods_share_a_bar_exactly_if_they_do_not_differ(rng):
    pairs = list(map(frozenset, combinations("abcdefg", 2)))
    for _ in range(30):
        close = [pair for pair in pairs if rng.random() < 0.6]
        groups = indistinct_groups("abcdefg", close)
        assert [pair for pair in pairs if any(pair <= set(group) for group in groups)] == close


def test_t_tests_pair_the_folds_whatever_their_order_and_sizes(study):
    results = study(pd.DataFrame({"a": 0.1, "b": 0.11}, ["x"]))
    results.scores["n_train"] = 60 * (results.scores["fold"] + 1)
    a, b = (results.scores.query("method == @name")["brier"].to_numpy() for name in "ab")
    results.scores.iloc[:] = results.scores.sample(frac=1, random_state=0).to_numpy()
    (test,) = differences.within_datasets(all_comparisons(results)[0]).itertuples()
    assert test.p == pytest.approx(corrected_t_test(a - b, np.mean(1 / np.arange(1, 6))))
    assert test.Difference == pytest.approx(-0.01)


@pytest.fixture
def two_methods(rng):
    """The classes of 200 rows, and two methods' probabilities."""
    y = np.arange(200) % 2
    chances = {
        name: stats.norm.cdf(rng.normal(y * skill)) for name, skill in [("a", 1), ("b", 0.7)]
    }
    return y, {name: np.c_[1 - p, p] for name, p in chances.items()}


def held_out(study, y, proba, metric, score, **columns):
    results = study(pd.DataFrame(0.1, ["x"], list(proba)), metric=metric)
    scores = results.scores.query("fold == 0").assign(
        **{metric: [score(p) for p in proba.values()]}
    )
    unknown = dict.fromkeys(["groups", "time", "costs", "truth", "cases", "weights"])
    data = unknown | {"target": y} | columns
    rows = np.arange(len(y))
    return replace(
        results,
        scores=scores,
        dataset=lambda name: SimpleNamespace(task="classification", **data),
        predictions=lambda _, method, missing: Predictions(
            y, proba[method], rows=rows, repeat=0 * rows
        ),
    )


def on_holdout(*args, **columns):
    return differences.within_datasets(all_comparisons(held_out(*args, **columns))[0]).iloc[0]


@pytest.mark.parametrize(
    ("columns", "size"),
    [
        ({}, 1),
        ({"groups": np.arange(200) // 5}, 5),
        ({"time": np.arange(200)}, 20),
        ({"time": np.full(200, 2020)}, 1),
    ],
)
def test_a_holdout_is_tested_on_its_rows_groups_or_stretches_of_time(
    study, two_methods, columns, size
):
    y, proba = two_methods
    test = on_holdout(study, y, proba, "brier", lambda p: brier_score(y, p), **columns)
    units = [brier_score(y, p, per_row=True).reshape(-1, size).mean(axis=1) for p in proba.values()]
    expected = stats.ttest_rel(*units)
    found = test[["p", "Lower", "Upper"]].tolist()
    assert found == pytest.approx([expected.pvalue, *expected.confidence_interval()])


def test_a_holdouts_interval_for_auc_is_close_to_delongs(study, two_methods):
    y, proba = two_methods
    test = on_holdout(study, y, proba, "auc", lambda p: roc_auc_score(y, p[:, 1]))
    a, b = (1.0 * (p[y == 1, 1, None] > p[y == 0, 1]) for p in proba.values())
    variance = sum((a - b).mean(axis=axis).var(ddof=1) / 100 for axis in (0, 1))
    assert test["Upper"] - test["Difference"] == pytest.approx(1.96 * variance**0.5, rel=0.15)


def test_a_holdout_of_one_group_is_called_untestable_and_not_a_draw(study, two_methods):
    y, proba = two_methods
    results = held_out(study, y, proba, "brier", lambda p: brier_score(y, p), groups=0 * y)
    assert "a cannot be tested" in significance.assess(all_comparisons(results)[0])[0]


def test_a_metric_that_refuses_part_of_the_rows_costs_only_the_test(study, two_methods, tmp_path):
    (tmp_path / "whole.py").write_text("def whole(y, p):\n    return 1 / (len(y) == 200)\n")
    entry = {"file": "whole.py", "function": "whole", "needs": "proba", "better": "lower"}
    results = held_out(study, *two_methods, "whole", np.std)
    results.study["metrics"] = {"whole": entry | {"folder": str(tmp_path)}}
    assert differences.within_datasets(all_comparisons(results)[0])["p"].tolist() == [1]
