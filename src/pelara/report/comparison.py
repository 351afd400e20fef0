"""The folds of one setting, and the means, ranks and tests that may be drawn from them.

One rule holds throughout: a method has a mean on a data set only if every fold gave a score.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from pelara.arrays import Bools, Floats, Ints
from pelara.report.wording import METRICS, percent
from pelara.study import statistics
from pelara.study.evaluation.results import StudyResults

TIE_DIGITS = 4
"""Means that agree to this many significant digits tie, so that solver noise wins nothing."""

_MAIN_METRIC = {"classification": "brier", "ranking": "tau"}


@dataclass(frozen=True)
class Comparison:
    """The methods of one task at one deletion rate and training size, judged by one metric."""

    task: str
    missing: float
    train_rows: int
    metric: str
    datasets: Sequence[str]
    methods: Sequence[str]
    folds: pd.DataFrame

    @property
    def stem(self) -> str:
        """Starts the names of this comparison's files."""
        return self.task + (f"-missing-{100 * self.missing:g}" if self.missing else "")

    @property
    def title(self) -> str:
        parts = ["Class probabilities" if self.task == "classification" else "Rankings"]
        if self.missing:
            parts.append(f"{percent(self.missing)} of training labels deleted")
        if self.train_rows:
            parts.append(f"at most {self.train_rows:,} training rows")
        return ", ".join(parts)

    @cached_property
    def planned(self) -> pd.DataFrame:
        """How many folds each method was given on each data set."""
        return self._per_cell(np.ones(len(self.folds)), "sum").fillna(0).astype(int)

    @cached_property
    def failed(self) -> pd.DataFrame:
        return self._per_cell(~self._succeeded, "sum").fillna(0).astype(int)

    def summarise(self, column: str, how: str = "mean") -> pd.DataFrame:
        """A statistic of a column over folds: data sets by methods, NaN if a fold is lacking."""
        values = np.asarray(self.folds.get(column, np.nan), dtype=float)
        return self._per_cell(np.where(self._succeeded, values, np.nan), how)

    @cached_property
    def means(self) -> pd.DataFrame:
        return self.summarise(self.metric)

    @cached_property
    def losses(self) -> pd.DataFrame:
        return as_losses(self.means, self.metric)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Ranks on the data sets that some method finished, of the methods that finished all."""
        return self.losses.dropna(how="all").dropna(axis=1).rank(axis=1).dropna(axis=1, how="all")

    @cached_property
    def mean_ranks(self) -> pd.Series:
        """Best first."""
        return self.ranks.mean().sort_values(kind="stable")

    def over_ranked(self, column: str) -> pd.DataFrame:
        """The means of a column, on just the data sets and methods that are ranked."""
        return self.summarise(column).loc[self.ranks.index, self.mean_ranks.index]

    def tally(self, method: str, rival: str) -> statistics.Tally:
        return statistics.tally(self.losses[method] - self.losses[rival])

    @cached_property
    def tests_across_datasets(self) -> pd.DataFrame:
        """Sign and Wilcoxon tests of each pair, on the data sets that both finished."""
        rows = []
        for method, rival in combinations(self.methods, 2):
            gaps = (self.losses[method] - self.losses[rival]).dropna().round(12)
            if len(gaps):
                wins, ties, losses = statistics.tally(gaps)
                p_values = statistics.sign_test(wins, losses), statistics.wilcoxon_test(gaps)
                rows.append((method, rival, len(gaps), wins, ties, losses, *p_values))
        names = ["method", "rival", "datasets", "wins", "ties", "losses", "sign", "wilcoxon"]
        tests = pd.DataFrame(rows, columns=names)
        return tests.assign(
            sign_holm=statistics.holm(tests["sign"]),
            wilcoxon_holm=statistics.holm(tests["wilcoxon"]),
        )

    @cached_property
    def tests_within_datasets(self) -> pd.DataFrame:
        """Corrected t-tests of each pair on each data set. A data set is one family for Holm."""
        ratios = self.summarise("n_test") / self.summarise("n_train")
        rows = []
        for dataset in self.datasets:
            finished = self.means.loc[dataset].dropna().index
            if len(finished) < 2:
                continue
            folds = self.folds[self.folds["dataset"] == dataset]
            scores = folds.pivot(index=["repeat", "fold"], columns="method", values=self.metric)
            for method, rival in combinations(finished, 2):
                gaps = scores[method] - scores[rival]
                tied = self.losses.at[dataset, method] == self.losses.at[dataset, rival]
                p = 1.0 if tied else statistics.corrected_t_test(gaps, ratios.at[dataset, method])
                rows.append((dataset, method, rival, len(gaps), gaps.mean(), p))
        tests = pd.DataFrame(rows, columns=["dataset", "method", "rival", "folds", "gap", "t"])
        return tests.assign(t_holm=tests.groupby("dataset")["t"].transform(statistics.holm))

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
        found = pd.Series(values).groupby(cell).agg(how)
        table = np.full((len(self.datasets), len(self.methods)), np.nan)
        table.flat[found.index] = found.to_numpy()
        table.flat[cell[np.isnan(values)]] = np.nan
        return pd.DataFrame(table, pd.Index(self.datasets, name="Data set"), self.methods)


def as_losses(means: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Means rounded for ties and signed so that lower is better."""
    rounded = means.map(lambda value: float(f"{value:.{TIE_DIGITS}g}"))
    return -rounded if metric in METRICS and METRICS[metric].higher_is_better else rounded


def best_cells(means: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The winners of each row that has a contest."""
    losses = as_losses(means, metric)
    return losses.eq(losses.min(axis=1).where(losses.count(axis=1) > 1), axis=0)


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
            judge = metric or _MAIN_METRIC[own_task]
            found.append(Comparison(own_task, missing, size, judge, datasets, methods, folds))
    return found


def main_comparison(results: StudyResults, task: str) -> Comparison | None:
    """The task's comparison at the lowest deletion rate, if the study has that task."""
    return next(iter(comparisons(results, task)), None)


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
