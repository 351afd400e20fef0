"""`AutoRanker` against the best tau that any method has published for each data set."""

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import Comparison, comparisons
from pelara.report.document import Chart, Finding, ReportTable, Section
from pelara.report.methods import find
from pelara.report.plots.margins import draw_margins, label_rows
from pelara.report.plots.style import panels
from pelara.report.sections.published_tau import best_for, deletion, source_table
from pelara.report.wording import count, naming, score, signed
from pelara.study.evaluation.results import StudyResults
from pelara.study.published.tables import SOURCES


def section(results: StudyResults) -> Section:
    part = Section("Against the published records")
    if (contender := find(results, "AutoRanker")) is None:
        return part
    margins, sources = {}, set()
    for comparison in comparisons(results, "ranking", "tau"):
        if contender not in comparison.methods:
            continue
        best = best_for(comparison)
        # The records have three decimals at most, so more of ours would decide nothing.
        margin = (comparison.means[contender].round(3) - best["tau"]).round(3)
        if margin.notna().any():
            margins[comparison.missing] = margin
            sources |= set(best["source"].dropna())
            part.contents.append(_table(comparison, contender, best, margin))
            part.findings.append(_finding(comparison, contender, best["tau"], margin))
    if margins:
        part.contents.insert(0, _chart(contender, pd.DataFrame(margins).dropna(how="all")))
        part.contents.append(source_table("ranking-records-sources", sources))
    return part


def _table(
    comparison: Comparison, contender: str, best: pd.DataFrame, margin: pd.Series
) -> ReportTable:
    def holder(row: pd.Series) -> str:
        source = SOURCES[row["source"]]
        return f"{row['method']} ({source.short}{', second-hand' * bool(source.via)})"

    values = comparison.means[[contender]].assign(
        **{
            "Best published": best["tau"],
            "Margin": margin,
            "Held by": best.dropna().apply(holder, axis=1),
        }
    )
    table = ReportTable.of(
        f"{comparison.stem}-records",
        f"Kendall's tau {deletion(comparison)}. Bold where it meets the record to three decimals.",
        values,
        {"Best published": score, "Margin": signed},
        best=(margin >= 0).to_frame(contender),
        prose=["Held by"],
    )
    table.text[contender] = tables.cell_text(comparison, comparison.means, score)[contender]
    return table


def _finding(
    comparison: Comparison, contender: str, records: pd.Series, margin: pd.Series
) -> Finding:
    compared = margin.dropna()
    short = compared[compared < 0].sort_values()
    unfinished = records.dropna().index.difference(compared.index)
    evidence = (
        f"Mean tau over these sets is {score(comparison.means[contender][compared.index].mean())}, "
        f"against {score(records[compared.index].mean())} for the best method of each."
        + naming("Short of the record:", (f"{name} ({signed(by)})" for name, by in short.items()))
        + naming("Not finished:", unfinished)
    )
    return Finding(
        f"{deletion(comparison).capitalize()}, {contender} meets the best published tau on "
        f"{(compared >= 0).sum()} of {count(len(compared), 'data set')}.",
        evidence,
    )


def _chart(contender: str, margins: pd.DataFrame) -> Chart:
    margins = margins.sort_values(margins.columns[0], ascending=False)
    margins = margins.loc[margins.isna().sum(axis=1).sort_values(kind="stable").index]
    n_rates = margins.shape[1]
    figure, grid = panels(n_rates, 0.2 * len(margins) + 0.5, n_rates, sharex=True, sharey=True)
    for axes, (rate, margin) in zip(grid, margins.items(), strict=True):
        draw_margins(axes, margin, 0, signed)
        label_rows(axes, margins.index)
        setting = f"{wording.percent(rate)} deleted" if rate else "Complete"
        axes.set_title(f"{setting}: {(margin >= 0).sum()} of {margin.count()} met")
        axes.locator_params(axis="x", nbins=4)
    low, high = min(margins.min(axis=None), 0), max(margins.max(axis=None), 0)
    span = max(high - low, 0.01)
    grid[0].set_xlim(low - 0.05 * span, high + 0.3 * span)
    figure.supxlabel(
        f"Kendall's tau of {contender} minus the best published value", fontsize="medium"
    )
    caption = (
        "Blue bars meet or beat the record, and orange bars fall short. An empty row has no "
        "published value at that deletion rate, or no result."
    )
    return Chart("ranking-records", caption, figure)
