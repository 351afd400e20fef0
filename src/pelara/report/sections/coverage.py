"""Tau against coverage: does a method know which of its rankings to trust?"""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pelara.arrays import Floats
from pelara.metrics import kendall_tau
from pelara.report.comparison import main_comparison
from pelara.report.document import Blocks, Chart, Finding, ReportTable
from pelara.report.plots.style import GREY, add_legend, looks, panels
from pelara.report.tables import keyed
from pelara.report.wording import count, naming, percent, score
from pelara.study.evaluation.results import StudyResults

COVERAGES = np.arange(10, 0, -1) / 10


def blocks(results: StudyResults) -> Blocks:
    curves = {}
    if comparison := main_comparison(results, "ranking", "tau"):
        for dataset, method in comparison.means.stack().dropna().index:
            if (made := comparison.predictions(dataset, method)) and made.reliability is not None:
                taus = kendall_tau(made.target, made.positions, per_row=True)
                curves[method, dataset] = tau_by_coverage(taus, made.reliability)
    if not curves:
        return
    table = keyed(curves, ["Method", "Data set"], COVERAGES)
    by_method = {method: table.xs(method) for method in table.index.unique("Method")}
    caption = (
        "Predictions are dropped from the least reliable up, pooled over the test folds of a data "
        "set. Thin lines are data sets, and the thick line is their mean."
    )
    yield Chart("coverage", caption, partial(_draw, by_method))
    caption = "Kendall's tau of the most reliable share of the test predictions."
    values = table.rename(columns=percent)
    yield ReportTable("coverage", caption, values, score, folded="Tau at each coverage")
    for method, taus in by_method.items():
        gains = taus[0.5] - taus[1.0]
        yield Finding(
            f"Keeping the more reliable half of {method}'s predictions takes its mean tau from "
            f"{score(taus[1.0].mean())} to {score(taus[0.5].mean())}.",
            f"Tau rises on {(gains > 0).sum()} of {count(len(gains), 'data set')}."
            + naming("It falls on:", gains.index[gains < 0]),
        )


def tau_by_coverage(taus: Floats, reliability: Floats) -> Floats:
    """The mean tau of the most reliable rows, for each share in `COVERAGES`.

    Rows of equal reliability all count with their mean, so that their order decides nothing.
    """
    scored = ~np.isnan(taus)
    _, level, n_rows = np.unique(-reliability[scored], return_inverse=True, return_counts=True)
    rows_kept = np.r_[0, n_rows.cumsum()]
    tau_kept = np.r_[0, np.bincount(level, taus[scored]).cumsum()]
    wanted = COVERAGES * rows_kept[-1]
    return np.interp(wanted, rows_kept, tau_kept) / wanted


def _draw(by_method: dict[str, pd.DataFrame]) -> Figure:
    figure, (absolute, gains) = panels(2, 2.8, sharex=True)
    look = looks(by_method)
    for method, taus in by_method.items():
        for axes, values in ((absolute, taus), (gains, taus.sub(taus[1.0], axis=0))):
            axes.plot(values.T, color=look[method]["color"], linewidth=0.7, alpha=0.3)
            axes.plot(values.mean(), linewidth=2.2, **look[method])
    absolute.set_title("Kendall's tau")
    gains.set_title("Gain over keeping every prediction")
    gains.axhline(0, color=GREY, linewidth=0.8)
    for axes in (absolute, gains):
        axes.set_xticks(COVERAGES[::2], map(percent, COVERAGES[::2]))
        axes.set(xlim=(1.03, 0.07), xlabel="Share of predictions kept")
        axes.grid()
    add_legend(figure, look)
    return figure
