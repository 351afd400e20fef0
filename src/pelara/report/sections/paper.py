"""Section 7.2 of the PELARA paper: its Tables 2 and 3 and its claims, beside this run's."""

import math
from dataclasses import replace
from itertools import combinations

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import Comparison, best_cells, main_comparison
from pelara.report.document import Finding, ReportTable, Section, Verdict
from pelara.report.methods import find
from pelara.report.wording import count, naming
from pelara.study.evaluation.results import StudyResults
from pelara.study.published.tables import PELARA_PAPER, paper_results
from pelara.study.statistics import ALPHA, sign_test, tally

# The paper's methods in its order, and the estimator and parameters that each stands for.
_METHODS: dict[str, tuple[str, dict[str, str]]] = {
    "PC": ("PairwiseCouplingClassifier", {"coupling": "wu-lin-weng"}),
    "PC-HT": ("PairwiseCouplingClassifier", {"coupling": "hastie-tibshirani"}),
    "OVR": ("OneVsRestLogisticClassifier", {}),
    "PELARA": ("PlackettLuceClassifier", {}),
}
_SMALLEST_TOLERANCE = 0.01
_NO_RESULTS = "The methods that this claim is about did not all finish."


def section(results: StudyResults) -> Section:
    part = Section("The PELARA paper's benchmark")
    comparison = main_comparison(results, "classification", "brier")
    if comparison and (comparison := _of_the_paper(comparison)).methods:
        tests = _sign_tests(comparison)
        part.contents += [
            f"{PELARA_PAPER}, Section 7.2. The paper gives neither its regularisation nor its "
            "folds, so its cells can be approached but not matched digit for digit.",
            _brier_table(results, comparison),
            _sign_test_table(tests),
            _runtime_table(comparison),
        ]
        part.findings += [
            *_agreement(comparison),
            _ovr_is_worse(tests),
            _others_are_on_par(tests),
            _pelara_is_fastest(comparison),
        ]
    return part


def _of_the_paper(comparison: Comparison) -> Comparison:
    """Only the paper's methods, in its order and under its names."""
    found = {
        find(comparison.results, kind, **params): name for name, (kind, params) in _METHODS.items()
    }
    names = {method: name for method, name in found.items() if method in comparison.methods}
    folds = comparison.folds.assign(method=comparison.folds["method"].map(names))
    return replace(comparison, methods=list(names.values()), folds=folds.dropna(subset="method"))


def _published(comparison: Comparison, column: str) -> pd.DataFrame:
    table = paper_results().pivot(index="dataset", columns="method", values=column)
    return table.rename(columns=str.upper).reindex_like(comparison.means)


def _brier_table(results: StudyResults, comparison: Comparison) -> ReportTable:
    means, spread = _published(comparison, "brier"), _published(comparison, "brier_sd")
    quoted = tables.with_spread(tables.as_text(means, wording.score), means, spread)
    text = tables.interleave(tables.score_text(comparison, "brier"), {"published": quoted})
    beside = {
        "sd": comparison.summarise("brier", "std"),
        "published": means,
        "published sd": spread,
    }
    read = [results.datasets[name] for name in comparison.datasets]
    shapes = pd.DataFrame(
        [(one["rows"], one["features"], len(one["labels"])) for one in read],
        text.index,
        ["Rows", "Feat.", "Cl."],
    )
    return ReportTable(
        "table-2",
        "The paper's Table 2: Brier score, mean ± standard deviation over folds, beside the "
        "published cell, with numbers of rows, features and classes. This run's best is bold.",
        shapes.map(str).join(text),
        shapes.join(tables.interleave(comparison.means, beside)),
        best_cells(comparison.means),
        quoted=[f"{name} published" for name in quoted],
    )


def _relative_to_pelara(seconds: pd.DataFrame) -> pd.DataFrame:
    return seconds.div(seconds.reindex(columns=["PELARA"])["PELARA"], axis=0)


def _runtime_table(comparison: Comparison) -> ReportTable:
    seconds, published = comparison.summarise("fit_seconds"), _published(comparison, "fit_seconds")
    relative = _relative_to_pelara(seconds)
    published_relative = _published(comparison, "relative_time")

    def bracketed(ratios: pd.DataFrame) -> pd.DataFrame:
        return ratios.map(lambda ratio: "" if pd.isna(ratio) else f" ({ratio:.2f})")

    own = tables.cell_text(comparison, seconds, wording.duration) + bracketed(relative)
    quoted = tables.as_text(published, "{:.2f} s".format) + bracketed(published_relative)
    beside = {
        "relative": relative,
        "published": published,
        "published relative": published_relative,
    }
    return ReportTable(
        "table-3",
        f"The paper's Table 3: {comparison.clock} time to train one fold, in brackets relative to "
        "PELARA's. The published times are from other code on another machine: compare the "
        "brackets.",
        tables.interleave(own, {"published": quoted}),
        tables.interleave(seconds, beside),
        best_cells(seconds, show=wording.duration),
        quoted=[f"{name} published" for name in quoted],
    )


