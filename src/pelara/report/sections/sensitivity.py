"""How LR-GMM's tau depends on its initial centres, its widths and its clusterer."""

from collections import defaultdict
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from pelara.report.comparison import Comparison, main_comparison
from pelara.report.document import Blocks, Chart, Finding
from pelara.report.methods import find, variants
from pelara.report.plots.style import GREY, INK, Look, add_legend, label_rows, looks, panels
from pelara.report.sections.inputs import overview
from pelara.report.tables import score_table
from pelara.report.wording import count, each_with, signed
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


def blocks(results: StudyResults) -> Blocks:
    study = results.companion or results
    comparison = main_comparison(study, "ranking", "tau")
    method = find(study, "GaussianMixtureRanker")
    if comparison is None or method is None or not (changes := _changes(comparison, method)):
        return
    yield (
        f"Each variant changes one choice of {method} and keeps the rest; the table of methods "
        f"gives its settings. {overview(study)}"
    )
    caption = "Left of the line, a variant is worse than the default."
    yield Chart("sensitivity", caption, partial(_draw, changes, method))
    yield score_table(comparison, "sensitivity", comparison.metric, folded="Tau of each variant")
    strongest = max(changes, key=lambda title: changes[title].mean().abs().max())
    details = [
        f"{title}, on {count(len(change), 'set')}: {', '.join(each_with(change.mean(), signed))}"
        for title, change in changes.items()
    ]
    yield Finding(
        f"Among the variants tried, LR-GMM is most sensitive to its {strongest.lower()}.",
        f"Mean change of tau from the default. {'. '.join(details)}.",
    )


def _changes(comparison: Comparison, method: str) -> dict[str, pd.DataFrame]:
    """Per aspect, each value's tau minus the default's, on the sets that all values finished."""
    entries, aspects = comparison.results.methods, defaultdict[str, dict[str, pd.Series]](dict)
    default = entries[method].get("params", {}).items()
    for name, key in variants(comparison.results, method).items():
        changed = [
            item[0] for item in entries[name].get("params", {}).items() if item not in default
        ]
        aspect = _ASPECTS.get(changed[0], changed[0]) if changed else "Other choices"
        aspects[aspect][key] = comparison.means[name] - comparison.means[method]
    found = {k: pd.DataFrame(v).dropna(axis=1, how="all").dropna() for k, v in aspects.items()}
    return {title: change for title, change in found.items() if not change.empty}


def _draw(changes: dict[str, pd.DataFrame], method: str) -> Figure:
    heights = [change.shape[1] + 0.2 for change in changes.values()]
    height = 0.24 * sum(heights) / len(heights) + 0.35
    figure, grid = panels(len(changes), height, columns=1, sharex=True, height_ratios=heights)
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
    return figure
