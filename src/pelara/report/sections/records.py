"""The control, or else `AutoClassifier`, against each other method and the paper's best cell.

Each pair is compared on all the folds that the two share, and on the data sets that both finished.
"""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pelara.report import tables, wording
from pelara.report.comparison import Comparison, as_losses, main_comparison
from pelara.report.document import Blocks, Chart, Finding, ReportTable
from pelara.report.methods import find
from pelara.report.plots import style
from pelara.report.plots.margins import draw_margins
from pelara.report.ratios import duel, geometric_mean, ratio
from pelara.report.wording import count, duration, each_with, fine_times, naming, times
from pelara.study.evaluation.results import StudyResults
from pelara.study.published.tables import paper_results

PAPER, ALL = "Paper's best", "All"
_TIMES = ["Fit time", "Prediction time"]


def blocks(results: StudyResults) -> Blocks:
    comparison = main_comparison(results, "classification", "brier")
    own = results.study.get("control") or find(results, "AutoClassifier")
    if comparison is None or own not in comparison.methods:
        return
    published = paper_results().groupby("dataset")["brier"].min().reindex(comparison.means.index)
    published = published.to_frame(PAPER).dropna(axis=1, how="all")
    pairs = {rival: _pair(comparison, own, rival) for rival in comparison.methods if rival != own}
    if PAPER in published:
        pairs[PAPER] = _pair(comparison, own, own).assign(rival=published[PAPER])[["own", "rival"]]
    ratios = pd.DataFrame({name: ratio(pair["rival"], pair["own"]) for name, pair in pairs.items()})
    if (ratios := ratios.dropna(how="all").dropna(axis=1, how="all")).empty:
        return
    lost = pd.DataFrame({name: as_losses(pair).eval("rival < own") for name, pair in pairs.items()})
    linear = find(results, "PlackettLuceClassifier")
    peers = ratios.columns.drop([linear, PAPER], errors="ignore").tolist()
    subsets = _subsets(comparison)
    rows = {(s, r): _sum_up(pair.loc[subsets[s]]) for s in subsets for r, pair in pairs.items()}
    summary = tables.keyed(rows, ["Subset", "Rival"])

    caption = f"How many times lower the Brier score of {own} is."
    yield Chart("records", caption, partial(_draw, own, ratios, peers))
    yield _summary_table(comparison, own, summary if len(subsets) > 1 else summary.loc[ALL])
    if PAPER in ratios:
        yield _standing("The paper's best Brier score", own, summary.loc[ALL, PAPER])
    if peers:
        for subset in subsets:
            if len(means := summary.loc[subset, "Geometric mean"][peers].dropna()):
                peer, the = means.idxmin(), f"{subset}: the" if len(subsets) > 1 else "The"
                subject = f"{the} Brier score of the strongest peer, {peer},"
                yield _standing(subject, own, summary.loc[subset, peer])
        yield from _against_best_peer(own, ratios, lost[peers])
        yield from _total_time(comparison.among([own, *peers]), own, peers)
    if linear and linear in ratios:
        yield _against_linear(own, linear, pairs[linear], lost[linear])
    beside = ", beside the lowest of the four cells in the PELARA paper's Table 2"
    caption = f"Mean Brier score{beside * (PAPER in published)}. This run's best is bold."
    yield tables.beside_quoted(comparison, "records", caption, published, {})


def _subsets(comparison: Comparison) -> dict[str, list[str]]:
    """The data sets of each of the study's `subsets`, those that are in none, and all."""
    subsets: dict[str, list[str]] = {}
    for name in comparison.datasets:
        for title in comparison.results.datasets[name].get("subsets") or ["Others"]:
            subsets.setdefault(title, []).append(name)
    return (subsets if len(subsets) > 1 else {}) | {ALL: comparison.datasets}


def _pair(comparison: Comparison, own: str, rival: str) -> pd.DataFrame:
    """For each data set, both Brier scores, the number of folds, and the ratios of the times."""
    pair = comparison.among(list({own, rival}))
    fit, predict = pair.summarise("fit_seconds"), pair.summarise("predict_seconds")
    # A command has one time for both steps, so the other side's two are added too.
    fit = fit.where(predict.notna().all(axis=1), fit + predict.fillna(0), axis=0)
    columns = {"own": pair.means[own], "rival": pair.means[rival], "Folds": pair.n_folds}
    costs = [ratio(seconds[rival], seconds[own]) for seconds in (fit, predict)]
    return pd.DataFrame(columns | dict(zip(_TIMES, costs, strict=True)))


def _sum_up(pair: pd.DataFrame) -> dict[str, Any]:
    pair = pair.dropna(subset=["own", "rival"])
    ratios, record = ratio(pair["rival"], pair["own"]), duel(pair["own"], pair["rival"])
    found = {"Geometric mean": geometric_mean(ratios), "Median": ratios.median()}
    found |= {outcome: record[outcome] for outcome in ("Wins", "Ties", "Losses")}
    found |= {"Worst": ratios.min(), "Worst on": ratios.idxmin() if len(ratios) else None}
    found |= dict(geometric_mean(pair.reindex(columns=_TIMES)))
    return found | {"Data sets": len(pair), "Folds": pair.reindex(columns=["Folds"]).max(axis=None)}


