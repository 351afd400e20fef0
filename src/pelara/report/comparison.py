"""The folds of one setting, and the means and ranks that may be drawn from them.

Two rules hold throughout. A method has a mean on a data set only if none of its folds failed there,
and the methods that have one are compared on the folds that all of them ran.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pelara.metrics.probabilities import calibration_error
from pelara.report import wording
from pelara.report.plots.reliability import Curves, top_label_curve
from pelara.study import statistics
from pelara.study.config.metrics import CLASSES, Metric, deciding_metric, metrics_of
from pelara.study.evaluation.results import Predictions, StudyResults

TIE_DIGITS = 4
"""Means that agree to this many significant digits tie, so that solver noise wins nothing."""

POOLED = "calibration_error"
"""Computed on all predictions of a repeat, since on a small fold it is mostly noise."""

_CELL = ["dataset", "method"]
_TASK_TITLES = {"classification": "Class probabilities", "ranking": "Rankings", "items": "Items"}
_CPU_TIMES = {"fit_seconds": "fit_cpu_seconds", "predict_seconds": "predict_cpu_seconds"}


@dataclass(frozen=True)
class Comparison:
    """The methods of one task at one deletion rate and training size, judged by one metric."""

    results: StudyResults = field(repr=False)
    task: str
    missing: float
    train_rows: int
    metric: Metric
    datasets: list[str]
    methods: list[str]
    given: pd.DataFrame  # The scores of every fold that one of these methods was given.
    alpha: float = statistics.ALPHA
    rope: float = statistics.ROPE
    on_failure: str = "drop-method"

    def among(self, methods: list[str]) -> "Comparison":
        """Only these methods, which may share more folds."""
        return replace(self, methods=methods, given=self.given[self.given["method"].isin(methods)])

    @property
    def stem(self) -> str:
        """Starts the names of this comparison's files."""
        return self.task + (f"-missing-{100 * self.missing:g}" if self.missing else "")

    @property
    def title(self) -> str:
        deleted = f", {wording.percent(self.missing)} of training labels deleted"
        size = f", at most {self.train_rows:,} training rows"
        return _TASK_TITLES[self.task] + deleted * bool(self.missing) + size * bool(self.train_rows)

    @property
    def control(self) -> str | None:
        """The study's control, if it is among the ranked methods."""
        control = self.results.study.get("control")
        return control if control in self.ranks else None

    @cached_property
    def clock(self) -> str:
        """CPU time does not depend on what else the machine did, but old results lack it."""
        wall, cpu = self.given.reindex(columns=["fit_seconds", "fit_cpu_seconds"]).count()
        return "CPU" if cpu >= wall else "wall-clock"

    @cached_property
    def failures(self) -> pd.DataFrame:
        """For each data set and method, its numbers of `failed` and of `planned` folds."""
        failed = (self.given["status"] != "ok").groupby([self.given[key] for key in _CELL])
        return failed.agg(failed="sum", planned="size")

    @cached_property
    def folds(self) -> pd.DataFrame:
        """The scores of the methods that finished a data set, on the folds that all of them ran."""
        done = self.given[self.given[_CELL].join(self.failures, on=_CELL)["failed"] == 0]
        takers = done.groupby(["dataset", "repeat", "fold"])["method"].transform("size")
        return done[takers == done.groupby("dataset")["method"].transform("nunique")]

    @cached_property
    def n_folds(self) -> pd.Series:
        """How many those are on each data set."""
        counts = self.folds.groupby(_CELL).size().groupby("dataset").max()
        return counts.reindex(self.means.index, fill_value=0)

    @cached_property
    def fewer_folds(self) -> str:
        """A sentence to append if `folds` leaves some out."""
        ran = self.failures.query("failed == 0")["planned"]
        most = ran.groupby("dataset").transform("max")
        lacking = {
            method: f"{method} ran on only {n} of {most[dataset, method]} folds"
            for (dataset, method), n in ran[ran < most].items()
        }
        shared = "each data set rests on just the folds that its finished methods share"
        return f" Since {wording.joined(lacking.values())}, {shared}." if lacking else ""

    def summarise(self, column: str, how: str = "mean") -> pd.DataFrame:
        """As `over_folds`, but the `POOLED` metric is over repeats."""
        if column == POOLED:
            return self._table(self._calibration[how])
        return self.over_folds(column, how)

    def over_folds(self, column: str, how: str = "mean") -> pd.DataFrame:
        """A column's "mean" or "std": data sets by methods, NaN where a fold has no value."""
        if self.clock == "CPU":
            column = _CPU_TIMES.get(column, column)
        return self._table(self._statistics[how].reindex(columns=[column])[column])

    def baseline(self, metric: str) -> pd.Series:
        """Each data set's score without its features. Old results have none."""
        scores = [self.results.datasets[name].get("baseline", {}) for name in self.datasets]
        return pd.Series([each.get(metric) for each in scores], self.means.index, float)

    @cached_property
    def means(self) -> pd.DataFrame:
        return self.summarise(self.metric.name)

    @cached_property
    def losses(self) -> pd.DataFrame:
        return as_losses(self.means, self.metric.higher_is_better)

    @cached_property
    def ranked_means(self) -> pd.DataFrame:
        """The means without gaps, which the study's `on_failure` removes or fills."""
        means = self.means.dropna(how="all").dropna(axis=1, how="all")
        if self.on_failure == "rank-last":
            sign = -1 if self.metric.higher_is_better else 1
            worst = (sign * means).max(axis=1)
            just_worse = worst + 2 * 10.0 ** (1 - TIE_DIGITS) * worst.abs() + 1e-9
            return means.mask(means.isna(), sign * just_worse, axis=0)
        kept = means.dropna(axis=0 if self.on_failure == "drop-dataset" else 1)
        return kept.iloc[:0, :0] if kept.empty else kept

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return as_losses(self.ranked_means, self.metric.higher_is_better).rank(axis=1)

    @cached_property
    def mean_ranks(self) -> pd.Series:
        """Best first."""
        return self.ranks.mean().sort_values(kind="stable")

    def over_ranked(self, column: str) -> pd.DataFrame:
        """The means of a column, on just the data sets and methods that are ranked."""
        return self.summarise(column).loc[self.ranks.index, self.mean_ranks.index]

    def predictions(self, dataset: str, method: str) -> Predictions | None:
        """Those of the shared folds."""
        made = self.results.predictions(dataset, method, self.missing)
        if made is None or not self.fewer_folds:
            return made
        shared = self.folds[self.folds["dataset"] == dataset].set_index(["repeat", "fold"]).index
        kept = pd.MultiIndex.from_arrays([made.repeat, made.fold]).isin(shared)
        return replace(made, **{k: v[kept] for k, v in vars(made).items() if v is not None})

    def reliability_curves(self, methods: Iterable[str]) -> Curves:
        """The curves of some methods, on the data sets where they finished all folds."""
        curves = self._calibration["curve"].dropna()
        curves = curves[curves.index.isin(list(methods), level=1)]
        return {name: curves[name].to_dict() for name in curves.index.unique(0)}

    @cached_property
    def _calibration(self) -> pd.DataFrame:
        """Each finished cell's `curve`, and the `mean` and `std` of its error over repeats."""
        rows, cells = [], pd.MultiIndex.from_frame(self.folds[_CELL]).unique()
        for dataset, method in cells:
            made = self.predictions(dataset, method)
            errors = pd.Series(self._errors_by_repeat(dataset, made), dtype=float)
            rows.append((top_label_curve(made, self.task), errors.mean(), errors.std()))
        return pd.DataFrame(rows, cells, ["curve", "mean", "std"])

    def _errors_by_repeat(self, dataset: str, made: Predictions | None) -> Iterator[float]:
        if made and made.proba is not None and made.repeat is not None and self.task == CLASSES:
            weights = self.results.dataset(dataset).weights if self.results.dataset else None
            for own in (made.repeat == repeat for repeat in np.unique(made.repeat)):
                shares = None if weights is None else weights[made.rows][own]
                yield calibration_error(made.target[own], made.proba[own], sample_weight=shares)

    @cached_property
    def _statistics(self) -> dict[str, pd.DataFrame]:
        values = self.folds.set_index(_CELL).select_dtypes("number").astype(float)
        cells = values.where(np.isfinite(values)).groupby(_CELL)
        is_whole = cells.count().eq(cells.size(), axis=0)
        return {how: cells.agg(how).where(is_whole) for how in ("mean", "std")}

    def _table(self, by_cell: pd.Series) -> pd.DataFrame:
        table = by_cell.astype(float).unstack().reindex(self.datasets, columns=self.methods)
        return table.rename_axis(index="Data set", columns=None)


