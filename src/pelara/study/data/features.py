"""Deciding for each column whether it holds numbers, dates, categories or nothing of use."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from pelara.arrays import Floats
from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.categories import means_empty, merge_spellings, read_names
from pelara.study.data.dates import read_dates
from pelara.study.data.notes import Notes, call_all, listing
from pelara.study.data.numbers import Notation, plain_numbers, read_numbers
from pelara.study.data.table import Column, Table

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z]I[dD]")
# These may also name a measurement, as `NO` and `id_score` do, so the values must show the rest.
_COUNTER_NAME = re.compile(
    r"(?i:id[ _.-].*|idx|index|key|row|obs|instant|unnamed:? \d+|.*(n[or]\.?|#|nbr|num|number))"
    r"|1|X(\.1)?|V1|column0"  # the first column without a name, as we, R and DuckDB call it
)
_RESET_INDEX = ("index", "level_0")  # as pandas calls a first column that was the index
_ENOUGH_TO_TELL = 10  # rows, for "all different" to mean something
_NEARLY_ALL = 0.95
# Sparse features become ordinary columns if they are this few, and well filled or small.
NARROW_COLUMNS, _CELLS_PER_VALUE, _SMALL_CELLS = 1_000, 10, 100_000


@dataclass(frozen=True)
class Rule:
    """How a column of numbers or dates was read, so that new rows can be read alike."""

    unit: tuple[str, str] = ("", "")
    marks: frozenset[str] = frozenset()
    date_form: str | None = None


def read_features(
    table: Table, notation: Notation
) -> tuple[pd.DataFrame | csr_array, dict[str, Rule]]:
    """Convert all that is left in the table, emptying it as it goes so that memory stays flat."""
    if (matrix := table.matrix) is not None:
        most_cells = max(_CELLS_PER_VALUE * matrix.nnz, _SMALL_CELLS)
        if matrix.shape[1] > NARROW_COLUMNS or np.prod(matrix.shape) > most_cells:
            return _sparse_features(table), dict.fromkeys(table.matrix_names, Rule())
        table.spread(table.matrix_names)
    # Each column has a row of the block. Those that stay numbers then move up, in order.
    block = np.empty((len(table.cells), len(table.rows)))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(partial(_convert_if_plain, table, notation), list(table.cells), block))
    rules: dict[str, Rule] = {}
    categories, first = {}, next(iter(table.cells), None)

    def read(name: str) -> None:
        values, rule = read_column(column := table.column(name), notation, table.notes)
        del table.cells[name]
        if reason := _useless(name, values, column.is_declared, name == first):
            table.notes.left_out(reason, name)
            return
        if isinstance(values, pd.Categorical):
            categories[name] = values
        else:
            block[len(rules) - len(categories)] = values
        rules[name] = rule

    call_all([partial(read, name) for name in table.cells])
    numeric = [name for name in rules if name not in categories]
    frame = pd.DataFrame(block[: len(numeric)].T, columns=numeric, copy=False)
    if categories:
        frame = pd.concat([frame, pd.DataFrame(categories)], axis=1)[list(rules)]
    return frame, rules


def _convert_if_plain(table: Table, notation: Notation, name: str, room: Floats) -> None:
    is_text = table.cells[name].type == pa.string()
    if is_text and (values := plain_numbers(table.column(name), notation)) is not None:
        room[:] = values
        table.cells[name] = pa.chunked_array([room])


def read_column(
    column: Column, notation: Notation, notes: Notes
) -> tuple[Floats | pd.Categorical, Rule]:
    if numbers := read_numbers(column, notation, notes):
        return checked(numbers.values, column), Rule(numbers.unit, numbers.marks)
    if column.is_text and (dates := read_dates(column)):
        notes.read_as("dates or times, counted in days", column.name)
        return dates[0], Rule(date_form=dates[1])
    names = read_names(column)
    if not column.is_declared and (absent := list(filter(means_empty, names.names))):
        notes.read_as(f"{listing(sorted(absent))} read as empty", column.name)
        names = names.renamed(["" if name in absent else name for name in names.names])
    if not _all_different(len(names.names), int(names.counts.sum())):
        names = merge_spellings(names, column, notes, strict=False)
    return pd.Categorical.from_codes(names.codes, names.names), Rule()


def checked(values: Floats, column: Column) -> Floats:
    if np.any(too_large := np.abs(values) > limits.MAX_MAGNITUDE):
        raise _too_large(column.quote(too_large.argmax()))
    return values


def _useless(
    name: str, values: Floats | pd.Categorical, is_declared: bool, is_first: bool
) -> str | None:
    n_filled = len(values) - int(np.count_nonzero(pd.isna(values)))
    if not n_filled:
        return "no values"
    if isinstance(values, pd.Categorical):
        is_free = not is_declared and _all_different(len(values.categories), n_filled)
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
    if numbers.min() <= 1 and np.mean(steps == 1) >= 0.9:  # it counts, maybe several joined files
        return True
    follows_rows = steps.min() >= 0 or steps.max() <= 0 or np.ptp(numbers) < 2 * len(numbers)
    is_key = _all_different(len(np.unique(numbers)), len(numbers))
    return is_key and bool(in_any_order or follows_rows)


def _all_different(n_distinct: int, n_filled: int) -> bool:
    return n_filled >= _ENOUGH_TO_TELL and n_distinct >= _NEARLY_ALL * n_filled


def _sparse_features(table: Table) -> csr_array:
    if table.cells:
        raise InputError(
            f"Column {next(iter(table.cells))!r} cannot join sparse features. List it under `drop`."
        )
    assert table.matrix is not None
    used = np.unique(table.matrix.indices)
    if n_unused := len(table.matrix_names) - len(used):
        table.notes.left_out(f"{n_unused:,} features that are zero in every row")
        table.matrix_names = [table.matrix_names[index] for index in used]
    return checked_matrix(table.matrix[:, used] if n_unused else table.matrix, table)


def checked_matrix(matrix: csr_array, table: Table) -> csr_array:
    if np.any(too_large := np.abs(matrix.data) > limits.MAX_MAGNITUDE):
        row = np.searchsorted(matrix.indptr, too_large.argmax(), side="right") - 1
        raise _too_large(f"A value in row {table.rows[row]}")
    parts = (matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
    return csr_array(parts, shape=matrix.shape)


def _too_large(cell: str) -> InputError:
    return InputError(
        f"{cell} is infinite or beyond {limits.MAX_MAGNITUDE:g}. "
        "Correct it, or list it under `missing_values`."
    )
