"""Fitting one method to a whole data set, to predict rows that have no target yet."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pelara.arrays import Ints
from pelara.study.config.methods import Method
from pelara.study.config.metrics import Metric
from pelara.study.data.dataset import Dataset
from pelara.study.data.new_rows import NewRows
from pelara.study.evaluation.measuring import Truth, measure
from pelara.study.fitting.features import with_dates
from pelara.study.fitting.run import ready_to_fit
from pelara.study.folds.fold import Fold
from pelara.study.folds.splits import assign_folds, train_and_test
from pelara.study.folds.supervision import training_set
from pelara.study.target_kinds import TARGET_KINDS, Arrays

_FOLDS = 5
_ENOUGH_TESTED = 500  # Further folds would cost a fit each, and add little.


class HeldOut(NamedTuple):
    """By metric, the mean scores of a method and of the baseline on so many rows, or cases."""

    scores: dict[str, tuple[float, float]]
    size: int


def predict_new(method: Method, dataset: Dataset, new: NewRows, seed: int, threads: int) -> Arrays:
    """Train on every row, and predict the new ones."""
    kind, unknown = TARGET_KINDS[dataset.task], replace(dataset, features=new.features)
    dataset, unknown = with_dates(method, dataset), with_dates(method, unknown)
    if new.items is not None:
        dataset = replace(dataset, labels=new.items.categories.tolist())
        unknown = replace(unknown, labels=dataset.labels, cases=new.cases, items=new.items.codes)
    rows = np.argsort(np.zeros(len(dataset)) if dataset.time is None else dataset.time, stable=True)
    X = kind.with_keys(unknown).features
    return _predict(method, kind.with_keys(dataset), rows, X, new.cases, seed, threads)


def held_out(
    method: Method, dataset: Dataset, metrics: list[Metric], seed: int, threads: int
) -> HeldOut:
    """Score on the data set's own kind of split, latest fold first."""
    kind, truth = TARGET_KINDS[dataset.task], Truth.of(dataset)
    dataset = kind.with_keys(with_dates(method, dataset))
    n_folds = _FOLDS if dataset.folds is None else int(dataset.folds.max()) + 1
    assigned = assign_folds(dataset, "the training file", 0, n_folds, seed)
    scores, size = [], 0
    for fold in reversed(range(n_folds)):
        train, test = train_and_test(dataset, assigned, fold)
        hidden, X = truth.take(test), dataset.feature_rows(test)
        own = _predict(method, dataset, train, X, hidden.cases, seed, threads)
        both = own, kind.baseline(dataset, train, test)
        scores.append([measure(m, dataset.task, hidden, each) for m in metrics for each in both])
        size += len(test if hidden.cases is None else np.unique(hidden.cases))
        if size >= _ENOUGH_TESTED:
            break
    means = pd.DataFrame(scores).mean().to_numpy().reshape(-1, 2)
    return HeldOut({m.title: tuple(pair) for m, pair in zip(metrics, means, strict=True)}, size)


def _predict(
    method: Method, dataset: Dataset, rows: Ints, X: Any, cases: Any, seed: int, threads: int
) -> Arrays:
    whole = Fold("", seed, 1, 0, 0)
    training = training_set(dataset, rows, seed, whole, method.entry.get("supervision"))
    fit = ready_to_fit(method, training, X, seed, threads)
    del training
    return TARGET_KINDS[dataset.task].completed(fit()[0], cases)
