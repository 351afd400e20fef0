"""A study's `scores.parquet` and `study.json`: writing them, and reading them back."""

import json
import os
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pelara.errors import InputError
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.results import PredictionReader, Predictions, StudyResults
from pelara.study.names import path_name
from pelara.study.storage import FORMAT_VERSION
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.damage import reading
from pelara.study.storage.predictions import load_predictions

COMPANION = "companion"  # where an export holds its companion study


def aggregate(study: dict[str, Any], parts: list[Path], folder: Path) -> None:
    """Join the scores of the study's data sets, each of which is in `scores` beside its data."""
    tables, datasets, data_files = [], {}, {}
    for shown, part in zip(study["datasets"].values(), parts, strict=True):
        with reading(part):
            table = pd.read_parquet(part)
        # The job that scored them may have had the store somewhere else.
        stored = os.path.relpath(part.parents[1], folder)
        files = table.pop("predictions")
        table["predictions"] = ["/".join([stored, *Path(file).parts[-5:]]) for file in files]
        # A file's name and citation may have changed since it was read.
        datasets[shown["title"]] = table.attrs | {k: v for k, v in shown.items() if k != "title"}
        data_files[shown["title"]] = f"{stored}/data.parquet"
        table.attrs = {}
        table.insert(0, "dataset", shown["title"])
        tables.append(table)
    scores = pd.concat(tables, ignore_index=True)
    scores["predictions"] = scores.pop("predictions")
    used = [json.loads(text) for text in scores.pop("environment").dropna().unique()]
    scores.attrs = {"format": FORMAT_VERSION}

    provenance = {
        "seed": study["study"]["seed"],
        "versions": study["libraries"] | _distinct([each["versions"] for each in used]),
        "hardware": _distinct([each["hardware"] for each in used]),
    }
    description = {
        "format": FORMAT_VERSION,
        **{key: study[key] for key in ("name", "study", "methods")},
        "datasets": datasets,
        "provenance": provenance,
        "data_files": data_files,
        "failures": _failures(scores),
    }
    save_scores(scores, description, folder)


def copy_scores(source: Path, folder: Path) -> None:
    """Copy what `aggregate` wrote, so that its paths still lead to the stored predictions."""

    def moved(path: str) -> str:
        return os.path.relpath((source / path).resolve(), folder.resolve())

    scores, description = read_scores(source)
    scores["predictions"] = scores["predictions"].map(moved)
    description["data_files"] = {k: moved(path) for k, path in description["data_files"].items()}
    save_scores(scores, description, folder)


def read_scores(folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The contents of `scores.parquet` and `study.json`."""
    with reading(folder / "study.json"):
        description = json.loads((folder / "study.json").read_text())
    if (version := description["format"]) != FORMAT_VERSION:
        raise InputError(f"{folder} has format {version}, not {FORMAT_VERSION}. Run it again.")
    with reading(folder / "scores.parquet"):
        return pd.read_parquet(folder / "scores.parquet"), description


def save_scores(scores: pd.DataFrame, description: dict[str, Any], folder: Path) -> None:
    with atomic_path(folder / "scores.parquet") as partial:
        scores.to_parquet(partial)
    with atomic_path(folder / "study.json") as partial:
        partial.write_text(json.dumps(description, indent=1, default=str))


def _distinct(records: list[dict[str, str]]) -> dict[str, str]:
    """Folds may have been fitted on different machines, or years apart."""
    keys = dict.fromkeys(key for record in records for key in record)
    return {key: ", ".join(sorted({r[key] for r in records if key in r})) for key in keys}


def _failures(scores: pd.DataFrame) -> list[dict[str, Any]]:
    groups = scores[scores.status != "ok"].groupby(["method", "dataset", "status"], sort=False)
    summary = groups.agg(folds=("message", "size"), message=("message", "first"))
    return summary.reset_index().to_dict("records")


def load_results(folder: str | Path) -> StudyResults:
    """Read the results of a study from its `folder`, or from an export.

    Their `scores` is a frame with a row per data set, method and fold. `predictions(dataset,
    method)` pools the n tested rows: `target`, `rows`, `repeat`, `fold`, and `proba`, which is
    (n, K), or (n,) for items.

    >>> load_results("results/mine").predictions("table", "pelara").proba.shape  # doctest: +SKIP
    (24, 3)
    """
    folder = Path(folder)
    scores, description = read_scores(folder)
    companion = companion_folder(folder, description)

    @lru_cache(maxsize=1)
    def dataset(name: str) -> Dataset:
        return Dataset.load(folder / description["data_files"][name])

    return StudyResults(
        **{key: description[key] for key in ("name", "study", "methods", "datasets", "provenance")},
        scores=scores.drop(columns="predictions"),
        predictions=_prediction_reader(folder, description, scores, dataset),
        dataset=dataset,
        companion=load_results(companion) if companion else None,
    )


def companion_folder(folder: Path, description: dict[str, Any]) -> Path | None:
    """A copy such as `ranking-pelara-0.1.0` goes with the like copy of its companion."""
    if not (companion := description["study"].get("companion")):
        return None
    ending = folder.name.removeprefix(path_name(description["name"]))
    usual = folder.parent / path_name(companion)
    places = (folder / COMPANION, usual.with_name(usual.name + ending))
    return next(filter(Path.exists, places), usual)


def _prediction_reader(
    folder: Path, description: dict[str, Any], scores: pd.DataFrame, load: Callable[[str], Dataset]
) -> PredictionReader:
    sizes = description["study"]["train_rows"]
    largest = 0 if 0 in sizes else max(sizes)
    usable = scores[(scores.status == "ok") & (scores.train_rows == largest)]
    cells = dict(list(usable.groupby(["dataset", "method", "missing"])))

    @cache
    def truth(dataset: str) -> tuple[np.ndarray, str]:
        return load(dataset).target, load(dataset).digest

    def read(dataset: str, method: str, missing: float = 0) -> Predictions | None:
        if (dataset, method, missing) not in cells:
            return None
        target, digest = truth(dataset)
        folds = []
        for row in cells[dataset, method, missing].itertuples():
            arrays = load_predictions(folder / row.predictions, digest)[0]
            numbers = {"repeat": row.repeat, "fold": row.fold}
            folds.append(arrays | {k: np.full(len(arrays["rows"]), n) for k, n in numbers.items()})
        pooled = {key: np.concatenate([arrays[key] for arrays in folds]) for key in folds[0]}
        return Predictions(target[pooled["rows"]], pooled.pop("proba", None), **pooled)

    return read
