"""Reading the columns that say which rows stay together, and which are tested."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.errors import InputError, listing
from pelara.study.data.categories import identifiers, read_names, spelling_key
from pelara.study.data.entries import names_under
from pelara.study.data.features import read_column
from pelara.study.data.notes import Notes
from pelara.study.data.table import Column, Table

FIELD_OF = {"group": "groups", "fold_column": "folds", "holdout": "folds", "time": "time"}
_TRAINING = re.compile(r"(train|learn)(ing)?([ _]?set)?", re.I)


def read_partitions(table: Table) -> dict[str, Any]:
    """Return the fields of a `Dataset` that follow from the columns under the keys of FIELD_OF."""
    read = {"group": _groups, "fold_column": _own_folds, "holdout": _holdout, "time": _times}
    return {FIELD_OF[key]: read[key](table.one(key), table) for key in read if key in table.roles}


def _groups(column: Column, table: Table) -> Ints:
    return identifiers(column, any_case=True)


def _own_folds(column: Column, table: Table) -> Ints:
    names = read_names(column).names
    if len(names) < 2:
        raise InputError("The `fold_column` holds only one fold. At least two are needed.")
    if (others := [name for name in names if not _TRAINING.fullmatch(name)]) != names:
        test = next((name for name in others if "test" in name.lower()), [*others, "test"][0])
        raise InputError(
            f"The `fold_column` holds {listing(names)}. Each of these would be tested by training "
            f"on the others, test rows included. Set `holdout: {{{column.name}: {test}}}` "
            f"(--holdout {column.name}={test}) instead."
        )
    return _groups(column, table)


def _holdout(column: Column, table: Table) -> Ints:
    names, held = read_names(column), table.entry["holdout"]
    keys, values = list(map(spelling_key, names.names)), names_under(held, *held)
    if lacking := [value for value in values if spelling_key(value) not in keys]:
        raise InputError(
            f"`holdout` tests the rows whose {column.name!r} is {lacking[0]!r}, but no row with a "
            f"target has that. There are {listing(names.names)}."
        )
    is_test = np.isin(names.codes, np.flatnonzero(np.isin(keys, list(map(spelling_key, values)))))
    if is_test.all():
        raise InputError("`holdout` leaves no row to train on.")
    return np.where(is_test, 0, -1)


def _times(column: Column, table: Table) -> Floats:
    column = replace(column, cells=column.text) if column.is_declared else column
    values, _ = read_column(column, table.notation, Notes())
    if isinstance(values, pd.Categorical):
        raise InputError(f"`time` needs dates or numbers, but finds {column.quote(0)}.")
    column.refuse(np.isnan(values))
    return values
