"""One row per data set or rival, showing by how much a method leads or trails."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pelara.report.plots import style
from pelara.report.plots.style import BAD, FAINT, GOOD, GREY, INK
from pelara.report.wording import Format


def draw_margins(axes: Axes, margins: pd.Series, level: float, show: Format) -> None:
    """Bars from `level`, which is a draw: blue to the right for a lead, orange to the left."""
    colours = np.where(margins >= level, GOOD, BAD)
    axes.barh(range(len(margins)), margins - level, 0.66, left=level, color=colours)
    axes.axvline(level, color=INK, linewidth=0.8)
    axes.grid(axis="x")
    axes.use_sticky_edges = False
    for row in np.flatnonzero(margins.notna()).tolist():
        # All labels stand to the right, where a trailing row has room to spare.
        margin, look = margins.iloc[row], {"fontsize": 7.5, "color": colours[row]}
        axes.text(max(margin, level), row, f" {show(margin)}", look, va="center")


def draw_intervals(
    by_panel: dict[str, pd.DataFrame], score_title: str, method: str, rope: float
) -> Figure:
    """Each table holds the tests of `method`, as `pelara.report.differences` makes them."""
    n_rows = max(map(len, by_panel.values()))
    figure, grid = style.panels(
        len(by_panel), style.line_height() * (n_rows + 1.5), columns=1, sharex=True
    )
    titles = style.short_names(by_panel)
    for axes, title, rivals in zip(grid, titles, by_panel.values(), strict=True):
        colours = np.choose(rivals["Outcome"] + 1, [BAD, GREY, GOOD])
        rows = range(len(rivals))
        axes.axvspan(-rope, rope, color=FAINT, linewidth=0)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.hlines(rows, rivals["Lower"], rivals["Upper"], colours)
        faces = np.where(rivals["Outcome"], colours, "white")
        axes.scatter(rivals["Difference"], rows, c=faces, edgecolors=colours, zorder=3)
        style.label_rows(axes, rivals["Rival"])
        axes.set_title(title)
        axes.locator_params(axis="x", nbins=5)
    name, *_ = style.short_names([method, *pd.concat(by_panel)["Rival"]])
    figure.supxlabel(f"{score_title}: {name} minus rival", fontsize="medium")
    return figure
