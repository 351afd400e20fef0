"""Predictions as CSV tables, which other programs read and write."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from pelara.arrays import Floats
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.predict import InvalidPredictionError
from pelara.study.folds.fold import Fold
from pelara.study.target_kinds import TARGET_KINDS, Arrays

FOLD_COLUMNS = ("repeat", "fold", "missing", "train_rows")
TARGET_COLUMN = "target({})"
LABEL_COLUMNS = {"proba": "p({})", "positions": "position({})"}


def prediction_table(dataset: Dataset, fold: Fold, arrays: Arrays) -> pd.DataFrame:
    """One fold's stored predictions, as `pelara export` writes and `predictions` reads them."""
    rows, labels = arrays["rows"], dataset.labels
    columns = {key: getattr(fold, key) for key in FOLD_COLUMNS} | {"row": rows}
    columns |= TARGET_KINDS[dataset.task].columns(dataset.target[rows], labels, TARGET_COLUMN)
    for key, name in LABEL_COLUMNS.items():
        if key in arrays:
            columns |= zip(map(name.format, labels), arrays[key].T, strict=True)
    if "reliability" in arrays:
        columns["reliability"] = arrays["reliability"]
    return pd.DataFrame(columns)


def read_cells(path: Path, source: str) -> pd.DataFrame:
    """A table's cells as text, so that a class such as NA or 01 stays what it is."""
    try:
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InvalidPredictionError(f"{source} is no CSV table: {error}") from None
    names = cells.iloc[0].tolist()
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidPredictionError(f"{source} has the column {repeated[0]!r} twice.")
    return cells.iloc[1:].set_axis(names, axis=1)


def numbers(cells: pd.DataFrame | pd.Series, source: str) -> Floats:
    """An empty cell, or R's NA, is NaN."""
    try:
        return cells.replace(["", "NA"], "nan").to_numpy(object).astype(np.float64)
    except ValueError as error:
        raise InvalidPredictionError(f"{source} must hold numbers: {error}.") from None
