"""Which differences between methods are more than chance, for the general comparison.

The headline, the diagram of ranks and the figure of differences all read the same tests.
"""

import numpy as np
import pandas as pd

from pelara.report import differences, wording
from pelara.report.comparison import TIE_DIGITS, Comparison
from pelara.report.document import Chart, Content, ReportTable
from pelara.report.plots.critical_difference import draw_critical_difference, indistinct_groups
from pelara.report.plots.margins import draw_intervals
from pelara.report.plots.style import looks
from pelara.report.wording import count, listing, p_value, percent
from pelara.study import statistics

_MOST_TESTED_ALONE = 5  # With more data sets, tests on each are made only if none across can be.
_MOST_OPEN_ROWS = 20
_INTERVAL = {"difference": "Difference", "lower": "Lower", "upper": "Upper"}


def assess(comparison: Comparison) -> tuple[str, list[Content]]:
    """Say how the control, or else the best method, stands against the others, and show why."""
    n_datasets, n_methods = comparison.ranks.shape
    order = comparison.mean_ranks.index
    hero = comparison.control or next(iter(order), "")
    level = f"with Holm's correction, at the {percent(comparison.alpha)} level"
    n_pairs = len(differences.pairs(comparison, order))
    can_differ = (
        n_pairs and statistics.smallest_p(n_datasets, n_methods, n_pairs) < comparison.alpha
    )
    sentences, standings = [], {}
    contents: list[Content] = []

    if n_datasets > 1 and n_methods > 1:
        across = differences.across_datasets(comparison)
        test = f"{_test_across(n_datasets, n_methods)} {level}"
        if can_differ:
            standing = _standing(comparison, across, hero)
            standings[f"Over {n_datasets} data sets"] = standing
            sentences.append(f"{hero} {_verdict(standing)} ({test}).")
            bars = f"A bar's dots mark methods that do not differ significantly ({test})."
        else:
            bars = f"Across only {n_datasets} data sets, no outcome could be significant ({test})."
            sentences.append(bars)
        if n_methods > 2:
            contents.append(_rank_diagram(comparison, across, bars))
        contents.append(_across_table(comparison, across, test))

    tested_alone = len(comparison.datasets) <= _MOST_TESTED_ALONE or (n_pairs and not can_differ)
    if tested_alone and len(within := differences.within_datasets(comparison)):
        test = f"{_test_within(comparison, within['dataset'])} {level}"
        contents.append(_within_table(comparison, within, test))
        if n_pairs and not can_differ:
            each = {
                name: standing
                for name, tests in within.groupby("dataset", sort=False)
                if len(standing := _standing(comparison, tests, hero))
            }
            verdicts = pd.Series({name: _verdict(standing) for name, standing in each.items()})
            for verdict, where in verdicts.groupby(verdicts, sort=False):
                sentences.append(f"On {listing(where.index)}, {hero} {verdict}.")
            sentences.append(f"Within a data set, this rests on the {test}.")
            standings |= each

    if standings:
        contents.insert(n_datasets > 1 and n_methods > 2, _intervals(comparison, standings, hero))
    if len(comparison.datasets) > 1 and len(plain := _plain_tests(comparison)):
        contents += [_tally_matrix(comparison), _plain_table(comparison, plain)]
    return " ".join(sentences), contents


def _test_across(n_datasets: int, n_methods: int) -> str:
    if statistics.takes_t_test(n_datasets, n_methods):
        return "Wilcoxon and paired t-test combined,"
    return "Wilcoxon test"


def _test_within(comparison: Comparison, datasets: pd.Series) -> str:
    names = {True: "jackknife t-test on the test rows", False: "corrected resampled t-test"}
    used = {names[differences.rests_on_rows(comparison, name)] for name in datasets.unique()}
    return " or ".join(sorted(used))


def _standing(comparison: Comparison, tests: pd.DataFrame, hero: str) -> pd.DataFrame:
    """The tests of one method from its own side, by rival, as `draw_intervals` takes them."""
    theirs = tests[tests["rival"] == hero]
    mirrored = theirs.assign(
        rival=theirs["method"],
        difference=-theirs["difference"],
        lower=-theirs["upper"],
        upper=-theirs["lower"],
        better=~theirs["better"],
    )
    own = pd.concat([mirrored, tests[tests["method"] == hero]]).set_index("rival")
    outcome = (own["p_holm"] < comparison.alpha) * np.where(own["better"], 1, -1)
    return own.assign(outcome=outcome).filter(items=comparison.mean_ranks.index, axis=0)


def _verdict(standing: pd.DataFrame) -> str:
    if np.isinf(standing["upper"]).all():
        return "cannot be tested, since the score rests on a single row, group or stretch of time"
    better, worse, close = (standing.index[standing["outcome"] == sign] for sign in (1, -1, 0))
    if len(close) == len(standing):
        return "does not differ significantly from any other method"
    sides = {"better than": better, "worse than": worse}
    apart = ", and ".join(f"{side} {listing(names)}" for side, names in sides.items() if len(names))
    but = f", but does not differ significantly from {listing(close)}" if len(close) else ""
    return f"is significantly {apart}{but}"


