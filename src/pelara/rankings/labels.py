"""Label names: they live in the columns of a DataFrame, and a plain array's are 0 to K - 1."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pelara.arrays import Floats
from pelara.errors import InputError


def label_index(labels: Any, seen: Iterable[Any] = ()) -> pd.Index:
    """Return the labels: those given, 0 to K - 1 for a number K, or for None those seen, sorted."""
    if labels is None:
        labels = sorted(set(seen), key=_natural_order)
    index = pd.Index(range(labels) if isinstance(labels, Integral) else list(labels))
    if index.has_duplicates:
        raise InputError(f"The label {index[index.duplicated()].tolist()[0]!r} is named twice.")
    return index


def labels_of(Y: Any, n_labels: int, labels: Any = None) -> pd.Index:
    """Return the names of Y's columns: `labels` if given, else its own."""
    index = label_index(getattr(Y, "columns", n_labels) if labels is None else labels)
    if len(index) != n_labels:
        raise InputError(f"There are {len(index)} labels for {n_labels} columns.")
    return index


def parameter_labels(values: Any) -> pd.Index | None:
    """Return the names on one value per label: a Series' index, a DataFrame's columns, or None."""
    return values.index if isinstance(values, pd.Series) else getattr(values, "columns", None)


def named(positions: Floats, labels: pd.Index, source: Any) -> Any:
    """Return a DataFrame with the rows of `source`, or the array if the labels are 0 to K - 1."""
    if labels.equals(pd.RangeIndex(len(labels))):
        return positions
    rows = source.index if isinstance(source, pd.Series | pd.DataFrame) else None
    return pd.DataFrame(positions, index=rows, columns=labels, copy=False)


def like(Y: Any, values: Floats) -> Any:
    """Give the values Y's row and column names, if it has any."""
    if isinstance(Y, pd.DataFrame):
        return pd.DataFrame(values, index=Y.index, columns=Y.columns, copy=False)
    return values


def in_label_order(Y: Any, labels: Any) -> Any:
    """Match a DataFrame's columns to the labels by name. Anything unnamed goes by position."""
    if labels is None or not isinstance(Y, pd.DataFrame):
        return Y
    labels = pd.Index(labels)
    if Y.columns.equals(labels):
        return Y
    if set(Y.columns) == set(labels):
        return Y[labels]
    if any(names.equals(pd.RangeIndex(len(names))) for names in (Y.columns, labels)):
        return Y
    raise InputError(f"The rankings have the labels {list(Y.columns)}, not {list(labels)}.")


def _natural_order(label: Any) -> tuple[bool, Any]:
    """Sort numbers by value, and text so that L2 precedes L10."""
    if not isinstance(label, str):
        return False, np.ravel(label).tolist()
    parts = re.split(r"(\d+)", label)
    return True, ([int(part) if i % 2 else part for i, part in enumerate(parts)], label)