def _summary_table(comparison: Comparison, own: str, summary: pd.DataFrame) -> ReportTable:
    caption = (
        f"Each rival's Brier score divided by that of {own}, so above 1 {own} wins; its wins, ties "
        "and losses; and its worst data set. One very easy data set can carry a geometric mean, "
        f"but not a median. The times are geometric means of the same ratio of {comparison.clock} "
        "seconds; where a command has one time for both steps, both sides' fit includes "
        "prediction. A row rests on the data sets that both finished and the folds that both ran."
    )
    formats = dict.fromkeys(["Geometric mean", "Median", "Worst"], fine_times)
    formats |= dict.fromkeys(_TIMES, times) | {"Folds": "{:.0f}".format}
    return ReportTable("records-summary", caption, summary, formats, prose=["Worst on"])


def _standing(subject: str, own: str, row: pd.Series) -> Finding:
    return Finding(
        f"{subject} is {fine_times(row['Geometric mean'])} that of {own}.",
        f"That is the geometric mean. The median is {fine_times(row['Median'])}, and the lowest "
        f"{fine_times(row['Worst'])}, on {row['Worst on']}. {own} wins on {row['Wins']} of "
        f"{count(row['Data sets'], 'data set')}.",
    )


def _against_best_peer(own: str, ratios: pd.DataFrame, lost: pd.DataFrame) -> Blocks:
    of_peers, title = ratios[lost.columns].dropna(how="all"), f"{own} over best peer"
    behind = 1 / of_peers.min(axis=1)
    yield ReportTable(
        "records-ratios",
        f"Each rival's Brier score divided by that of {own}, on the folds that both ran. The last "
        f"column is the reverse for the peer that does best, so above 1 {own} loses.",
        ratios.assign(**{"Best peer": of_peers.idxmin(axis=1), title: behind}),
        dict.fromkeys([*ratios, title], fine_times),
        prose=["Best peer"],
    )
    losses = behind[lost.any(axis=1)].sort_values(ascending=False)
    yield Finding(
        f"A peer beats {own} on {len(losses)} of {count(len(behind), 'data set')}.",
        naming("Its Brier score over the best peer's there:", each_with(losses, fine_times)),
    )


def _total_time(comparison: Comparison, own: str, peers: list[str]) -> Blocks:
    if len(totals := comparison.summarise("fit_seconds").mul(comparison.n_folds, axis=0).dropna()):
        seconds = totals.sum()
        yield Finding(
            f"{own} takes {times(seconds[own] / seconds[peers].sum())} the fit time of its "
            f"{count(len(peers), 'peer')} together.",
            f"The {comparison.clock} time of all shared folds of {count(len(totals), 'data set')}: "
            f"{duration(seconds[own])} against {duration(seconds[peers].sum())} "
            f"({', '.join(f'{peer} {duration(seconds[peer])}' for peer in peers)}).",
        )


def _against_linear(own: str, linear: str, pair: pd.DataFrame, lost: pd.Series) -> Finding:
    gaps = (pair["own"] - pair["rival"]).dropna()
    behind = gaps[lost].sort_values(ascending=False)
    return Finding(
        f"{own} trails the linear model on {len(behind)} of {count(len(gaps), 'data set')}.",
        naming(f"Its Brier score minus that of {linear} there:", each_with(behind, wording.score)),
    )


def _draw(own: str, ratios: pd.DataFrame, peers: list[str]) -> Figure:
    rivals = peers or ratios.columns.drop(PAPER, errors="ignore").tolist()
    order = ratios[PAPER] if PAPER in ratios else ratios[rivals].min(axis=1)
    ratios, typical = ratios.loc[order.sort_values(ascending=False).index], geometric_mean(ratios)
    n_panels = (PAPER in ratios) + bool(rivals)
    figure, grid = style.panels(n_panels, 0.23 * len(ratios) + 0.8, sharey=True)
    if PAPER in ratios:
        draw_margins(grid[0], ratios[PAPER], 1, times)
        grid[0].set_title(f"Against the paper's best cell: {times(typical[PAPER])}")
        grid[0].margins(x=0.17)
    if rivals:
        axes, looks = grid[-1], style.looks(rivals, linestyle="", alpha=0.85)
        for rival, look in looks.items():
            axes.plot(ratios[rival].to_numpy(), range(len(ratios)), **look)
        axes.axvline(1, color=style.INK, linewidth=0.8)
        low, high = typical[rivals].min(), typical[rivals].max()
        axes.set_title(f"Against each peer: {times(low)} to {times(high)}")
        axes.grid()
        style.add_legend(figure, looks)
    for axes in grid:
        style.label_rows(axes, ratios.index)
        style.use_log_scale(axes, "x", "\N{MULTIPLICATION SIGN}")
        low, high = axes.get_xlim()
        axes.axvspan(low, 1, color=style.BAD, alpha=0.08, linewidth=0)
        axes.set_xlim(low, high)
    label = f"Rival's Brier score divided by that of {own} (titles: geometric means)."
    figure.supxlabel(f"{label} In the shade, {own} loses.", fontsize="medium")
    return figure
