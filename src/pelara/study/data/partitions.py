"""Reading the columns that say which rows stay together, and which are tested."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.study.data.categories import Names, canonical, read_names, spelling_key
from pelara.study.data.entries import Entry, names_under
from pelara.study.data.features import read_column
from pelara.study.data.notes import Notes, listing
from pelara.study.data.numbers import Notation
from pelara.study.data.table import Column


def read_partitions(columns: dict[str, Column], entry: Entry, notation: Notation) -> dict[str, Any]:
    """Return the fields of a `Dataset` that follow from the columns under these keys."""
    fields: dict[str, Any] = {}
    if "group" in columns:
        fields["groups"] = identifiers(columns["group"], any_case=True)
    if "fold_column" in columns:
        fields["folds"] = _own_folds(columns["fold_column"])
    if "holdout" in columns:
        fields["folds"] = _holdout(columns["holdout"], _test_values(entry))
    if "time" in columns:
        fields["time"] = _times(columns["time"], notation)
    return fields


def describe_split(entry: Entry) -> str | None:
    if "holdout" in entry:
        values = " or ".join(_test_values(entry))
        return f"The rows whose `{names_under(entry, 'holdout')[0]}` is {values} are held out."
    if "time" in entry:
        return f"Each fold trains on the rows that are earlier by `{entry['time']}`."
    if "fold_column" in entry:
        return f"Each value of `{entry['fold_column']}` is one test fold."
    if "openml_task" in entry:
        return f"The splits are the official ones of OpenML's task {entry['openml_task']}."
    return None


def identifiers(column: Column, any_case: bool = False) -> Ints:
    """Number the groups or cases in their order. With `any_case`, Ann and ann are one."""
    if not column.is_declared and not column.is_empty.any():
        with suppress(pa.ArrowInvalid):  # a million whole numbers need not pass through Python
            return pd.factorize(column.cells.cast(pa.int64()).to_numpy(), sort=True)[0]
    names = _spelling_keys(column) if any_case and not column.is_declared else read_names(column)
    column.require(names.codes >= 0)
    return names.in_order().codes


def _spelling_keys(column: Column) -> Names:
    names = read_names(column)
    return names.renamed([spelling_key(canonical(name)) for name in names.names])


def _own_folds(column: Column) -> Ints:
    names = read_names(column).names
    is_training = [bool(re.fullmatch(r"(train|learn)(ing)?([ _]?set)?", n, re.I)) for n in names]
    if len(names) < 2:
        raise InputError("The `fold_column` holds only one fold. At least two are needed.")
    if any(is_training):
        others = [name for name, trains in zip(names, is_training, strict=True) if not trains]
        test = next((name for name in others if "test" in name.lower()), [*others, "test"][0])
        raise InputError(
            f"The `fold_column` holds {listing(names)}. Each of these would be tested by training "
            f"on the others, test rows included. Set `holdout: {{{column.name}: {test}}}` "
            f"(--holdout {column.name}={test}) instead."
        )
    return identifiers(column, any_case=True)


def _test_values(entry: Entry) -> list[str]:
    return names_under(entry["holdout"], *entry["holdout"])


def _holdout(column: Column, values: list[str]) -> Ints:
    names = _spelling_keys(column)
    wanted = [spelling_key(canonical(value)) for value in values]
    if lacking := [v for v, key in zip(values, wanted, strict=True) if key not in names.names]:
        raise InputError(
            f"`holdout` tests the rows whose {column.name!r} is {lacking[0]!r}, but no row with a "
            f"target has that. There are {listing(read_names(column).names)}."
        )
    is_test = np.isin(names.codes, [names.names.index(key) for key in wanted])
    if is_test.all():
        raise InputError("`holdout` leaves no row to train on.")
    return np.where(is_test, 0, -1)


def _times(column: Column, notation: Notation) -> Floats:
    values, _ = read_column(column.as_text() if column.is_declared else column, notation, Notes())
    if isinstance(values, pd.Categorical):
        raise InputError(f"`time` needs dates or numbers, but finds {column.quote(0)}.")
    column.require(~np.isnan(values))
    return values
