"""Reliability diagrams: is a label given 80% right 80% of the time?"""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pelara.metrics.probabilities import ReliabilityCurve, reliability_curve
from pelara.report.plots import style
from pelara.study.config.metrics import ITEMS, RANKINGS
from pelara.study.evaluation.results import Predictions

Curves = dict[str, dict[str, ReliabilityCurve]]
"""By data set, then by method."""

FEWEST_ROWS = 10
CAPTION = (
    "Test predictions are put into ten bins by the probability of their top label. On the "
    "diagonal, that probability is the share of hits; below it, a method is too sure of itself. "
    f"A bin with fewer than {FEWEST_ROWS} predictions joins its neighbour."
)


def top_label_curve(predictions: Predictions | None, task: str) -> ReliabilityCurve | None:
    """For rankings, only rows that say which single label is first can count."""
    if predictions is None or predictions.proba is None or task == ITEMS:
        return None
    target, proba = predictions.target, predictions.proba
    if task == RANKINGS:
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


def draw_reliability(curves: Curves, looks: dict[str, style.Look]) -> Figure:
    """The panels are unit squares on one axes, since an axes for each takes most of the time."""
    most = np.clip(round(math.sqrt(1.5 * len(curves))), *(2, 3) if style.in_column() else (4, 6))
    rows = math.ceil(len(curves) / most)
    columns = math.ceil(len(curves) / rows)
    gap = 1.3 * style.line_height()  # in inches, like `side`
    side = min(2.0, (style.width() - gap) / columns - gap)
    figure, (axes,) = style.panels(1, rows * (side + gap) + 0.1)
    step = 1 + gap / side
    lefts, bottoms = step * np.arange(columns), -step * np.arange(rows)
    corners = {name: (lefts[i % columns], bottoms[i // columns]) for i, name in enumerate(curves)}

    def plot(lines: dict[str, Any], **look: Any) -> None:
        """One (2, n) line in each of these panels."""
        moved = [np.c_[line, [np.nan] * 2].T + corners[name] for name, line in lines.items()]
        axes.plot(*np.concatenate(moved).T, clip_on=False, **look)

    plot(dict.fromkeys(curves, ((0, 1), (0, 1))), color=style.FAINT, linewidth=2)
    plot(dict.fromkeys(curves, ((0, 0, 1), (1, 0, 0))), color=style.GREY, linewidth=0.6)
    looks = {m: look for m, look in looks.items() if any(m in own for own in curves.values())}
    for method, look in looks.items():
        lines = {name: own[method][:2] for name, own in curves.items() if method in own}
        plot(lines, linewidth=1.1, markersize=min(4, 1.7 * side), **look)
    titles = style.panel_titles(curves, columns)
    for title, (left, bottom) in zip(titles, corners.values(), strict=True):
        axes.text(left, bottom + 1.03, title, va="bottom")
    ticks = [0, 0.5, 1] if side > 0.7 else [0, 1]
    in_last_row = len(curves) - (rows - 1) * columns
    for axis, starts in (axes.xaxis, lefts[:in_last_row]), (axes.yaxis, bottoms):
        axis.set_ticks(np.add.outer(starts, ticks).ravel(), list(map(str, ticks)) * len(starts))
    axes.set(xlim=(0, lefts[-1] + 1), ylim=(bottoms[-1], step), aspect=1, frame_on=False)
    axes.set(xlabel="Probability given to the top label", ylabel="Share of hits")
    style.add_legend(figure, looks)
    return figure
