"""Ratings with their intervals: the best items by name, and all of them as a band."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from pelara.report.plots.style import GOOD, GREY, label_rows, letters_across, line_height, width

MOST_GROUPS = 4
_ALL_NAMED, _BEST_NAMED = 60, 30  # A group with more than the first names only the second.
_SMALLER_ROOM = 0.2  # of those, for all groups but the largest
_AXIS_LINES, _BAND_LINES = 4, 12  # Heights, in rows with a name.


def interval_plot(groups: list[pd.DataFrame], scale: str, average: float) -> Figure:
    """Each group has the columns `rating`, `lower` and `upper`, best first, and its own axes."""
    drawn, panels = groups[:MOST_GROUPS], []
    for number, group in enumerate(drawn, 1):
        name = f"Group {number}: " if len(groups) > 1 else ""
        room = 1 if number == 1 else _SMALLER_ROOM
        if len(group) <= room * _ALL_NAMED:
            panels.append((_named, group, name.rstrip(": "), len(group) + _AXIS_LINES))
            continue
        best = group[: round(room * _BEST_NAMED)]
        panels.append((_named, best, f"{name}The best {len(best)}", len(best) + _AXIS_LINES))
        panels.append((_band, group, f"{name}All {len(group):,} items", _BAND_LINES))
    heights = [height for *_, height in panels]
    figure = Figure(
        figsize=(width(), 0.8 * line_height() * sum(heights) + 0.3), layout="constrained"
    )
    parts = figure.subfigures(len(panels), height_ratios=heights, squeeze=False).flat
    for part, (draw, items, title, _) in zip(parts, panels, strict=True):
        draw(axes := part.subplots(), items, scale, average)
        axes.set_title(title)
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
