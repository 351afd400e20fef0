"""The comparison that every study gets, once for each task and deletion rate."""

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import (
    Comparison,
    best_cells,
    comparisons,
    learning_curves,
    training_sizes,
)
from pelara.report.document import Block, Chart, Finding, Section, Table
from pelara.report.plots import reliability
from pelara.report.plots.learning_curves import draw_learning_curves
from pelara.report.plots.style import add_legend, looks, panels, use_log_scale
from pelara.report.sections import significance
from pelara.report.wording import METRICS, count, listing
from pelara.study.evaluation.results import StudyResults

_MOST_CURVES = 8
_COSTS = {
    "fit_seconds": ("Fit time", wording.duration),
    "predict_seconds": ("Prediction time", wording.duration),
    "model_bytes": ("Model size", wording.size),
}


def sections(results: StudyResults) -> list[Section]:
    metric = "brier" if _studies_supervision(results) else None
    return [_section(results, comparison) for comparison in comparisons(results, metric=metric)]


def _studies_supervision(results: StudyResults) -> bool:
    """Such a study judges rankers by their probabilities, and draws its own learning curves."""
    return "supervision" in results.study.get("sections", ())


def _section(results: StudyResults, comparison: Comparison) -> Section:
    metric = METRICS[comparison.metric]
    direction = "Higher" if metric.higher_is_better else "Lower"
    bold = ", and the best is bold" if len(comparison.methods) > 1 else ""
    caption = f"{metric.title}, mean ± standard deviation over folds. {direction} is better{bold}."
    blocks: list[Block] = [tables.score_table(comparison, f"{comparison.stem}-scores", caption)]
    if omissions := _omissions(comparison):
        blocks.append(omissions)
    if not comparison.ranks.empty:
        blocks.append(_summary(comparison))
    blocks += significance.blocks(comparison)
    if len(comparison.mean_ranks) > 1:
        blocks.append(_score_against_time(comparison))
    lowest_rate = results.scores["missing"].min()
    if comparison.missing == lowest_rate:
        blocks += _reliability(results, comparison)
        if not _studies_supervision(results):
            blocks += _learning_curves(results, comparison)
    blocks += _further_tables(comparison)
    return Section(comparison.title, blocks, [_winner(comparison)])


def _winner(comparison: Comparison) -> Finding:
    ranks, title = comparison.mean_ranks, METRICS[comparison.metric].title
    omissions = _omissions(comparison)
    if ranks.empty:
        return Finding("No method can be ranked.", omissions)
    means = comparison.over_ranked(comparison.metric).mean().map(wording.score)
    n_datasets = len(comparison.ranks)
    where = f"on {comparison.ranks.index[0]}"
    if n_datasets > 1:
        where = f"across {n_datasets} data sets"
    best, leaders = ranks.index[0], ranks.index[ranks == ranks.iloc[0]]
    if len(ranks) == 1:
        lead = f"{best} has a mean {title} of {means[best]} {where}."
        return Finding(lead, f"There is no other method to rank it against. {omissions}")
    order = means if n_datasets == 1 else ranks.map(wording.two_decimals)
    standing = ", ".join(f"{method} {value}" for method, value in order.items())
    evidence = f"{'Means' if n_datasets == 1 else 'Mean ranks'}: {standing}."
    if len(leaders) > 1:
        lead = f"{listing(leaders)} share first place by {title} {where}."
        return Finding(lead, f"{evidence} {omissions}")
    lead = f"{best} ranks first by {title} {where}."
    return Finding(lead, f"{evidence} {significance.lead_of(comparison, best)} {omissions}")


def _omissions(comparison: Comparison) -> str:
    """Name what the ranks and means over data sets leave out."""
    if comparison.ranks.empty:
        return "Every method lacks the score of at least one fold."
    datasets = [name for name in comparison.datasets if name not in comparison.ranks.index]
    methods = [name for name in comparison.methods if name not in comparison.ranks]
    notes = [f"No method has a score for every fold of {listing(datasets)}."] if datasets else []
    if methods:
        notes.append(f"Left out of the ranks because some folds have no score: {listing(methods)}.")
    return " ".join(notes)


