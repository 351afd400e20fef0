"""`AutoClassifier` against the study's other methods, and the PELARA paper's best cell."""

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import Comparison, best_cells, main_comparison
from pelara.report.document import Chart, Finding, ReportTable, Section
from pelara.report.methods import find
from pelara.report.plots.margins import draw_margins, label_rows
from pelara.report.plots.style import BAD, INK, add_legend, looks, panels, use_log_scale
from pelara.report.wording import count, duration, listing, naming, times
from pelara.study.evaluation.results import StudyResults
from pelara.study.published.tables import paper_results
from pelara.study.statistics import tally

PAPER = "Paper's best"
_TIMES = {"fit_seconds": "Fit time", "predict_seconds": "Prediction time"}


def section(results: StudyResults) -> Section:
    part = Section("The auto model against its rivals")
    comparison = main_comparison(results, "classification", "brier")
    contender, linear = find(results, "AutoClassifier"), find(results, "PlackettLuceClassifier")
    if comparison is None or contender is None or contender not in comparison.methods:
        return part
    paper = paper_results().groupby("dataset")["brier"].min()
    published = paper.reindex(comparison.means.index).to_frame(PAPER).dropna(axis=1, how="all")
    brier = comparison.means.join(published)
    ratios = tables.relative_to(brier, contender).drop(columns=contender)
    ratios = ratios.dropna(how="all").dropna(axis=1, how="all")
    if ratios.empty:
        return part
    peers = ratios.columns.drop([linear, PAPER], errors="ignore").tolist()
    summary = _summary(contender, comparison, brier, ratios)
    part.contents += [
        _chart(contender, ratios, peers),
        _score_table(comparison, brier),
        _summary_table(contender, comparison.clock, summary),
    ]
    if PAPER in summary.index:
        part.findings.append(_against_paper(contender, summary.loc[PAPER], ratios[PAPER]))
    if peers:
        part.findings += [
            _against_peers(contender, summary.loc[peers]),
            *_time(contender, comparison, peers),
        ]
    if linear and linear in ratios:
        part.findings.append(_against_linear(contender, linear, brier))
    return part


def _summary(
    contender: str, comparison: Comparison, brier: pd.DataFrame, ratios: pd.DataFrame
) -> pd.DataFrame:
    losses = comparison.losses.join(brier.filter([PAPER]))
    tallies = [tally(losses[contender] - losses[rival]) for rival in ratios]
    averages = {"Geometric mean": tables.geometric_mean(ratios), "Median": ratios.median()}
    counts = pd.DataFrame(tallies, ratios.columns).rename(columns=str.capitalize)
    costs = {
        title: tables.geometric_mean(tables.relative_to(comparison.summarise(column), contender))
        for column, title in _TIMES.items()
    }
    return pd.DataFrame(averages).join(counts).join(pd.DataFrame(costs))


def _score_table(comparison: Comparison, brier: pd.DataFrame) -> ReportTable:
    text = tables.cell_text(comparison, comparison.means, wording.score)
    beside = ", beside the lowest of the four cells in the PELARA paper's Table 2"
    return ReportTable(
        "records",
        f"Mean Brier score{beside if PAPER in brier else ''}. The best is bold.",
        text.join(tables.as_text(brier.filter([PAPER]), wording.score)),
        brier,
        best_cells(brier),
        quoted=[PAPER],
    )


def _summary_table(contender: str, clock: str, summary: pd.DataFrame) -> ReportTable:
    caption = (
        f"Each rival's Brier score divided by that of {contender}, and the wins, ties and losses "
        f"of {contender}, over the data sets where both have a result. One very easy data set can "
        "carry a geometric mean, but not a median. The last two columns are geometric means of the "
        f"same ratio of {clock} times."
    )
    formats = dict.fromkeys(["Geometric mean", "Median", *_TIMES.values()], times)
    return ReportTable.of("records-summary", caption, summary.rename_axis("Rival"), formats)


