"""Tables of data sets by methods, which several sections need."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from pelara.report import wording
from pelara.report.comparison import Comparison, best_cells
from pelara.report.document import Table
from pelara.report.wording import score_decimals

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
    comparison: Comparison, name: str, caption: str, metric: str | None = None, folded: str = ""
) -> Table:
    """Mean and standard deviation over folds, with each data set's best in bold."""
    metric = metric or comparison.metric
    means, spread = comparison.summarise(metric), comparison.summarise(metric, "std")
    text, values = score_text(comparison, metric), interleave(means, {"sd": spread})
    return Table(name, caption, text, values, best_cells(means, metric), folded=folded)


def cost_table(
    comparison: Comparison, column: str, name: str, title: str, show: Callable[[float], str]
) -> Table:
    means = comparison.summarise(column)
    unit = "bytes" if column == "model_bytes" else "seconds"
    caption = f"{title} per fold, mean over folds. The CSV file is in {unit}."
    text = cell_text(comparison, means, show)
    return Table(name, caption, text, means, best_cells(means, column), folded=title)


def relative_to(values: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each row divided by its value in one column. A perfect score of 0 keeps ratios finite."""
    floored = values.clip(lower=_SMALLEST_SCORE)
    return floored.div(floored[column], axis=0)


def geometric_mean(values: pd.DataFrame) -> pd.Series:
    """Of each column, over the rows where it has a value."""
    return (values ** (1 / values.count())).prod(min_count=1)
