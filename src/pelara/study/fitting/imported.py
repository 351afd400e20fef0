"""A method with `predictions`: taking one fold's from a table that was computed elsewhere."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from pelara.arrays import Ints
from pelara.study.data.dataset import Dataset
from pelara.study.fitting import exchange
from pelara.study.fitting.checks import InvalidPredictionError
from pelara.study.folds.fold import Fold
from pelara.study.folds.splits import take
from pelara.study.target_kinds import TARGET_KINDS, Arrays

_SAME_FOLDS = "Both sides need the same data, name of the data set, `seed` and `folds`."


def read_fold(path: Path, dataset: Dataset, fold: Fold, test: Ints) -> Arrays:
    """The predictions for the `test` rows. Those for other rows, folds or targets are refused."""
    source, kind = path.name, TARGET_KINDS[dataset.task]
    table = _rows_of(fold, exchange.read_cells(path, source), test, source)
    present = set(table.column_names)
    targets = kind.columns(dataset.target[test], dataset.labels, exchange.TARGET_COLUMN)
    for name in sorted(present & targets.keys()):
        if not _agree(table, name, targets[name], source):
            raise InvalidPredictionError(
                f"The column {name!r} of {source} differs from the data, so its rows are others."
            )

    arrays, columns = {}, exchange.prediction_names(kind, dataset.labels)
    for key, names in columns.items():
        if absent := [name for name in names if name not in present]:
            if len(absent) < len(names):
                raise InvalidPredictionError(f"{source} has no column {absent[0]!r}.")
            continue
        arrays[key] = kind.checked(key, exchange.numbers(table, names, source), source)
    if "reliability" in arrays:
        arrays["reliability"] = arrays["reliability"].ravel()
    arrays = kind.completed(arrays, take(dataset.cases, test))
    if kind.answer not in arrays:
        raise InvalidPredictionError(f"{source} has no column {columns[kind.answer][0]!r}.")
    return arrays


def _rows_of(fold: Fold, table: pa.Table, test: Ints, source: str) -> pa.Table:
    """The table's rows for this fold, in the order of `test`."""
    for name in ("row", "fold"):
        if name not in table.column_names:
            raise InvalidPredictionError(f"{source} has no column {name!r}.")
    for key in exchange.FOLD_COLUMNS:
        if key in table.column_names:
            table = table.filter(exchange.numbers(table, [key], source)[:, 0] == getattr(fold, key))
        elif getattr(fold, key):
            raise InvalidPredictionError(
                f"{source} has no column {key!r}, so it has nothing for {key} {getattr(fold, key)}."
            )
    rows = exchange.numbers(table, ["row"], source)[:, 0]
    place = f"fold {fold.fold} of repeat {fold.repeat}"
    if not np.array_equal(np.sort(rows), test):
        raise InvalidPredictionError(
            f"{source} has other folds: of its {len(rows)} rows in {place}, "
            f"{len(np.intersect1d(rows, test))} are among our {len(test)}. {_SAME_FOLDS}"
        )
    return table.take(np.argsort(rows))


def _agree(table: pa.Table, name: str, ours: np.ndarray, source: str) -> bool:
    if ours.dtype == object:
        return table[name].to_pylist() == ours.tolist()
    return np.array_equal(exchange.numbers(table, [name], source)[:, 0], ours, equal_nan=True)
