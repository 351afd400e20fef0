"""One row per data set, showing by how much a method leads or trails."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pelara.report.plots.style import BAD, GOOD, INK, short


def label_rows(axes: Axes, names: pd.Index) -> None:
    """Name the rows from the top down."""
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def draw_margins(
    axes: Axes, margins: pd.Series, level: float, show: Callable[[float], str]
) -> None:
    """Bars from `level`, which is a draw: blue to the right for a lead, orange to the left."""
    colours = np.where(margins >= level, GOOD, BAD)
    axes.barh(range(len(margins)), margins - level, 0.66, left=level, color=colours)
    axes.axvline(level, color=INK, linewidth=0.8)
    axes.grid(axis="x")
    axes.use_sticky_edges = False
    for row, (margin, colour) in enumerate(zip(margins, colours, strict=True)):
        if pd.notna(margin):
            # All labels stand to the right, where a trailing row has room to spare.
            axes.annotate(
                show(margin),
                (max(margin, level), row),
                xytext=(3, 0),
                textcoords="offset points",
                va="center",
                fontsize=7.5,
                color=colour,
            )
