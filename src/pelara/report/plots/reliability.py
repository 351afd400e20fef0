"""Reliability diagrams: is a label given 80% right 80% of the time?"""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from pelara.metrics.probabilities import ReliabilityCurve, reliability_curve
from pelara.report.comparison import Comparison
from pelara.report.plots.style import FAINT, Look, add_legend, panels, short
from pelara.study.results import Predictions, StudyResults

Curves = dict[str, dict[str, ReliabilityCurve]]
"""By data set, then by the name of the line."""

FEWEST_ROWS = 10
CAPTION = (
    "Test predictions are put into ten bins by the probability of their top label. On the "
    "diagonal, that probability is the share of hits; below it, a method is too sure of itself. "
    f"Bins with fewer than {FEWEST_ROWS} predictions are not drawn."
)


def curves_of(results: StudyResults, comparison: Comparison, names: Mapping[str, str]) -> Curves:
    """The curves of some methods, under the names given, where they finished all folds."""
    curves: Curves = {}
    for dataset, method in comparison.means[list(names)].stack().dropna().index:
        if curve := top_label_curve(results.predictions(dataset, method, comparison.missing)):
            curves.setdefault(dataset, {})[names[method]] = curve
    return curves


def top_label_curve(predictions: Predictions | None) -> ReliabilityCurve | None:
    """For rankings, only rows that say which single label is first can count."""
    if predictions is None or predictions.proba is None:
        return None
    target, proba = predictions.target, predictions.proba
    if target.ndim == 2:
        first = target == target.min(axis=1, keepdims=True)
        known = first.sum(axis=1) == 1
        target, proba = first.argmax(axis=1)[known], proba[known]
    return reliability_curve(target, proba) if len(target) else None


def draw_reliability(curves: Curves, looks: dict[str, Look]) -> Figure:
    few = len(curves) <= 3
    columns = 3 if few else max(4, math.ceil(math.sqrt(1.5 * len(curves))))
    figure, grid = panels(len(curves), 2.5 if few else 8 / columns, columns)
    for index, (axes, (title, lines)) in enumerate(zip(grid, curves.items(), strict=True)):
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=2)
        for name, curve in lines.items():
            drawn = curve.n_rows >= FEWEST_ROWS
            look: Look = {**looks[name], "linewidth": 1.1, "markersize": 4 if few else 2.5}
            axes.plot(curve.confidence[drawn], curve.accuracy[drawn], clip_on=False, **look)
        # Ticks take most of the drawing time, so only the outer panels have them.
        ticks = np.linspace(0, 1, 3)
        axes.set_xticks(ticks if index >= len(curves) - columns else [])
        axes.set_yticks(ticks if index % columns == 0 else [])
        axes.set(xlim=(0, 1), ylim=(0, 1), title=short(title), box_aspect=1)
    figure.supxlabel("Probability given to the top label", fontsize="medium")
    figure.supylabel("Share of hits", fontsize="medium")
    drawn_names = {name for lines in curves.values() for name in lines}
    add_legend(figure, {name: look for name, look in looks.items() if name in drawn_names})
    return figure
