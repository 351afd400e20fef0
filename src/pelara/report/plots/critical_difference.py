"""Demšar's critical-difference diagram."""

import math
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pelara.report.plots.style import GREY, INK, WIDTH, Look, short


def indistinct_groups(ranks: list[float], critical: float) -> list[tuple[int, int]]:
    """First and last index of each longest run of sorted ranks within the critical difference."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = sum(other - rank <= critical for other in ranks) - 1
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups


def draw_critical_difference(
    mean_ranks: pd.Series, critical: float, looks: dict[str, Look]
) -> Figure:
    """`mean_ranks` is sorted, best first. Heights below are in lines of text."""
    n_methods, ranks = len(mean_ranks), mean_ranks.tolist()
    groups = indistinct_groups(ranks, critical)
    on_left = math.ceil(n_methods / 2)
    first_line = 1.1 + 0.45 * len(groups)
    top, bottom = -2.8, first_line + on_left - 0.3
    figure = Figure(figsize=(WIDTH, 0.24 * (bottom - top)))
    axes = figure.add_axes((0.29, 0, 0.42, 1), xlim=(1, n_methods), ylim=(bottom, top))
    axes.set_axis_off()

    def line(
        xs: list[float], ys: list[float], colour: str = INK, linewidth: float = 0.9, **look: Any
    ) -> None:
        axes.plot(xs, ys, color=colour, linewidth=linewidth, clip_on=False, **look)

    line([1, n_methods], [0, 0])
    for rank in range(1, n_methods + 1, math.ceil(n_methods / 15)):
        line([rank, rank], [0, -0.25])
        axes.text(rank, -0.4, str(rank), ha="center", va="bottom")
    line([1, min(1 + critical, n_methods)], [-1.6, -1.6], GREY, marker="|")
    beyond = ", more than the whole axis" if critical > n_methods - 1 else ""
    axes.text(1, -1.9, f"critical difference {critical:.2f}{beyond}", color=GREY, va="bottom")

    margin = 0.04 * (n_methods - 1)
    for place, (method, rank) in enumerate(mean_ranks.items()):
        left = place < on_left
        height = first_line + (place if left else n_methods - 1 - place)
        end = 1 - margin if left else n_methods + margin
        look = looks[method]
        line([rank, rank, end], [0, height, height], look["color"], linewidth=1.2)
        line([rank], [0], look["color"], marker=look["marker"])
        label = f"{short(method)}  {rank:.2f} " if left else f" {rank:.2f}  {short(method)}"
        axes.text(end, height, label, ha="right" if left else "left", va="center")
    for level, (first, last) in enumerate(groups):
        span = [ranks[first] - margin / 4, ranks[last] + margin / 4]
        line(span, [0.6 + 0.45 * level] * 2, linewidth=3, solid_capstyle="round")
    return figure
