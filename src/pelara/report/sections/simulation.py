"""Section 7.1 of the PELARA paper: Figures 1 and 2, and what they are said to show."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from pelara.report.document import Blocks, Chart, Finding, ReportTable, Verdict
from pelara.report.plots.style import GREY, add_legend, looks, panels
from pelara.report.wording import joined, score
from pelara.study.evaluation import simulation
from pelara.study.evaluation.results import StudyResults
from pelara.study.published.tables import PELARA_PAPER

SHOWN_NOISE = 0.1
_LOOKS = looks(f"K = {n_labels}" for n_labels in simulation.LABEL_COUNTS)


def blocks(results: StudyResults) -> Blocks:
    errors = simulation.simulate_reconstruction(results.provenance["seed"])
    means = errors.pivot_table(["coupling", "ranking"], "noise", "labels").round(12)
    curves, shown = means["coupling"], errors[errors["noise"] == SHOWN_NOISE]
    yield (
        f"{PELARA_PAPER}, Section 7.1, rebuilds probabilities p from noisy estimates, and does not "
        f"say how p is drawn. Here {simulation.N_VECTORS} vectors are uniform on the simplex, "
        f"Dirichlet(1, …, 1), and each error is the mean RMSE of {simulation.N_DRAWS} draws of "
        "Gaussian noise, cut off at 0 and 1. Coupling gets noise on each p(i, j) with i < j, and "
        "solves the linear system of Section 2.1. The ranking-based route gets noise on each p(i), "
        "and divides by the sum."
    )
    caption = "The paper's Figure 1: error of pairwise coupling against noise, for K labels."
    yield Chart("figure-1", caption, partial(_figure_1, curves))
    caption = (
        f"The paper's Figure 2: both routes at a noise of {SHOWN_NOISE}, one circle for each "
        "vector p. Below the diagonal, coupling has the lower error."
    )
    yield Chart("figure-2", caption, partial(_figure_2, shown))
    names = [f"{route.capitalize()}, K = {n_labels}" for route, n_labels in means]
    values, title = means.set_axis(names, axis=1).rename_axis("Noise"), "Mean RMSE of both routes"
    yield ReportTable("simulation", f"{title}.", values, score, folded=title)
    yield from (_grows_with_noise(curves), _falls_with_labels(curves), _routes_change_places(shown))


def _figure_1(curves: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(1, 2.8)
    for n_labels, errors in curves.items():
        axes.plot(errors, clip_on=False, **_LOOKS[f"K = {n_labels}"])
    axes.set(xlabel="Noise (standard deviation)", ylabel="RMSE of coupling", xlim=0, ylim=0)
    axes.grid()
    add_legend(figure, _LOOKS)
    return figure


def _figure_2(shown: pd.DataFrame) -> Figure:
    figure, grid = panels(len(_LOOKS), 2.3, sharex=True, sharey=True)
    limits = (0, 1.08 * shown[["ranking", "coupling"]].max(axis=None))
    for axes, title, (_, errors) in zip(grid, _LOOKS, shown.groupby("labels"), strict=True):
        axes.plot(limits, limits, color=GREY, linewidth=0.7)
        look = {"color": _LOOKS[title]["color"], "fillstyle": "none", "mew": 0.7}
        axes.plot(errors["ranking"], errors["coupling"], "o", **look)
        axes.set(title=title, xlim=limits, ylim=limits, box_aspect=1)
        axes.locator_params(nbins=3)
    grid[0].set_ylabel("RMSE of coupling")
    grid[1].set_xlabel("RMSE of the ranking-based route")
    return figure


def _grows_with_noise(curves: pd.DataFrame) -> Finding:
    checks = (curves.diff().dropna() > 0).all()
    straightness = curves.corrwith(curves.index.to_series()).min()
    return Finding(
        "The error of coupling grows with noise.",
        f"It rises at every step for K = {joined(checks.index[checks])}. Its correlation with "
        f"the noise is at least {straightness:.3f}.",
        Verdict.of(checks),
    )


def _falls_with_labels(curves: pd.DataFrame) -> Finding:
    checks = (curves[curves.index > 0].diff(axis=1).dropna(axis=1) < 0).all(axis=1)
    errors = ", ".join(f"{score(e)} for K = {k}" for k, e in curves.loc[SHOWN_NOISE].items())
    return Finding(
        "The error of coupling falls as the number of labels grows.",
        f"It does at {checks.sum()} of {len(checks)} noise levels. At {SHOWN_NOISE}: {errors}.",
        Verdict.of(checks),
    )


def _routes_change_places(shown: pd.DataFrame) -> Finding:
    shares = (shown["coupling"] < shown["ranking"]).groupby(shown["labels"]).mean()
    outcome = ", ".join(f"{share:.0%} for K = {k}" for k, share in shares.items())
    return Finding(
        "The ranking-based route has the lower error for 4 labels, and coupling for 8 and 12.",
        f"Share of vectors on which coupling has the lower error, at a noise of {SHOWN_NOISE}: "
        f"{outcome}. This depends on how p is drawn.",
        Verdict.of((shares < 0.5) == (shares.index == 4)),
    )
