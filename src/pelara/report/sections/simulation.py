"""Section 7.1 of the PELARA paper: Figures 1 and 2, and what they are said to show."""

import numpy as np
import pandas as pd

from pelara.report.document import Chart, Finding, ReportTable, Section, Verdict
from pelara.report.plots.style import GREY, add_legend, looks, panels
from pelara.report.wording import listing, score
from pelara.study.evaluation.results import StudyResults
from pelara.study.evaluation.simulation import (
    LABEL_COUNTS,
    N_DRAWS,
    N_VECTORS,
    simulate_reconstruction,
)
from pelara.study.published.tables import PELARA_PAPER

SHOWN_NOISE = 0.1
_LOOKS = dict(zip(LABEL_COUNTS, looks(map(str, LABEL_COUNTS)).values(), strict=True))


def section(results: StudyResults) -> Section:
    errors = simulate_reconstruction(results.provenance["seed"])
    curves = errors.pivot_table("coupling", "noise", "labels")
    shown = errors[errors["noise"] == SHOWN_NOISE]
    return Section(
        "The PELARA paper's simulation",
        [
            f"{PELARA_PAPER}, Section 7.1, rebuilds probabilities p from noisy estimates, and does "
            f"not say how p is drawn. Here {N_VECTORS} vectors are "
            "uniform on the simplex, Dirichlet(1, …, 1), and each error is the mean RMSE of "
            f"{N_DRAWS} draws of Gaussian noise, cut off at 0 and 1. Coupling gets noise on each "
            "p(i, j) with i < j, and solves the linear system of Section 2.1. The ranking-based "
            "route gets noise on each p(i), and divides by the sum.",
            _figure_1(curves),
            _figure_2(shown),
            _table(errors),
        ],
        [_grows_with_noise(curves), _falls_with_labels(curves), _routes_change_places(shown)],
    )


def _figure_1(curves: pd.DataFrame) -> Chart:
    figure, (axes,) = panels(1, 2.8)
    for n_labels, look in _LOOKS.items():
        axes.plot(curves[n_labels], clip_on=False, **look)
    axes.set(xlabel="Noise (standard deviation)", ylabel="RMSE of coupling", xlim=0, ylim=0)
    axes.grid()
    add_legend(figure, {f"K = {n_labels}": look for n_labels, look in _LOOKS.items()})
    caption = "The paper's Figure 1: error of pairwise coupling against noise, for K labels."
    return Chart("figure-1", caption, figure)


def _figure_2(shown: pd.DataFrame) -> Chart:
    figure, grid = panels(len(_LOOKS), 2.3, sharex=True, sharey=True)
    limits = (0, 1.08 * shown[["ranking", "coupling"]].max(axis=None))
    for axes, (n_labels, errors) in zip(grid, shown.groupby("labels"), strict=True):
        axes.plot(limits, limits, color=GREY, linewidth=0.7)
        colour = _LOOKS[n_labels]["color"]
        axes.plot(
            errors["ranking"], errors["coupling"], "o", color=colour, fillstyle="none", mew=0.7
        )
        axes.set(title=f"K = {n_labels}", xlim=limits, ylim=limits, box_aspect=1)
        axes.locator_params(nbins=3)
    grid[0].set_ylabel("RMSE of coupling")
    grid[1].set_xlabel("RMSE of the ranking-based route")
    caption = (
        f"The paper's Figure 2: both routes at a noise of {SHOWN_NOISE}, one circle for each "
        "vector p. Below the diagonal, coupling has the lower error."
    )
    return Chart("figure-2", caption, figure)


def _table(errors: pd.DataFrame) -> ReportTable:
    means = errors.pivot_table(["coupling", "ranking"], "noise", "labels").round(12)
    means.columns = [f"{route.capitalize()}, K = {n_labels}" for route, n_labels in means]
    caption = "Mean RMSE of both routes."
    return ReportTable.of(
        "simulation", caption, means.rename_axis("Noise"), score, folded=caption[:-1]
    )


def _grows_with_noise(curves: pd.DataFrame) -> Finding:
    checks = (curves.diff().dropna() > 0).all()
    straightness = min(np.corrcoef(curves.index, curves[k])[0, 1] for k in curves)
    return Finding(
        "The error of coupling grows with noise.",
        f"It rises at every step for K = {listing(checks.index[checks])}. Its correlation with "
        f"the noise is at least {straightness:.3f}.",
        Verdict.of(checks.tolist()),
    )


def _falls_with_labels(curves: pd.DataFrame) -> Finding:
    checks = (curves[curves.index > 0].diff(axis=1).dropna(axis=1) < 0).all(axis=1)
    errors = ", ".join(f"{score(e)} for K = {k}" for k, e in curves.loc[SHOWN_NOISE].items())
    return Finding(
        "The error of coupling falls as the number of labels grows.",
        f"It does at {checks.sum()} of {len(checks)} noise levels. At {SHOWN_NOISE}: {errors}.",
        Verdict.of(checks.tolist()),
    )


def _routes_change_places(shown: pd.DataFrame) -> Finding:
    shares = (shown["coupling"] < shown["ranking"]).groupby(shown["labels"]).mean()
    outcome = ", ".join(f"{share:.0%} for K = {k}" for k, share in shares.items())
    return Finding(
        "The ranking-based route has the lower error for 4 labels, and coupling for 8 and 12.",
        f"Share of vectors on which coupling has the lower error, at a noise of {SHOWN_NOISE}: "
        f"{outcome}. This depends on how p is drawn.",
        Verdict.of([(share < 0.5) == (k == 4) for k, share in shares.items()]),
    )
