"""Reading a file of new rows by the rules of a training file, for `pelara predict`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.study.data.categories import declared, means_empty, read_names
from pelara.study.data.dataset import Dataset
from pelara.study.data.dates import read_dates
from pelara.study.data.entries import TARGET_KEYS, Entry, check_entry, is_preflib, names_under
from pelara.study.data.features import Rule, checked, checked_matrix
from pelara.study.data.files import naming_source, open_table
from pelara.study.data.long_tables import SIDE, refuse_repeats, sides_at_home
from pelara.study.data.notes import Notes, call_all, listing
from pelara.study.data.numbers import Notation, require_numbers
from pelara.study.data.partitions import identifiers
from pelara.study.data.ranking_columns import stacked
from pelara.study.data.roles import empty_marked_cells, find_notation
from pelara.study.data.sources import read_file
from pelara.study.data.table import Column, Table, name_key

_OF_ONE_FILE = ("path", "url", "sha256", "format", "sheet")


@dataclass(frozen=True)
class NewRows:
    """Every row of the new file, in its order.

    features: the training set's columns, types and levels. Unseen levels follow the known ones.
    cells: all of the file's columns as it has them, to write back beside the predictions.
    cases, items: of a long table, each row's case from 0, and its item. Unseen items follow the
        training set's `labels`. A vote has two of these rows, and of `features`: left, then right.
    changes: sentences on what was left out or reinterpreted.
    """

    features: pd.DataFrame | csr_array
    cells: pd.DataFrame
    cases: Ints | None
    items: pd.Categorical | None
    changes: list[str]


def read_new_rows(
    entry: Entry, new_path: Path, path: Path | None = None
) -> tuple[Dataset, NewRows]:
    """Read the training file of an entry, and then the file at `new_path` in the same way.

    The new file needs the features, in any order and format, and no target. `path` is where the
    training file is now, if not at the entry's own `path`.
    """
    check_entry(entry)
    if is_preflib(entry):
        raise InputError("A PrefLib file has no rows to predict. `pelara leaderboard` reads it.")
    dataset, rules, width = read_file(entry, path)
    keys = names_under(entry, "case", "item", "left", "right", "neutral")
    entry = {key: value for key, value in entry.items() if key not in _OF_ONE_FILE}
    with naming_source({"path": new_path}):
        table, _, origin = open_table(Path(new_path), {**entry, "sought": [*keys, *rules]})
        if not len(table.rows):
            raise InputError("There is no row of data.")
        cells = pa.table(table.cells).to_pandas(types_mapper=pd.ArrowDtype)
        if entry.get("header") is False and origin["format"] not in ("parquet", "arff"):
            _number_alike(table, width, names_under(entry, *TARGET_KEYS))
        if isinstance(dataset.features, pd.DataFrame):
            is_libsvm = origin["format"] == "libsvm"  # which names no feature that is zero
            table.spread([name for name in rules if is_libsvm or name in table.matrix_names])
        elif table.matrix is None:
            raise InputError("The training file has sparse features, so this one needs them too.")
        dense = rules if isinstance(dataset.features, pd.DataFrame) else {}
        _keep_columns(table, [*keys, *dense])
        notation = find_notation(table, list(dense), entry)
        empty_marked_cells(table, list(table.cells), entry, notation)
        features = _features(table, dataset, rules, notation)
        cases = items = None
        if "winner" in entry:
            features, cases, items = _both_sides(table, keys, features, dataset)
        elif keys:
            cases, items = _cases_and_items(table, keys, dataset.labels)
    return dataset, NewRows(features, cells, cases, items, table.notes.summary()["changes"])


def _number_alike(table: Table, width: int, targets: list[str]) -> None:
    """Without a header, the columns behind an absent target have moved up."""
    if len(table.cells) == width:
        return
    numbers = [str(n) for n in range(1, width + 1) if str(n) not in targets]
    if len(table.cells) != len(numbers):
        raise InputError(
            f"There are {len(table.cells)} columns. Without a header there must be the training "
            f"file's {width}, or {len(numbers)} without the target."
        )
    _rename(table, dict(zip(numbers, table.cells, strict=True)))


def _keep_columns(table: Table, names: list[str]) -> None:
    """Keep these columns, under these names."""
    by_key = {name_key(name): name for name in table.cells}
    found = {name: name if name in table.cells else by_key.get(name_key(name)) for name in names}
    if lacking := [name for name, own in found.items() if own is None]:
        raise InputError(
            f"The training file has the column{'s' * (len(lacking) > 1)} {listing(lacking, 30)}, "
            f"but this one has not. It has {listing(list(table.cells))}."
        )
    _rename(table, found)


def _rename(table: Table, old_names: dict[str, Any]) -> None:
    table.cells = {name: table.cells[old] for name, old in old_names.items()}
    table.stored = {
        name: table.stored[old] for name, old in old_names.items() if old in table.stored
    }


def _features(
    table: Table, dataset: Dataset, rules: dict[str, Rule], notation: Notation
) -> pd.DataFrame | csr_array:
    if not isinstance(known := dataset.features, pd.DataFrame):
        return checked_matrix(table.sparse_columns(list(rules)), table)

    def read(name: str) -> Floats | pd.Categorical:
        if isinstance(known[name].dtype, pd.CategoricalDtype):
            return _levels(table.column(name), known[name].cat.categories.tolist(), table.notes)
        return _numbers(table.column(name), rules[name], notation)

    columns = call_all(partial(read, name) for name in rules)
    return pd.DataFrame(dict(zip(rules, columns, strict=True)), index=range(len(table.rows)))


def _numbers(column: Column, rule: Rule, notation: Notation) -> Floats:
    if rule.date_form:
        dates = read_dates(column, rule.date_form)
        assert dates is not None
        return dates[0]
    if not notation.marks:  # a few rows may not show their decimal mark
        notation = replace(notation, marks=rule.marks, may_group_with_points="," in rule.marks)
    return checked(require_numbers(column, notation, rule.unit), column)


def _levels(column: Column, known: list[str], notes: Notes) -> pd.Categorical:
    names, levels = read_names(declared(column)), set(known)
    spelled = names.spelled_as(known)
    spelled = ["" if name not in levels and means_empty(name) else name for name in spelled]
    if unseen := [name for name in dict.fromkeys(spelled) if name and name not in levels]:
        notes.read_as(f"{listing(unseen, 5)} did not occur in training", column.name)
    names = names.renamed(spelled, known + unseen)
    return pd.Categorical.from_codes(names.codes, names.names)


def _cases_and_items(
    table: Table, keys: list[str], labels: list[str]
) -> tuple[Ints, pd.Categorical]:
    case, item = map(table.column, keys)
    cases, items = identifiers(case), _levels(item, labels, table.notes)
    item.require(items.codes >= 0)
    refuse_repeats(cases, np.asarray(items.codes), item)
    return cases, items


def _both_sides(
    table: Table, keys: list[str], features: Any, dataset: Dataset
) -> tuple[pd.DataFrame, Ints, pd.Categorical]:
    left, right, *neutral = map(table.column, keys)
    both, n_votes = stacked([left, right]), len(table.rows)
    items = _levels(both, dataset.labels, table.notes)
    both.require(items.codes >= 0)
    refuse_repeats(np.tile(np.arange(n_votes), 2), np.asarray(items.codes), both)
    cases = np.arange(n_votes).repeat(2)
    features = features.take(cases).reset_index(drop=True)
    if SIDE in dataset.features and SIDE not in features:
        features[SIDE] = sides_at_home(n_votes, *neutral).astype(float)
    return features, cases, items.take(cases + np.tile([0, n_votes], n_votes))