def _rank_diagram(comparison: Comparison, tests: pd.DataFrame, bars: str) -> Chart:
    ranks = comparison.mean_ranks
    close = tests.loc[tests["p_holm"] >= comparison.alpha, ["method", "rival"]].to_numpy()
    groups = indistinct_groups(ranks.index, list(map(set, close)))
    if comparison.control:
        groups = [ranks.index[ranks.index.isin(close.ravel())].tolist()] if len(close) else []
        bars += f" Only pairs with the control, {comparison.control}, are tested."
    return Chart.in_two_widths(
        f"{comparison.stem}-critical-difference",
        f"Mean ranks over {count(len(comparison.ranks), 'data set')}; 1 is best. {bars}",
        lambda: draw_critical_difference(ranks, groups, looks(comparison.methods)),
    )


def _intervals(comparison: Comparison, standings: dict[str, pd.DataFrame], hero: str) -> Chart:
    title = comparison.metric.title
    caption = (
        f"{title} of {hero} minus that of each rival, with {percent(1 - comparison.alpha)} "
        "intervals that are not corrected for the number of pairs. A filled dot is a significant "
        f"lead (blue) or deficit (orange). The shade covers ±{comparison.rope:g}."
    )
    return Chart.in_two_widths(
        f"{comparison.stem}-differences",
        caption,
        lambda: draw_intervals(standings, title, hero, comparison.rope),
    )


def _pair_table(
    comparison: Comparison,
    name: str,
    caption: str,
    tests: pd.DataFrame,
    columns: dict[str, str],
    title: str,
) -> ReportTable:
    """Differences with intervals and corrected p-values, among further `columns`."""
    keys = {"dataset": "Data set", "method": "Method", "rival": "Rival"}
    values = tests.rename(columns=keys | columns)
    values = values.set_index([keys[key] for key in keys if key in tests])[list(columns.values())]
    formats = dict.fromkeys(_INTERVAL.values(), lambda value: wording.signed(value, 4))
    formats |= dict.fromkeys(["p", "p, Holm"], p_value)
    formats |= dict.fromkeys(values.filter(like="P("), wording.two_decimals)
    return ReportTable.of(
        f"{comparison.stem}-{name}",
        f"{comparison.metric.title} of the method minus that of the rival, with its uncorrected "
        f"{percent(1 - comparison.alpha)} interval. Significant p-values are bold: {caption}",
        values,
        formats,
        best=values[["p, Holm"]] < comparison.alpha,
        folded=title if len(tests) > _MOST_OPEN_ROWS else "",
    )


def _across_table(comparison: Comparison, tests: pd.DataFrame, test: str) -> ReportTable:
    chances = {f"p_{outcome}": f"P({outcome})" for outcome in statistics.Posterior._fields}
    caption = (
        f"{test}, over {len(comparison.ranks)} data sets. The last three columns are the Bayesian "
        f"signed-rank test, to which differences within ±{comparison.rope:g} are equivalent."
    )
    columns = _INTERVAL | {"p_holm": "p, Holm"} | chances
    return _pair_table(comparison, "differences", caption, tests, columns, "Differences by pair")


def _within_table(comparison: Comparison, tests: pd.DataFrame, test: str) -> ReportTable:
    columns = {"folds": "Folds"} | _INTERVAL | {"p": "p", "p_holm": "p, Holm"}
    caption = f"{test}. The correction covers the pairs of one data set."
    return _pair_table(comparison, "t-tests", caption, tests, columns, "t-tests on each data set")


def _tally_matrix(comparison: Comparison) -> ReportTable:
    methods = pd.Index(comparison.methods, name="Method")
    tallies = {(a, b): comparison.tally(a, b) for a in methods for b in methods.drop(a)}
    text = pd.DataFrame(
        [[str(tallies.get((a, b), "")) for b in methods] for a in methods], methods, list(methods)
    )
    pairs = pd.MultiIndex.from_tuples(list(tallies), names=["method", "rival"])
    caption = (
        "Wins/ties/losses of the row's method against the column's, over the data sets that "
        f"both finished. Means that agree to {TIE_DIGITS} significant digits tie."
    )
    values = pd.DataFrame(list(tallies.values()), pairs)
    return ReportTable(f"{comparison.stem}-wins", caption, text, values)


def _plain_tests(comparison: Comparison) -> pd.DataFrame:
    """Sign and Wilcoxon tests of each pair, on the data sets that both finished."""
    rows = []
    for method, rival in differences.pairs(comparison, comparison.methods):
        gaps = (comparison.losses[method] - comparison.losses[rival]).dropna().round(12)
        if len(gaps):
            wins, ties, losses = statistics.tally(gaps)
            p_values = statistics.sign_test(wins, losses), statistics.wilcoxon_test(gaps)
            rows.append((method, rival, len(gaps), wins, ties, losses, *p_values))
    names = ["Method", "Rival", "Data sets", "Wins", "Ties", "Losses", "Sign test", "Wilcoxon"]
    tests = pd.DataFrame(rows, columns=names).set_index(names[:2])
    for test in names[-2:]:
        tests.insert(tests.columns.get_loc(test) + 1, f"{test}, Holm", statistics.holm(tests[test]))
    return tests


def _plain_table(comparison: Comparison, tests: pd.DataFrame) -> ReportTable:
    caption = (
        "For reference: exact two-tailed p-values over the data sets that both methods finished, "
        f"plain and with Holm's correction for the {count(len(tests), 'pair')}."
    )
    if len(comparison.ranks) > 1 and len(comparison.mean_ranks) > 2:
        p = statistics.friedman_test(comparison.ranks)
        caption += f" Friedman's test of the ranks gives {wording.p_equals(p)}."
    formats = dict.fromkeys(tests.select_dtypes(float), p_value)
    title = "Sign, Wilcoxon and Friedman tests"
    return ReportTable.of(f"{comparison.stem}-tests", caption, tests, formats, folded=title)
