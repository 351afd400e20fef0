"""Tables of data sets by methods, which several sections need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pelara.report import wording
from pelara.report.comparison import POOLED, Comparison
from pelara.report.document import ReportTable
from pelara.report.wording import Format, as_text, score
from pelara.study.config.metrics import Metric

BASELINE = "No-feature baseline"


def keyed(rows: Mapping[Any, Any], keys: Sequence[str], columns: Any = None) -> pd.DataFrame:
    """A table of these rows, whose tuples of `keys` are its index."""
    index = pd.MultiIndex.from_tuples(list(rows), names=keys)
    return pd.DataFrame(list(rows.values()), index, columns)


def best_of(values: Any, higher_is_better: bool = False, show: Format = score) -> list[bool]:
    """Which values `show` prints like the best one, if there is a contest."""
    known = [value for value in values if pd.notna(value)]
    best = show((max if higher_is_better else min)(known)) if len(known) > 1 else None
    return [pd.notna(value) and show(value) == best for value in values]


def best_cells(
    means: pd.DataFrame, higher_is_better: bool = False, show: Format = score
) -> pd.DataFrame:
    """The best of each row."""
    rows = [best_of(row, higher_is_better, show) for row in means.to_numpy().tolist()]
    return pd.DataFrame(rows, means.index, means.columns)


def cell_text(comparison: Comparison, values: pd.DataFrame, show: Format = score) -> pd.DataFrame:
    """Each value as text, or else the reason why there is none."""
    text = as_text(values, show)
    for cell, failed, planned in comparison.failures.query("failed > 0").itertuples():
        text.at[cell] = f"failed {failed}/{planned}"
    return text


def with_spread(text: pd.DataFrame, means: pd.DataFrame, spread: pd.DataFrame) -> pd.DataFrame:
    """Append the standard deviation, with as many decimals as its mean has."""

    def show(cell: str, mean: float, sd: float) -> str:
        return cell if np.isnan(sd) else f"{cell}±{sd:.{wording.score_decimals(mean)}f}"

    cells = np.vectorize(show, otypes=[object])(text, means, spread)
    return pd.DataFrame(cells, text.index, text.columns, object)


def interleave(own: pd.DataFrame, beside: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Follow each method's column with its columns from other tables, each headed by its word."""
    parts = [own, *(table.add_suffix(f" {word}") for word, table in beside.items())]
    methods = [method for table in (own, *beside.values()) for method in table]
    order = np.argsort(own.columns.get_indexer(methods), kind="stable")
    return pd.concat(parts, axis=1).iloc[:, order]


def beside_quoted(
    comparison: Comparison,
    name: str,
    caption: str,
    quoted: pd.DataFrame,
    beside: Mapping[str, pd.DataFrame],
) -> ReportTable:
    """The means, each method's followed by its values in `beside`, and then `quoted` columns."""
    means = comparison.means
    theirs = {word: as_text(values, score) for word, values in beside.items()}
    text = interleave(cell_text(comparison, means), theirs).join(as_text(quoted, score))
    values = interleave(means, beside).join(quoted)
    best = best_cells(means, comparison.metric.higher_is_better)
    caption += comparison.fewer_folds
    return ReportTable(name, caption, values, text, best, quoted=list(text.columns.drop(means)))


def score_table(
    comparison: Comparison, name: str, metric: Metric, spread: bool = True, folded: str = ""
) -> ReportTable:
    """Means with each data set's best in bold, the baseline, and the mean ranks if it decides."""
    means, deviations = comparison.summarise(metric.name), comparison.summarise(metric.name, "std")
    text, values = cell_text(comparison, means), means
    unit = "repeats, each with its predictions pooled" if metric.name == POOLED else "folds"
    what = f", mean over {unit}" if comparison.n_folds.max() > 1 else " on the test rows"
    if spread:
        text, values = with_spread(text, means, deviations), interleave(means, {"sd": deviations})
        if deviations.notna().any(axis=None):
            what = f", mean ± standard deviation over {unit}"
    bold = ", and the best is bold" if len(comparison.methods) > 1 else ""
    caption = f"{metric.title}{what}. {metric.better.capitalize()} is better{bold}."
    caption += comparison.fewer_folds
    # The baseline is scored fold by fold, so it does not compare with a pooled score.
    baseline = comparison.baseline(metric.name).to_frame(BASELINE)
    if metric.name != POOLED and BASELINE not in means and baseline.notna().any(axis=None):
        text, values = text.join(as_text(baseline, score)), values.join(baseline)
        caption += " The baseline is over all folds." * bool(comparison.fewer_folds)
    best = best_cells(means, metric.higher_is_better)
    table = ReportTable(name, caption, values, text, best, quoted=[BASELINE], folded=folded)
    return _with_ranks(comparison, table) if metric == comparison.metric else table


def _with_ranks(comparison: Comparison, table: ReportTable) -> ReportTable:
    means, caption = comparison.means, table.caption
    if min(comparison.ranks.shape) > 1:
        ranks = comparison.mean_ranks.reindex(table.text.columns).to_frame("Mean rank").T
        text = pd.concat([table.text, as_text(ranks, wording.two_decimals)])
        best = pd.concat([table.best, best_cells(ranks[means.columns], show=wording.two_decimals)])
        table = replace(table, shown=text.rename_axis("Data set"), best=best, footer=1)
        if len(comparison.ranks) < len(means):
            caption += f" The ranks are over {len(comparison.ranks)} of these data sets."
    undefined = means.index[means.isna().all(axis=1) & (comparison.n_folds > 0)]
    caption += wording.naming("It is undefined on the test rows of some fold of", undefined)
    return replace(table, caption=caption)
