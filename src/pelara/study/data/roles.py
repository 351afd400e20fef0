"""Giving a table's columns the roles that an entry names, and leaving out what it declares void."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from pelara.errors import InputError
from pelara.study.data.categories import declared
from pelara.study.data.entries import COLUMN_KEYS, ROLE_KEYS, TARGET_KEYS, Entry, names_under
from pelara.study.data.layout import NO_TARGET
from pelara.study.data.markers import is_marked, without_markers
from pelara.study.data.notes import call_all
from pelara.study.data.numbers import Notation, notation_of
from pelara.study.data.partitions import identifiers
from pelara.study.data.table import Column, Table
from pelara.study.data.targets import without_absent

# What pandas and R call an index that they have saved, or read back.
_INDEX_NAME = re.compile(r"row[._]?names|Unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1")


@dataclass
class Roles:
    """The columns under each key of an entry that names some, and the file's notation."""

    columns: dict[str, list[Column]]
    notation: Notation

    def one(self, key: str) -> Column:
        return self.columns[key][0]


def take_roles(table: Table, entry: Entry) -> Roles:
    """Leave only the features in the table, and only the rows that have a target."""
    names = _find_names(table, entry)
    used = dict.fromkeys(name for key in ROLE_KEYS for name in names[key])
    table.spread([n for n in dict.fromkeys(chain(*names.values())) if n not in table.cells])
    for name in [name for name in table.cells if name not in used]:
        is_index = name in table.index or _INDEX_NAME.fullmatch(name)
        if name in names["drop"]:
            table.notes.left_out("listed under `drop`", name, expected=True)
        elif is_index and name not in names["categorical"]:
            table.notes.left_out("a saved index, which may give the order of the rows away", name)
        else:
            continue
        del table.cells[name]
    for name in set(names["categorical"]) & table.cells.keys():
        table.cells[name] = declared(table.column(name)).cells

    targets = [name for key in TARGET_KEYS for name in names[key]]
    holds_numbers = entry.get("encoding", "orderings") != "orderings"
    numeric = [n for n in table.cells if n not in used or (n in targets and holds_numbers)]
    notation = find_notation(table, numeric, entry)
    empty_marked_cells(
        table, [name for name in table.cells if name not in targets], entry, notation
    )
    labels = [] if holds_numbers else [label.lower() for label in names_under(entry, "labels")]
    markers = [m for m in names_under(entry, "missing_values") if m.lower() not in labels]
    for name in targets:
        marked = markers + names_under(entry, "unranked_values")
        column = without_markers(table.column(name), marked, notation)
        table.cells[name] = without_absent(column, entry).cells
    _leave_out_unlabelled(table, names)

    columns = {key: list(map(table.column, names[key])) for key in ROLE_KEYS if names[key]}
    for name in used:
        del table.cells[name]
    return Roles(columns, notation)


def find_notation(table: Table, names: list[str], entry: Entry) -> Notation:
    texts = [table.column(name) for name in names if table.cells[name].type == "string"]
    notation = notation_of(texts, entry.get("decimal"), table.may_group_with_points)
    if "," in notation.marks:
        table.notes.read_as("Numbers have decimal commas", expected=notation.stated)
    return notation


def empty_marked_cells(table: Table, names: list[str], entry: Entry, notation: Notation) -> None:
    if markers := names_under(entry, "missing_values"):
        for name in names:
            table.cells[name] = without_markers(table.column(name), markers, notation).cells
        if table.matrix is not None:
            table.matrix.data[is_marked(table.matrix.data, markers)] = np.nan


def _find_names(table: Table, entry: Entry) -> dict[str, list[str]]:
    """For each key that names columns, the table's names of them."""
    named = [(name, key) for key in COLUMN_KEYS for name in names_under(entry, key)]
    names: dict[str, list[str]] = {key: [] for key in COLUMN_KEYS}
    role_of: dict[str, str] = {}
    found = call_all(partial(table.find, name, key) for name, key in named)
    for name, (_, key) in zip(found, named, strict=True):
        if role_of.get(name) in ("target", "ranking") and key != "categorical":
            raise InputError(f"Column {name!r} is named by `{role_of[name]}` and by `{key}`.")
        role_of.setdefault(name, key)
        names[key].append(name)
    if not any(names[key] for key in TARGET_KEYS):
        raise InputError(NO_TARGET)
    return names


def _leave_out_unlabelled(table: Table, names: dict[str, list[str]]) -> None:
    if not len(table.rows):
        raise InputError("There is a header, but no row of data.")
    key = next(key for key in TARGET_KEYS if names[key])
    empty = np.array([table.column(name).is_empty for name in names[key]])
    unlabelled = empty.sum(axis=0) >= (1 if key == "winner" else len(empty))
    if unlabelled.all():
        raise InputError(f"Column {names[key][0]!r} has no values.")
    reason = {"target": "no class", "ranking": "no ranking", "winner": "no result"}[key]
    if names["case"] and unlabelled.any():  # an item without a place was still on offer
        case = table.column(names["case"][0])
        table.leave_out(unlabelled & case.is_empty, "no case")
        cases = identifiers(table.column(case.name))
        labelled = ~table.column(names[key][0]).is_empty
        unlabelled, reason = np.bincount(cases, labelled)[cases] == 0, "no result in the case"
    table.leave_out(unlabelled, reason)
    if key == "winner":
        left, right = (table.column(names[side][0]).as_text().cells for side in ("left", "right"))
        is_same = pc.equal(left, right).fill_null(False).to_numpy()
        table.leave_out(is_same, "the same item on both sides")
