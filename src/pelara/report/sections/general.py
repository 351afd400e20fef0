"""The comparison that every study gets, once for each task and deletion rate."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from pelara.report import tables, wording
from pelara.report.comparison import (
    POOLED,
    Comparison,
    as_losses,
    best_cells,
    comparisons,
    learning_curves,
    training_sizes,
)
from pelara.report.document import Chart, Content, Finding, ReportTable, Section
from pelara.report.plots import reliability
from pelara.report.plots.learning_curves import draw_learning_curves
from pelara.report.plots.style import add_legend, in_column, looks, panels, use_log_scale
from pelara.report.sections import ratings, significance
from pelara.report.wording import count, listing, naming
from pelara.study.config.metrics import Metric, metrics_of
from pelara.study.evaluation.results import StudyResults
from pelara.study.names import path_name

_MOST_CURVES = 8
_MOST_PANELS_IN_COLUMN = 6
_COSTS = {
    "fit_seconds": ("Fit time", wording.duration),
    "predict_seconds": ("Prediction time", wording.duration),
    "model_bytes": ("Model size", wording.size),
}


def sections(results: StudyResults) -> list[Section]:
    metric = "brier" if _studies_supervision(results) and "metric" not in results.study else None
    return [_section(results, comparison) for comparison in comparisons(results, metric=metric)]


def _studies_supervision(results: StudyResults) -> bool:
    """Such a study judges rankers by their probabilities, and draws its own learning curves."""
    return "supervision" in results.study.get("sections", ())


def _section(results: StudyResults, comparison: Comparison) -> Section:
    contents: list[Content] = [
        tables.score_table(comparison, f"{comparison.stem}-scores", comparison.metric)
    ]
    if omissions := _omissions(comparison):
        contents.append(omissions)
    if not comparison.ranks.empty:
        contents.append(_summary(comparison))
    verdict, evidence = significance.assess(comparison)
    contents += evidence + ratings.contents(comparison) + _score_against_time(comparison)
    lowest_rate = results.scores["missing"].min()
    if comparison.missing == lowest_rate:
        contents += _reliability(comparison)
        if not _studies_supervision(results):
            contents += _learning_curves(results, comparison)
    contents += _further_tables(comparison)
    lead, standing = _winner(comparison)
    sentences = [standing, verdict, _against_baseline(comparison), omissions]
    return Section(comparison.title, contents, [Finding(lead, " ".join(filter(None, sentences)))])


def _winner(comparison: Comparison) -> tuple[str, str]:
    ranks, title = comparison.mean_ranks, comparison.metric.title
    if ranks.empty:
        return "No method can be ranked.", ""
    means = comparison.over_ranked(comparison.metric.name).mean().map(wording.score)
    n_datasets = len(comparison.ranks)
    where = f"on {comparison.ranks.index[0]}"
    if n_datasets > 1:
        where = f"across {n_datasets} data sets"
    best, leaders = ranks.index[0], ranks.index[ranks == ranks.iloc[0]]
    if len(ranks) == 1:
        lead = f"{best} has a mean {title} of {means[best]} {where}."
        return lead, "There is no other method to rank it against."
    order = means if n_datasets == 1 else ranks.map(wording.two_decimals)
    standing = ", ".join(f"{method} {value}" for method, value in order.items())
    first = "share first place" if len(leaders) > 1 else "ranks first"
    lead = f"{listing(leaders)} {first} by {title} {where}."
    if comparison.control in ranks.drop(leaders):
        place = 1 + (ranks < ranks[comparison.control]).sum()
        lead += f" The control, {comparison.control}, is in place {place} of {len(ranks)}."
    return lead, f"{'Means' if n_datasets == 1 else 'Mean ranks'}: {standing}."


def _against_baseline(comparison: Comparison) -> str:
    metric = comparison.metric
    baseline = comparison.baseline(metric.name).loc[comparison.ranks.index]
    if baseline.empty or baseline.hasnans or metric.name == POOLED:
        return ""
    losses = as_losses(baseline.to_frame(), metric.higher_is_better).iloc[:, 0]
    unbeaten = losses.index[losses <= comparison.losses.min(axis=1)[losses.index]]
    mean = wording.score(baseline.mean())
    return f"Without features, the mean score is {mean}." + naming(
        "No method beats that on", unbeaten
    )


def _omissions(comparison: Comparison) -> str:
    """Name what the ranks and means over data sets leave out or fill in."""
    scored = comparison.means.notna()
    empty = scored.index[~scored.any(axis=1)]
    hopeless = scored.columns[~scored.any()]
    scored = scored.drop(index=empty, columns=hopeless)
    methods, datasets = scored.columns[~scored.all()], scored.index[~scored.all(axis=1)]
    notes = naming("No method has a score for every fold of", empty)
    if scored.size:
        notes += naming("Not ranked, since they finished no data set:", hopeless)
    if len(methods):
        notes += {
            "drop-method": " Left out of the ranks because some folds have no score: "
            f"{listing(methods)}. The study's key `on_failure: rank-last` or `drop-dataset` keeps "
            "them in.",
            "drop-dataset": f" Left out of the ranks because {listing(methods)} did not finish "
            f"them all: {listing(datasets)}.",
            "rank-last": f" Where some folds have no score, {listing(methods)} counts as just "
            "worse than the worst method, in ranks, differences and their tests.",
        }[comparison.on_failure]
    return notes.strip()


def _metrics(comparison: Comparison) -> list[Metric]:
    """The main metric, then the others that have values."""
    scored = comparison.folds.dropna(axis=1, how="all")
    known = metrics_of(comparison.results.study).values()
    return [comparison.metric, *(m for m in known if m.name in scored and m != comparison.metric)]


def _summary(comparison: Comparison) -> ReportTable:
    metrics = {metric.name: metric for metric in _metrics(comparison)}
    shown = {name: (metric.title, wording.score) for name, metric in metrics.items()} | _COSTS
    means = {name: comparison.over_ranked(name).mean(skipna=False) for name in shown}
    # No metric can be called "method".
    shown["method"] = "Mean rank", wording.two_decimals
    values = pd.DataFrame({"method": comparison.mean_ranks} | means).dropna(axis=1, how="all")
    best = {
        name: best_cells(
            values[[name]].T, name in metrics and metrics[name].higher_is_better, shown[name][1]
        ).iloc[0]
        for name in values
    }
    titles = {name: shown[name][0] for name in values}
    uses = Counter(titles.values())
    titles = {name: t if uses[t] == 1 else f"{t} ({name})" for name, t in titles.items()}
    return ReportTable.of(
        f"{comparison.stem}-summary",
        f"Means over {count(len(comparison.ranks), 'data set')}, in the order of the ranks by "
        f"{comparison.metric.title}. Sizes and {comparison.clock} times are per fold.",
        values.rename(columns=titles).rename_axis("Method"),
        {title: shown[name][1] for name, title in titles.items()},
        best=pd.DataFrame(best).rename(columns=titles),
    )


def _score_against_time(comparison: Comparison) -> list[Content]:
    # A command has one time for both steps, and imported predictions have none.
    seconds = comparison.over_ranked("predict_seconds").fillna(0)
    typical = tables.geometric_mean(seconds + comparison.over_ranked("fit_seconds"))
    scores = comparison.over_ranked(comparison.metric.name).mean(skipna=False)
    timed = (typical > 0) & scores.notna()
    if timed.sum() < 2:
        return []
    all_looks = looks(comparison.methods, linestyle="", markersize=7, alpha=0.9)
    look = {method: style for method, style in all_looks.items() if timed.get(method)}

    def draw() -> Figure:
        figure, (axes,) = panels(1, 1.6 if in_column() else 2.4)
        for method, style in look.items():
            axes.plot(typical[method], scores[method], **style)
        axes.set_xlabel(f"Seconds to fit and predict one fold ({comparison.clock})")
        axes.set_ylabel(comparison.metric.title)
        axes.set_xscale("log")
        axes.margins(0.12)
        axes.grid()
        use_log_scale(axes, "x")
        add_legend(figure, look)
        return figure

    caption = (
        "Mean score against time (geometric mean over data sets). The best place is the "
        f"{'top' if comparison.metric.higher_is_better else 'bottom'} left."
    )
    return [Chart.in_two_widths(f"{comparison.stem}-score-against-time", caption, draw)]


def _reliability(comparison: Comparison) -> list[Content]:
    methods = comparison.losses.rank(axis=1).mean().nsmallest(_MOST_CURVES).index
    curves = comparison.reliability_curves(methods)
    if not curves:
        return []
    which = f" of the {_MOST_CURVES} best methods" if len(comparison.methods) > _MOST_CURVES else ""
    caption = f"Reliability{which}. {reliability.CAPTION}"
    if comparison.task == "ranking":
        caption += " Only complete rankings with a single first label count."
    draw = partial(reliability.draw_reliability, curves, looks(comparison.methods))
    return [_panel_chart(f"{comparison.stem}-reliability", caption, draw, len(curves))]


def _panel_chart(name: str, caption: str, draw: Callable[[], Figure], n_panels: int) -> Chart:
    return Chart(name, caption, draw(), draw if n_panels <= _MOST_PANELS_IN_COLUMN else None)


def _learning_curves(results: StudyResults, comparison: Comparison) -> list[Content]:
    if len(training_sizes(results)) == 1:
        return []
    curves = learning_curves(results, comparison.task, comparison.metric.name)
    if curves.empty:
        return []
    name, title = f"{comparison.stem}-learning-curves", comparison.metric.title
    caption = f"{title} as the training set grows."
    draw = partial(draw_learning_curves, curves, title, log=False)
    table = ReportTable.of(name, caption, curves, wording.score, folded="The curves as a table")
    return [_panel_chart(name, caption, draw, len(curves.index.unique(0))), table]


def _further_tables(comparison: Comparison) -> list[ReportTable]:
    name, title = f"{comparison.stem}-means", f"{comparison.metric.title}, means alone"
    found = [tables.score_table(comparison, name, comparison.metric, spread=False, folded=title)]
    for metric in _metrics(comparison)[1:]:
        # A user's metric may have any name, even that of another table.
        own = f"metric-{path_name(metric.name)}"
        name = f"{comparison.stem}-{own if metric.folder else metric.name.replace('_', '-')}"
        found.append(tables.score_table(comparison, name, metric, folded=metric.title))
    for column, (title, show) in _COSTS.items():
        name = f"{comparison.stem}-{column.replace('_', '-')}"
        found.append(tables.cost_table(comparison, column, name, title, show))
    return found
