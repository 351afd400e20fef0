"""Predictions as CSV tables, which other programs read and write."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pelara.arrays import Floats
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.checks import InvalidPredictionError
from pelara.study.folds.fold import Fold
from pelara.study.target_kinds import TARGET_KINDS, Arrays, TargetKind

FOLD_COLUMNS = ("repeat", "fold", "missing", "train_rows")
TARGET_COLUMN = "target({})"

_GAPS = pa.array(["", "NA"])


def prediction_table(dataset: Dataset, fold: Fold, arrays: Arrays) -> pd.DataFrame:
    """One fold's stored predictions, as `pelara export` writes and `predictions` reads them."""
    rows, kind = arrays["rows"], TARGET_KINDS[dataset.task]
    columns = {key: getattr(fold, key) for key in FOLD_COLUMNS} | {"row": rows}
    if kind.keys:
        keyed: Any = kind.with_keys(dataset).features
        columns |= {key: keyed[key].array[rows] for key in kind.keys}
    columns |= kind.columns(dataset.target[rows], dataset.labels, TARGET_COLUMN)
    return pd.DataFrame(columns | prediction_columns(kind, dataset.labels, arrays))


def prediction_columns(kind: TargetKind, labels: list[str], arrays: Arrays) -> Arrays:
    columns: Arrays = {}
    for key, names in prediction_names(kind, labels).items():
        if key in arrays:
            columns |= dict(zip(names, arrays[key].reshape(-1, len(names)).T, strict=True))
    return columns


def prediction_names(kind: TargetKind, labels: list[str]) -> dict[str, list[str]]:
    """The columns of each of the predictions that a method may give."""
    labels = kind.predicted_labels(labels)
    names = {"proba": [f"p({label})" for label in labels]}
    if not kind.keys:  # or they follow from the probabilities
        names["positions"] = [f"position({label})" for label in labels]
    return names | {"reliability": ["reliability"]}


def read_cells(path: Path, source: str) -> pa.Table:
    """A table's cells as text, so that a class such as NA or 01 stays what it is."""
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    reading = pyarrow.csv.ReadOptions(use_threads=False)
    try:
        with pyarrow.csv.open_csv(path, reading, parsing) as start:
            names = start.schema.names
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        cells = pyarrow.csv.read_csv(path, reading, parsing, as_text)
    except (OSError, ValueError) as error:
        raise InvalidPredictionError(f"{source} is no CSV table: {error}") from None
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidPredictionError(f"{source} has the column {repeated[0]!r} twice.")
    return cells


def numbers(cells: pa.Table, names: list[str], source: str) -> Floats:
    """These columns, shape (n, len(names)). An empty cell, or R's NA, is NaN."""
    texts = (pc.utf8_trim_whitespace(cells[name]) for name in names)
    try:
        columns = [pc.if_else(pc.is_in(t, _GAPS), "nan", t).cast(pa.float64()) for t in texts]
    except ValueError as error:
        raise InvalidPredictionError(f"{source} must hold numbers: {error}.") from None
    return np.column_stack(columns)
