"""Which differences between methods are more than chance, for the general comparison.

The headline, the diagram of ranks and the figure of differences all read the same tests.
"""

from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd

from pelara.estimators.items import ItemRanker
from pelara.report import differences, wording
from pelara.report.comparison import TIE_DIGITS, Comparison
from pelara.report.differences import CHANCES, INTERVAL, P_HOLM
from pelara.report.document import Block, Blocks, Chart, ReportTable
from pelara.report.leaderboard import rate
from pelara.report.plots.critical_difference import draw_critical_difference, indistinct_groups
from pelara.report.plots.margins import draw_intervals
from pelara.report.plots.style import looks
from pelara.report.tables import keyed
from pelara.report.wording import count, joined, p_value, percent, two_decimals
from pelara.study import statistics

_MOST_TESTED_ALONE = 5  # With more data sets, tests on each are made only if none across can be.
_MOST_OPEN_ROWS = 20


def assess(comparison: Comparison) -> tuple[str, list[Block]]:
    """Say how the control, or else the best method, stands against the others, and show why."""
    n_datasets, n_methods = comparison.ranks.shape
    hero = comparison.control or next(iter(comparison.mean_ranks.index), "")
    level = f"with Holm's correction, at the {percent(comparison.alpha)} level"
    n_pairs = len(differences.pairs(comparison, comparison.ranks.columns))
    too_few = n_pairs and statistics.smallest_p(n_datasets, n_methods, n_pairs) >= comparison.alpha
    sentences, standings, charts, tables = [], {}, [], []

    if n_datasets > 1 and n_methods > 1:
        across = differences.across_datasets(comparison)
        combined = statistics.takes_t_test(n_datasets, n_methods)
        test = f"{'Wilcoxon and paired t-test combined,' if combined else 'Wilcoxon test'} {level}"
        if too_few:
            bars = f"Across only {n_datasets} data sets, no outcome could be significant ({test})."
            sentences.append(bars)
        else:
            bars = f"A bar's dots mark methods that do not differ significantly ({test})."
            standings[f"Over {n_datasets} data sets"] = own = across[across["Method"] == hero]
            sentences.append(f"{hero} {_verdict(own)} ({test}).")
        if n_methods > 2:
            charts.append(_rank_diagram(comparison, across, bars))
        caption = (
            f"{test}, over {n_datasets} data sets. The last three columns are the Bayesian "
            f"signed-rank test, to which differences within ±{comparison.rope:g} are equivalent."
        )
        tables.append(_pair_table(comparison, "differences", caption, across))

    tested_alone = len(comparison.datasets) <= _MOST_TESTED_ALONE or too_few
    if tested_alone and len(within := differences.within_datasets(comparison)):
        names = {True: "jackknife t-test on the test rows", False: "corrected resampled t-test"}
        used = {names[differences.rests_on_rows(comparison, n)] for n in set(within["Data set"])}
        test = f"{' or '.join(sorted(used))} {level}"
        caption = f"{test}. The correction covers the pairs of one data set."
        tables.append(_pair_table(comparison, "t-tests", caption, within))
        if too_few:
            own = within[(within["Method"] == hero) & within["Rival"].isin(comparison.ranks)]
            standings = dict(iter(own.groupby("Data set", sort=False)))
            verdicts = pd.Series({name: _verdict(tests) for name, tests in standings.items()})
            for verdict, where in verdicts.groupby(verdicts, sort=False):
                sentences.append(f"On {joined(where.index)}, {hero} {verdict}.")
            sentences.append(f"Within a data set, this rests on the {test}.")

    if standings:
        charts.append(_intervals(comparison, standings, hero))
    return " ".join(sentences), [*charts, *tables, *_tallies(comparison), *_ratings(comparison)]


def _verdict(tests: pd.DataFrame) -> str:
    if np.isinf(tests["Upper"]).all():
        return "cannot be tested, since the score rests on a single row, group or stretch of time"
    better, worse, close = (tests["Rival"][tests["Outcome"] == sign] for sign in (1, -1, 0))
    if len(close) == len(tests):
        return "does not differ significantly from any other method"
    sides = {"better than": better, "worse than": worse}
    apart = ", and ".join(f"{side} {joined(names)}" for side, names in sides.items() if len(names))
    but = f", but does not differ significantly from {joined(close)}" if len(close) else ""
    return f"is significantly {apart}{but}"


def _rank_diagram(comparison: Comparison, tests: pd.DataFrame, bars: str) -> Chart:
    ranks = comparison.mean_ranks
    close = tests.loc[tests[P_HOLM] >= comparison.alpha, ["Method", "Rival"]].to_numpy()
    if comparison.control:
        groups = [ranks.index[ranks.index.isin(close.ravel())].tolist()] if len(close) else []
        bars += f" Only pairs with the control, {comparison.control}, are tested."
    else:
        groups = indistinct_groups(list(ranks.index), set(map(frozenset, close)))
    caption = f"Mean ranks over {count(len(comparison.ranks), 'data set')}; 1 is best. {bars}"
    draw = partial(draw_critical_difference, ranks, groups, looks(comparison.methods))
    return Chart(f"{comparison.stem}-critical-difference", caption, draw, for_column=True)


