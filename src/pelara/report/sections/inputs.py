"""What went into a study: the data as they were read, the methods, and the machine."""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from pelara.report.document import Section, Table
from pelara.report.wording import count, listing, percent
from pelara.study.evaluation.results import StudyResults

_MOST_NAMES = 30  # Longer lists of columns or labels are cut short.
_MOST_OPEN_DATASETS = 3  # With more, their details are folded away.


def design(results: StudyResults) -> str:
    """The study in one sentence."""
    scores = results.scores
    folds = scores.groupby("dataset", observed=True)["fold"].nunique()
    n_folds = f"{folds.min()}" if folds.nunique() == 1 else f"{folds.min()} to {folds.max()}"
    rates = sorted(scores["missing"].unique())
    deleted = listing(map(percent, rates))
    deletion = f", with {deleted} of training labels deleted" if any(rates) else ""
    return (
        f"{count(len(results.methods), 'method')} on {count(len(results.datasets), 'data set')}: "
        f"{count(scores['repeat'].nunique(), 'repeat')} of {n_folds}-fold cross-validation"
        f"{deletion}. {count(len(scores), 'fit')} in all."
    )


def data_section(results: StudyResults) -> Section:
    def per_dataset(describe: Callable[[dict[str, Any]], dict[str, Any]]) -> pd.DataFrame:
        rows = {name: describe(read) for name, read in results.datasets.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Data set")

    shapes = per_dataset(_shape).set_index("Task", append=True)
    many = len(results.datasets) > _MOST_OPEN_DATASETS
    details, sources = per_dataset(_details), per_dataset(_source)
    return Section(
        "Data",
        [
            Table.of("datasets", "The data sets as they were read.", shapes, "{:,}".format),
            Table.of(
                "datasets-read",
                "Labels with their numbers of rows, how each file was read, and what was left out.",
                details,
                prose=list(details),
                folded="Labels, file formats and what was left out" if many else "",
            ),
            _column_table(results),
            Table.of(
                "datasets-sources",
                "Where the data came from, and the SHA-256 of each file or generated set.",
                sources,
                prose=list(sources),
                folded="Sources and hashes",
            ),
        ],
    )


def setup_section(results: StudyResults) -> Section:
    entries = results.methods | (results.companion.methods if results.companion else {})
    methods = pd.DataFrame(map(_method, entries.values()), pd.Index(list(entries), name="Method"))
    provenance = results.provenance
    facts = {"seed": provenance["seed"], **provenance["hardware"], **provenance["versions"]}
    run = pd.Series(facts, name="Value").map(str).rename_axis("Item").to_frame()
    return Section(
        "Methods and machine",
        [
            "All methods see the same folds. Scaling, encoding and any search over parameters are "
            "learned inside each training fold. Every random choice derives from the seed below "
            "and the names of the data set, repeat and fold.",
            Table.of("methods", "The methods as configured.", methods, prose=list(methods)),
            Table.of("provenance", "Seed, hardware and versions.", run, prose=["Value"]),
        ],
    )


def _shape(read: dict[str, Any]) -> dict[str, Any]:
    return {
        "Task": read["task"],
        "Rows": read["rows"],
        "Numeric features": read["column_types"]["numeric"],
        "Categorical features": read["column_types"]["categorical"],
        "Empty cells": sum(column["missing"] for column in read["columns"]),
        "Labels": len(read["labels"]),
    }


def _details(read: dict[str, Any]) -> dict[str, str]:
    labels = read["labels"]
    if read["class_counts"]:
        labels = [f"{name} ({n:,})" for name, n in zip(labels, read["class_counts"], strict=True)]
    notes = [f"Format: {read['format']}.", *read["read_as"]]
    if rankings := read["rankings"]:
        notes.append(f"Rankings: {rankings['incomplete']:,} incomplete, {rankings['tied']:,} tied.")
    if read["groups"]:
        notes.append(f"{count(read['groups'], 'group')}, each kept in one fold.")
    if read["folds"]:
        notes.append(f"The file's own {count(read['folds'], 'fold')} are used.")
    return {
        "Labels": _some(labels),
        "Read as": "\n".join(notes),
        "Left out": "\n".join(read["left_out"]) or "Nothing",
    }


def _source(read: dict[str, Any]) -> dict[str, str | None]:
    return {"Source": read["source"], "Citation": read["citation"], "SHA-256": read["sha256"]}


def _column_table(results: StudyResults) -> Table:
    values = pd.DataFrame(
        [
            {"dataset": name, **column}
            for name, read in results.datasets.items()
            for column in read["columns"]
        ],
        columns=["dataset", "name", "type", "missing", "levels"],
    ).astype({"levels": "Int64"})
    text = pd.DataFrame(
        {
            kind.capitalize(): [
                _some([_column(column) for column in read["columns"] if column["type"] == kind])
                for read in results.datasets.values()
            ]
            for kind in ("numeric", "categorical")
        },
        pd.Index(list(results.datasets), name="Data set"),
    )
    caption = "Feature columns by type. Sparse data have no column names."
    folded = "Feature columns" if len(text) > _MOST_OPEN_DATASETS else ""
    values = values.set_index("dataset")
    return Table("datasets-columns", caption, text, values, prose=list(text), folded=folded)


def _column(column: dict[str, Any]) -> str:
    notes = [count(column["levels"], "level")] if column["levels"] else []
    if column["missing"]:
        notes.append(f"{column['missing']:,} empty")
    return f"{column['name']} ({', '.join(notes)})" if notes else column["name"]


def _some(names: list[str]) -> str:
    shown, rest = ", ".join(names[:_MOST_NAMES]) or "None", len(names) - _MOST_NAMES
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def _method(entry: dict[str, Any]) -> dict[str, str | None]:
    settings = [f"{key} = {_plain(value)}" for key, value in entry.get("params", {}).items()]
    settings += [f"{key} from {_plain(values)}" for key, values in entry.get("grid", {}).items()]
    if entry.get("supervision"):
        settings.append(f"learns from: {entry['supervision']}")
    return {
        "Estimator": entry["estimator"],
        "Settings": "\n".join(settings) or "Defaults",
        "Citation": entry.get("citation"),
    }


def _plain(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
