"""Fitting one method to a whole data set, to predict rows that have no target yet."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.study.config.methods import Method
from pelara.study.config.metrics import Metric
from pelara.study.data.dataset import Dataset
from pelara.study.data.new_rows import NewRows
from pelara.study.data.ranking_columns import written_rankings
from pelara.study.evaluation.measuring import measure
from pelara.study.fitting.exchange import prediction_columns
from pelara.study.fitting.features import free_names, with_dates
from pelara.study.fitting.run import ready_to_fit
from pelara.study.folds.fold import Fold
from pelara.study.folds.splits import assign_folds, take, train_and_test
from pelara.study.folds.supervision import training_set
from pelara.study.target_kinds import TARGET_KINDS, Arrays

_FOLDS = 5
_ENOUGH_TESTED = 500  # Further folds would cost a fit each, and add little.


def predict_new(
    method: Method, dataset: Dataset, new: NewRows, seed: int, threads: int
) -> pd.DataFrame:
    """Train on every row, and return the columns to add to the new ones."""
    kind, unknown = TARGET_KINDS[dataset.task], replace(dataset, features=new.features)
    if new.items is not None:
        dataset = replace(dataset, labels=new.items.categories.tolist())
        unknown = replace(unknown, labels=dataset.labels, cases=new.cases, items=new.items.codes)
    dataset, unknown = (kind.with_keys(with_dates(method, each)) for each in (dataset, unknown))
    rows = np.argsort(np.zeros(len(dataset)) if dataset.time is None else dataset.time, stable=True)
    arrays = _predict(method, dataset, rows, unknown.features, new.cases, seed, threads)

    if new.items is not None and len(new.items) > len(new.cells):
        columns = _vote_columns(new.items, arrays["proba"])
    else:
        columns = {"prediction": _written(dataset, kind.decisions(arrays))}
        columns |= prediction_columns(kind, dataset.labels, arrays)
    return pd.DataFrame(columns).set_axis(free_names(columns, new.cells.columns), axis=1)


def _written(dataset: Dataset, decided: np.ndarray) -> Any:
    """A class's name, a ranking such as a>b=c, or an item's position in its case."""
    if dataset.task == "ranking":
        return written_rankings(decided, dataset.labels)
    return decided.astype(int) if dataset.task == "items" else np.array(dataset.labels)[decided]


def _vote_columns(items: pd.Categorical, proba: Floats) -> dict[str, Any]:
    """Join the two rows of each vote."""
    left, right = proba[::2], proba[1::2]
    favourites = np.select([left > right, left < right], [items[::2], items[1::2]], "tie")
    return {"prediction": favourites, "p(left)": left, "p(right)": right}


def held_out(
    method: Method, dataset: Dataset, metrics: list[Metric], seed: int, threads: int
) -> tuple[Floats, int]:
    """Score on the data set's own kind of split, latest fold first.

    Returns each metric's mean for the method and the baseline, and the rows or cases tested.
    """
    kind = TARGET_KINDS[dataset.task]
    dataset = kind.with_keys(with_dates(method, dataset))
    n_folds = _FOLDS if dataset.folds is None else int(dataset.folds.max()) + 1
    assigned = assign_folds(dataset, "the training file", 0, n_folds, seed)
    scores, size = [], 0
    for fold in reversed(range(n_folds)):
        train, test = train_and_test(dataset, assigned, fold)
        cases, X = take(dataset.cases, test), dataset.feature_rows(test)
        own = _predict(method, dataset, train, X, cases, seed, threads)
        both = own, kind.baseline(dataset, train, test)
        scores.append([measure(m, dataset, test, each) for m in metrics for each in both])
        size += len(test if cases is None else np.unique(cases))
        if size >= _ENOUGH_TESTED:
            break
    return pd.DataFrame(scores).mean().to_numpy().reshape(-1, 2), size


def _predict(
    method: Method, data: Dataset, rows: Ints, X: Any, cases: Any, seed: int, threads: int
) -> Arrays:
    whole = Fold("", seed, 1, 0, 0)
    training = training_set(data, rows, seed, whole, method.entry.get("supervision"))
    fit = ready_to_fit(method, training, X, seed, threads)
    del training
    return TARGET_KINDS[data.task].completed(fit()[0], cases)
