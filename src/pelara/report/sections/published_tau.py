"""Kendall's tau of each method beside the values that others report for the same method."""

from collections.abc import Iterable

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import Comparison, best_cells, comparisons
from pelara.report.document import Finding, ReportTable, Section
from pelara.report.methods import find
from pelara.report.wording import count, percent
from pelara.study.evaluation.results import StudyResults
from pelara.study.published.tables import SOURCES, best_published_tau, published_tau

# Our estimator and its parameters, then for each kind of column the source and its name there.
_COUNTERPARTS: list[tuple[str, dict[str, str], dict[str, tuple[str, str]]]] = [
    ("PairwiseRanker", {}, {"published": ("huellermeier-2008", "RPC")}),
    (
        "NeighborsRanker",
        {"model": "plackett-luce"},
        {"published": ("cheng-2010", "IB-PL"), "scikit-lr": ("scikit-lr", "IB-PL")},
    ),
    (
        "NeighborsRanker",
        {"model": "mallows"},
        {"published": ("cheng-2010", "IB-M"), "scikit-lr": ("scikit-lr", "IB-M")},
    ),
]


def section(results: StudyResults) -> Section:
    part = Section("Beside published values")
    sources: set[str] = set()
    for comparison in comparisons(results, "ranking", "tau"):
        best = best_for(comparison)
        if best["tau"].isna().all():
            continue
        quoted = _counterparts(comparison)
        sources |= {*best["source"].dropna(), *quoted["source"]}
        part.contents.append(_table(comparison, quoted, best))
        part.findings += _gaps(comparison, quoted)
    if sources:
        part.contents.append(source_table("published-sources", sources))
    return part


def best_for(comparison: Comparison) -> pd.DataFrame:
    """The best published tau, method and source for each data set, NaN where none is known."""
    best = best_published_tau()
    best = best[best["missing"] == comparison.missing].set_index("dataset")
    return best.reindex(comparison.means.index)


def deletion(comparison: Comparison) -> str:
    rate = comparison.missing
    return f"with {percent(rate)} of training labels deleted" if rate else "with no labels deleted"


def source_table(name: str, keys: Iterable[str]) -> ReportTable:
    used = [source for key, source in SOURCES.items() if key in set(keys)]
    values = pd.DataFrame(
        [(source.citation, source.via or None) for source in used],
        pd.Index([source.short for source in used], name="Source"),
        ["Citation", "Second-hand, from"],
    )
    caption = (
        "Sources of the published values. They used other folds and other deleted labels, so "
        "small differences mean little."
    )
    return ReportTable.of(name, caption, values, prose=list(values))


def _counterparts(comparison: Comparison) -> pd.DataFrame:
    links = pd.DataFrame(
        [
            (find(comparison.results, estimator, **params), kind, source, method)
            for estimator, params, kinds in _COUNTERPARTS
            for kind, (source, method) in kinds.items()
        ],
        columns=["ours", "kind", "source", "method"],
    )
    quoted = links.merge(published_tau())
    in_study = quoted["ours"].isin(comparison.methods) & quoted["dataset"].isin(comparison.datasets)
    return quoted[in_study & (quoted["missing"] == comparison.missing)]


def _table(comparison: Comparison, quoted: pd.DataFrame, best: pd.DataFrame) -> ReportTable:
    means = comparison.means
    beside = {
        kind: rows.pivot(index="dataset", columns="ours", values="tau").reindex(means.index)
        for kind, rows in quoted.groupby("kind")
    }
    record = best["tau"].to_frame("Best published")
    text = tables.interleave(
        tables.cell_text(comparison, means, wording.score),
        {kind: tables.as_text(values, wording.score) for kind, values in beside.items()},
    ).join(tables.as_text(record, wording.score))
    return ReportTable(
        f"{comparison.stem}-published",
        f"Kendall's tau {deletion(comparison)}, beside what others report for the same method "
        "(second-hand, from scikit-lr's transcription), scikit-lr's own rerun, and the best that "
        "any method has published. This run's best is bold.",
        text,
        tables.interleave(means, beside).join(record),
        best_cells(means, higher_is_better=True),
        quoted=text.columns.difference(means.columns).tolist(),
    )


def _gaps(comparison: Comparison, quoted: pd.DataFrame) -> list[Finding]:
    gaps, phrases = [], []
    for (method, source), rows in quoted.groupby(["ours", "source"], sort=False):
        gap = (comparison.means[method] - rows.set_index("dataset")["tau"]).dropna()
        if len(gap):
            gaps.append(gap.mean())
            phrases.append(
                f"{method} {wording.signed(gap.mean())} against {SOURCES[source].short} "
                f"({count(len(gap), 'set')})"
            )
    if not gaps:
        return []
    lead = (
        f"{deletion(comparison).capitalize()}, mean tau differs by {wording.signed(min(gaps))} "
        f"to {wording.signed(max(gaps))} from what others report for the same methods."
    )
    return [Finding(lead, f"{'; '.join(phrases)}.")]