def _metrics(comparison: Comparison) -> list[str]:
    """The main metric, then the others that have values."""
    scored = comparison.folds.dropna(axis=1, how="all")
    others = [name for name in METRICS if name in scored and name != comparison.metric]
    return [comparison.metric, *others]


def _summary(comparison: Comparison) -> Table:
    titles = {name: METRICS[name].title for name in _metrics(comparison)}
    titles |= {name: title for name, (title, _) in _COSTS.items()}
    means = {name: comparison.over_ranked(name).mean(skipna=False) for name in titles}
    values = pd.DataFrame({"Mean rank": comparison.mean_ranks} | means).dropna(axis=1, how="all")
    best = {name: best_cells(values[[name]].T, name).iloc[0] for name in values}
    formats = dict.fromkeys(titles.values(), wording.score) | dict(_COSTS.values())
    return Table.of(
        f"{comparison.stem}-summary",
        f"Means over {count(len(comparison.ranks), 'data set')}, in the order of the ranks by "
        f"{titles[comparison.metric]}. Times and sizes are per fold.",
        values.rename(columns=titles).rename_axis("Method"),
        formats | {"Mean rank": wording.two_decimals},
        best=pd.DataFrame(best).rename(columns=titles),
    )


def _score_against_time(comparison: Comparison) -> Chart:
    seconds = comparison.over_ranked("fit_seconds") + comparison.over_ranked("predict_seconds")
    typical = tables.geometric_mean(seconds)
    scores = comparison.over_ranked(comparison.metric).mean()
    all_looks = looks(comparison.methods, linestyle="", markersize=8)
    look = {method: style for method, style in all_looks.items() if method in scores}
    figure, (axes,) = panels(1, 2.4)
    for method, style in look.items():
        axes.plot(typical[method], scores[method], **style)
    metric = METRICS[comparison.metric]
    axes.set(xlabel="Seconds to fit and predict one fold", ylabel=metric.title)
    axes.margins(0.12)
    axes.grid()
    use_log_scale(axes, "x")
    add_legend(figure, look)
    caption = (
        "Mean score against time (geometric mean over data sets). The best place is the "
        f"{'top' if metric.higher_is_better else 'bottom'} left."
    )
    return Chart(f"{comparison.stem}-score-against-time", caption, figure)


def _reliability(results: StudyResults, comparison: Comparison) -> list[Block]:
    methods = comparison.losses.rank(axis=1).mean().nsmallest(_MOST_CURVES).index
    curves = reliability.curves_of(results, comparison, methods)
    if not curves:
        return []
    which = f" of the {_MOST_CURVES} best methods" if len(comparison.methods) > _MOST_CURVES else ""
    caption = f"Reliability{which}. {reliability.CAPTION}"
    if comparison.task == "ranking":
        caption += " Only complete rankings with a single first label count."
    figure = reliability.draw_reliability(curves, looks(comparison.methods))
    return [Chart(f"{comparison.stem}-reliability", caption, figure)]


def _learning_curves(results: StudyResults, comparison: Comparison) -> list[Block]:
    if len(training_sizes(results)) == 1:
        return []
    curves = learning_curves(results, comparison.task, comparison.metric)
    if curves.empty:
        return []
    name, title = f"{comparison.stem}-learning-curves", METRICS[comparison.metric].title
    caption = f"{title} as the training set grows."
    figure = draw_learning_curves(curves, title, log=False)
    table = Table.of(name, caption, curves, wording.score, folded="The curves as a table")
    return [Chart(name, caption, figure), table]


def _further_tables(comparison: Comparison) -> list[Table]:
    found = []
    for metric in _metrics(comparison)[1:]:
        title = METRICS[metric].title
        name = f"{comparison.stem}-{metric.replace('_', '-')}"
        caption = f"{title}, mean ± standard deviation over folds."
        found.append(tables.score_table(comparison, name, caption, metric, folded=title))
    for column, (title, show) in _COSTS.items():
        name = f"{comparison.stem}-{column.replace('_', '-')}"
        found.append(tables.cost_table(comparison, column, name, title, show))
    return found
