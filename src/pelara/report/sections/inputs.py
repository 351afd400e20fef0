"""What went into a study: the data as they were read, the methods, and the machine."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd

from pelara.report.document import Finding, ReportTable, Section
from pelara.report.wording import count, listing, percent
from pelara.study.evaluation.results import StudyResults

_FURTHER_KEYS = {"supervision": "learns from", "features": "features", "threads": "threads"}
_MOST_NAMES = 30  # Longer lists of columns or labels are cut short.
_MOST_CHOICES = 4  # More numbers are given as a range.
_MOST_OPEN_DATASETS = 3  # With more, their details are folded away.


def design(results: StudyResults) -> str:
    """The study in one sentence."""
    scores = results.scores
    by_split: dict[str, list[str]] = {}
    for name in results.datasets:
        by_split.setdefault(_split(results, name), []).append(name)
    splits = "; ".join(
        f"{split} for {_some(names, _MOST_OPEN_DATASETS)}" if len(by_split) > 1 else split
        for split, names in by_split.items()
    )
    rates = sorted(scores["missing"].unique())
    deleted = listing(map(percent, rates))
    deletion = f", with {deleted} of training labels deleted" if any(rates) else ""
    return (
        f"{count(len(results.methods), 'method')} on {count(len(results.datasets), 'data set')}: "
        f"{splits}{deletion}. {count(len(scores), 'fit')} in all."
    )


def _split(results: StudyResults, name: str) -> str:
    """Old results do not describe their split, which their scores and data then tell."""
    read, own = results.datasets[name], results.scores[results.scores["dataset"] == name]
    old_kind = "fold_column" if read.get("folds") else "group" if read.get("groups") else "random"
    split = read.get("split") or {"kind": old_kind, "column": None}
    column = f"the column {split['column']!r}" if split["column"] else "the file"
    repeats, folds = count(own["repeat"].nunique(), "repeat"), own["fold"].nunique()
    plain = f"{repeats} of {folds}-fold cross-validation"
    return {
        "random": f"{plain} over cases" if "cases" in read else plain,
        "group": f"{plain} that keeps the groups of {column} whole",
        "fold_column": f"the {folds} folds given by {column}",
        "holdout": f"the holdout given by {column}",
        "time": f"{count(folds, 'fold')} in the order of {column}, each trained on its past",
        "official": f"OpenML's official splits, {repeats} of {count(folds, 'fold')}",
    }[split["kind"]]


def data_section(results: StudyResults) -> Section:
    def per_dataset(describe: Callable[[dict[str, Any]], dict[str, Any]]) -> pd.DataFrame:
        rows = {
            name: describe(read | {"split": _split(results, name)})
            for name, read in results.datasets.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Data set")

    shapes = per_dataset(_shape).set_index("Task", append=True)
    many = len(results.datasets) > _MOST_OPEN_DATASETS
    details, sources = per_dataset(_details), per_dataset(_source)
    return Section(
        "Data",
        [
            ReportTable.of("datasets", "The data sets as they were read.", shapes, "{:,}".format),
            ReportTable.of(
                "datasets-read",
                "Labels with their numbers of rows, how each file was read, and what was left out.",
                details,
                prose=list(details),
                folded="Labels, file formats and what was left out" if many else "",
            ),
            _column_table(results),
            ReportTable.of(
                "datasets-sources",
                "Where the data came from, and the SHA-256 of each file or generated set.",
                sources,
                prose=list(sources),
                folded="Sources and hashes",
            ),
        ],
        _changes(results),
    )


def _changes(results: StudyResults) -> list[Finding]:
    """What the readers merged, dropped or reinterpreted. Old results list only what was dropped."""
    by_notes: dict[str, list[str]] = {}
    for name, read in results.datasets.items():
        by_notes.setdefault(" ".join(read.get("changes", read["left_out"])), []).append(name)
    return [
        Finding(f"Merged, dropped or reinterpreted in {listing(names)}:", notes)
        for notes, names in by_notes.items()
        if notes
    ]


def setup_section(results: StudyResults) -> Section:
    entries = results.methods | (results.companion.methods if results.companion else {})
    methods = pd.DataFrame(map(_method, entries.values()), pd.Index(list(entries), name="Method"))
    methods = methods.dropna(axis=1, how="all")
    provenance = results.provenance
    facts = {"seed": provenance["seed"], **provenance["hardware"], **provenance["versions"]}
    run = pd.Series(facts, name="Value").map(str).rename_axis("Item").to_frame()
    return Section(
        "Methods and machine",
        [
            "All methods see the same folds. Scaling, encoding and any search over parameters are "
            "learned inside each training fold. Every random choice derives from the seed below "
            "and the names of the data set, repeat and fold.",
            ReportTable.of("methods", "The methods as configured.", methods, prose=list(methods)),
            *_chosen_settings(results),
            ReportTable.of("provenance", "Seed, hardware and versions.", run, prose=["Value"]),
        ],
    )


def _chosen_settings(results: StudyResults) -> list[ReportTable]:
    keys = ["dataset", "method", "missing", "train_rows", "repeat", "fold"]
    tuned = results.scores.reindex(columns=[*keys, "chosen"]).dropna()
    rows = [
        (*fold, setting, value if isinstance(value, int | float | str) else _plain(value))
        for *fold, chosen in tuned.itertuples(index=False)
        for setting, value in json.loads(chosen).items()
    ]
    if not rows:
        return []
    values = pd.DataFrame(rows, columns=[*keys, "setting", "value"], dtype=object)
    text = values.groupby(["dataset", "method", "setting"], sort=False)["value"].agg(_choices)
    text = text.rename_axis(["Data set", "Method", "Setting"]).to_frame("Chosen")
    caption = (
        "The settings that tuning chose inside the training folds, with their numbers of folds. "
        "The CSV file has each fold's."
    )
    folded = "Chosen settings" if len(text) > _MOST_NAMES else ""
    values = values.set_index(keys)
    return [ReportTable("chosen-settings", caption, text, values, prose=["Chosen"], folded=folded)]


def _choices(values: pd.Series) -> str:
    counts = Counter(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values)
    if len(counts) > _MOST_CHOICES and all(isinstance(value, int | float) for value in values):
        return f"{values.min():.4g} to {values.max():.4g}, median {values.median():.4g}"
    return _some([f"{value} ({n})" for value, n in counts.most_common()])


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
    if "cases" in read:
        notes.append(f"{count(read['cases'], 'case')}.")
    if read["groups"] not in (None, read.get("cases")):
        notes.append(f"{count(read['groups'], 'group')}.")
    notes.append(f"Split: {read['split']}.")
    return {
        "Labels": _some(labels),
        "Read as": "\n".join(notes),
        "Left out": "\n".join(read["left_out"]) or "Nothing",
    }


def _source(read: dict[str, Any]) -> dict[str, str | None]:
    return {"Source": read["source"], "Citation": read["citation"], "SHA-256": read["sha256"]}


def _column_table(results: StudyResults) -> ReportTable:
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
    return ReportTable("datasets-columns", caption, text, values, prose=list(text), folded=folded)


def _column(column: dict[str, Any]) -> str:
    notes = [count(column["levels"], "level")] if column["levels"] else []
    if column["missing"]:
        notes.append(f"{column['missing']:,} empty")
    return f"{column['name']} ({', '.join(notes)})" if notes else column["name"]


def _some(names: list[str], most: int = _MOST_NAMES) -> str:
    shown, rest = ", ".join(names[:most]) or "None", len(names) - most
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def _method(entry: dict[str, Any]) -> dict[str, str | None]:
    settings = [f"{key} = {_plain(value)}" for key, value in entry.get("params", {}).items()]
    settings += [f"{key} from {_plain(values)}" for key, values in entry.get("grid", {}).items()]
    if search := entry.get("search"):
        settings += [f"{key} from {_plain(values)}" for key, values in search["space"].items()]
        settings += [f"search {key}: {value}" for key, value in search.items() if key != "space"]
    settings += [f"{words}: {entry[key]}" for key, words in _FURTHER_KEYS.items() if key in entry]
    return {
        "Estimator": entry.get("estimator") or entry.get("command") or "Computed elsewhere",
        "Settings": "\n".join(settings) or "Defaults",
        "Citation": entry.get("citation"),
    }


def _plain(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
