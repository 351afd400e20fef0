"""Deciding for each column whether it holds numbers, dates, categories or nothing of use."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from pelara.arrays import Floats
from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.categories import merge_spellings, read_names
from pelara.study.data.dates import read_dates
from pelara.study.data.numbers import Notation, read_numbers
from pelara.study.data.table import Column, Table

_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|idx|index|key|n[or]\.?|row|#|unnamed:? \d+|__index_level_\d+__)"
    r"|.*[a-z]I[dD]"
)
# These may also name a measurement, as `id_score` does, so the values must show the rest.
_COUNTER_NAME = re.compile(
    r"id[ _.-].*|(row|case|record|sample|serial|subject|patient)[ _.-]?(n[or]\.?|#|num|number)",
    re.IGNORECASE,
)
_ENOUGH_TO_TELL = 10  # rows, for "all different" to mean something
_NEARLY_ALL = 0.95


def read_features(
    table: Table, notation: Notation, categorical: Collection[str]
) -> pd.DataFrame | csr_array:
    """Convert all that is left in the table, emptying it as it goes so that memory stays flat."""
    if table.matrix is not None:
        return _checked_matrix(table, table.matrix)
    block = np.empty((len(table.cells), len(table.rows)))
    numeric: list[str] = []
    order, categories = [], {}
    for name in list(table.cells):
        column = table.pop(name)
        values = _read_column(column, table, notation, name in categorical)
        if reason := _useless(name, values, name in categorical):
            table.left_out.append(f"Column {name!r}: {reason}.")
            continue
        order.append(name)
        if isinstance(values, pd.Categorical):
            categories[name] = values
        else:
            block[len(numeric)] = values
            numeric.append(name)
        pa.default_memory_pool().release_unused()
    if not order:
        raise InputError(" ".join(["No column is left to learn from.", *table.left_out]))
    frame = pd.DataFrame(block[: len(numeric)].T, columns=numeric, copy=False)
    return pd.concat([frame, pd.DataFrame(categories)], axis=1)[order] if categories else frame


def _read_column(
    column: Column, table: Table, notation: Notation, is_categorical: bool
) -> Floats | pd.Categorical:
    if not is_categorical:
        values = read_numbers(column, notation, table.read_as)
        if values is None and (values := read_dates(column)) is not None:
            table.read_as.append(f"Column {column.name!r} holds dates, which are counted in days.")
        if values is not None:
            if np.any(too_large := np.abs(values) > limits.MAX_MAGNITUDE):
                raise _too_large(column.quote(too_large.argmax()))
            return values
    names = read_names(column.cells)
    if is_categorical or not _all_different(len(names.names), int(names.counts.sum())):
        fix = None if is_categorical else "list the column under `categorical` to keep both"
        names = merge_spellings(names, column, table.read_as, fix).in_order()
    return pd.Categorical.from_codes(names.codes, names.names)


def _useless(name: str, values: Floats | pd.Categorical, is_categorical: bool) -> str | None:
    n_filled = len(values) - pd.isna(values).sum()
    if not n_filled:
        return "it has no values"
    if isinstance(values, pd.Categorical):
        if len(values.categories) == 1 and n_filled == len(values):
            return "it has the same text in every row"
        is_free = not is_categorical and _all_different(len(values.categories), n_filled)
        return "names or free text, different in nearly every row" if is_free else None
    # In a file sorted by class, a row number would give the class away.
    if _is_id(name, values):
        return "a row number or id; rename it if it is a measurement"
    return None


def _is_id(name: str, values: Floats) -> bool:
    if not (_ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name)):
        return False
    numbers = pd.Series(values).dropna()
    if (numbers % 1).any() or not _all_different(numbers.nunique(), len(numbers)):
        return False
    is_sorted = numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
    has_few_gaps = numbers.max() - numbers.min() < 2 * len(numbers)
    return bool(_ID_NAME.fullmatch(name) or is_sorted or has_few_gaps)


def _all_different(n_distinct: int, n_filled: int) -> bool:
    return n_filled >= _ENOUGH_TO_TELL and n_distinct >= _NEARLY_ALL * n_filled


def _checked_matrix(table: Table, matrix: csr_array) -> csr_array:
    if table.cells:
        raise InputError(
            f"Column {next(iter(table.cells))!r} cannot join sparse features. List it under `drop`."
        )
    if not matrix.shape[1]:
        raise InputError("No column is left to learn from.")
    if np.any(too_large := np.abs(matrix.data) > limits.MAX_MAGNITUDE):
        row = np.searchsorted(matrix.indptr, too_large.argmax(), side="right") - 1
        raise _too_large(f"A value in row {table.rows[row]}")
    return matrix


def _too_large(cell: str) -> InputError:
    return InputError(
        f"{cell} is infinite or beyond {limits.MAX_MAGNITUDE:g}. "
        "Correct it, or list it under `missing_values`."
    )
