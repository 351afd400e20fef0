"""From a `Table` and the roles that an entry gives its columns to a `Dataset`."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Ints
from pelara.errors import InputError
from pelara.study.data.categories import read_names, spelling_key
from pelara.study.data.dataset import Dataset
from pelara.study.data.entries import COLUMN_KEYS, Entry, names_under
from pelara.study.data.features import read_features
from pelara.study.data.numbers import Notation, notation_of
from pelara.study.data.ranking_columns import read_rankings
from pelara.study.data.table import Column, Table
from pelara.study.data.targets import lacks_target, read_classes


def assemble(table: Table, entry: Entry) -> Dataset:
    """Use up the table. Its notes then say how it was read and what was left out."""
    entry = {**table.implied, **entry}
    roles = _find_roles(table, entry)
    for name in roles["drop"]:
        table.pop(name)
        table.left_out.append(f"Column {name!r}: listed under `drop`.")
    if markers := names_under(entry, "missing_values"):
        _empty_marked_cells(table, markers, entry.get("decimal"))
    target_names = roles["target"] + roles["ranking"]
    _leave_out_unlabelled(table, target_names, entry)

    targets = [table.pop(name) for name in target_names]
    groups, folds = (
        _partition(table.pop(roles[key][0])) if roles[key] else None
        for key in ("group", "fold_column")
    )
    if folds is not None and not folds.any():
        raise InputError("The `fold_column` holds only one fold. At least two are needed.")
    categorical = {*roles["categorical"], *table.nominal}
    notation = _find_notation(table, targets, categorical, entry)

    target: np.ndarray
    if roles["ranking"]:
        target, labels = read_rankings(targets, entry, notation, table.read_as)
    else:
        target, labels = read_classes(targets[0], entry, table.read_as)
    features = read_features(table, notation, categorical)
    return Dataset(
        "ranking" if roles["ranking"] else "classification", features, target, labels, groups, folds
    )


def _find_roles(table: Table, entry: Entry) -> dict[str, list[str]]:
    """For each key that names columns, the table's names of them."""
    roles = {
        key: [table.find(name, key) for name in names_under(entry, key)] for key in COLUMN_KEYS
    }
    if not roles["target"] and not roles["ranking"]:
        raise InputError(
            "Name the column of classes as `target`, or that of rankings as `ranking`."
        )
    no_features = roles["group"] + roles["fold_column"]  # so dropping them too is harmless
    roles["drop"] = [name for name in dict.fromkeys(roles["drop"]) if name not in no_features]
    role_of: dict[str, str] = {}
    for key in ("target", "ranking", "group", "fold_column", "drop"):
        for name in roles[key]:
            if name in role_of:
                raise InputError(f"Column {name!r} is named by `{role_of[name]}` and by `{key}`.")
            role_of[name] = key
    return roles


def _find_notation(
    table: Table, targets: list[Column], categorical: set[str], entry: Entry
) -> Notation:
    numeric = [cells for name, cells in table.cells.items() if name not in categorical]
    if entry.get("encoding") in ("positions", "scores"):
        numeric += [column.cells for column in targets]
    notation = notation_of(numeric, entry.get("decimal"), table.may_group_with_points)
    if "," in notation.marks:
        table.read_as.append("Numbers have decimal commas.")
    return notation


def _empty_marked_cells(table: Table, markers: list[str], decimal: str | None) -> None:
    notation = notation_of(table.cells.values(), decimal, table.may_group_with_points)
    marks = "".join(notation.marks) or ".,"
    pattern = "|".join(_marker_pattern(marker, marks) for marker in markers)
    for name, cells in table.cells.items():
        marked = pc.match_substring_regex(cells.cast(pa.string()), rf"(?i)^\s*({pattern})\s*$")
        table.cells[name] = pc.if_else(marked, None, cells)
    if table.matrix is not None:
        values = table.matrix.data
        values[np.isin(values, pd.to_numeric(markers, errors="coerce"))] = np.nan


def _marker_pattern(marker: str, marks: str) -> str:
    """A number is also met with the file's decimal mark and trailing zeros: 99.9 as 99,90."""
    if number := re.fullmatch(r"(-?\d+)(?:\.0)?", marker):
        return rf"{number[1]}(\.0|[{marks}]0*)?"
    if number := re.fullmatch(r"(-?\d+)\.(\d*[1-9])", marker):
        return f"{re.escape(marker)}|{number[1]}[{marks}]{number[2]}0*"
    return re.escape(marker)


def _leave_out_unlabelled(table: Table, names: list[str], entry: Entry) -> None:
    if not len(table.rows):
        raise InputError("There is a header, but no row of data.")
    unlabelled = np.all([lacks_target(table.column(name), entry) for name in names], axis=0)
    if unlabelled.all():
        raise InputError(f"Column {names[0]!r} has no values.")
    table.leave_out(unlabelled, "no ranking" if "ranking" in entry else "no class")


def _partition(column: Column) -> Ints:
    """Number the groups or folds. Spellings that may mean the same group are kept together."""
    names = read_names(column.cells)
    names = names.renamed([spelling_key(name) for name in names.names]).in_order()
    if np.any(empty := names.codes < 0):
        raise InputError(
            f"The cell in {column.place(empty.argmax())} is empty. Every row needs one."
        )
    return names.codes
