"""What went into a study: the data as they were read, the methods, and the machine."""

import json
from collections import Counter
from typing import Any

import pandas as pd

from pelara.report.document import Blocks, Finding, ReportTable
from pelara.report.sections.failures import FOLD_KEYS
from pelara.report.wording import count, joined, percent
from pelara.study.evaluation.results import StudyResults

_SOURCE = {"source": "Source", "citation": "Citation", "sha256": "SHA-256"}
_FURTHER_KEYS = ("supervision", "features", "threads", "max_folds")
_MOST_CHOICES = 4  # More numbers are given as a range.
_MOST_OPEN_DATASETS = 3  # With more, their details are folded away.


def overview(results: StudyResults) -> str:
    """The study in one sentence."""
    scores, described = results.scores, pd.Series(_splits(results))
    by_split = {split: sets.index for split, sets in described.groupby(described, sort=False)}
    splits = "; ".join(
        f"{split} for {joined(names, _MOST_OPEN_DATASETS)}" if len(by_split) > 1 else split
        for split, names in by_split.items()
    )
    rates = sorted(scores["missing"].unique())
    deleted = joined(map(percent, rates))
    deletion = f", with {deleted} of training labels deleted" if any(rates) else ""
    return (
        f"{count(len(results.methods), 'method')} on {count(len(results.datasets), 'data set')}: "
        f"{splits}{deletion}. {count(len(scores), 'fit')} in all."
    )


def _splits(results: StudyResults) -> dict[str, str]:
    counts = results.scores.groupby("dataset")[["repeat", "fold"]].nunique()
    return {name: _split(read, *counts.loc[name]) for name, read in results.datasets.items()}


def _split(read: dict[str, Any], n_repeats: int, folds: int) -> str:
    # Old results do not describe their split.
    old_kind = "fold_column" if read.get("folds") else "group" if read.get("groups") else "random"
    split = read.get("split") or {"kind": old_kind, "column": None}
    column = f"the column {split['column']!r}" if split["column"] else "the file"
    repeats = count(n_repeats, "repeat")
    plain = f"{repeats} of {folds}-fold cross-validation"
    return {
        "random": f"{plain} over cases" if "cases" in read else plain,
        "group": f"{plain} that keeps the groups of {column} whole",
        "fold_column": f"the {folds} folds given by {column}",
        "holdout": f"the holdout given by {column}",
        "time": f"{count(folds, 'fold')} in the order of {column}, each trained on its past",
        "official": f"OpenML's official splits, {repeats} of {count(folds, 'fold')}",
    }[split["kind"]]


def data(results: StudyResults) -> Blocks:
    reads, index = results.datasets.values(), pd.Index(list(results.datasets), name="Data set")
    many = len(index) > _MOST_OPEN_DATASETS
    shapes = pd.DataFrame(map(_shape, reads), index).set_index("Task", append=True)
    yield ReportTable("datasets", "The data sets as they were read.", shapes, "{:,}".format)

    text = pd.DataFrame(map(_details, reads, _splits(results).values()), index)
    caption = "Labels with their numbers of rows, how each file was read, and what was left out."
    title = "Labels, file formats and what was left out"
    yield ReportTable("datasets-read", caption, text, prose=list(text), folded=title * many)

    text = pd.DataFrame(map(_columns, reads), index)
    rows = [
        {"dataset": k, **one} for k, read in results.datasets.items() for one in read["columns"]
    ]
    values = pd.DataFrame(rows, columns=["dataset", "name", "type", "missing", "levels"])
    values, title = values.astype({"levels": "Int64"}).set_index("dataset"), "Feature columns"
    caption = "Feature columns by type. Sparse data have no column names."
    yield ReportTable(
        "datasets-columns", caption, values, text, prose=list(text), folded=title * many
    )

    text = pd.DataFrame(reads, index)[list(_SOURCE)].rename(columns=_SOURCE)
    caption = "Where the data came from, and the SHA-256 of each file or generated set."
    title = "Sources and hashes"
    yield ReportTable("datasets-sources", caption, text, prose=list(text), folded=title)

    # Old results list only what was dropped.
    changes = pd.Series([" ".join(read.get("changes", read["left_out"])) for read in reads], index)
    for notes, where in changes[changes != ""].groupby(changes, sort=False):
        yield Finding(f"Merged, dropped or reinterpreted in {joined(where.index)}:", notes)


