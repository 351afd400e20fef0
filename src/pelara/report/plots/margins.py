"""One row per data set or rival, showing by how much a method leads or trails."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pelara.report.plots.style import BAD, FAINT, GOOD, GREY, INK, line_height, panels, short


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


def draw_intervals(
    by_panel: dict[str, pd.DataFrame], score_title: str, method: str, rope: float
) -> Figure:
    """Each table has a row per rival, with `difference`, `lower`, `upper` and `outcome`.

    An outcome is 1 for a significant lead, -1 for a significant deficit, and otherwise 0.
    """
    n_rows = max(map(len, by_panel.values()))
    figure, grid = panels(len(by_panel), line_height() * (n_rows + 1.5), columns=1, sharex=True)
    for axes, (title, rivals) in zip(grid, by_panel.items(), strict=True):
        colours = np.choose(rivals["outcome"] + 1, [BAD, GREY, GOOD])
        rows = range(len(rivals))
        axes.axvspan(-rope, rope, color=FAINT, linewidth=0)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.hlines(rows, rivals["lower"], rivals["upper"], colours)
        faces = np.where(rivals["outcome"], colours, "white")
        axes.scatter(rivals["difference"], rows, c=faces, edgecolors=colours, zorder=3)
        label_rows(axes, rivals.index)
        axes.set_title(short(title))
        axes.locator_params(axis="x", nbins=5)
    figure.supxlabel(f"{score_title}: {short(method)} minus rival", fontsize="medium")
    return figure
