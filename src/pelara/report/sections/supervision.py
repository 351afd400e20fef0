"""How much better probabilities get from richer labels than the class, as the data grow."""

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import as_losses, best_cells, learning_curves
from pelara.report.document import Chart, Finding, ReportTable, Section
from pelara.report.plots.learning_curves import draw_learning_curves
from pelara.report.wording import count, naming, percent, times
from pelara.study.config.metrics import metrics_of
from pelara.study.evaluation.results import StudyResults
from pelara.study.folds.supervision import DELETED_SHARE, DISTRACTOR_SHARE
from pelara.study.statistics import sign_test, tally

BASELINE, FULL = "class", "full"
_KINDS = (
    "One model learns from the same rows, and sees more or less of each row's ranking: its first "
    "label (class), its first two or three (top-2, top-3), all of it (full), what is left when "
    f"each label is deleted with a chance of {percent(DELETED_SHARE)} (deleted), two labels drawn "
    "at random (pair), or the first label hidden among others, each added with a chance of "
    f"{percent(DISTRACTOR_SHARE)} (candidates). It is always judged on which label comes first."
)


def section(results: StudyResults) -> Section:
    part = Section("What richer labels are worth")
    if BASELINE not in _kinds(results).values():
        return part
    errors = _curves(results, "truth_error")
    synthetic = errors.index.unique("Data set")
    brier = _curves(results, "brier").drop(synthetic, level="Data set", errors="ignore")
    if not errors.empty:
        caption = "Learning curves where the true probabilities are known. Lower is better."
        figure = draw_learning_curves(errors, metrics_of({})["truth_error"].title)
        part.contents += [
            Chart("supervision-synthetic", caption, figure),
            _curve_table("supervision-synthetic", "truth_error", errors),
        ]
        part.findings += [_on_synthetic(name, errors.loc[name]) for name in synthetic]
    if not brier.empty:
        caption = "Learning curves by the Brier score of the top label. Lower is better."
        part.contents += [
            Chart("supervision-real", caption, draw_learning_curves(brier, "Brier score")),
            _summary_table(brier),
            _curve_table("supervision-real", "brier", brier),
        ]
        part.findings += _on_real(brier)
    if part.contents:
        part.contents.insert(0, _KINDS)
    return part


def _kinds(results: StudyResults) -> dict[str, str]:
    """The first method that learns from each kind of label, with that kind."""
    kinds = pd.Series({name: entry.get("supervision") for name, entry in results.methods.items()})
    return kinds.dropna().drop_duplicates().to_dict()


def _curves(results: StudyResults, metric: str) -> pd.DataFrame:
    """Learning curves with a column per kind of label, wherever the baseline has a score."""
    kinds = _kinds(results)
    curves = learning_curves(results, "ranking", metric)
    return curves.reindex(columns=list(kinds)).rename(columns=kinds).dropna(subset=BASELINE)


def _relative(curves: pd.DataFrame) -> pd.DataFrame:
    return tables.relative_to(curves, BASELINE).drop(columns=BASELINE)


def _ends(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The ratios to class labels at each data set's smallest and largest training size."""
    by_dataset = _relative(curves).droplevel("Training rows").groupby(level=0, sort=False)
    return {"Fewest rows": by_dataset.head(1), "Most rows": by_dataset.tail(1)}


def _curve_table(name: str, metric: str, curves: pd.DataFrame) -> ReportTable:
    caption = f"{metrics_of({})[metric].title}, mean over folds. A dash marks a failed fold."
    best = best_cells(curves)
    return ReportTable.of(
        name, caption, curves, wording.score, best=best, folded="The curves as a table"
    )


def _summary_table(brier: pd.DataFrame) -> ReportTable:
    rows, rounded = [], _ends(as_losses(brier))
    for end, ratios in _ends(brier).items():
        for kind, ratio in tables.geometric_mean(ratios).items():
            wins, ties, losses = tally(rounded[end][kind] - 1)
            rows.append((end, kind, ratio, wins, ties, losses, sign_test(wins, losses)))
    columns = ["Training set", "Labels", "Relative Brier", "Helps", "Ties", "Hurts", "Sign test"]
    return ReportTable.of(
        "supervision-summary",
        "Each kind of label against the class label, at each data set's smallest and largest "
        "training size: geometric mean of the ratio of Brier scores, and numbers of data sets.",
        pd.DataFrame(rows, columns=columns).set_index(columns[:2]),
        {"Relative Brier": times, "Sign test": wording.p_value},
    )


def _standing(ratios: pd.Series) -> str:
    return ", ".join(
        f"{kind} {times(ratio)}" for kind, ratio in ratios.dropna().sort_values().items()
    )


def _on_synthetic(name: str, errors: pd.DataFrame) -> Finding:
    ends = errors.loc[errors.index[[0, -1]].unique()]
    winners = [f"{kind} at {n_rows:,} rows" for n_rows, kind in ends.idxmin(axis=1).items()]
    details = [f"At {n:,} rows: {_standing(row)}." for n, row in _relative(ends).iterrows()]
    return Finding(
        f"Best kind of label on {name}: {', '.join(winners)}.",
        f"Error relative to class labels. {' '.join(details)}",
    )


def _on_real(brier: pd.DataFrame) -> list[Finding]:
    findings, rounded = [], _ends(as_losses(brier))
    for end, ratios in _ends(brier).items():
        if FULL in ratios and (full := rounded[end][FULL].dropna()).size:
            hurt = full[full > 1].sort_values(ascending=False).index
            findings.append(
                Finding(
                    f"With the {end.lower()}, full rankings beat class labels on "
                    f"{(full < 1).sum()} of {count(len(full), 'real data set')}.",
                    "Brier score relative to class labels, geometric mean: "
                    f"{_standing(tables.geometric_mean(ratios))}."
                    + naming("Full rankings hurt on:", hurt),
                )
            )
    return findings
