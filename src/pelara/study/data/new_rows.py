"""Reading a file of new rows by the rules of a training file, for `pelara predict`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from pelara.arrays import MAX_MAGNITUDE, Floats, Ints
from pelara.errors import InputError, listing
from pelara.study.data.categories import Names, declared, read_names, respelling, spelling_key
from pelara.study.data.dataset import Dataset
from pelara.study.data.dates import read_dates
from pelara.study.data.entries import TARGET_KEYS, Entry, check_entry, is_preflib, names_under
from pelara.study.data.features import TOO_LARGE, sparse_features
from pelara.study.data.files import open_table
from pelara.study.data.gaps import means_empty
from pelara.study.data.long_tables import SIDE, read_offers
from pelara.study.data.notes import Notes, call_all, with_noun
from pelara.study.data.numbers import require_numbers
from pelara.study.data.roles import take_roles
from pelara.study.data.sources import read_file
from pelara.study.data.table import Column, Notation, Table, matches, name_key

_ROLES = ("case", "item", "left", "right", "neutral")
_KEYS = (*_ROLES, "needed", "missing_values", "decimal")  # that apply once the columns are found
_TRUTH_VALUES = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class NewRows:
    """Every row of the new file, in its order.

    features: the training set's columns, types and levels. Unseen levels follow the known ones.
    cells: all of the file's columns as it has them, to write back beside the predictions.
    cases, items: of a long table, each row's case from 0, and its item. Unseen items follow the
        training set's `labels`. A vote has two of these rows, and of `features`: left, then right.
    changes: sentences on what was left out or reinterpreted.
    format: that of the file, such as csv.
    """

    features: pd.DataFrame | csr_array
    cells: pd.DataFrame
    cases: Ints | None
    items: pd.Categorical | None
    changes: list[str]
    format: str


def read_new_rows(entry: Entry, path: Path, sheet: str | None = None) -> tuple[Dataset, NewRows]:
    """Read the training file of an entry, and then the file at `path` in the same way.

    The new file needs the features, in any order and format, and no target.
    """
    check_entry(entry)
    if is_preflib(entry):
        raise InputError("A PrefLib file has no rows to predict. `pelara leaderboard` reads it.")
    dataset, notations, width = read_file(entry)
    known, keys = dataset.features, names_under(entry, *_ROLES)
    dense = list(notations) if isinstance(known, pd.DataFrame) else []
    own = {key: value for key, value in entry.items() if key not in ("url", "sha256", "format")}
    own |= {"path": path, "sheet": sheet, "needed": [*keys, *notations]}
    with open_table(own, usual_encoding=dataset.summary["text_encoding"]) as table:
        cells = pa.table({name: column.cells for name, column in table.columns.items()})
        cells = cells.to_pandas(types_mapper=pd.ArrowDtype).reindex(range(len(table.rows)))
        if table.matrix is None and not isinstance(known, pd.DataFrame):
            raise InputError("The training file has sparse features, so this one needs them too.")
        if entry.get("header") is False and table.origin["format"] not in ("parquet", "arff"):
            _number_alike(table, width, names_under(entry, *TARGET_KEYS))
        is_libsvm = table.origin["format"] == "libsvm"  # which names no feature that is zero
        in_matrix = set(notations if is_libsvm else table.matrix_names)
        table.spread([name for name in dense if name in in_matrix])
        _keep_columns(table, [*keys, *(n for n in notations if dense or n not in in_matrix)])
        take_roles(table)
        if isinstance(known, pd.DataFrame):
            values = call_all(partial(_read, table, known[name], notations[name]) for name in dense)
            features = pd.DataFrame(dict(zip(dense, values, strict=True)), range(len(table.rows)))
        else:
            features = sparse_features(table, list(notations))
        cases = items = None
        if keys:
            long = read_offers(table, partial(_levels, dataset.labels, table.notes))
            side = long.filter([SIDE] if SIDE in known and SIDE not in dense else [])
            features = features.take(long["row"]).reset_index(drop=True).join(side)
            cases, items = long["case"].to_numpy(), long["item"].array
    changes = table.notes.summary()["changes"]
    return dataset, NewRows(features, cells, cases, items, changes, table.origin["format"])


def _number_alike(table: Table, width: int, targets: list[str]) -> None:
    """Without a header, the columns behind an absent target have moved up."""
    columns, full = list(table.columns.values()), [str(n) for n in range(1, width + 1)]
    n_filled = max((n for n, c in enumerate(columns, 1) if not c.is_empty.all()), default=0)
    short = [name for name in full if name not in targets]
    fitting = [names for names in (full, short) if n_filled <= len(names) <= len(columns)]
    if len({tuple(names[:n_filled]) for names in fitting}) != 1:
        raise InputError(
            f"There are {len(columns)} columns, filled up to column {n_filled}. Without a header "
            f"there must be the training file's {width}, or {len(short)} without the target. "
            "Write ? in an empty last column."
        )
    table.columns = dict(zip(fitting[0], columns, strict=False))


def _keep_columns(table: Table, names: list[str]) -> None:
    """Keep these columns, under these names, and only the keys that concern them."""
    own: dict[str, list[str]] = {}
    for name in table.columns:
        own.setdefault(name_key(name), []).append(name)
    if lacking := [name for name in names if name_key(name) not in own]:
        raise InputError(
            f"The training file has the {with_noun('column', lacking, 30)}, but this one has not. "
            f"It has {listing(list(table.columns))}."
        )
    kept = {}
    for name in names:
        found, *others = [name] if name in table.columns else own[name_key(name)]
        if others or (found in table.repeated_names and f"{name} (2)" not in names):
            raise InputError(f"Several columns are named {name!r}. Keep one of them.")
        kept[name] = replace(table.columns[found], name=name, is_index=False)
    stated = set(map(name_key, names_under(table.entry, "categorical")))
    entry = {key: value for key, value in table.entry.items() if key in _KEYS}
    table.entry = entry | {"categorical": [name for name in names if name_key(name) in stated]}
    table.columns = kept


def _read(table: Table, known: pd.Series, trained: Notation) -> Floats | pd.Categorical:
    column = table.columns[known.name]
    if isinstance(known.dtype, pd.CategoricalDtype):
        return _levels(known.cat.categories.tolist(), table.notes, column).as_categorical()
    if trained.date_form and (dates := read_dates(column, trained.date_form)):
        return dates[0]
    notation = table.notation._replace(unit=trained.unit or ("", ""))
    # A few rows may not show their decimal mark. Another delimiter hints at another mark, too.
    if not notation.marks and notation.delimiter == trained.delimiter:
        notation = notation._replace(marks=trained.marks)
    values = require_numbers(column, notation)
    column.refuse(np.abs(values) > MAX_MAGNITUDE, TOO_LARGE)
    if "%" in "".join(trained.unit or ()):  # a workbook stores 35% as 0.35
        is_bare = ~np.isnan(values) & ~matches(column.text, "%")
        column.refuse(is_bare, "lacks the % that the training file has, so its scale is unknown.")
    return values


def _levels(known: list[str], notes: Notes, column: Column) -> Names:
    names, levels = read_names(declared(column)), set(known)
    names = names.renamed(names.spelled_as(known))
    meant = dict(zip(names.names, names.spelled_as(known, _value_key), strict=True))
    if resaved := {name: level for name, level in meant.items() if name != level}:
        notes.read_as(respelling(resaved), column.name)
    spelled = ["" if name not in levels and means_empty(name) else name for name in meant.values()]
    if unseen := [name for name in dict.fromkeys(spelled) if name and name not in levels]:
        notes.read_as(f"{listing(unseen, 5)} did not occur in training", column.name)
    return names.renamed(spelled, known + unseen)


def _value_key(name: str) -> str:
    """Spreadsheets and databases turn 01234 into 1234, and True into 1."""
    key = spelling_key(name)
    return (key.lstrip("0") or "0") if key.isdecimal() else _TRUTH_VALUES.get(key, key)
