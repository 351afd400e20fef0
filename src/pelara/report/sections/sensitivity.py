"""How LR-GMM's tau depends on its initial centres, its widths and its clusterer."""

from collections import defaultdict

import pandas as pd

from pelara.report import tables
from pelara.report.comparison import Comparison, main_comparison
from pelara.report.document import Chart, Finding, Section
from pelara.report.methods import find, variants
from pelara.report.plots.margins import label_rows
from pelara.report.plots.style import GREY, INK, Look, add_legend, looks, panels
from pelara.report.sections.inputs import design
from pelara.report.wording import count, signed
from pelara.study.evaluation.results import StudyResults

# The panel for a variant that changes this parameter. Any other parameter gets its own.
_ASPECTS = {
    "init": "Initial centres",
    "random_state": "Initial centres",
    "feature_width": "Widths",
    "ranking_width": "Widths",
    "clusterer": "Clusterer",
    "ranking_weight": "Clusterer",
    "max_steps": "Clusterer",
}


def section(results: StudyResults) -> Section:
    part = Section("Sensitivity of LR-GMM")
    study = results.companion or results
    comparison = main_comparison(study, "ranking", "tau")
    method = find(study, "GaussianMixtureRanker")
    if comparison is None or method is None or not (changes := _changes(comparison, method)):
        return part
    part.contents += [
        f"Each variant changes one choice of {method} and keeps the rest; the table of methods "
        f"gives its settings. {design(study)}",
        _chart(changes, method),
        tables.score_table(
            comparison, "sensitivity", comparison.metric, folded="Tau of each variant"
        ),
    ]
    part.findings.append(_finding(changes))
    return part


def _changes(comparison: Comparison, method: str) -> dict[str, pd.DataFrame]:
    """Per aspect, each value's tau minus the default's, on the sets that all values finished."""
    gaps = comparison.means.sub(comparison.means[method], axis=0)
    entries, aspects = comparison.results.methods, defaultdict[str, dict[str, str]](dict)
    default = entries[method].get("params", {}).items()
    for name, key in variants(comparison.results, method).items():
        changed = (
            p for p, value in entries[name].get("params", {}).items() if (p, value) not in default
        )
        parameter = next(changed, "Other choices")
        aspects[_ASPECTS.get(parameter, parameter)][name] = key
    changes = {}
    for title, values in aspects.items():
        change = gaps[list(values)].rename(columns=values).dropna(axis=1, how="all").dropna()
        if not change.empty:
            changes[title] = change
    return changes


def _chart(changes: dict[str, pd.DataFrame], method: str) -> Chart:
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
    grid[-1].set_xlabel(f"Kendall's tau minus that of {method} at its defaults")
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
