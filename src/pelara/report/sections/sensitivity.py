"""How LR-GMM's tau depends on its initial centres, its widths and its clusterer."""

import pandas as pd

from pelara.report import tables
from pelara.report.comparison import Comparison, main_comparison
from pelara.report.document import Chart, Finding, Section
from pelara.report.plots.margins import label_rows
from pelara.report.plots.style import GREY, INK, Look, add_legend, looks, panels
from pelara.report.sections.inputs import design
from pelara.report.wording import count, signed
from pelara.study.evaluation.results import StudyResults

METHOD = "lr-gmm"
ASPECTS = {"init": "Initial centres", "width": "Widths", "clusterer": "Clusterer"}


def section(results: StudyResults) -> Section:
    part = Section("Sensitivity of LR-GMM")
    study = results.companion or results
    comparison = main_comparison(study, "ranking")
    if comparison is None or not (changes := _changes(comparison)):
        return part
    caption = "Kendall's tau of each variant, mean ± standard deviation over folds."
    part.blocks += [
        f"Each variant changes one choice of {METHOD} and keeps the rest; the table of methods "
        f"gives its settings. {design(study)}",
        _chart(changes),
        tables.score_table(comparison, "sensitivity", caption, folded="Tau of each variant"),
    ]
    part.findings.append(_finding(changes))
    return part


def _changes(comparison: Comparison) -> dict[str, pd.DataFrame]:
    """Per aspect, each value's tau minus the default's, on the sets that all values finished."""
    if METHOD not in comparison.methods:
        return {}
    gaps = comparison.means.sub(comparison.means[METHOD], axis=0)
    changes = {}
    for aspect, title in ASPECTS.items():
        prefix = f"{METHOD}/{aspect}-"
        values = {name: name.removeprefix(prefix) for name in gaps if name.startswith(prefix)}
        change = gaps[list(values)].rename(columns=values).dropna(axis=1, how="all").dropna()
        if not change.empty:
            changes[title] = change
    return changes


def _chart(changes: dict[str, pd.DataFrame]) -> Chart:
    n_values = [change.shape[1] for change in changes.values()]
    figure, grid = panels(
        len(changes),
        0.24 * sum(n_values) / len(changes) + 0.4,
        columns=1,
        sharex=True,
        height_ratios=[n + 0.2 for n in n_values],
    )
    datasets = dict.fromkeys(name for change in changes.values() for name in change.index)
    look = looks(datasets, linestyle="", alpha=0.8)
    mean_look: Look = {"color": INK, "marker": "|", "markersize": 13, "mew": 2.2, "linestyle": ""}
    for axes, (title, change) in zip(grid, changes.items(), strict=True):
        rows = range(change.shape[1])
        axes.axvline(0, color=GREY, linewidth=0.8)
        for dataset, gaps in change.iterrows():
            axes.plot(gaps.to_numpy(), rows, **look[dataset])
        axes.plot(change.mean().to_numpy(), rows, **mean_look)
        label_rows(axes, change.columns)
        axes.set_title(title)
        axes.grid(axis="y")
    grid[-1].set_xlabel(f"Kendall's tau minus that of {METHOD} at its defaults")
    add_legend(figure, look | {"mean": mean_look})
    return Chart("sensitivity", "Left of the line, a variant is worse than the default.", figure)


def _finding(changes: dict[str, pd.DataFrame]) -> Finding:
    means = {title: change.mean() for title, change in changes.items()}
    strongest = max(means, key=lambda title: means[title].abs().max())
    details = [
        f"{title}, on {count(len(changes[title]), 'set')}: "
        + ", ".join(f"{value} ({signed(gap)})" for value, gap in gaps.items())
        for title, gaps in means.items()
    ]
    return Finding(
        f"Among the variants tried, LR-GMM is most sensitive to its {strongest.lower()}.",
        f"Mean change of tau from the default. {'. '.join(details)}.",
    )
