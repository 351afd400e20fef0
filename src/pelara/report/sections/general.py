"""The comparison that every study gets, once for each task and deletion rate."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from pelara.report import tables, wording
from pelara.report.comparison import POOLED, Comparison, all_comparisons, as_losses, learning_curves
from pelara.report.document import Blocks, Chart, Finding, ReportTable, Section
from pelara.report.plots import reliability, style
from pelara.report.plots.learning_curves import draw_learning_curves
from pelara.report.ratios import geometric_mean
from pelara.report.sections import significance
from pelara.report.wording import count, joined, naming
from pelara.study.config.metrics import Metric, metrics_of
from pelara.study.evaluation.results import StudyResults
from pelara.study.names import path_name

_MOST_CURVES = 8
_COLUMN_PANELS = 6  # More do not fit a column.
_COSTS = {
    "fit_seconds": ("Fit time", wording.duration),
    "predict_seconds": ("Prediction time", wording.duration),
    "model_bytes": ("Model size", wording.size),
}


def sections(results: StudyResults) -> list[Section]:
    # Such a study judges rankers by their probabilities, and draws its own learning curves.
    of_supervision = "supervision" in results.study.get("sections", ())
    metric = "brier" if of_supervision and "metric" not in results.study else None
    with_curves = results.scores["train_rows"].nunique() > 1 and not of_supervision
    comparisons = all_comparisons(results, metric=metric)
    return [Section(each.title, _blocks(each, with_curves)) for each in comparisons]


def _blocks(comparison: Comparison, with_curves: bool) -> Blocks:
    lead, standing = _winner(comparison)
    verdict, evidence = significance.assess(comparison)
    omissions = _omissions(comparison)
    sentences = [standing, verdict, _against_baseline(comparison), omissions]
    yield Finding(lead, " ".join(filter(None, sentences)) + comparison.fewer_folds)
    yield tables.score_table(comparison, f"{comparison.stem}-scores", comparison.metric)
    if omissions:
        yield omissions
    if not comparison.ranks.empty:
        yield _summary(comparison)
    yield from evidence
    yield from _score_against_time(comparison)
    if comparison.missing == comparison.results.scores["missing"].min():
        yield from _reliability(comparison)
        if with_curves:
            yield from _learning_curves(comparison)
    yield from _further_tables(comparison)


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
    lead = f"{joined(leaders)} {first} by {title} {where}."
    if comparison.control in ranks.drop(leaders):
        place = 1 + (ranks < ranks[comparison.control]).sum()
        lead += f" The control, {comparison.control}, is in place {place} of {len(ranks)}."
    return lead, f"{'Means' if n_datasets == 1 else 'Mean ranks'}: {standing}."


def _against_baseline(comparison: Comparison) -> str:
    metric = comparison.metric
    baseline = comparison.baseline(metric.name).loc[comparison.ranks.index]
    # The baseline is a mean over all folds, so it compares with nothing else.
    if baseline.empty or baseline.hasnans or metric.name == POOLED or comparison.fewer_folds:
        return ""
    losses = as_losses(baseline, metric.higher_is_better)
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
            f"{joined(methods)}. The study's key `on_failure: rank-last` or `drop-dataset` keeps "
            "them in.",
            "drop-dataset": f" Left out of the ranks because {joined(methods)} did not finish "
            f"them all: {joined(datasets)}.",
            "rank-last": f" Where some folds have no score, {joined(methods)} counts as just "
            "worse than the worst method, in ranks, differences and their tests.",
        }[comparison.on_failure]
    return notes.strip()


def _metrics(comparison: Comparison) -> list[Metric]:
    """The main metric, then the others that have values."""
    scored = comparison.folds.dropna(axis=1, how="all")
    known = metrics_of(comparison.results.study).values()
    return [comparison.metric, *(m for m in known if m.name in scored and m != comparison.metric)]


def _summary(comparison: Comparison) -> ReportTable:
    ranks, show_rank = comparison.mean_ranks, wording.two_decimals
    values, best = {"Mean rank": ranks}, {"Mean rank": tables.best_of(ranks, show=show_rank)}
    formats: dict[str, wording.Format] = {"Mean rank": show_rank}
    scores = [(m.name, m.title, wording.score, m.higher_is_better) for m in _metrics(comparison)]
    costs = [(name, title, show, False) for name, (title, show) in _COSTS.items()]
    for name, title, show, higher_is_better in [*scores, *costs]:
        title = f"{title} ({name})" if title in values else title
        values[title], formats[title] = comparison.over_ranked(name).mean(skipna=False), show
        best[title] = tables.best_of(values[title], higher_is_better, show)
    return ReportTable(
        f"{comparison.stem}-summary",
        f"Means over {count(len(comparison.ranks), 'data set')}, in the order of the ranks by "
        f"{comparison.metric.title}. Sizes and {comparison.clock} times are per fold."
        + comparison.fewer_folds,
        pd.DataFrame(values).dropna(axis=1, how="all").rename_axis("Method"),
        formats,
        best=pd.DataFrame(best),
    )


def _score_against_time(comparison: Comparison) -> Blocks:
    # A command has one time for both steps, and imported predictions have none.
    seconds = comparison.over_ranked("predict_seconds").fillna(0)
    seconds += comparison.over_ranked("fit_seconds")
    scores = comparison.over_ranked(comparison.metric.name).mean(skipna=False)
    points = pd.concat([geometric_mean(seconds[seconds > 0]), scores], axis=1).dropna()
    looks = style.looks(comparison.methods, linestyle="", markersize=7, alpha=0.9)
    looks = {method: look for method, look in looks.items() if method in points.index}

    def draw() -> Figure:
        figure, (axes,) = style.panels(1, 1.6 if style.in_column() else 2.4)
        for method, look in looks.items():
            axes.plot(*points.loc[method], **look)
        axes.set_xlabel(f"Seconds to fit and predict one fold ({comparison.clock})")
        axes.set(ylabel=comparison.metric.title, xmargin=0.12, ymargin=0.12)
        axes.grid()
        style.use_log_scale(axes, "x")
        style.add_legend(figure, looks)
        return figure

    if len(points) > 1:
        caption = (
            "Mean score against time (geometric mean over data sets). The best place is the "
            f"{'top' if comparison.metric.higher_is_better else 'bottom'} left."
        )
        yield Chart(f"{comparison.stem}-score-against-time", caption, draw, for_column=True)


def _reliability(comparison: Comparison) -> Blocks:
    methods = comparison.losses.rank(axis=1).mean().nsmallest(_MOST_CURVES).index
    if curves := comparison.reliability_curves(methods):
        which = f" of the {_MOST_CURVES} best methods" * (len(comparison.methods) > _MOST_CURVES)
        caption = f"Reliability{which}. {reliability.CAPTION}"
        if comparison.task == "ranking":
            caption += " Only complete rankings with a single first label count."
        draw = partial(reliability.draw_reliability, curves, style.looks(comparison.methods))
        yield Chart(f"{comparison.stem}-reliability", caption, draw, len(curves) <= _COLUMN_PANELS)


def _learning_curves(comparison: Comparison) -> Blocks:
    if len(curves := learning_curves(comparison.results, comparison.task, comparison.metric.name)):
        name, title = f"{comparison.stem}-learning-curves", comparison.metric.title
        caption = f"{title} as the training set grows, mean over folds."
        draw = partial(draw_learning_curves, curves, title, log=False)
        yield Chart(name, caption, draw, len(curves.index.unique(0)) <= _COLUMN_PANELS)
        yield ReportTable(name, caption, curves, wording.score, folded="The curves as a table")


def _further_tables(comparison: Comparison) -> Blocks:
    name, title = f"{comparison.stem}-means", f"{comparison.metric.title}, means alone"
    yield tables.score_table(comparison, name, comparison.metric, spread=False, folded=title)
    for metric in _metrics(comparison)[1:]:
        # A user's metric may have any name, even that of another table.
        own = f"metric-{path_name(metric.name)}"
        name = f"{comparison.stem}-{own if metric.folder else metric.name.replace('_', '-')}"
        yield tables.score_table(comparison, name, metric, folded=metric.title)
    for column, (title, show) in _COSTS.items():
        name, means = f"{comparison.stem}-{column.replace('_', '-')}", comparison.summarise(column)
        unit = "bytes" if column == "model_bytes" else f"{comparison.clock} seconds"
        caption = f"{title} per fold, mean over folds. The CSV file is in {unit}."
        text, best = tables.cell_text(comparison, means, show), tables.best_cells(means, show=show)
        yield ReportTable(name, caption, means, text, best, folded=title)
