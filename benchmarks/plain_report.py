"""A study's scores and report with pandas, SciPy and matplotlib alone.

The report has our score tables, plain tests and four figures, each also for a column's width.
It lacks our prose, ratings, Bayesian tests and tables of inputs, so the ratio understates us.
"""

from base64 import b64encode
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import (
    accuracy_score,
    balanced_accuracy_score,
    brier_score_loss,
    f1_score,
    log_loss,
    roc_auc_score,
)

from benchmarks.scores import calibration_error
from benchmarks.significance import critical_difference, holm
from pelara.arrays import Floats, Ints

_COLUMNS = ["brier", "log_loss", "accuracy", "calibration_error"]
_COLUMNS += ["auc", "balanced_accuracy", "macro_f1"]
_COSTS = ["fit_seconds", "predict_seconds", "model_bytes"]


def score(data: Path, folds: list[Path], destination: Path) -> None:
    target = pd.read_parquet(data, columns=["target"]).target.to_numpy()
    rows = []
    for y, proba in (_load(target, path) for path in folds):
        labels, predicted = range(proba.shape[1]), proba.argmax(axis=1)
        brier = brier_score_loss(y, proba, labels=labels, scale_by_half=False)
        row = [brier, log_loss(y, proba, labels=labels), accuracy_score(y, predicted)]
        row += [calibration_error(y, proba), roc_auc_score(y, proba, multi_class="ovr")]
        row += [balanced_accuracy_score(y, predicted), f1_score(y, predicted, average="macro")]
        rows.append(row)
    pd.DataFrame(rows, columns=_COLUMNS).to_parquet(destination)


def aggregate(parts: dict[str, Path], destination: Path) -> None:
    tables = [pd.read_parquet(path).assign(dataset=name) for name, path in parts.items()]
    pd.concat(tables, ignore_index=True).to_parquet(destination)


def report(results: Path, data: dict[str, Path], folder: Path, dpi: float) -> None:
    scores, page = pd.read_parquet(results / "scores.parquet"), []
    losses = scores.pivot_table("brier", "dataset", "method")
    for name, table in _tables(scores, losses):
        table.to_csv(folder / f"{name}.csv")
        table.to_markdown(folder / f"{name}.md")
        table.to_latex(folder / f"{name}.tex")
        page.append(table.to_html())
    figures = [_ranks(losses), _differences(losses), _score_against_time(scores)]
    figures.append(_reliability(scores, results, data))
    for number, figure in enumerate(figures):
        figure.savefig(folder / f"{number}.pdf")
        figure.savefig(png := folder / f"{number}.png", dpi=dpi)
        page.append(f'<img src="data:image/png;base64,{b64encode(png.read_bytes()).decode()}">')
        figure.set_size_inches(3.25, 2.5)
        figure.savefig(folder / f"{number}.column.pdf")
    (folder / "report.html").write_text("\n".join(page), encoding="utf-8")


def _load(target: Ints, path: Path) -> tuple[Ints, Floats]:
    with np.load(path) as stored:
        return target[stored["rows"]], stored["proba"]


def _tables(scores: pd.DataFrame, losses: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    groups, show = scores.groupby(["dataset", "method"])[_COLUMNS + _COSTS], "{:.3g}".format
    cells = groups.mean().map(show) + " ± " + groups.std().map(show)
    yield from ((column, cells[column].unstack()) for column in cells)
    yield "summary", scores.groupby("method")[_COLUMNS + _COSTS].mean()
    gaps = {f"{a}, {b}": losses[a] - losses[b] for a, b in combinations(losses, 2)}
    yield "wins", (pd.DataFrame(gaps) < 0).sum().to_frame("wins")
    tests = pd.DataFrame({"p": {pair: stats.wilcoxon(gap).pvalue for pair, gap in gaps.items()}})
    friedman = stats.friedmanchisquare(*losses.to_numpy().T).pvalue
    yield "tests", tests.assign(holm=holm(tests.p.to_numpy()), friedman=friedman)


def _ranks(losses: pd.DataFrame) -> Figure:
    ranks, gap = losses.rank(axis=1).mean(), critical_difference(losses.shape[1], len(losses))
    figure = Figure(layout="constrained")
    figure.subplots().errorbar(ranks, ranks.index, xerr=gap / 2, fmt="o")
    return figure


def _differences(losses: pd.DataFrame) -> Figure:
    best = losses.rank(axis=1).mean().idxmin()
    gaps = losses.drop(columns=best).rsub(losses[best], axis=0)
    margins = gaps.sem() * stats.t.ppf(0.975, len(gaps) - 1)
    figure = Figure(layout="constrained")
    figure.subplots().errorbar(gaps.mean(), gaps.columns, xerr=margins, fmt="o")
    return figure


def _score_against_time(scores: pd.DataFrame) -> Figure:
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for method, own in scores.groupby("method"):
        seconds = stats.gmean(own.fit_seconds + own.predict_seconds)
        axes.semilogx(seconds, own.brier.mean(), "o", label=method)
    axes.set(xlabel="Seconds", ylabel="Brier score")
    axes.legend()
    return figure


def _reliability(scores: pd.DataFrame, results: Path, data: dict[str, Path]) -> Figure:
    figure = Figure(layout="constrained")
    grid = figure.subplots(2, (len(data) + 1) // 2, sharex=True, sharey=True)
    for axes, (name, path) in zip(grid.flat, data.items(), strict=False):
        target = pd.read_parquet(path, columns=["target"]).target.to_numpy()
        for method, own in scores[scores.dataset == name].groupby("method"):
            folds = [_load(target, results / fold) for fold in own.predictions]
            y, proba = map(np.concatenate, zip(*folds, strict=True))
            hits, means = calibration_curve(proba.argmax(axis=1) == y, proba.max(axis=1), n_bins=10)
            axes.plot(means, hits, "o-", label=method)
        axes.set(title=name, xlabel="Confidence")
    axes.legend()
    return figure
