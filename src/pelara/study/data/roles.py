"""Giving a table's columns the roles that an entry names, and leaving out what it declares void."""

import re
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelara.errors import InputError
from pelara.study.data.categories import declared, identifiers
from pelara.study.data.entries import COLUMN_KEYS, ROLE_KEYS, TARGET_KEYS, is_new, names_under
from pelara.study.data.gaps import is_marked, without_markers
from pelara.study.data.layout import NO_TARGET
from pelara.study.data.notes import call_all
from pelara.study.data.numbers import decimal_marks
from pelara.study.data.table import Column, Table
from pelara.study.data.targets import without_absent

# What pandas and R call an index that they have saved, or read back.
_INDEX_NAME = re.compile(r"row[._]?names|Unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1")


def take_roles(table: Table) -> None:
    """Leave only the features among the columns, and only the rows that have a target."""
    names, entry, columns = _find_names(table), table.entry, table.columns
    used = {name for key in ROLE_KEYS for name in names[key]}
    table.spread([name for name in dict.fromkeys(chain(*names.values())) if name not in columns])
    for name in [name for name in columns if name not in used]:
        is_index = columns[name].is_index or _INDEX_NAME.fullmatch(name)
        if name in names["drop"]:
            table.notes.left_out("listed under `drop`", name, expected=True)
        elif is_index and name not in names["categorical"]:
            table.notes.left_out("a saved index, which may give the order of the rows away", name)
        else:
            continue
        del columns[name]
    columns |= {name: _readable(column) for name, column in columns.items()}
    columns |= {name: declared(columns[name]) for name in names["categorical"] if name in columns}

    targets = [name for key in TARGET_KEYS for name in names[key]]
    holds_numbers = entry.get("encoding", "orderings") != "orderings"
    _find_notation(table, [n for n in columns if n not in used or (n in targets and holds_numbers)])
    markers = names_under(entry, "missing_values")
    labels = [] if holds_numbers else [label.lower() for label in names_under(entry, "labels")]
    in_target = [m for m in markers if m.lower() not in labels]
    in_target += names_under(entry, "unranked_values")
    for name, column in columns.items():
        column = without_markers(column, in_target if name in targets else markers, table.notation)
        columns[name] = without_absent(column, entry) if name in targets else column
    if markers and table.matrix is not None:
        table.matrix.data[is_marked(table.matrix.data, markers)] = np.nan
    if targets:
        _leave_out_unlabelled(table, names)
    table.roles = {key: [columns[name] for name in names[key]] for key in ROLE_KEYS if names[key]}
    table.columns = {name: column for name, column in columns.items() if name not in used}


def _find_names(table: Table) -> dict[str, list[str]]:
    """For each key that names columns, the table's names of them."""
    stated = [(name, key) for key in COLUMN_KEYS for name in names_under(table.entry, key)]
    names: dict[str, list[str]] = {key: [] for key in COLUMN_KEYS}
    role_of: dict[str, str] = {}
    found = call_all(partial(table.find, name, key) for name, key in stated)
    for name, (_, key) in zip(found, stated, strict=True):
        if role_of.get(name) in ("target", "ranking") and key != "categorical":
            raise InputError(f"Column {name!r} is named by `{role_of[name]}` and by `{key}`.")
        role_of.setdefault(name, key)
        names[key].append(name)
    if not (table.entry.keys() & set(TARGET_KEYS) or is_new(table.entry)):
        raise InputError(NO_TARGET)
    if not len(table.rows):
        raise InputError("There is a header, but no row of data.")
    return names


def _readable(column: Column) -> Column:
    """Numbers and levels stay. Parquet's dates, times and truth values become their ISO text."""
    cells, kind = column.cells, column.cells.type
    if column.is_text or pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        return column
    if pa.types.is_duration(kind):
        return replace(column, cells=pa.chunked_array([cells.to_numpy() / np.timedelta64(1, "D")]))
    if isinstance(kind, pa.BaseExtensionType):  # such as a database's UUID
        texts = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        return replace(column, cells=pa.chunked_array([texts], pa.string()))
    if pa.types.is_decimal(kind):  # Arrow's direct cast misses the nearest float, and so a marker
        return replace(column, cells=cells.cast(pa.string()).cast(pa.float64()))
    plain = pa.dictionary(pa.int32(), pa.string()) if column.is_declared else pa.string()
    try:
        return replace(column, cells=cells.cast(pa.float64() if kind == pa.float16() else plain))
    except pa.ArrowException:
        raise InputError(
            f"Column {column.name!r} holds {kind}, not numbers or text. List it under `drop`."
        ) from None


def _find_notation(table: Table, names: list[str]) -> None:
    stated = table.entry.get("decimal", "")
    marks = frozenset(stated) or decimal_marks([table.columns[name] for name in names])
    table.notation = table.notation._replace(marks=marks, stated=bool(stated))
    if "," in marks:
        table.notes.read_as("Numbers have decimal commas", expected=bool(stated))


def _leave_out_unlabelled(table: Table, names: dict[str, list[str]]) -> None:
    key, columns = next(key for key in TARGET_KEYS if names[key]), table.columns
    empty = np.array([columns[name].is_empty for name in names[key]])
    unlabelled = empty.sum(axis=0) >= (1 if key == "winner" else len(empty))
    if unlabelled.all():
        raise InputError(f"Column {names[key][0]!r} has no values.")
    reason = {"target": "no class", "ranking": "no ranking", "winner": "no result"}[key]
    if names["case"] and unlabelled.any():  # an item without a place was still on offer
        table.leave_out(unlabelled & columns[names["case"][0]].is_empty, "no case")
        cases, labelled = identifiers(columns[names["case"][0]]), ~columns[names[key][0]].is_empty
        unlabelled, reason = np.bincount(cases, labelled)[cases] == 0, "no result in the case"
    table.leave_out(unlabelled, reason)
    if key == "winner":
        is_same = pc.equal(*(columns[names[side][0]].text for side in ("left", "right")))
        table.leave_out(is_same.fill_null(False).to_numpy(), "the same item on both sides")
