"""Tables of data sets by methods, which several sections need."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from pelara.report import wording
from pelara.report.comparison import POOLED, Comparison, best_cells
from pelara.report.document import ReportTable
from pelara.report.wording import score_decimals
from pelara.study.config.metrics import Metric

BASELINE = "No-feature baseline"
_SMALLEST_SCORE = 1e-6

Beside = Mapping[str, pd.DataFrame]
"""Further data sets by methods, such as published values, under the word that heads them."""


def cell_text(
    comparison: Comparison, values: pd.DataFrame, show: Callable[[float], str]
) -> pd.DataFrame:
    """Each value as text, or else the reason why there is none."""
    text, failed = as_text(values, show), comparison.failed
    for row, column in np.argwhere(failed):
        planned = comparison.planned.iat[row, column]
        text.iat[row, column] = f"failed {failed.iat[row, column]}/{planned}"
    return text


def as_text(values: pd.DataFrame, show: Callable[[float], str]) -> pd.DataFrame:
    return values.map(lambda value: wording.ABSENT if pd.isna(value) else show(value))


def with_spread(text: pd.DataFrame, means: pd.DataFrame, spread: pd.DataFrame) -> pd.DataFrame:
    """Append the standard deviation, with as many decimals as its mean has."""

    def show(cell: str, mean: float, deviation: float) -> str:
        return cell if np.isnan(deviation) else f"{cell}±{deviation:.{score_decimals(mean)}f}"

    cells = np.vectorize(show, otypes=[object])(text, means, spread)
    return pd.DataFrame(cells, text.index, text.columns)


def interleave(own: pd.DataFrame, beside: Beside) -> pd.DataFrame:
    """Follow each method's column with its columns from the other tables."""
    columns = []
    for method in own:
        columns.append(own[method])
        for word, table in beside.items():
            if method in table:
                columns.append(table[method].rename(f"{method} {word}"))
    return pd.concat(columns, axis=1)


def score_text(comparison: Comparison, metric: str) -> pd.DataFrame:
    means = comparison.summarise(metric)
    text = cell_text(comparison, means, wording.score)
    return with_spread(text, means, comparison.summarise(metric, "std"))


def score_table(
    comparison: Comparison, name: str, metric: Metric, spread: bool = True, folded: str = ""
) -> ReportTable:
    """Means with each data set's best in bold, the baseline, and the mean ranks if it decides."""
    means, deviations = comparison.summarise(metric.name), comparison.summarise(metric.name, "std")
    text, values = cell_text(comparison, means, wording.score), means
    unit = "repeats, each with its predictions pooled" if metric.name == POOLED else "folds"
    what = f", mean over {unit}" if comparison.planned.max(axis=None) > 1 else " on the test rows"
    if spread:
        text, values = with_spread(text, means, deviations), interleave(means, {"sd": deviations})
        if deviations.notna().any(axis=None):
            what = f", mean ± standard deviation over {unit}"
    # The baseline is scored fold by fold, so it does not compare with a pooled score.
    baseline = comparison.baseline(metric.name).to_frame(BASELINE)
    if metric.name != POOLED and BASELINE not in means and baseline.notna().any(axis=None):
        text, values = text.join(as_text(baseline, wording.score)), values.join(baseline)
    best = best_cells(means, metric.higher_is_better)
    if with_ranks := metric == comparison.metric and min(comparison.ranks.shape) > 1:
        ranks = comparison.mean_ranks.reindex(text.columns).to_frame("Mean rank").T
        text = pd.concat([text, as_text(ranks, wording.two_decimals)]).rename_axis("Data set")
        best = pd.concat([best, best_cells(ranks, show=wording.two_decimals)[best.columns]])
    bold = ", and the best is bold" if len(comparison.methods) > 1 else ""
    caption = f"{metric.title}{what}. {metric.better.capitalize()} is better{bold}."
    if with_ranks and len(comparison.ranks) < len(means):
        caption += f" The ranks are over {len(comparison.ranks)} of these data sets."
    undefined = means.index[means.isna().all(axis=1) & (comparison.failed == 0).all(axis=1)]
    if metric == comparison.metric:
        caption += wording.naming("It is undefined on the test rows of some fold of", undefined)
    return ReportTable(
        name, caption, text, values, best, quoted=[BASELINE], footer=with_ranks, folded=folded
    )


def cost_table(
    comparison: Comparison, column: str, name: str, title: str, show: Callable[[float], str]
) -> ReportTable:
    means = comparison.summarise(column)
    unit = "bytes" if column == "model_bytes" else f"{comparison.clock} seconds"
    caption = f"{title} per fold, mean over folds. The CSV file is in {unit}."
    text = cell_text(comparison, means, show)
    return ReportTable(name, caption, text, means, best_cells(means, show=show), folded=title)


def relative_to(values: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each row divided by its value in one column. A perfect score of 0 keeps ratios finite."""
    floored = values.clip(lower=_SMALLEST_SCORE)
    return floored.div(floored[column], axis=0)


def geometric_mean(values: pd.DataFrame) -> pd.Series:
    """Of each column, over the rows where it has a value."""
    return (values ** (1 / values.count())).prod(min_count=1)
