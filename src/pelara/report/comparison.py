"""The folds of one setting, and the means and ranks that may be drawn from them.

One rule holds throughout: a method has a mean on a data set only if every fold gave a score.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from pelara.arrays import Bools, Floats, Ints
from pelara.metrics.probabilities import ReliabilityCurve, calibration_error
from pelara.report import wording
from pelara.report.plots.reliability import Curves, top_label_curve
from pelara.study import statistics
from pelara.study.config.metrics import Metric, deciding_metric, metrics_of
from pelara.study.evaluation.results import StudyResults

TIE_DIGITS = 4
"""Means that agree to this many significant digits tie, so that solver noise wins nothing."""

POOLED = "calibration_error"
"""Computed on all predictions of a repeat, since on a small fold it is mostly noise."""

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
    datasets: Sequence[str]
    methods: Sequence[str]
    folds: pd.DataFrame

    @property
    def stem(self) -> str:
        """Starts the names of this comparison's files."""
        return self.task + (f"-missing-{100 * self.missing:g}" if self.missing else "")

    @property
    def title(self) -> str:
        parts = [_TASK_TITLES[self.task]]
        if self.missing:
            parts.append(f"{wording.percent(self.missing)} of training labels deleted")
        if self.train_rows:
            parts.append(f"at most {self.train_rows:,} training rows")
        return ", ".join(parts)

    @property
    def alpha(self) -> float:
        return self.results.study.get("alpha", statistics.ALPHA)

    @property
    def rope(self) -> float:
        return self.results.study.get("rope", statistics.ROPE)

    @property
    def control(self) -> str | None:
        """The study's control, if it is among the ranked methods."""
        control = self.results.study.get("control")
        return control if control in self.ranks else None

    @property
    def on_failure(self) -> str:
        return self.results.study.get("on_failure", "drop-method")

    @cached_property
    def clock(self) -> str:
        """CPU time does not depend on what else the machine did, but old results lack it."""
        wall, cpu = self.folds.reindex(columns=["fit_seconds", "fit_cpu_seconds"]).count()
        return "CPU" if cpu >= wall else "wall-clock"

    @cached_property
    def planned(self) -> pd.DataFrame:
        """How many folds each method was given on each data set."""
        return self._per_cell(np.ones(len(self.folds)), "sum").fillna(0).astype(int)

    @cached_property
    def failed(self) -> pd.DataFrame:
        return self._per_cell(~self._succeeded, "sum").fillna(0).astype(int)

    def summarise(self, column: str, how: str = "mean") -> pd.DataFrame:
        """A statistic of a column over folds: data sets by methods, NaN if a fold is lacking."""
        if column == POOLED and self.train_rows == training_sizes(self.results)[-1]:
            by_repeat = self._pooled.groupby(level=["dataset", "method"]).agg(how)
            return by_repeat.unstack().reindex_like(self.planned)
        if self.clock == "CPU":
            column = _CPU_TIMES.get(column, column)
        values = np.asarray(self.folds.get(column, np.nan), dtype=float)
        return self._per_cell(np.where(self._succeeded & np.isfinite(values), values, np.nan), how)

    def baseline(self, metric: str) -> pd.Series:
        """Each data set's score without its features. Old results have none."""
        scores = [self.results.datasets[name].get("baseline", {}) for name in self.datasets]
        return pd.Series([each.get(metric) for each in scores], self.planned.index, float)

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

    def tally(self, method: str, rival: str) -> statistics.Tally:
        return statistics.tally(self.losses[method] - self.losses[rival])

    def reliability_curves(self, methods: Iterable[str]) -> Curves:
        """The curves of some methods, on the data sets where they finished all folds."""
        curves: Curves = {}
        for dataset, method in self.means[list(methods)].stack().dropna().index:
            if curve := self._calibration[dataset, method][0]:
                curves.setdefault(dataset, {})[method] = curve
        return curves

    @cached_property
    def _calibration(self) -> dict[tuple[str, str], tuple[ReliabilityCurve | None, list[float]]]:
        """Each finished cell's curve and its error in each repeat, from one reading."""
        found = {}
        finished = ((self.planned > 0) & (self.failed == 0)).stack()
        for dataset, method in finished.index[finished]:
            made, errors = self.results.predictions(dataset, method, self.missing), []
            if made and made.proba is not None and self.task in metrics_of({})[POOLED].tasks:
                assert made.repeat is not None
                for own in (made.repeat == repeat for repeat in np.unique(made.repeat)):
                    errors.append(calibration_error(made.target[own], made.proba[own]))
            found[dataset, method] = top_label_curve(made), errors
        return found

    @cached_property
    def _pooled(self) -> pd.Series:
        rows = [(*cell, e) for cell, (_, errors) in self._calibration.items() for e in errors]
        table = pd.DataFrame(rows, columns=["dataset", "method", POOLED])
        return table.set_index(["dataset", "method"])[POOLED].astype(float)

    @cached_property
    def _succeeded(self) -> Bools:
        return (self.folds["status"] == "ok").to_numpy()

    @cached_property
    def _cell_of_fold(self) -> Ints:
        """Each fold's place in the flattened table of data sets by methods."""
        cells = pd.MultiIndex.from_product([self.datasets, self.methods])
        return cells.get_indexer(pd.MultiIndex.from_frame(self.folds[["dataset", "method"]]))

    def _per_cell(self, values: Floats | Bools, how: str) -> pd.DataFrame:
        """A statistic of the folds in each cell, or NaN if one of their values is."""
        cell = self._cell_of_fold
        found = pd.Series(values, dtype=float).groupby(cell).agg(how)
        found[np.unique(cell[np.isnan(values)])] = np.nan
        shape = len(self.datasets), len(self.methods)
        table = found.reindex(range(shape[0] * shape[1])).to_numpy(float).reshape(shape)
        return pd.DataFrame(table, pd.Index(self.datasets, name="Data set"), self.methods)


