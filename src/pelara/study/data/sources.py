"""From a config entry to a `Dataset`."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pelara.errors import InputError
from pelara.study.data.dataset import Dataset
from pelara.study.data.dates import has_days
from pelara.study.data.embedded import embedded_dataset
from pelara.study.data.entries import Entry, check_entry, names_under, task_of
from pelara.study.data.features import read_features
from pelara.study.data.files import open_table
from pelara.study.data.limits import check_shape
from pelara.study.data.long_tables import SIDE, read_long, with_case_facts
from pelara.study.data.notes import Notes, call_all
from pelara.study.data.openml_tasks import fetch_task
from pelara.study.data.partitions import read_partitions
from pelara.study.data.ranking_columns import read_rankings
from pelara.study.data.roles import take_roles
from pelara.study.data.summary import with_summary
from pelara.study.data.synthetic import synthetic_dataset
from pelara.study.data.table import Notation, Table
from pelara.study.data.targets import read_class_column


def read_dataset(spec: Entry, path: Path | None = None) -> Dataset:
    """Read the data set of `spec`, a config entry. `path` is where its file is now, if it has one.

    >>> read_dataset({"embedded": "iris"}).features.shape
    (150, 4)
    """
    check_entry(spec)
    if "openml_suite" in spec:
        raise InputError("A suite is several data sets. Read each as an `openml_task`.")
    if "embedded" in spec:
        dataset, kind = embedded_dataset(spec["embedded"]), "embedded"
        source = "generated choices" if dataset.task == "items" else f"scikit-learn's {spec[kind]}"
    elif "synthetic" in spec:
        dataset, kind = synthetic_dataset(**spec["synthetic"]), "synthetic"
        source = f"{spec[kind]['model']} model"
    else:
        return read_file(spec, path)[0]
    digest = hashlib.sha256(np.asarray(dataset.features).tobytes() + dataset.target.tobytes())
    origin = {"source": source, "format": kind, "sha256": digest.hexdigest()}
    return with_summary(dataset, spec, origin, Notes())


def read_file(spec: Entry, path: Path | None = None) -> tuple[Dataset, dict[str, Notation], int]:
    """Return the data set, each feature's notation, and the number of columns in the file."""
    folds, ignored = None, list[str]()
    if "openml_task" in spec:
        path, spec, ignored, folds = fetch_task(spec)
    with open_table(spec, path) as table:
        width, entry = len(table.columns), table.entry
        if folds is not None:  # like OpenML's client, pass over ignored columns that are absent
            if len(folds) != len(table.rows):
                raise InputError(f"Its splits have {len(folds):,} rows, unlike its data.")
            drop = [*filter(table.columns.get, ignored), *names_under(entry, "drop")]
            table.entry, table.per_row["folds"] = {**entry, "drop": drop}, folds
        if (task := task_of(entry)) != task_of(spec):
            key = {"ranking": "format: xarff", "items": "format: preflib"}.get(task, "target")
            raise InputError(f"The file's task is {task}. Say so with `{key}`.")
        dataset, notations = _assemble(table, task)
    return with_summary(dataset, spec, table.origin, table.notes), notations, width


def _assemble(table: Table, task: Any) -> tuple[Dataset, dict[str, Notation]]:
    take_roles(table)
    readers = {"classification": read_class_column, "ranking": read_rankings, "items": read_long}
    steps: Any = (readers[task], read_features, read_partitions)
    target, (features, notations), fields = call_all(partial(step, table) for step in steps)
    if task == "items":
        return _items_dataset(table, target, features, fields), notations
    if "count" in table.entry:
        raise InputError("In a study, `count` applies only to long tables and votes.")
    if not notations:
        advice = ["Rankings without features are for `pelara leaderboard`."] * (task == "ranking")
        left_out = table.notes.summary()["left_out"]
        raise InputError(" ".join(["No column is left to learn from.", *left_out, *advice]))
    dates = [name for name, notation in notations.items() if has_days(notation.date_form)]
    return Dataset(task, features, dates=dates, **target, **fields | table.per_row), notations


def _items_dataset(table: Table, long: Any, features: Any, fields: dict[str, Any]) -> Dataset:
    if not isinstance(features, pd.DataFrame) or (SIDE in long and SIDE in features):
        raise InputError(f"The features of items can be neither sparse nor named {SIDE!r}.")
    if "weights" in table.per_row:
        raise InputError("Items take no instance weights. Put them in a column, as `count`.")
    long = with_case_facts(long, table, fields, whole=True)
    if "count" in long:  # each person is a case of their own, and one draw for the folds
        check_shape(int(long["count"].sum()), features.shape[1] + 10)  # with the arrays below
        long = long.loc[long.index.repeat(long["count"])]
        long["case"] = long.groupby(["case", long.groupby(level=0).cumcount()]).ngroup()
        long = long.sort_values("case", kind="stable", ignore_index=True)
    features = features.take(long["row"]).reset_index(drop=True).join(long.filter([SIDE]))
    arrays = {name: long[name].to_numpy() for name in ("position", "case", *fields)}
    target, cases, items = arrays.pop("position"), arrays.pop("case"), long["item"].array
    arrays = {"groups": cases, "cases": cases, "items": items.codes.astype(np.int32)} | arrays
    return Dataset("items", features, target, items.categories.tolist(), **arrays)
