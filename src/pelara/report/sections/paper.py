"""Section 7.2 of the PELARA paper: its Tables 2 and 3 and its claims, beside this run's."""

from dataclasses import replace
from itertools import combinations

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import Comparison, main_comparison
from pelara.report.document import Blocks, Finding, ReportTable, Verdict
from pelara.report.methods import find
from pelara.report.ratios import duel, geometric_mean, ratio
from pelara.report.wording import as_text, count, naming
from pelara.study.evaluation.results import StudyResults
from pelara.study.published.tables import PELARA_PAPER, paper_results
from pelara.study.statistics import ALPHA, sign_test

# The paper's methods in its order, and the estimator and parameters that each stands for.
_METHODS: dict[str, tuple[str, dict[str, str]]] = {
    "PC": ("PairwiseCouplingClassifier", {"coupling": "wu-lin-weng"}),
    "PC-HT": ("PairwiseCouplingClassifier", {"coupling": "hastie-tibshirani"}),
    "OVR": ("OneVsRestLogisticClassifier", {}),
    "PELARA": ("PlackettLuceClassifier", {}),
}
_SMALLEST_TOLERANCE = 0.01
_NO_RESULTS = "The methods that this claim is about did not all finish."


def blocks(results: StudyResults) -> Blocks:
    comparison = main_comparison(results, "classification", "brier")
    names = {find(results, kind, **params): name for name, (kind, params) in _METHODS.items()}
    if comparison is None or not (ours := [name for name in names if name in comparison.methods]):
        return
    # Only the paper's methods, in its order and under its names.
    given = comparison.among(ours).given.replace({"method": {name: names[name] for name in ours}})
    comparison = replace(comparison, methods=[names[name] for name in ours], given=given)
    table = paper_results().pivot(index="dataset", columns="method")
    published = {
        column: table[column].rename(columns=str.upper).reindex_like(comparison.means)
        for column in table.columns.unique(0)
    }
    theirs = _sign_tests(published["brier"]).rename(columns=str.lower).add_prefix("Published ")
    tests = _sign_tests(comparison.means).join(theirs)
    yield (
        f"{PELARA_PAPER}, Section 7.2. The paper gives neither its regularisation nor its folds, "
        f"so its cells can be approached but not matched digit for digit.{comparison.fewer_folds}"
    )
    yield _brier_table(comparison, published["brier"], published["brier_sd"])
    yield ReportTable(
        "sign-tests",
        "Exact two-tailed sign tests on the mean Brier scores, uncorrected as in the paper; "
        f"p < {ALPHA} is bold. The last four columns apply the same test to the published table.",
        tests,
        {"p": wording.p_value, "Published p": wording.p_value},
        best=tests[["p"]] < ALPHA,
        quoted=list(tests.filter(like="Published")),
    )
    yield _runtime_table(comparison, published["fit_seconds"], published["relative_time"])
    yield from _agreement(comparison.means - published["brier"], published["brier_sd"])
    yield from (_ovr_is_worse(tests), _others_are_on_par(tests), _pelara_is_fastest(comparison))


def _brier_table(comparison: Comparison, published: pd.DataFrame, sd: pd.DataFrame) -> ReportTable:
    means, spread = comparison.means, comparison.summarise("brier", "std")
    own = tables.with_spread(tables.cell_text(comparison, means), means, spread)
    quoted = tables.with_spread(as_text(published, wording.score), published, sd)
    read = [comparison.results.datasets[name] for name in comparison.datasets]
    sizes = [(one["rows"], one["features"], len(one["labels"])) for one in read]
    shapes = pd.DataFrame(sizes, means.index, ["Rows", "Feat.", "Cl."])
    beside = {"sd": spread, "published": published, "published sd": sd}
    return ReportTable(
        "table-2",
        "The paper's Table 2: Brier score, mean ± standard deviation over folds, beside the "
        "published cell, with numbers of rows, features and classes. This run's best is bold.",
        shapes.join(tables.interleave(means, beside)),
        shapes.join(tables.interleave(own, {"published": quoted})),
        tables.best_cells(means),
        quoted=[f"{name} published" for name in means],
    )


