"""Reliability diagrams: is a label given 80% right 80% of the time?"""

import math

import numpy as np
from matplotlib.figure import Figure

from pelara.metrics.probabilities import ReliabilityCurve, reliability_curve
from pelara.report.plots.style import FAINT, Look, add_legend, in_column, panels, title_panel, width
from pelara.study.evaluation.results import Predictions

Curves = dict[str, dict[str, ReliabilityCurve]]
"""By data set, then by method."""

FEWEST_ROWS = 10
CAPTION = (
    "Test predictions are put into ten bins by the probability of their top label. On the "
    "diagonal, that probability is the share of hits; below it, a method is too sure of itself. "
    f"A bin with fewer than {FEWEST_ROWS} predictions joins its neighbour."
)


def top_label_curve(predictions: Predictions | None) -> ReliabilityCurve | None:
    """For rankings, only rows that say which single label is first can count."""
    if predictions is None or predictions.proba is None or predictions.proba.ndim != 2:
        return None
    target, proba = predictions.target, predictions.proba
    if target.ndim == 2:
        first = target == target.min(axis=1, keepdims=True)
        known = first.sum(axis=1) == 1
        target, proba = first.argmax(axis=1)[known], proba[known]
    return merge_sparse_bins(reliability_curve(target, proba)) if len(target) else None


def merge_sparse_bins(curve: ReliabilityCurve) -> ReliabilityCurve:
    """A point from three rows is noise, but leaving it out would hide a small set's misses."""
    starts, waiting = [0], 0
    for index, n_rows in enumerate(curve.n_rows):
        waiting += n_rows
        if min(waiting, curve.n_rows[index + 1 :].sum()) >= FEWEST_ROWS:
            starts.append(index + 1)
            waiting = 0
    merged = np.add.reduceat(curve.n_rows, starts)
    confidence, accuracy = (np.add.reduceat(mean * curve.n_rows, starts) for mean in curve[:2])
    return ReliabilityCurve(confidence / merged, accuracy / merged, merged)


def draw_reliability(curves: Curves, looks: dict[str, Look]) -> Figure:
    few = len(curves) <= (1 if in_column() else 3)
    columns = max(3 if few else 4, math.ceil(math.sqrt(1.5 * len(curves))))
    if in_column():
        columns = min(len(curves), 3 if len(curves) > 4 else 2)
    figure, grid = panels(len(curves), min(2.6, width() / columns), columns)
    for index, (axes, (title, lines)) in enumerate(zip(grid, curves.items(), strict=True)):
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=2)
        for name, curve in lines.items():
            look: Look = {**looks[name], "linewidth": 1.1, "markersize": 4 if few else 2.5}
            axes.plot(curve.confidence, curve.accuracy, clip_on=False, **look)
        # Ticks take most of the drawing time, so only the outer panels have them.
        ticks = np.linspace(0, 1, 3)
        axes.set_xticks(ticks if index >= len(curves) - columns else [])
        axes.set_yticks(ticks if index % columns == 0 else [])
        axes.set(xlim=(0, 1), ylim=(0, 1), box_aspect=1)
        title_panel(axes, title, columns)
    figure.supxlabel("Probability given to the top label", fontsize="medium")
    if few:  # Square panels leave the figure's edge far away.
        grid[0].set_ylabel("Share of hits")
    else:
        figure.supylabel("Share of hits", fontsize="medium")
    drawn_names = {name for lines in curves.values() for name in lines}
    add_legend(figure, {name: look for name, look in looks.items() if name in drawn_names})
    return figure
