"""A score against the number of training rows."""

import pandas as pd
from matplotlib.figure import Figure

from pelara.report.plots import style


def draw_learning_curves(curves: pd.DataFrame, score_title: str, log: bool = True) -> Figure:
    """One panel per data set and one line per column; the index is (data set, training rows)."""
    datasets = curves.index.unique(0)
    few = len(datasets) <= (1 if style.in_column() else 3)
    columns = min(len(datasets), 2 if style.in_column() else 4)
    figure, grid = style.panels(len(datasets), 2.8 if few else 1.55, columns)
    look = style.looks(curves.columns, **{} if few else {"linewidth": 1, "markersize": 2.5})
    titles = style.panel_titles(datasets, columns)
    for axes, dataset, title in zip(grid, datasets, titles, strict=True):
        points = curves.loc[dataset]
        for name, scores in points.items():
            axes.plot(scores, **look[name])
        axes.set_title(title)
        style.use_log_scale(axes, "x")
        marked = points.index if few else points.index[[0, -1]]
        axes.set_xticks(marked.unique())
        if log and (points > 0).any(axis=None):
            style.use_log_scale(axes, "y")
        axes.tick_params(labelsize="medium" if few or style.in_column() else "small")
        axes.grid(axis="y")
    figure.supxlabel("Training rows", fontsize="medium")
    figure.supylabel(score_title, fontsize="medium")
    style.add_legend(figure, look)
    return figure
