"""Choosing a method's settings by cross-validation inside the training fold."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import ParameterGrid

from pelara.arrays import Ints
from pelara.encoding.encoder import TableEncoder
from pelara.errors import InputError
from pelara.evidence import weigh_evidence
from pelara.metrics import brier_score, kendall_tau
from pelara.metrics.averaging import average
from pelara.study.config.methods import Method
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.measuring import applies, measure
from pelara.study.fitting.features import features_for
from pelara.study.fitting.libraries import fit_arguments, prepare
from pelara.study.folds.splits import assign_folds, take, train_and_test
from pelara.study.target_kinds import TARGET_KINDS, Arrays

INNER_FOLDS = 3

# For a method that is shown too little of the labels to compute the study's metric.
_STAND_INS = {
    "classification": lambda y, proba: -brier_score(y, proba, per_row=True),
    "ranking": lambda y, positions: kendall_tau(y, positions, per_row=True),
    "candidates": lambda sets, proba: (proba * sets).sum(axis=1),
}


def best_setting(method: Method, training: Dataset, seed: int, threads: int) -> dict[str, Any]:
    """The values from its `grid` or `search` with which a method scores best."""
    kind, rows_of = TARGET_KINDS[training.task], training.feature_rows
    folds = [
        (train, test, features_for(method.is_raw, rows_of(train), rows_of(test), kind.keys))
        for train, test in inner_folds(training, seed)
    ]

    def merit(setting: dict[str, Any]) -> float:
        merits = []
        for train, test, (X, X_test) in folds:
            model = prepare(method.build(seed, setting), threads)
            X, X_test = X.copy(), X_test.copy()  # a method may write into them
            groups, weights = take(training.groups, train), take(training.weights, train)
            model.fit(X, training.target[train], **fit_arguments(model, groups, weights))
            answer = kind.ask(model, X_test, len(training.labels))
            arrays = {kind.answer: answer, **kind.ask_further(model, X_test, answer)}
            arrays = kind.completed(arrays, take(training.cases, test))
            merits.append(_merit(method, training, test, arrays))
        if np.isnan(merits).all():
            raise InputError("The metric has no value in any inner fold, so nothing can be tuned.")
        return float(np.nanmean(merits))

    if "grid" in method.entry:
        return max(ParameterGrid(method.space), key=merit)
    from pelara.study.fitting.search import search

    return search(merit, seed=seed, **method.entry["search"])


def inner_folds(training: Dataset, seed: int) -> list[tuple[Ints, Ints]]:
    """Training and test rows, split as the outer folds are. Copies of a row stay together.

    Few times or groups make fewer folds. A single one cannot be kept whole, and is split at random.
    """
    if _n_distinct(training.time) < 2:
        training = replace(training, time=None)
    if _n_distinct(training.groups) < 2:
        training = replace(training, groups=training.cases)
    if training.time is None and training.cases is None:
        training = replace(training, groups=_groups_with_copies(training))
    if training.time is None:
        n_folds = min(INNER_FOLDS, max(_n_distinct(training.groups), 2))
    else:
        n_folds = min(INNER_FOLDS, _n_distinct(training.time) - 1)
    assigned = assign_folds(training, "inner folds", 0, n_folds, seed)
    return [train_and_test(training, assigned, fold) for fold in range(n_folds)]


def _n_distinct(values: np.ndarray | None) -> int:
    return 0 if values is None else len(np.unique(values))


def _groups_with_copies(training: Dataset) -> Ints:
    """A row that is tested on its own copy would reward the setting that memorises most."""
    X = TableEncoder().fit(training.features).transform(training.features)
    copies = weigh_evidence(X, training.target, None).for_folds()[2]
    if training.groups is None:
        return copies
    groups, n_rows = np.unique(training.groups, return_inverse=True)[1], len(copies)
    links = coo_array((np.ones(n_rows), (groups, n_rows + copies)), shape=(2 * n_rows, 2 * n_rows))
    joined = connected_components(links, directed=False)[1][groups]
    # Common rows can chain most groups together, and then they are no copies.
    is_usable = np.bincount(joined).max() <= n_rows / INNER_FOLDS
    return joined if is_usable else groups


def _merit(method: Method, data: Dataset, rows: Ints, arrays: Arrays) -> float:
    metric = method.tuned_by
    if metric is None or not applies(metric, data, arrays):
        terms = _STAND_INS[data.task](data.target[rows], arrays[TARGET_KINDS[data.task].answer])
        return average(terms, take(data.weights, rows), per_row=False)
    value = measure(metric, data, rows, arrays)
    return value if metric.higher_is_better else -value
