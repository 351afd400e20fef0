"""Kendall's tau beside published values: each method's own, and the best of any method."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from pelara.report import tables
from pelara.report.comparison import Comparison, all_comparisons
from pelara.report.document import Blocks, Chart, Finding, ReportTable
from pelara.report.methods import find
from pelara.report.plots.margins import draw_margins
from pelara.report.plots.style import label_rows, panels
from pelara.report.wording import count, each_with, naming, percent, score, signed
from pelara.study.evaluation.results import StudyResults
from pelara.study.published.tables import SOURCES, best_published_tau, published_tau

# Our estimator and its parameters, the heading of their column, its source, and the name there.
_COUNTERPARTS: list[tuple[str, dict[str, str], str, str, str]] = [
    ("PairwiseRanker", {}, "published", "huellermeier-2008", "RPC"),
    ("NeighborsRanker", {"model": "plackett-luce"}, "published", "cheng-2010", "IB-PL"),
    ("NeighborsRanker", {"model": "plackett-luce"}, "scikit-lr", "scikit-lr", "IB-PL"),
    ("NeighborsRanker", {"model": "mallows"}, "published", "cheng-2010", "IB-M"),
    ("NeighborsRanker", {"model": "mallows"}, "scikit-lr", "scikit-lr", "IB-M"),
]


def beside_counterparts(results: StudyResults) -> Blocks:
    links = [(find(results, kind, **params), *theirs) for kind, params, *theirs in _COUNTERPARTS]
    known = pd.DataFrame(links, columns=["ours", "kind", "source", "method"]).merge(published_tau())
    sources = set()
    for comparison, best in _with_records(results):
        quoted = known[known["missing"] == comparison.missing].set_index("dataset")
        quoted = quoted[quoted["ours"].isin(comparison.methods) & quoted.index.isin(best.index)]
        sources |= {*best["source"], *quoted["source"]}
        beside = {
            kind: rows.pivot(columns="ours", values="tau").reindex(best.index)
            for kind, rows in quoted.groupby("kind")
        }
        caption = (
            f"Kendall's tau {_deletion(comparison)}, beside what others report for the same method "
            "(second-hand, from scikit-lr's transcription), scikit-lr's own rerun, and the best "
            "that any method has published. This run's best is bold."
        )
        name, record = f"{comparison.stem}-published", best["tau"].to_frame("Best published")
        yield tables.beside_quoted(comparison, name, caption, record, beside)
        yield from _gaps(comparison, quoted)
    if sources:
        yield _source_table("published-sources", sources)


def against_records(results: StudyResults) -> Blocks:
    own, margins, sources = find(results, "AutoRanker") or "", {}, set[str]()
    for comparison, best in _with_records(results):
        if own in comparison.methods:
            # The records have three decimals at most, so more of ours would decide nothing.
            margin = (comparison.means[own].round(3) - best["tau"]).round(3)
            if margin.notna().any():
                margins[comparison.missing], sources = margin, sources | {*best["source"]}
                yield from _at_one_rate(comparison, own, best.assign(margin=margin))
    if margins:
        caption = (
            "Blue bars meet or beat the record, and orange bars fall short. An empty row has no "
            "published value at that deletion rate, or no result."
        )
        yield Chart("ranking-records", caption, partial(_draw, own, pd.DataFrame(margins)))
        yield _source_table("ranking-records-sources", sources)


def _with_records(results: StudyResults) -> list[tuple[Comparison, pd.DataFrame]]:
    """The comparisons that have any, with each data set's best `tau`, `method` and `source`."""
    records = best_published_tau().set_index("dataset")
    found = [
        (each, records[records["missing"] == each.missing].reindex(each.means.index))
        for each in all_comparisons(results, "ranking", "tau")
    ]
    return [(each, best) for each, best in found if best["tau"].notna().any()]


def _deletion(comparison: Comparison) -> str:
    rate = comparison.missing
    return f"with {percent(rate)} of training labels deleted" if rate else "with no labels deleted"


def _source_table(name: str, keys: set[str]) -> ReportTable:
    rows = [(s.short, s.citation, s.via or None) for key, s in SOURCES.items() if key in keys]
    values = pd.DataFrame(rows, columns=["Source", "Citation", "Second-hand, from"])
    caption = (
        "Sources of the published values. They used other folds and other deleted labels, so "
        "small differences mean little."
    )
    return ReportTable(name, caption, values.set_index("Source"), prose=list(values))


def _gaps(comparison: Comparison, quoted: pd.DataFrame) -> Blocks:
    gaps = {}
    for (method, source), rows in quoted.groupby(["ours", "source"], sort=False):
        if len(gap := (comparison.means[method] - rows["tau"]).dropna()):
            where = f"{SOURCES[source].short} ({count(len(gap), 'set')})"
            gaps[f"{method} {signed(gap.mean())} against {where}"] = gap.mean()
    if gaps:
        low, high = signed(min(gaps.values())), signed(max(gaps.values()))
        yield Finding(
            f"{_deletion(comparison).capitalize()}, mean tau differs by {low} to {high} from what "
            "others report for the same methods.",
            f"{'; '.join(gaps)}.",
        )


def _at_one_rate(comparison: Comparison, own: str, best: pd.DataFrame) -> Blocks:
    def holder(row: pd.Series) -> str:
        source = SOURCES[row["source"]]
        return f"{row['method']} ({source.short}{', second-hand' * bool(source.via)})"

    tau, records, margin = comparison.means[own], best["tau"], best["margin"]
    holders = best[records.notna()].apply(holder, axis=1)
    table = ReportTable(
        f"{comparison.stem}-records",
        f"Kendall's tau {_deletion(comparison)}. Bold where it meets the record to three decimals.",
        tau.to_frame().assign(**{"Best published": records, "Margin": margin, "Held by": holders}),
        {"Best published": score, "Margin": signed},
        best=(margin >= 0).to_frame(own),
        prose=["Held by"],
    )
    table.text[own] = tables.cell_text(comparison, comparison.means)[own]
    yield table
    compared, short = margin.notna(), margin[margin < 0].sort_values()
    yield Finding(
        f"{_deletion(comparison).capitalize()}, {own} meets the best published tau on "
        f"{(margin >= 0).sum()} of {count(compared.sum(), 'data set')}.",
        f"Mean tau over these sets is {score(tau[compared].mean())}, against "
        f"{score(records[compared].mean())} for the best method of each."
        + naming("Short of the record:", each_with(short, signed))
        + naming("Not finished:", tau.index[records.notna() & ~compared]),
    )


def _draw(own: str, margins: pd.DataFrame) -> Figure:
    margins = margins.dropna(how="all").sort_values(margins.columns[0], ascending=False)
    margins = margins.loc[margins.isna().sum(axis=1).sort_values(kind="stable").index]
    n_rates = margins.shape[1]
    figure, grid = panels(n_rates, 0.2 * len(margins) + 0.5, n_rates, sharex=True, sharey=True)
    for axes, (rate, margin) in zip(grid, margins.items(), strict=True):
        draw_margins(axes, margin, 0, signed)
        label_rows(axes, margins.index)
        setting = f"{percent(rate)} deleted" if rate else "Complete"
        axes.set_title(f"{setting}: {(margin >= 0).sum()} of {margin.count()} met")
        axes.locator_params(axis="x", nbins=4)
    low, high = min(margins.min(axis=None), 0), max(margins.max(axis=None), 0)
    span = max(high - low, 0.01)
    grid[0].set_xlim(low - 0.05 * span, high + 0.3 * span)
    figure.supxlabel(f"Kendall's tau of {own} minus the best published value", fontsize="medium")
    return figure