def setup(results: StudyResults) -> Blocks:
    yield (
        "A fold has the same rows for every method. Scaling, encoding and any search over "
        "parameters are learned inside each training fold. Every random choice derives from the "
        "seed below and the names of the data set, repeat and fold."
    )
    entries = results.methods | (results.companion.methods if results.companion else {})
    methods = pd.DataFrame(map(_method, entries.values()), pd.Index(list(entries), name="Method"))
    methods = methods.dropna(axis=1, how="all")
    yield ReportTable("methods", "The methods as configured.", methods, prose=list(methods))
    yield from _chosen_settings(results.scores.reindex(columns=[*FOLD_KEYS, "chosen"]).dropna())
    provenance = results.provenance
    facts = {"seed": provenance["seed"], **provenance["hardware"], **provenance["versions"]}
    run = pd.Series(facts, name="Value").map(str).rename_axis("Item").to_frame()
    yield ReportTable("provenance", "Seed, hardware and versions.", run, prose=["Value"])


def _chosen_settings(tuned: pd.DataFrame) -> Blocks:
    rows = [
        (*fold, setting, value if isinstance(value, int | float | str) else _plain(value))
        for *fold, chosen in tuned.itertuples(index=False)
        for setting, value in json.loads(chosen).items()
    ]
    if not rows:
        return
    values = pd.DataFrame(rows, columns=[*FOLD_KEYS, "setting", "value"], dtype=object)
    text = values.groupby(["dataset", "method", "setting"], sort=False)["value"].agg(_choices)
    text = text.rename_axis(["Data set", "Method", "Setting"]).to_frame("Chosen")
    caption = (
        "The settings that tuning chose inside the training folds, with their numbers of folds. "
        "The CSV file has each fold's."
    )
    values, title = values.set_index(FOLD_KEYS), "Chosen settings"
    yield ReportTable("chosen-settings", caption, values, text, prose=["Chosen"], folded=title)


def _choices(values: pd.Series) -> str:
    counts = Counter(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values)
    if len(counts) > _MOST_CHOICES and all(isinstance(value, int | float) for value in values):
        return f"{values.min():.4g} to {values.max():.4g}, median {values.median():.4g}"
    return ", ".join(f"{value} ({n})" for value, n in counts.most_common())


def _shape(read: dict[str, Any]) -> dict[str, Any]:
    return {
        "Task": read["task"],
        "Rows": read["rows"],
        "Numeric features": read["column_types"]["numeric"],
        "Categorical features": read["column_types"]["categorical"],
        "Empty cells": sum(column["missing"] for column in read["columns"]),
        "Labels": len(read["labels"]),
    }


def _details(read: dict[str, Any], split: str) -> dict[str, str]:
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
    return {
        "Labels": joined(labels),
        "Read as": "\n".join([*notes, f"Split: {split}."]),
        "Left out": "\n".join(read["left_out"]) or "Nothing",
    }


def _columns(read: dict[str, Any]) -> dict[str, str]:
    by_type: dict[str, list[str]] = {"numeric": [], "categorical": []}
    for column in read["columns"]:
        notes = [count(column["levels"], "level")] if column["levels"] else []
        notes += [f"{column['missing']:,} empty"] if column["missing"] else []
        by_type[column["type"]].append(column["name"] + f" ({', '.join(notes)})" * bool(notes))
    return {kind.capitalize(): joined(names) for kind, names in by_type.items()}


def _method(entry: dict[str, Any]) -> dict[str, str | None]:
    settings = [f"{key} = {_plain(value)}" for key, value in entry.get("params", {}).items()]
    settings += [f"{key} from {_plain(values)}" for key, values in entry.get("grid", {}).items()]
    if search := entry.get("search"):
        settings += [f"{key} from {_plain(values)}" for key, values in search["space"].items()]
        settings += [f"search {key}: {value}" for key, value in search.items() if key != "space"]
    settings += [f"{key}: {entry[key]}" for key in _FURTHER_KEYS if key in entry]
    return {
        "Estimator": entry.get("estimator") or entry.get("command") or "Computed elsewhere",
        "Settings": "\n".join(settings) or "Defaults",
        "Citation": entry.get("citation"),
    }


def _plain(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