def as_losses(means: pd.DataFrame, higher_is_better: bool = False) -> pd.DataFrame:
    """Means rounded for ties and signed so that lower is better."""
    rounded = means.map(lambda value: float(f"{value:.{TIE_DIGITS}g}"))
    return -rounded if higher_is_better else rounded


def best_cells(
    means: pd.DataFrame,
    higher_is_better: bool = False,
    show: Callable[[float], str] = wording.score,
) -> pd.DataFrame:
    """In each row that has a contest, the cells that `show` prints like the best one."""
    best = (means.max if higher_is_better else means.min)(axis=1).where(means.count(axis=1) > 1)
    printed = means.map(show, na_action="ignore").astype(object)
    return printed.eq(best.map(show, na_action="ignore").astype(object), axis=0) & means.notna()


def training_sizes(results: StudyResults) -> list[int]:
    """Ascending, so 0, which stands for all rows, comes last."""
    return sorted(map(int, results.scores["train_rows"].unique()), key=lambda n: (n == 0, n))


def comparisons(
    results: StudyResults,
    task: str | None = None,
    metric: str | None = None,
    train_rows: int | None = None,
) -> list[Comparison]:
    """One for each task and deletion rate, at the largest training size unless one is given."""
    size = training_sizes(results)[-1] if train_rows is None else train_rows
    scores = results.scores[results.scores["train_rows"] == size]
    scores = scores.astype({"dataset": str, "method": str})
    tasks = scores["dataset"].map({name: read["task"] for name, read in results.datasets.items()})
    found = []
    for (own_task, missing), folds in scores.groupby([tasks, "missing"]):
        if task in (None, own_task):
            datasets = _occurring(results.datasets, folds["dataset"])
            methods = _occurring(results.methods, folds["method"])
            study = results.study
            judge = metrics_of(study)[metric] if metric else deciding_metric(study, own_task)
            setting = own_task, missing, size
            found.append(Comparison(results, *setting, judge, datasets, methods, folds))
    return found


def main_comparison(results: StudyResults, task: str, metric: str) -> Comparison | None:
    """The task's comparison at the lowest deletion rate, if the study has that task."""
    return next(iter(comparisons(results, task, metric)), None)


def learning_curves(results: StudyResults, task: str, metric: str) -> pd.DataFrame:
    """Each method's mean by data set and actual training size, at the lowest deletion rate."""
    points = {}
    for size in training_sizes(results):
        for comparison in comparisons(results, task, metric, size)[:1]:
            n_rows = comparison.summarise("n_train").mean(axis=1)
            # A data set too small for several sizes uses all its rows in each: one point.
            for name, means in comparison.means.dropna(how="all").iterrows():
                points[name, round(n_rows[name])] = means
    order = sorted(points, key=lambda point: (list(results.datasets).index(point[0]), point[1]))
    index = pd.MultiIndex.from_tuples(order, names=["Data set", "Training rows"])
    return pd.DataFrame([points[point] for point in order], index, dtype=float)


def _occurring(names: Iterable[str], column: pd.Series) -> list[str]:
    present = set(column.unique())
    return [name for name in names if name in present]
