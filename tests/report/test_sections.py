"""Each computed statement, on scores that were chosen to make it true or false."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pelara.metrics.probabilities import ReliabilityCurve
from pelara.report.build import OPTIONAL_SECTIONS
from pelara.report.document import ReportTable, Section, Verdict
from pelara.report.plots.reliability import merge_sparse_bins, top_label_curve
from pelara.report.sections import failures, general, inputs
from pelara.report.sections.coverage import tau_by_coverage
from pelara.study.evaluation.results import Predictions
from pelara.study.published.tables import best_published_tau, paper_results, published_tau

PAPER = paper_results().pivot(index="dataset", columns="method", values="brier")
PAPER = PAPER[["pelara", "pc", "pc-ht", "ovr"]]


def optional(name, results):
    title, blocks = OPTIONAL_SECTIONS[name]
    return Section(title, blocks(results))


def said(section):
    return " ".join(f"{finding.lead} {finding.evidence}" for finding in section.findings)


def table(section, name):
    return next(b for b in section.contents if isinstance(b, ReportTable) and b.name == name)


def verdicts(section):
    return [finding.verdict for finding in section.findings if finding.verdict]


def test_the_published_table_agrees_with_itself(study):
    section = optional("paper", study(PAPER))
    assert "56 of 56 Brier scores agree" in said(section)
    # OVR loses 12 to 2 against PC, but 11 to 3 (p = 0.057) against the other two.
    assert verdicts(section) == [Verdict.PARTLY, Verdict.HOLDS, Verdict.HOLDS]
    tests = table(section, "sign-tests").values
    assert tests.loc["PC", "OVR"].tolist() == pytest.approx([12, 0, 2, 0.01294] * 2, abs=1e-5)
    assert table(section, "table-2").text.loc["letter", "PC published"] == "0.228±0.009"
    assert table(section, "table-3").text.loc["iris", "PC"] == "20.0 ms (2.00)"


def test_claims_that_do_not_hold_are_called_so(study):
    base = PAPER["pc"]
    means = pd.DataFrame({"ovr": base / 2, "pc": base, "pc-ht": base + 0.1, "pelara": base + 0.4})
    section = optional("paper", study(means))
    assert verdicts(section) == [Verdict.FAILS] * 3
    assert "OVR has the lowest total" in said(section)


def test_claims_without_enough_evidence_are_not_judged(study, fail):
    few = optional("paper", study(PAPER.head(5)))
    assert verdicts(few)[:2] == [Verdict.UNTESTED] * 2
    broken = optional("paper", fail(study(PAPER), "method == 'pelara' and fold == 0"))
    assert verdicts(broken) == [Verdict.UNTESTED] * 3


def test_coupling_error_grows_with_noise_and_falls_with_labels(study):
    section = optional("simulation", study(PAPER.head(1)))
    assert verdicts(section)[:2] == [Verdict.HOLDS] * 2
    assert "Dirichlet" in section.contents[0]


def test_one_data_set_is_judged_by_the_corrected_t_test(study):
    (section,) = general.sections(study(pd.DataFrame({"a": 0.2, "b": 0.1, "c": 0.1001}, ["x"])))
    assert said(section).startswith("b ranks first by Brier score on x.")
    assert "better than a, but does not differ significantly from c." in said(section)
    assert "corrected resampled t-test" in said(section)


def test_many_data_sets_are_judged_across_them(study):
    (section,) = general.sections(study(pd.DataFrame({"a": PAPER["pc"], "b": PAPER["pc"] * 0.9})))
    assert "b is significantly better than a (Wilcoxon" in said(section)
    assert table(section, "classification-wins").text.loc["b", "a"] == "14/0/0"


def test_failures_are_counted_and_quoted(study, fail):
    results = fail(study(PAPER.head(2)), "method == 'pc' and fold < 2", "MemoryError: too big")
    results.scores.loc[0, "converged"] = False
    section = Section("", failures.failed_folds(results))
    assert "4 of 40 fits failed" in said(section)
    assert "1 of 40 fits did not converge" in said(Section("", failures.stalled_folds(results)))
    assert set(table(section, "failures").text["Message"]) == {"MemoryError: too big"}
    (section,) = general.sections(results)
    assert set(table(section, "classification-scores").text["pc"][:2]) == {"failed 2/5"}
    assert "they finished no data set: pc." in said(section)


def test_a_users_metric_decides_in_its_own_direction(study):
    own = {"function": "f", "needs": "proba", "better": "higher", "title": "Gain", "folder": "."}
    results = study(PAPER.loc[["letter", "vowel"]], metric="../gain", metrics={"../gain": own})
    results.scores["../gain"] = results.scores["brier"]
    (section,) = general.sections(results)
    assert said(section).startswith("ovr ranks first by Gain")
    assert table(section, "classification-scores").best.loc["Mean rank"].idxmax() == "ovr"


def test_the_baseline_stands_beside_the_methods_and_outside_the_ranks(study):
    (section,) = general.sections(study(pd.DataFrame({"a": [0.2, 0.7], "b": 0.8}, ["x", "y"])))
    text = table(section, "classification-means").text
    assert text["No-feature baseline"].tolist() == ["0.600", "0.600", "\N{EN DASH}"]
    assert text.loc["Mean rank"].tolist()[:2] == ["1.00", "2.00"]
    assert "No method beats that on y." in said(section)


def test_the_users_split_is_named_and_changes_to_the_data_are_findings(study):
    results = study(PAPER.head(2).set_axis(["x", "y"]))
    results.datasets["x"] |= {"split": {"kind": "time", "column": "day"}, "changes": ["Merged."]}
    results.datasets["y"] |= {"folds": 5, "changes": []}
    assert "order of the column 'day', each trained on its past for x" in inputs.overview(results)
    assert "the 5 folds given by the file for y" in inputs.overview(results)
    assert said(Section("", inputs.data(results))).endswith(" in x: Merged.")


def test_chosen_settings_are_counted_or_given_as_a_range(study):
    results = study(pd.DataFrame({"a": 0.2, "b": 0.1}, ["x"]))
    chosen = [json.dumps({"depth": min(k, 2), "rate": k / 10}) for k in range(1, 6)]
    results.scores["chosen"] = chosen + [None] * 5
    settings = table(Section("", inputs.setup(results)), "chosen-settings")
    assert settings.text["Chosen"].tolist() == ["2 (4), 1 (1)", "0.1 to 0.5, median 0.3"]
    assert len(settings.values) == 10


def test_tau_stands_beside_the_same_method_and_deletion_rate(study):
    theirs = published_tau().query("source == 'scikit-lr' and method == 'IB-M' and missing == 0")
    means = (theirs.set_index("dataset")["tau"] + 0.01).to_frame("ib-m")
    section = optional("published-tau", study(means, task="ranking", missing=(0, 0.3)))
    assert "ib-m +0.010 against scikit-lr (16 sets)" in section.findings[0].evidence
    assert (
        table(section, "ranking-missing-30-published").values.loc["iris", "Best published"] == 0.945
    )
    assert "transcription" in table(section, "published-sources").text.loc["Cheng 2010"].iloc[1]


def test_records_give_ratios_counts_and_times(study):
    best = PAPER.min(axis=1)[["iris", "wine", "dna"]]
    auto = best / [2, 4, 27]
    means = pd.DataFrame({"auto": auto, "svc": auto * [0.5, 2, 8], "mlp": auto * 3})
    section = optional("records", study(means.assign(pelara=auto - [0.005, -1, -1])))
    summary = table(section, "records-summary").values
    assert summary.loc["Paper's best"].tolist()[:7] == pytest.approx([6, 4, 3, 0, 0, 2, "iris"])
    assert summary.loc["svc"].tolist() == pytest.approx([2, 2, 2, 0, 1, 0.5, "iris", 2, 1, 3, 5])
    assert "strongest peer, svc," in said(section)
    assert "150 ms against 900 ms" in said(section)
    assert "iris (0.0050)" in said(section)


def test_records_on_other_data_do_not_speak_of_the_paper(study):
    means = pd.DataFrame({"auto": [0.1, 0.2], "catboost": [0.2, 0.4]}, ["x", "y"])
    section = optional("records", study(means))
    assert list(table(section, "records").text) == ["auto", "catboost"]
    assert "paper" not in said(section) + table(section, "records").caption
    assert table(section, "records-summary").text.at["catboost", "Fit time"].startswith("2.00")


def test_records_pair_the_control_with_each_peer_on_shared_folds_and_by_subset(study, fail):
    means = pd.DataFrame({"mine": 0.2, "slow": 0.2, "quick": [0.4, 0.1, 0.6]}, ["x", "y", "z"])
    results = fail(study(means, control="mine"), "method == 'slow' and dataset == 'z'")
    scores = results.scores.query("method != 'slow' or fold == 0").copy()
    scores.loc[scores["method"] == "slow", "predict_seconds"] = np.nan  # as for a command
    results.datasets["x"]["subsets"] = ["Development"]
    section = optional("records", replace(results, scores=scores))

    first = scores.query("fold == 0").pivot(index="dataset", columns="method", values="brier")
    slow = (first["slow"] / first["mine"]).dropna()
    summary = table(section, "records-summary").values
    expected = [slow["x"], 2, slow["y"], 1.5**0.5, slow.prod() ** 0.5, 3 ** (1 / 3)]
    assert summary["Geometric mean"].tolist() == pytest.approx(expected)
    assert summary.index.unique("Subset").tolist() == ["Development", "Others", "All"]
    assert summary.loc["All", ["Data sets", "Folds"]].to_numpy().tolist() == [[2, 1], [3, 5]]
    assert summary.loc["All", "Fit time"].tolist() == pytest.approx([0.02 / 0.011, 4])
    behind = table(section, "records-ratios").values["mine over best peer"]
    assert behind.tolist() == pytest.approx([1 / slow["x"], 2, 1 / 3])
    assert "Others: the Brier score of the strongest peer" in said(section)


def test_records_count_no_tie_as_a_loss(study):
    means = pd.DataFrame({"auto": 0.200001, "svc": [0.2, 0.1], "pelara": 0.2}, ["x", "y"])
    text = said(optional("records", study(means)))
    assert "A peer beats auto on 1 of 2" in text and "linear model on 0 of 2" in text


def test_a_perfect_score_keeps_the_records_finite(study):
    means = pd.DataFrame({"auto": [0, 0.1], "svc": [0.1, 0]}, ["iris", "wine"])
    summary = table(optional("records", study(means)), "records-summary").values
    assert summary.loc["svc", "Geometric mean"] == pytest.approx(1)


def test_a_record_is_met_to_three_decimals_and_misses_are_named(study, fail):
    best = best_published_tau().query("missing == 0").set_index("dataset")["tau"]
    means = (best[["iris", "wine", "cold", "spo"]] + [0.01, -0.0004, -0.02, 0]).to_frame(
        "auto-rank"
    )
    results = fail(study(means, task="ranking"), "dataset == 'spo' and fold == 0")
    text = said(optional("ranking-records", results))
    assert "on 2 of 3 data sets" in text
    assert "Short of the record: cold (-0.020). Not finished: spo." in text


def test_calibration_is_judged_against_the_raw_method(study):
    raw = PAPER["pc"].head(3)
    means = pd.DataFrame({"pc": raw, "pc/isotonic": raw * 1.1, "pc/temperature": raw * 0.8})
    section = optional("calibration", study(means))
    assert "Isotonic calibration lowers the Brier score of 0 of 1" in said(section)
    effect = table(section, "calibration").values.loc["pc", "temperature"]
    assert effect[["Ratio", "Wins", "Losses"]].tolist() == pytest.approx([0.8, 3, 0])


def test_sensitivity_comes_from_the_companion_study(study):
    variants = {"lr-gmm": 0.8, "lr-gmm/init-seed-1": 0.79, "lr-gmm/width-4": 0.6}
    results = study(pd.DataFrame({"lr-gmm": 0.5}, ["x"]), task="ranking")
    results = replace(results, companion=study(pd.DataFrame(variants, ["y"]), task="ranking"))
    text = said(optional("sensitivity", results))
    assert "most sensitive to its widths" in text
    assert "init-seed-1 (-0.010)" in text


def test_supervision_names_where_rankings_hurt(study):
    means = pd.DataFrame(
        {"pl/class": [0.4, 0.4, 0.4], "pl/full": [0.2, 0.3, 0.5]}, ["synthetic", "good", "bad"]
    )
    text = said(optional("supervision", study(means, task="ranking", train_rows=(25, 0))))
    assert "on synthetic: full at 25 rows, full at 240 rows" in text
    assert "on 1 of 2 real data sets" in text
    assert "Full rankings hurt on: bad." in text


def test_coverage_keeps_the_most_reliable_rows_first():
    taus = np.arange(10.0)
    np.testing.assert_allclose(tau_by_coverage(taus, taus), np.arange(4.5, 9.5, 0.5))
    np.testing.assert_allclose(tau_by_coverage(taus, np.ones(10)), 4.5)


def test_reliability_of_rankings_uses_rows_with_a_known_first_label():
    target = np.array([[1, 2, 3], [2, 1, 3], [1, 1, 2], [1, np.nan, 2]])
    curve = top_label_curve(Predictions(target, np.tile([0.75, 0.2, 0.05], (4, 1))), "ranking")
    assert np.ravel(curve).tolist() == [0.75, 0.5, 2]


def test_sparse_bins_are_merged_and_no_prediction_is_lost():
    bins = [0.4, 0.6, 0.7, 0.8, 0.9], [0, 1, 0.5, 1, 0], [5, 5, 20, 30, 2]
    merged = merge_sparse_bins(ReliabilityCurve(*map(np.array, bins)))
    np.testing.assert_allclose(merged, [[0.5, 0.7, 0.80625], [0.5, 0.5, 30 / 32], [10, 20, 32]])


def test_supervision_counts_a_difference_in_the_sixth_digit_as_a_tie(study):
    means = pd.DataFrame({"pl/class": 0.4, "pl/full": 0.400001}, ["x"])
    section = optional("supervision", study(means, task="ranking"))
    assert table(section, "supervision-summary").values["Ties"].tolist() == [1, 1]
    assert "hurt" not in said(section)