def as_losses(means: pd.DataFrame | pd.Series, higher_is_better: bool = False) -> pd.DataFrame:
    """Means rounded for ties and signed so that lower is better."""
    rounded = means.map(lambda value: float(f"{value:.{TIE_DIGITS}g}"))
    return -rounded if higher_is_better else rounded


def training_sizes(results: StudyResults) -> list[int]:
    """Ascending, so 0, which stands for all rows, comes last."""
    return sorted(map(int, results.scores["train_rows"].unique()), key=lambda n: (n == 0, n))


def all_comparisons(
    results: StudyResults,
    task: str | None = None,
    metric: str | None = None,
    train_rows: int | None = None,
) -> list[Comparison]:
    """One for each task and deletion rate, at the largest training size unless one is given."""
    size, study = training_sizes(results)[-1] if train_rows is None else train_rows, results.study
    scores = results.scores[results.scores["train_rows"] == size]
    scores = scores.astype({"dataset": str, "method": str})
    tasks = scores["dataset"].map({name: read["task"] for name, read in results.datasets.items()})
    keys = {key: study[key] for key in ("alpha", "rope", "on_failure") if key in study}
    found = []
    for (own_task, missing), given in scores.groupby([tasks, "missing"]):
        if task in (None, own_task):
            datasets = _occurring(results.datasets, given["dataset"])
            methods = _occurring(results.methods, given["method"])
            judge = metrics_of(study)[metric] if metric else deciding_metric(study, own_task)
            setting = own_task, missing, size
            found.append(Comparison(results, *setting, judge, datasets, methods, given, **keys))
    return found


def main_comparison(results: StudyResults, task: str, metric: str) -> Comparison | None:
    """The task's comparison at the lowest deletion rate, if the study has that task."""
    return next(iter(all_comparisons(results, task, metric)), None)


def learning_curves(results: StudyResults, task: str, metric: str) -> pd.DataFrame:
    """Means over folds by data set and actual training size, at the lowest deletion rate."""
    points = {}
    for size in training_sizes(results):
        for comparison in all_comparisons(results, task, metric, size)[:1]:
            n_rows = comparison.over_folds("n_train").mean(axis=1)
            # A data set too small for several sizes uses all its rows in each: one point.
            for name, means in comparison.over_folds(metric).dropna(how="all").iterrows():
                points[name, round(n_rows[name])] = means
    order = sorted(points, key=lambda point: (list(results.datasets).index(point[0]), point[1]))
    index = pd.MultiIndex.from_tuples(order, names=["Data set", "Training rows"])
    return pd.DataFrame([points[point] for point in order], index, dtype=float)


def _occurring(names: Iterable[str], column: pd.Series) -> list[str]:
    present = set(column.unique())
    return [name for name in names if name in present]
