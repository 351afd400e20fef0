"""How much better probabilities get from richer labels than the class, as the data grow."""

from functools import partial

import pandas as pd

from pelara.report.comparison import as_losses, learning_curves
from pelara.report.document import Blocks, Chart, Finding, ReportTable
from pelara.report.plots.learning_curves import draw_learning_curves
from pelara.report.ratios import duel, ratio
from pelara.report.tables import best_cells, keyed
from pelara.report.wording import count, naming, p_value, percent, score, times
from pelara.study.config.metrics import metrics_of
from pelara.study.evaluation.results import StudyResults
from pelara.study.folds.supervision import DELETED_SHARE, DISTRACTOR_SHARE

CLASS, FULL = "class", "full"
_KINDS = (
    "One model learns from the same rows, and sees more or less of each row's ranking: its first "
    "label (class), its first two or three (top-2, top-3), all of it (full), what is left when "
    f"each label is deleted with a chance of {percent(DELETED_SHARE)} (deleted), two labels drawn "
    "at random (pair), or the first label hidden among others, each added with a chance of "
    f"{percent(DISTRACTOR_SHARE)} (candidates). It is always judged on which label comes first."
)


def blocks(results: StudyResults) -> Blocks:
    kinds = pd.Series({name: entry.get("supervision") for name, entry in results.methods.items()})
    kinds = kinds.dropna().drop_duplicates()  # The first method for each kind of label.
    if CLASS not in kinds.tolist():
        return
    errors, brier = (
        learning_curves(results, "ranking", metric)
        .reindex(columns=kinds.index)
        .rename(columns=kinds)
        .dropna(subset=CLASS)
        for metric in ("truth_error", "brier")
    )
    synthetic = errors.index.unique("Data set")
    brier = brier.drop(synthetic, level="Data set", errors="ignore")
    if len(errors) or len(brier):
        yield _KINDS
    if len(errors):
        yield from _curves(
            "synthetic", "truth_error", errors, "where the true probabilities are known"
        )
        yield from (_on_synthetic(name, errors.loc[name]) for name in synthetic)
    if len(brier):
        yield from _curves("real", "brier", brier, "by the Brier score of the top label")
        yield from _on_real(brier)


def _curves(kind: str, metric: str, curves: pd.DataFrame, what: str) -> Blocks:
    name, title = f"supervision-{kind}", metrics_of({})[metric].title
    draw = partial(draw_learning_curves, curves, title)
    yield Chart(name, f"Learning curves {what}. Lower is better.", draw)
    caption, best = f"{title}, mean over folds. A dash marks a failed fold.", best_cells(curves)
    yield ReportTable(name, caption, curves, score, best=best, folded="The curves as a table")


def _standing(ratios: pd.Series) -> str:
    return ", ".join(f"{kind} {times(by)}" for kind, by in ratios.dropna().sort_values().items())


def _on_synthetic(name: str, errors: pd.DataFrame) -> Finding:
    ends = errors.loc[errors.index[[0, -1]].unique()]
    winners = [f"{kind} at {n_rows:,} rows" for n_rows, kind in ends.idxmin(axis=1).items()]
    ratios = ratio(ends.drop(columns=CLASS), ends[CLASS])
    details = [f"At {n_rows:,} rows: {_standing(row)}." for n_rows, row in ratios.iterrows()]
    return Finding(
        f"Best kind of label on {name}: {', '.join(winners)}.",
        f"Error relative to class labels. {' '.join(details)}",
    )


def _on_real(brier: pd.DataFrame) -> Blocks:
    by_dataset = brier.droplevel("Training rows").groupby(level=0, sort=False)
    ends = {"Fewest rows": by_dataset.head(1), "Most rows": by_dataset.tail(1)}
    others = brier.columns.drop(CLASS)
    rows = {(e, kind): duel(ends[e][kind], ends[e][CLASS]) for e in ends for kind in others}
    summary = keyed(rows, ["Training set", "Labels"], ["Ratio", "Wins", "Ties", "Losses", "p"])
    summary.columns = ["Relative Brier", "Helps", "Ties", "Hurts", "Sign test"]
    yield ReportTable(
        "supervision-summary",
        "Each kind of label against the class label, at each data set's smallest and largest "
        "training size: geometric mean of the ratio of Brier scores, and numbers of data sets.",
        summary,
        {"Relative Brier": times, "Sign test": p_value},
    )
    for end, scores in ends.items():
        rounded = as_losses(scores)
        if FULL in scores and len(full := ratio(rounded[FULL], rounded[CLASS]).dropna()):
            yield Finding(
                f"With the {end.lower()}, full rankings beat class labels on "
                f"{(full < 1).sum()} of {count(len(full), 'real data set')}.",
                "Brier score relative to class labels, geometric mean: "
                f"{_standing(summary.loc[end, 'Relative Brier'])}."
                + naming("Full rankings hurt on:", full[full > 1].nlargest(len(full)).index),
            )
