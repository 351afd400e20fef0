"""Label names: they live in the columns of a data frame, and a plain array's are 0 to K - 1."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from pelara.arrays import Floats
from pelara.errors import InputError


def as_pandas(values: Any) -> Any:
    """Return another library's frame or series (polars, pyarrow, ...) in pandas, and else as is."""
    if isinstance(values, np.ndarray | list | pd.DataFrame | pd.Series):
        return values
    wrapped = nw.from_native(values, eager_only=True, allow_series=True, pass_through=True)
    return wrapped.to_pandas() if isinstance(wrapped, nw.DataFrame | nw.Series) else values


def frame_library(values: Any) -> nw.Implementation | None:
    """Return the library of a data frame, and None for all else."""
    is_frame = not isinstance(values, np.ndarray) and nw.dependencies.is_into_dataframe(values)
    return nw.from_native(values).implementation if is_frame else None


def column_names(values: Any) -> pd.Index | None:
    """Return the names on one value per label: a frame's columns, a Series' index, or None."""
    if isinstance(values, pd.Series | pd.DataFrame):
        return values.axes[-1]
    return pd.Index(nw.from_native(values).columns) if frame_library(values) else None


def as_frame(values: Floats, labels: Any, library: nw.Implementation | None, source: Any) -> Any:
    """Return the values as a frame of the library, if there is one, with the rows of `source`."""
    if library is None:
        return values
    if library.is_pandas():
        rows = source.index if isinstance(source, pd.Series | pd.DataFrame) else None
        return pd.DataFrame(values, index=rows, columns=labels, copy=False)
    return nw.from_numpy(values, list(labels), backend=library).to_native()  # type: ignore[arg-type]


def label_index(labels: Any, seen: Iterable[Any] = ()) -> pd.Index:
    """Return the labels: those given, 0 to K - 1 for a number K, or for None those seen, sorted."""
    if labels is None:
        labels = sorted(set(seen), key=_natural_order)
    if isinstance(labels, Integral):
        return pd.RangeIndex(labels)
    index = pd.Index(list(labels))
    if index.has_duplicates:
        raise InputError(f"The label {index[index.duplicated()].tolist()[0]!r} is named twice.")
    return index


def labels_of(Y: Any, n_labels: int, labels: Any = None) -> pd.Index:
    """Return the names of Y's columns: `labels` if given, else its own."""
    if labels is None:
        labels = column_names(Y) if frame_library(Y) else n_labels
    index = label_index(labels)
    if len(index) != n_labels:
        raise InputError(f"There are {len(index)} labels for {n_labels} columns.")
    return index


def named(positions: Floats, labels: pd.Index, source: Any) -> Any:
    """Return a DataFrame with the rows of `source`, or the array if the labels are 0 to K - 1."""
    is_plain = labels.equals(pd.RangeIndex(len(labels)))
    return positions if is_plain else as_frame(positions, labels, nw.Implementation.PANDAS, source)


def like(Y: Any, values: Floats) -> Any:
    """Give the values Y's row and column names, if it has any."""
    return as_frame(values, column_names(Y), frame_library(Y), Y)


def by_name(Y: Any, labels: Any) -> Any:
    """Put a frame's columns in the order of the labels, if they are the same names."""
    names = column_names(Y) if frame_library(Y) and is_list_like(labels) else None
    if names is None or list(names) == list(labels) or set(names) != set(labels):
        return Y
    column_of = {name: column for column, name in enumerate(names)}
    return as_pandas(Y).take([column_of[label] for label in labels], axis=1)


def in_label_order(Y: Any, labels: Any) -> Any:
    """Match a frame's columns to the labels by name. Anything unnamed goes by position."""
    if labels is None or not frame_library(Y):
        return Y
    Y, labels = as_pandas(Y), pd.Index(labels)
    is_unnamed = any(names.equals(pd.RangeIndex(len(names))) for names in (Y.columns, labels))
    if not is_unnamed and set(Y.columns) != set(labels):
        raise InputError(f"The rankings have the labels {list(Y.columns)}, not {list(labels)}.")
    return by_name(Y, labels)


def _natural_order(label: Any) -> tuple[bool, Any]:
    """Sort numbers by value, and text so that L2 precedes L10."""
    if not isinstance(label, str):
        return False, np.ravel(label).tolist()
    parts = re.split(r"(\d+)", label)
    return True, ([int(part) if i % 2 else part for i, part in enumerate(parts)], label)
