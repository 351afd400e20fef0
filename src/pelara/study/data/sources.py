"""From a config entry to a `Dataset`."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pelara.errors import InputError
from pelara.study.data.assemble import assemble
from pelara.study.data.dataset import Dataset
from pelara.study.data.embedded import embedded_dataset
from pelara.study.data.entries import Entry, check_entry, names_under, task_of
from pelara.study.data.features import Rule
from pelara.study.data.files import naming_source, open_table, source_of
from pelara.study.data.notes import Notes
from pelara.study.data.openml_tasks import fetch_task
from pelara.study.data.partitions import describe_split
from pelara.study.data.summary import summarise
from pelara.study.data.synthetic import synthetic_dataset


def read_dataset(spec: Entry, path: Path | None = None) -> Dataset:
    """Read the data set of a config entry. `path` is where its file is now, if it has one.

    >>> read_dataset({"embedded": "iris"}).features.shape
    (150, 4)
    """
    check_entry(spec)
    if "embedded" in spec:
        return _generated(embedded_dataset(spec["embedded"]), spec, "embedded", spec["embedded"])
    if "synthetic" in spec:
        source = f"{spec['synthetic']['model']} model"
        return _generated(synthetic_dataset(**spec["synthetic"]), spec, "synthetic", source)
    if "openml_suite" in spec:
        raise InputError("A suite is several data sets. Read each as an `openml_task`.")
    return read_file(spec, path)[0]


def read_file(spec: Entry, path: Path | None = None) -> tuple[Dataset, dict[str, Rule], int]:
    """Return the data set, how each feature was read, and the number of columns in the file."""
    folds, own_drop = None, names_under(spec, "drop")
    if "openml_task" in spec:
        path, spec, folds = fetch_task(spec)
    with naming_source(spec):
        table, entry, origin = open_table(Path(path or spec["path"]), spec)
        all_rows, width = table.rows, len(table.cells)
        if folds is not None:  # like OpenML's client, pass over ignored columns that are absent
            known = {*table.cells, *own_drop}
            entry = {**entry, "drop": [name for name in entry["drop"] if name in known]}
        dataset, rules = assemble(table, entry)
        if dataset.task != task_of(spec):
            kind = "xarff" if dataset.task == "ranking" else "preflib"
            raise InputError(f"The file holds rankings. Say so with `format: {kind}`.")
        if folds is not None:
            if len(folds) != len(all_rows):
                raise InputError(
                    f"Its splits have {len(folds):,} rows, its data {len(all_rows):,}."
                )
            dataset = replace(dataset, folds=folds[np.isin(all_rows, table.rows)])
    return _described(dataset, spec, table.notes, source=source_of(spec), **origin), rules, width


def _generated(dataset: Dataset, spec: Entry, kind: str, source: str) -> Dataset:
    content = np.asarray(dataset.features).tobytes() + dataset.target.tobytes()
    sha256 = hashlib.sha256(content).hexdigest()
    if kind == "embedded":
        source = "generated choices" if dataset.task == "items" else f"scikit-learn's {source}"
    return _described(dataset, spec, Notes(), source=source, format=kind, sha256=sha256)


def _described(dataset: Dataset, spec: Entry, notes: Notes, **origin: Any) -> Dataset:
    given = {"citation": spec.get("citation"), "split": describe_split(spec)}
    return replace(dataset, summary=summarise(dataset) | origin | notes.summary() | given)
