"""Deciding for each column whether it holds numbers, dates, categories or nothing of use."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from pelara.arrays import MAX_MAGNITUDE, Floats
from pelara.errors import InputError, listing
from pelara.study.data.categories import merge_spellings, read_names
from pelara.study.data.dates import read_dates
from pelara.study.data.gaps import means_empty
from pelara.study.data.notes import Notes, call_all
from pelara.study.data.numbers import read_numbers
from pelara.study.data.table import Column, Notation, Table

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z]I[dD]")
# These may also name a measurement, as `NO` and `id_score` do, so the values must show the rest.
_COUNTER_NAME = re.compile(
    r"(?i:id[ _.-].*|.*(n[or]\.?|#|nbr|num|number)|idx|index|key|pk|_n_?|seqn?|instant|serial"
    r"|(row|obs|case|record|resp(ondent)?|participant|subj(ect)?|patient|sample)(id)?"
    r"|(user|cust(omer)?|person|student|household|hh|[pu])id|unnamed:? \d+)"
    r"|1|X(\.1)?|V1|column0"  # the first column without a name, as we, R and DuckDB call it
)
_RESET_INDEX = ("index", "level_0")  # as pandas calls a first column that was the index
_ENOUGH_TO_TELL = 10  # rows, for "all different" to mean something
_NEARLY_ALL = 0.95
_COUNTING = 0.9  # of the steps from row to row; the count restarts where files were joined
# Sparse features become ordinary columns if they are this few, and well filled or small.
NARROW_COLUMNS, _CELLS_PER_VALUE, _SMALL_CELLS = 1_000, 10, 100_000
TOO_LARGE = (
    f"is infinite or beyond {MAX_MAGNITUDE:g}. Correct it, or list it under `missing_values`."
)


def read_features(table: Table) -> tuple[pd.DataFrame | csr_array, dict[str, Notation]]:
    """Return the features and each one's notation. Emptying the table keeps the memory flat."""
    if (matrix := table.matrix) is not None:
        most_cells = max(_CELLS_PER_VALUE * matrix.nnz, _SMALL_CELLS)
        if matrix.shape[1] > NARROW_COLUMNS or np.prod(matrix.shape) > most_cells:
            used = [table.matrix_names[index] for index in np.unique(matrix.indices)]
            if n_unused := matrix.shape[1] - len(used):
                table.notes.left_out(f"{n_unused:,} features that are zero in every row")
            return sparse_features(table, used), dict.fromkeys(used, Notation())
        table.spread(table.matrix_names)
    names = list(table.columns)

    def read(name: str) -> tuple[Any, ...]:
        column, notes = table.columns.pop(name), Notes()
        values, notation = read_column(column, table.notation, notes)
        return values, notation, notes, _useless(column, values, is_first=name == names[0])

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        jobs = [pool.submit(read, name) for name in names]
    features, notations, results = {}, {}, call_all(job.result for job in jobs)
    for name, (values, notation, notes, useless) in zip(names, results, strict=True):
        if useless:
            table.notes.left_out(useless, name)
        else:
            features[name], notations[name] = values, notation
            table.notes += notes
    pa.default_memory_pool().release_unused()  # the text's memory, before the numbers are copied
    return pd.DataFrame(features, index=range(len(table.rows))), notations


def read_column(
    column: Column, notation: Notation, notes: Notes
) -> tuple[Floats | pd.Categorical, Notation]:
    if numbers := read_numbers(column, notation, notes):
        column.refuse(np.abs(numbers[0]) > MAX_MAGNITUDE, TOO_LARGE)
        return numbers
    if column.is_text and (dates := read_dates(column)):
        notes.read_as("dates or times, counted in days", column.name)
        return dates[0], Notation(date_form=dates[1])
    names = read_names(column)
    if not column.is_declared and (absent := list(filter(means_empty, names.names))):
        notes.read_as(f"{listing(sorted(absent))} read as empty", column.name)
        names = names.renamed(["" if name in absent else name for name in names.names])
    if not _all_different(len(names.names), int(names.counts.sum())):
        names = merge_spellings(names, column, notes, strict=False)
    return names.as_categorical(), Notation()


def _useless(column: Column, values: Floats | pd.Categorical, is_first: bool) -> str | None:
    name, n_filled = column.name, len(values) - int(np.count_nonzero(pd.isna(values)))
    if not n_filled:
        return "no values"
    if isinstance(values, pd.Categorical):
        is_free = not column.is_declared and _all_different(len(values.categories), n_filled)
        return "names or free text, different in nearly every row" if is_free else None
    # In a file sorted by class, a row number would give the class away.
    is_id = bool(_ID_NAME.fullmatch(name)) or (is_first and name in _RESET_INDEX)
    if (is_id or _COUNTER_NAME.fullmatch(name)) and _numbers_rows(values, in_any_order=is_id):
        return "a row number or id; rename it if it is a measurement"
    return None


def _numbers_rows(values: Floats, in_any_order: bool) -> bool:
    numbers = values[~np.isnan(values)]
    if len(numbers) < _ENOUGH_TO_TELL or np.any(numbers % 1):
        return False
    steps = np.diff(numbers)
    if numbers.min() <= 1 and np.mean(steps == 1) >= _COUNTING:
        return True
    follows_rows = steps.min() >= 0 or steps.max() <= 0 or np.ptp(numbers) < 2 * len(numbers)
    is_key = _all_different(len(np.unique(numbers)), len(numbers))
    return is_key and bool(in_any_order or follows_rows)


def _all_different(n_distinct: int, n_filled: int) -> bool:
    return n_filled >= _ENOUGH_TO_TELL and n_distinct >= _NEARLY_ALL * n_filled


def sparse_features(table: Table, names: list[str]) -> csr_array:
    for name in table.columns:
        raise InputError(f"Column {name!r} cannot join sparse features. List it under `drop`.")
    matrix = table.sparse_columns(names)
    if np.any(too_large := np.abs(matrix.data) > MAX_MAGNITUDE):
        row = np.searchsorted(matrix.indptr, too_large.argmax(), side="right") - 1
        raise InputError(f"A value in row {table.rows[row]} {TOO_LARGE}")
    parts = (matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
    return csr_array(parts, shape=matrix.shape)