def _runtime_table(
    comparison: Comparison, published: pd.DataFrame, ratios: pd.DataFrame
) -> ReportTable:
    def bracketed(values: pd.DataFrame) -> pd.DataFrame:
        return as_text(values, " ({:.2f})".format).where(values.notna(), "")

    seconds = comparison.summarise("fit_seconds")
    relative = ratio(seconds, seconds.reindex(columns=["PELARA"])["PELARA"])
    own = tables.cell_text(comparison, seconds, wording.duration) + bracketed(relative)
    quoted = as_text(published, "{:.2f} s".format) + bracketed(ratios)
    beside = {"relative": relative, "published": published, "published relative": ratios}
    return ReportTable(
        "table-3",
        f"The paper's Table 3: {comparison.clock} time to train one fold, in brackets relative to "
        "PELARA's. The published times are from other code on another machine: compare the "
        "brackets.",
        tables.interleave(seconds, beside),
        tables.interleave(own, {"published": quoted}),
        tables.best_cells(seconds, show=wording.duration),
        quoted=[f"{name} published" for name in seconds],
    )


def _sign_tests(brier: pd.DataFrame) -> pd.DataFrame:
    brier = brier.reindex(columns=["PELARA", "PC", "PC-HT", "OVR"])
    rows = {(a, b): duel(brier[a], brier[b]) for a, b in combinations(brier, 2)}
    return tables.keyed(rows, ["Method", "Rival"], ["Wins", "Ties", "Losses", "p"])


def _agreement(gaps: pd.DataFrame, spread: pd.DataFrame) -> Blocks:
    def cells(chosen: pd.DataFrame) -> list[str]:
        rows = chosen[chosen.any(axis=1)].iterrows()
        return [f"{dataset} ({', '.join(row.index[row])})" for dataset, row in rows]

    tolerance = spread.clip(lower=_SMALLEST_TOLERANCE)
    agree, better, worse = gaps.abs() <= tolerance, gaps < -tolerance, gaps > tolerance
    if n_cells := gaps.count().sum():
        yield Finding(
            f"{agree.sum().sum()} of {count(n_cells, 'Brier score')} agree with the published "
            f"ones; {better.sum().sum()} better, {worse.sum().sum()} worse.",
            "A cell agrees if it is within the published standard deviation, or within "
            f"{_SMALLEST_TOLERANCE}."
            + naming("Better here:", cells(better))
            + naming("Worse here:", cells(worse)),
        )


def _judge(claim: str, tests: pd.DataFrame, checks: pd.Series, remark: str) -> Finding:
    """A claim that rests on sign tests."""
    if not (n_datasets := tests[["Wins", "Ties", "Losses"]].sum(axis=1).min()):
        return Finding(claim, _NO_RESULTS, Verdict.UNTESTED)
    if sign_test(n_datasets, 0) >= ALPHA:
        reason = f"No sign test can reach significance on {count(n_datasets, 'data set')}."
        return Finding(claim, reason, Verdict.UNTESTED)
    outcomes = "; ".join(
        f"{method} against {rival}: {wins}/{ties}/{losses}, {wording.p_equals(p)}"
        for (method, rival), wins, ties, losses, p, *_ in tests.itertuples()
    )
    evidence = f"Wins/ties/losses and sign test. {outcomes}.{remark}"
    return Finding(claim, evidence, Verdict.of(checks))


def _ovr_is_worse(tests: pd.DataFrame) -> Finding:
    tests = tests.xs("OVR", level="Rival", drop_level=False)
    checks, theirs = (tests["p"] < ALPHA) & (tests["Wins"] > tests["Losses"]), tests["Published p"]
    remark = f" On the paper's own table, p < {ALPHA} in {(theirs < ALPHA).sum()} of these 3 tests."
    claim = "OVR is significantly worse than the other methods."
    return _judge(claim, tests, checks, "" if theirs.hasnans else remark)


def _others_are_on_par(tests: pd.DataFrame) -> Finding:
    tests = tests.drop("OVR", level="Rival")
    remark = " On par means here that the test finds no difference."
    return _judge("PC, PC-HT and PELARA are on par.", tests, tests["p"] >= ALPHA, remark)


def _pelara_is_fastest(comparison: Comparison) -> Finding:
    claim = "PELARA is the fastest to train, on average."
    seconds = comparison.summarise("fit_seconds").reindex(columns=list(_METHODS)).dropna()
    if seconds.empty:
        return Finding(claim, _NO_RESULTS, Verdict.UNTESTED)
    ratios = geometric_mean(ratio(seconds, seconds["PELARA"])).drop("PELARA")
    evidence = (
        f"Relative to PELARA's {comparison.clock} time, as a geometric mean over "
        f"{count(len(seconds), 'data set')}: "
        f"{', '.join(f'{name} {wording.times(by)}' for name, by in ratios.items())}. "
        f"PELARA is the fastest on {(seconds.idxmin(axis=1) == 'PELARA').sum()} of them. "
        f"{seconds.sum().idxmin()} has the lowest total."
    )
    return Finding(claim, evidence, Verdict.HOLDS if (ratios > 1).all() else Verdict.FAILS)
