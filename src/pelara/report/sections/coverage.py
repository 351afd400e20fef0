"""Tau against coverage: does a method know which of its rankings to trust?"""

import numpy as np
import pandas as pd

from pelara.arrays import Floats
from pelara.metrics import kendall_tau
from pelara.report.comparison import main_comparison
from pelara.report.document import Chart, Finding, ReportTable, Section
from pelara.report.plots.style import GREY, add_legend, looks, panels
from pelara.report.wording import count, naming, percent, score
from pelara.study.evaluation.results import StudyResults

COVERAGES = np.arange(10, 0, -1) / 10


def section(results: StudyResults) -> Section:
    part = Section("Tau against coverage")
    curves = {}
    if comparison := main_comparison(results, "ranking", "tau"):
        for dataset, method in comparison.means.stack().dropna().index:
            made = results.predictions(dataset, method, comparison.missing)
            if made and made.reliability is not None:
                taus = kendall_tau(made.target, made.positions, per_row=True)
                curves[method, dataset] = tau_by_coverage(taus, made.reliability)
    if curves:
        index = pd.MultiIndex.from_tuples(list(curves), names=["Method", "Data set"])
        taus = pd.DataFrame(list(curves.values()), index, COVERAGES)
        by_method = dict(iter(taus.groupby(level="Method", sort=False)))
        caption = "Kendall's tau of the most reliable share of the test predictions."
        values = taus.rename(columns=percent)
        part.contents += [
            _chart(by_method),
            ReportTable.of("coverage", caption, values, score, folded="Tau at each coverage"),
        ]
        part.findings += [_finding(method, rows) for method, rows in by_method.items()]
    return part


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


def _chart(by_method: dict[str, pd.DataFrame]) -> Chart:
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
    caption = (
        "Predictions are dropped from the least reliable up, pooled over the test folds of a data "
        "set. Thin lines are data sets, and the thick line is their mean."
    )
    return Chart("coverage", caption, figure)


def _finding(method: str, taus: pd.DataFrame) -> Finding:
    gains = (taus[0.5] - taus[1.0]).droplevel("Method")
    return Finding(
        f"Keeping the more reliable half of {method}'s predictions takes its mean tau from "
        f"{score(taus[1.0].mean())} to {score(taus[0.5].mean())}.",
        f"Tau rises on {(gains > 0).sum()} of {count(len(gains), 'data set')}."
        + naming("It falls on:", gains.index[gains < 0]),
    )