def _record(row: pd.Series) -> str:
    n_datasets = int(row["Wins"] + row["Ties"] + row["Losses"])
    return f"median {times(row['Median'])}, {int(row['Wins'])} of {n_datasets} won"


def _against_paper(contender: str, row: pd.Series, ratios: pd.Series) -> Finding:
    return Finding(
        f"The paper's best Brier score is {times(row['Geometric mean'])} that of {contender}.",
        f"Geometric mean over {count(ratios.count(), 'data set')}; {_record(row)}."
        + naming("Lost:", ratios.index[ratios < 1]),
    )


def _against_peers(contender: str, summary: pd.DataFrame) -> Finding:
    summary = summary.sort_values("Geometric mean")
    records = [
        f"{peer} {times(row['Geometric mean'])} ({_record(row)})"
        for peer, row in summary.iterrows()
    ]
    return Finding(
        f"The Brier score of the strongest peer, {summary.index[0]}, is "
        f"{times(summary['Geometric mean'].iloc[0])} that of {contender}.",
        f"Geometric means: {'; '.join(records)}.",
    )


def _time(contender: str, comparison: Comparison, peers: list[str]) -> list[Finding]:
    totals = comparison.summarise("fit_seconds", "sum")[[contender, *peers]].dropna()
    if totals.empty:
        return []
    seconds = totals.sum()
    return [
        Finding(
            f"{contender} takes {times(seconds[contender] / seconds[peers].sum())} the fit time "
            f"of its {count(len(peers), 'peer')} together.",
            f"The {comparison.clock} time of all folds of {count(len(totals), 'data set')}: "
            f"{duration(seconds[contender])} against {duration(seconds[peers].sum())} "
            f"({', '.join(f'{peer} {duration(seconds[peer])}' for peer in peers)}).",
        )
    ]


def _against_linear(contender: str, linear: str, brier: pd.DataFrame) -> Finding:
    gaps = (brier[contender] - brier[linear]).dropna()
    behind = gaps[gaps > 0].sort_values(ascending=False)
    return Finding(
        f"{contender} trails the linear model on {len(behind)} of {count(len(gaps), 'data set')}.",
        f"Where its Brier score is above that of {linear}, and by how much: "
        f"{listing(f'{name} ({wording.score(gap)})' for name, gap in behind.items())}.",
    )


def _chart(contender: str, ratios: pd.DataFrame, peers: list[str]) -> Chart:
    ratios = ratios.sort_values(PAPER if PAPER in ratios else ratios.columns[0], ascending=False)
    rivals = peers or ratios.columns.drop(PAPER, errors="ignore").tolist()
    typical = tables.geometric_mean(ratios)
    n_panels = (PAPER in ratios) + bool(rivals)
    figure, grid = panels(n_panels, 0.23 * len(ratios) + 0.8, sharey=True)
    if PAPER in ratios:
        draw_margins(grid[0], ratios[PAPER], 1, times)
        grid[0].set_title(f"Against the paper's best cell: {times(typical[PAPER])}")
        grid[0].margins(x=0.17)
    if rivals:
        axes = grid[-1]
        look = looks(rivals, linestyle="", alpha=0.85)
        for rival in rivals:
            axes.plot(ratios[rival].to_numpy(), range(len(ratios)), **look[rival])
        axes.axvline(1, color=INK, linewidth=0.8)
        low, high = typical[rivals].min(), typical[rivals].max()
        axes.set_title(f"Against each peer: {times(low)} to {times(high)}")
        axes.grid()
        add_legend(figure, look, on_right=True)
    for axes in grid:
        label_rows(axes, ratios.index)
        use_log_scale(axes, "x", "\N{MULTIPLICATION SIGN}")
        low, high = axes.get_xlim()
        axes.axvspan(low, 1, color=BAD, alpha=0.08, linewidth=0)
        axes.set_xlim(low, high)
    figure.supxlabel(
        f"Rival's Brier score divided by that of {contender} (titles: geometric means). "
        f"In the shade, {contender} loses.",
        fontsize="medium",
    )
    return Chart("records", f"How many times lower the Brier score of {contender} is.", figure)