def _intervals(comparison: Comparison, standings: dict[str, pd.DataFrame], hero: str) -> Chart:
    title = comparison.metric.title
    caption = (
        f"{title} of {hero} minus that of each rival, with {percent(1 - comparison.alpha)} "
        "intervals that are not corrected for the number of pairs. A filled dot is a significant "
        f"lead (blue) or deficit (orange). The shade covers ±{comparison.rope:g}."
    )
    draw = partial(draw_intervals, standings, title, hero, comparison.rope)
    return Chart(f"{comparison.stem}-differences", caption, draw, for_column=True)


def _pair_table(
    comparison: Comparison, name: str, caption: str, tests: pd.DataFrame
) -> ReportTable:
    values = tests.drop(columns="Outcome").set_index(list(tests.loc[:, :"Rival"]))
    decimals = 1 + wording.score_decimals(comparison.means.abs().median(axis=None))
    formats = dict.fromkeys(INTERVAL, lambda value: wording.signed(value, decimals))
    formats |= {"p": p_value, P_HOLM: p_value} | dict.fromkeys(CHANCES, two_decimals)
    return ReportTable(
        f"{comparison.stem}-{name}",
        f"{comparison.metric.title} of the method minus that of the rival, with its uncorrected "
        f"{percent(1 - comparison.alpha)} interval. Significant p-values are bold: {caption}"
        + comparison.fewer_folds,
        values,
        formats,
        best=values[[P_HOLM]] < comparison.alpha,
        folded=f"The {name} of all pairs" * (len(tests) > _MOST_OPEN_ROWS),
    )


def _tallies(comparison: Comparison) -> Blocks:
    """Wins, and the sign and Wilcoxon tests of each pair, on the data sets that both finished."""
    methods, losses = comparison.methods, {k: v.to_numpy() for k, v in comparison.losses.items()}
    tallies = {(a, b): statistics.tally(losses[a] - losses[b]) for a, b in permutations(methods, 2)}
    rows = {}
    for a, b in differences.pairs(comparison, methods):
        gaps, (wins, ties, lost) = (losses[a] - losses[b]).round(12), tallies[a, b]
        if len(gaps := gaps[~np.isnan(gaps)]):
            p_values = statistics.sign_test(wins, lost), statistics.wilcoxon_test(gaps)
            rows[a, b] = len(gaps), wins, ties, lost, *p_values
    if len(comparison.datasets) == 1 or not rows:
        return
    cells = [["/".join(map(str, tallies.get((a, b), ()))) for b in methods] for a in methods]
    yield ReportTable(
        f"{comparison.stem}-wins",
        "Wins/ties/losses of the row's method against the column's, over the data sets that "
        f"both finished. Means that agree to {TIE_DIGITS} significant digits tie.",
        keyed(tallies, ["method", "rival"], ["wins", "ties", "losses"]),
        pd.DataFrame(cells, pd.Index(methods, name="Method"), methods),
    )
    columns = ["Data sets", "Wins", "Ties", "Losses", "Sign test", "Wilcoxon"]
    tests = keyed(rows, ["Method", "Rival"], columns)
    for test in columns[-2:]:
        tests.insert(tests.columns.get_loc(test) + 1, f"{test}, Holm", statistics.holm(tests[test]))
    caption = (
        "For reference: exact two-tailed p-values over the data sets that both methods finished, "
        f"plain and with Holm's correction for the {count(len(tests), 'pair')}."
    )
    if len(comparison.ranks) > 1 and len(comparison.mean_ranks) > 2:
        p = statistics.friedman_test(comparison.ranks)
        caption += f" Friedman's test of the ranks gives {wording.p_equals(p)}."
    formats = dict.fromkeys(tests.select_dtypes(float), p_value)
    title = "Sign, Wilcoxon and Friedman tests"
    yield ReportTable(f"{comparison.stem}-tests", caption, tests, formats, folded=title)


def _ratings(comparison: Comparison) -> Blocks:
    """Each data set is a race. A method that did not finish one stays out of only that race."""
    filled = comparison.on_failure == "rank-last"
    ranks = comparison.ranks if filled else comparison.losses.rank(axis=1)
    if len(ranks := ranks[ranks.count(axis=1) > 1]) < 2:
        return
    positions = ranks.stack().dropna()
    races = positions.index.to_frame(index=False, name=["case", "item"])
    board = rate(ItemRanker(), races, positions.to_numpy()).astype({"cases": int})
    caption = (
        f"Plackett-Luce ratings from the order by {comparison.metric.title} on each data set, with "
        "95% intervals for skill and rank. A lead of 1 in skill means winning on 73% of data sets."
    )
    if "group" in board:
        caption += " Groups of methods that never finished the same data set are rated apart."
    board.columns = board.columns.str.replace("_", " ").str.capitalize()
    values = board.rename(columns={"Cases": "Data sets"}).rename_axis("Method")
    formats = dict.fromkeys(["Skill", "Lower", "Upper"], two_decimals)
    yield ReportTable(f"{comparison.stem}-ratings", caption, values, formats)
