"""Demšar's diagram of mean ranks, with bars from pairwise tests."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from itertools import combinations

import pandas as pd
from matplotlib.figure import Figure

from pelara.report.plots import style


def indistinct_groups(methods: Sequence[str], close: Collection[frozenset[str]]) -> list[list[str]]:
    """Groups such that two methods share one exactly if they are a `close` pair."""
    groups: list[list[str]] = []
    for group in map(set, combinations(methods, 2)):
        if group in close and not any(group.issubset(earlier) for earlier in groups):
            for method in methods:
                if all({method, member} in close for member in group):
                    group.add(method)
            groups.append([method for method in methods if method in group])
    return groups


def draw_critical_difference(
    mean_ranks: pd.Series, groups: list[list[str]], looks: dict[str, style.Look]
) -> Figure:
    """`mean_ranks` is sorted, best first. Heights below are in lines of text."""
    n_methods = len(mean_ranks)
    # In a column, names on both sides would leave no room for the axis.
    on_left = n_methods if style.in_column() else math.ceil(n_methods / 2)
    first_line = 1.1 + 0.5 * len(groups)
    top, bottom = -1.5, first_line + on_left - 0.3
    figure = Figure(figsize=(style.width(), style.line_height() * (bottom - top)))
    names = style.short_names(mean_ranks.index)
    side = 0.04 + (style.letters_in(names) + 2) / style.letters_across()
    span = 0.96 - side if style.in_column() else 1 - 2 * side
    axes = figure.add_axes((side, 0, span, 1), xlim=(1, n_methods), ylim=(bottom, top))
    axes.set_axis_off()

    line = partial(axes.plot, color=style.INK, linewidth=0.9, clip_on=False)
    line([1, n_methods], [0, 0])
    for rank in range(
        1, n_methods + 1, math.ceil(2.5 * n_methods / (span * style.letters_across()))
    ):
        line([rank, rank], [0, -0.25])
        axes.text(rank, -0.4, str(rank), ha="center", va="bottom")

    margin = 0.04 * (n_methods - 1)
    for place, (method, rank) in enumerate(mean_ranks.items()):
        left = place < on_left
        height = first_line + (place if left else n_methods - 1 - place)
        end = 1 - margin if left else n_methods + margin
        line([rank, rank, end], [0, height, height], linewidth=1.2, markevery=[0], **looks[method])
        axes.text(end, height, f" {names[place]} ", ha="right" if left else "left", va="center")
    for level, group in enumerate(groups):
        ranks, heights = mean_ranks[group].tolist(), [0.65 + 0.5 * level] * len(group)
        line(ranks, heights, linewidth=1.8, marker="o", markersize=3.8)
    return figure
