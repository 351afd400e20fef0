"""The stages of the pipeline as they run inside a worker: from files to files."""

import traceback
from pathlib import Path
from typing import Any

import numpy as np

from pelara.study.aggregate import aggregate, load_results
from pelara.study.config.methods import Method
from pelara.study.data import sources
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.scoring import score_folds
from pelara.study.fitting.environment import environment
from pelara.study.fitting.predict import InvalidPredictionError
from pelara.study.fitting.run import run_fold
from pelara.study.folds.fold import Fold
from pelara.study.folds.splits import assign_folds
from pelara.study.storage import failures
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.predictions import save_predictions

__all__ = ["aggregate", "fit_fold", "read_dataset", "score_folds", "split_dataset", "write_report"]

_MESSAGE_LIMIT = 1000


def read_dataset(entry: dict[str, Any], source: Path | None, destination: Path) -> None:
    sources.read_dataset(entry, source).save(destination)


def split_dataset(
    data: Path, name: str, repeat: int, n_folds: int, seed: int, destination: Path
) -> None:
    folds = assign_folds(Dataset.load(data), name, repeat, n_folds, seed)
    with atomic_path(destination) as partial:
        np.save(partial, folds)


def fit_fold(data: Path, splits: Path, fold: Fold, method: Method, destination: Path) -> None:
    """Store the fold's predictions, or why there are none."""
    try:
        arrays, facts = run_fold(data, splits, fold, method)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        kinds = {InvalidPredictionError: "invalid", MemoryError: "memory"}
        status = next((name for kind, name in kinds.items() if isinstance(error, kind)), "error")
        message = str(error) if status == "invalid" else f"{type(error).__name__}: {error}"
        failures.record(destination, status, message[:_MESSAGE_LIMIT])
    else:
        save_predictions(destination, arrays, facts | {"environment": environment()})


def write_report(folder: Path) -> None:
    # Imported late, so that matplotlib does not add to the size of every fork.
    from pelara.report import build

    build.write_report(load_results(folder), folder)
