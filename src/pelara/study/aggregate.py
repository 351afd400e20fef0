"""A study's `scores.parquet` and `study.json`: writing them, and reading them back."""

import json
import os
from functools import cache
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
from pelara.study.storage.predictions import load_predictions


def aggregate(study: dict[str, Any], parts: dict[str, tuple[Path, Path]], folder: Path) -> None:
    """Join the scores of each data set. `parts` holds the paths of its data and of its scores."""
    tables, datasets, data_files = [], {}, {}
    for key, (data, part) in parts.items():
        table, shown = pd.read_parquet(part), study["datasets"][key]
        # A file's name and citation may have changed since it was read.
        datasets[shown["title"]] = table.attrs | {k: v for k, v in shown.items() if k != "title"}
        data_files[shown["title"]] = os.path.relpath(data, folder)
        table.attrs = {}
        table.insert(0, "dataset", shown["title"])
        tables.append(table)
    scores = pd.concat(tables, ignore_index=True)
    scores["predictions"] = [os.path.relpath(path, folder) for path in scores.pop("predictions")]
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
    _save(scores, description, folder)


def copy_scores(source: Path, folder: Path) -> None:
    """Copy what `aggregate` wrote, so that its paths still lead to the stored predictions."""

    def moved(path: str) -> str:
        return os.path.relpath((source / path).resolve(), folder.resolve())

    scores = pd.read_parquet(source / "scores.parquet")
    scores["predictions"] = scores["predictions"].map(moved)
    description = json.loads((source / "study.json").read_text())
    description["data_files"] = {k: moved(path) for k, path in description["data_files"].items()}
    _save(scores, description, folder)


def _save(scores: pd.DataFrame, description: dict[str, Any], folder: Path) -> None:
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
    """Read the results of a study from its folder, such as `results/quick`."""
    folder = Path(folder)
    description = json.loads((folder / "study.json").read_text())
    if (version := description["format"]) != FORMAT_VERSION:
        raise InputError(f"{folder} has format {version}, not {FORMAT_VERSION}. Run it again.")
    scores = pd.read_parquet(folder / "scores.parquet")
    return StudyResults(
        **{key: description[key] for key in ("name", "study", "methods", "datasets", "provenance")},
        scores=scores.drop(columns="predictions"),
        predictions=_prediction_reader(folder, description, scores),
        companion=_load_companion(folder, description),
    )


def _load_companion(folder: Path, description: dict[str, Any]) -> StudyResults | None:
    """A copy such as `ranking-pelara-0.1.0` goes with the like copy of its companion."""
    if not (companion := description["study"].get("companion")):
        return None
    ending = folder.name.removeprefix(path_name(description["name"]))
    like = folder.parent / (path_name(companion) + ending)
    return load_results(like if like.exists() else folder.parent / path_name(companion))


def _prediction_reader(
    folder: Path, description: dict[str, Any], scores: pd.DataFrame
) -> PredictionReader:
    sizes = description["study"]["train_rows"]
    largest = 0 if 0 in sizes else max(sizes)
    usable = scores[(scores.status == "ok") & (scores.train_rows == largest)]
    files = usable.groupby(["dataset", "method", "missing"]).predictions.agg(list).to_dict()

    @cache
    def target(dataset: str) -> np.ndarray:
        return Dataset.load(folder / description["data_files"][dataset]).target

    def read(dataset: str, method: str, missing: float = 0) -> Predictions | None:
        if (dataset, method, missing) not in files:
            return None
        folds = [load_predictions(folder / file)[0] for file in files[dataset, method, missing]]
        pooled = {key: np.concatenate([arrays[key] for arrays in folds]) for key in folds[0]}
        truth = target(dataset)[pooled.pop("rows")]
        return Predictions(truth, pooled.pop("proba", None), **pooled)

    return read