def _sign_tests(comparison: Comparison) -> pd.DataFrame:
    """For every ordered pair of the paper's methods, on this run's means and on the paper's."""
    losses = comparison.losses.reindex(columns=list(_METHODS))
    published = _published(comparison, "brier").reindex_like(losses)
    pairs = list(combinations(("PELARA", "PC", "PC-HT", "OVR"), 2))
    index = pd.MultiIndex.from_tuples(pairs, names=["Method", "Rival"])

    def tests(scores: pd.DataFrame) -> pd.DataFrame:
        tallies = [tally(scores[method] - scores[rival]) for method, rival in pairs]
        rows = [(*t, sign_test(t.wins, t.losses) if sum(t) else math.nan) for t in tallies]
        return pd.DataFrame(rows, index, ["Wins", "Ties", "Losses", "p"])

    return tests(losses).join(tests(published).rename(columns=lambda c: f"Published {c.lower()}"))


def _sign_test_table(tests: pd.DataFrame) -> ReportTable:
    return ReportTable.of(
        "sign-tests",
        "Exact two-tailed sign tests on the mean Brier scores, uncorrected as in the paper; "
        f"p < {ALPHA} is bold. The last four columns apply the same test to the published table.",
        tests,
        {"p": wording.p_value, "Published p": wording.p_value},
        best=tests[["p"]] < ALPHA,
        quoted=list(tests.filter(like="Published")),
    )


def _agreement(comparison: Comparison) -> list[Finding]:
    """How many cells lie within the published standard deviation of the published mean."""
    gaps = (comparison.means - _published(comparison, "brier")).stack().dropna()
    if gaps.empty:
        return []
    spread = _published(comparison, "brier_sd").stack()[gaps.index]
    tolerance = spread.clip(lower=_SMALLEST_TOLERANCE)
    better, worse = gaps[gaps < -tolerance], gaps[gaps > tolerance]

    def cells(chosen: pd.Series) -> list[str]:
        methods = chosen.index.to_frame(index=False, name=["dataset", "method"])
        grouped = methods.groupby("dataset", sort=False)["method"].agg(", ".join)
        return [f"{dataset} ({names})" for dataset, names in grouped.items()]

    return [
        Finding(
            f"{len(gaps) - len(better) - len(worse)} of {count(len(gaps), 'Brier score')} agree "
            f"with the published ones; {len(better)} better, {len(worse)} worse.",
            "A cell agrees if it is within the published standard deviation, or within "
            f"{_SMALLEST_TOLERANCE}."
            + naming("Better here:", cells(better))
            + naming("Worse here:", cells(worse)),
        )
    ]


def _outcomes(tests: pd.DataFrame) -> str:
    outcomes = [
        f"{method} against {rival}: {wins}/{ties}/{losses}, {wording.p_equals(p)}"
        for (method, rival), wins, ties, losses, p, *_ in tests.itertuples()
    ]
    return f"Wins/ties/losses and sign test. {'; '.join(outcomes)}."


def _too_few(tests: pd.DataFrame) -> str:
    """Why these tests can neither support nor refute a claim, if that is so."""
    if tests["p"].isna().any():
        return _NO_RESULTS
    n_datasets = int(tests[["Wins", "Ties", "Losses"]].sum(axis=1).min())
    if sign_test(n_datasets, 0) >= ALPHA:
        return f"No sign test can reach significance on {count(n_datasets, 'data set')}."
    return ""


def _ovr_is_worse(tests: pd.DataFrame) -> Finding:
    claim = "OVR is significantly worse than the other methods."
    tests = tests.xs("OVR", level="Rival", drop_level=False)
    if reason := _too_few(tests):
        return Finding(claim, reason, Verdict.UNTESTED)
    checks = (tests["p"] < ALPHA) & (tests["Wins"] > tests["Losses"])
    evidence = _outcomes(tests)
    if tests["Published p"].notna().all():
        n_significant = (tests["Published p"] < ALPHA).sum()
        evidence += f" On the paper's own table, p < {ALPHA} in {n_significant} of these 3 tests."
    return Finding(claim, evidence, Verdict.of(checks.tolist()))


def _others_are_on_par(tests: pd.DataFrame) -> Finding:
    claim = "PC, PC-HT and PELARA are on par."
    tests = tests.drop("OVR", level="Rival")
    if reason := _too_few(tests):
        return Finding(claim, reason, Verdict.UNTESTED)
    evidence = f"{_outcomes(tests)} On par means here that the test finds no difference."
    return Finding(claim, evidence, Verdict.of((tests["p"] >= ALPHA).tolist()))


def _pelara_is_fastest(comparison: Comparison) -> Finding:
    claim = "PELARA is the fastest to train, on average."
    seconds = comparison.summarise("fit_seconds")
    seconds = seconds.reindex(columns=list(_METHODS)).dropna()
    if seconds.empty:
        return Finding(claim, _NO_RESULTS, Verdict.UNTESTED)
    ratios = tables.geometric_mean(_relative_to_pelara(seconds)).drop("PELARA")
    evidence = (
        f"Relative to PELARA's {comparison.clock} time, as a geometric mean over "
        f"{count(len(seconds), 'data set')}: "
        f"{', '.join(f'{name} {wording.times(ratio)}' for name, ratio in ratios.items())}. "
        f"PELARA is the fastest on {(seconds.idxmin(axis=1) == 'PELARA').sum()} of them. "
        f"{seconds.sum().idxmin()} has the lowest total."
    )
    return Finding(claim, evidence, Verdict.HOLDS if (ratios > 1).all() else Verdict.FAILS)
