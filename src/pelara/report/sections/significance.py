"""Which differences between methods are more than chance, for the general comparison."""

import pandas as pd

from pelara.report import wording
from pelara.report.comparison import TIE_DIGITS, Comparison
from pelara.report.document import Block, Chart, Table
from pelara.report.plots.critical_difference import draw_critical_difference
from pelara.report.plots.style import looks
from pelara.report.wording import count, listing, p_value
from pelara.study import statistics
from pelara.study.statistics import ALPHA

FEWEST_DATASETS = 6
"""With fewer, even a clean sweep has p > 0.05 in the sign and Wilcoxon tests."""

_MOST_OPEN_ROWS = 20


def blocks(comparison: Comparison) -> list[Block]:
    found: list[Block] = []
    n_datasets, n_methods = comparison.ranks.shape
    if n_datasets > 1 and n_methods > 2:
        found.append(_rank_diagram(comparison))
    if len(comparison.datasets) > 1 and len(comparison.tests_across_datasets):
        found += [_tally_matrix(comparison), _tests_across(comparison)]
    if n_datasets < FEWEST_DATASETS and len(comparison.tests_within_datasets):
        found.append(_tests_within(comparison))
    return found


def lead_of(comparison: Comparison, best: str) -> str:
    """Say over which rivals the best method's lead is significant."""
    n_datasets = len(comparison.ranks)
    if n_datasets == 1:
        tests, p_column = comparison.tests_within_datasets, "t_holm"
        test = "corrected resampled t-test"
    elif n_datasets >= FEWEST_DATASETS:
        tests, p_column, test = comparison.tests_across_datasets, "wilcoxon_holm", "Wilcoxon test"
    else:
        return "No test across so few data sets can be significant, so each has its own t-tests."
    p_values = pd.concat(
        [
            tests[tests["method"] == best].set_index("rival")[p_column],
            tests[tests["rival"] == best].set_index("method")[p_column],
        ]
    )[comparison.mean_ranks.index.drop(best)]
    apart, close = p_values.index[p_values < ALPHA], p_values.index[p_values >= ALPHA]
    method = f"({test} with Holm's correction, at the {wording.percent(ALPHA)} level)"
    if apart.empty:
        return f"It does not differ significantly from any other method {method}."
    but = f", but not from {listing(close)}" if len(close) else ""
    return f"It differs significantly from {listing(apart)}{but} {method}."


def _rank_diagram(comparison: Comparison) -> Chart:
    n_datasets, n_methods = comparison.ranks.shape
    critical = statistics.critical_difference(n_methods, n_datasets)
    p = statistics.friedman_test(comparison.ranks)
    outcome = "the ranks differ" if p < ALPHA else "no evidence that the ranks differ"
    caption = (
        f"Mean ranks over {count(n_datasets, 'data set')}; 1 is best. Friedman test: "
        f"{wording.p_equals(p)}, so {outcome}. A thick bar joins methods that Nemenyi's test "
        f"cannot tell apart at the {wording.percent(ALPHA)} level."
    )
    figure = draw_critical_difference(comparison.mean_ranks, critical, looks(comparison.methods))
    return Chart(f"{comparison.stem}-critical-difference", caption, figure)


def _tally_matrix(comparison: Comparison) -> Table:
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
    return Table(f"{comparison.stem}-wins", caption, text, values)


def _tests_across(comparison: Comparison) -> Table:
    p_columns = {
        "sign": "Sign test",
        "sign_holm": "Sign test, Holm",
        "wilcoxon": "Wilcoxon",
        "wilcoxon_holm": "Wilcoxon, Holm",
    }
    counts = {"datasets": "Data sets", "wins": "Wins", "ties": "Ties", "losses": "Losses"}
    tests = comparison.tests_across_datasets.set_index(["method", "rival"])
    values = tests[[*counts, *p_columns]].rename(columns=counts | p_columns)
    is_open = len(comparison.datasets) >= FEWEST_DATASETS and len(tests) <= _MOST_OPEN_ROWS
    return Table.of(
        f"{comparison.stem}-tests",
        "Exact two-tailed p-values over data sets, plain and with Holm's correction for the "
        f"{count(len(tests), 'pair')}. Corrected values below {ALPHA} are bold.",
        values.rename_axis(["Method", "Rival"]),
        dict.fromkeys(p_columns.values(), p_value),
        best=values.filter(like="Holm") < ALPHA,
        folded="" if is_open else "Sign and Wilcoxon tests",
    )


def _tests_within(comparison: Comparison) -> Table:
    names = {"folds": "Folds", "gap": "Difference", "t": "p", "t_holm": "p, Holm"}
    tests = comparison.tests_within_datasets.set_index(["dataset", "method", "rival"])
    values = tests.rename(columns=names).rename_axis(["Data set", "Method", "Rival"])
    return Table.of(
        f"{comparison.stem}-t-tests",
        "Corrected resampled t-tests (Nadeau and Bengio), which allow for folds sharing training "
        "rows. The difference is the method's mean minus the rival's. Holm's correction covers "
        f"the pairs of one data set, and values below {ALPHA} are bold.",
        values,
        {"Difference": "{:+.4f}".format, "p": p_value, "p, Holm": p_value},
        best=values[["p, Holm"]] < ALPHA,
        folded="t-tests on each data set" if len(tests) > _MOST_OPEN_ROWS else "",
    )
