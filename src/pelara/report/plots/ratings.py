"""Ratings with their intervals: the best items by name, and all of them as a band."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from pelara.report.plots.style import GOOD, GREY, label_rows, letters_across, line_height, width

_ALL_NAMED, _BEST_NAMED = 60, 30  # Of more items than the first, only the second are named.
_AXIS_LINES, _BAND_LINES = 4, 12  # Heights, in rows with a name.


def draw_ratings(items: pd.DataFrame, scale: str, average: float) -> Figure:
    """`items` has the columns `rating`, `lower` and `upper`, best first."""
    named = items if len(items) <= _ALL_NAMED else items[:_BEST_NAMED]
    heights = [len(named) + _AXIS_LINES] + [_BAND_LINES] * (len(named) < len(items))
    size = width(), 0.8 * line_height() * sum(heights) + 0.3
    figure = Figure(figsize=size, layout="constrained")
    top, *below = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).flat
    _named(top.add_subplot(title=f"The best {len(named)}" if below else ""), named, scale, average)
    if below:
        _band(below[0].add_subplot(title=f"All {len(items):,} items"), items, scale, average)
    return figure


def _named(axes: Axes, items: pd.DataFrame, scale: str, average: float) -> None:
    places = np.arange(len(items))
    axes.hlines(places, items["lower"], items["upper"], color=GOOD, alpha=0.55)
    axes.plot(items["rating"], places, "o", color=GOOD)
    if items["lower"].min() < average:
        axes.axvline(average, color=GREY, linewidth=0.6, zorder=0.9)
    label_rows(axes, items.index, letters_across() // 3)
    axes.set_xlabel(scale)
    axes.grid(axis="y")


def _band(axes: Axes, items: pd.DataFrame, scale: str, average: float) -> None:
    ranks = np.arange(1, len(items) + 1)
    # Lines that overlap add up, so a few wide intervals do not hide the typical one.
    alpha = np.clip(150 / len(items), 0.04, 0.4)
    axes.vlines(ranks, items["lower"], items["upper"], GOOD, alpha=alpha, rasterized=True)
    axes.plot(ranks, items["rating"], color="black", linewidth=1)
    axes.axhline(average, color=GREY, linewidth=0.6, zorder=0.9)
    axes.set(xlabel="Rank", ylabel=scale, xmargin=0.01)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=(1, 2, 5, 10)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
