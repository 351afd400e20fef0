"""What the rules do once the data is read, from files to files. They run in workers."""

import shutil
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from pelara.pipeline import own_files
from pelara.study.aggregate import aggregate, load_results
from pelara.study.config.methods import Method
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation import scoring
from pelara.study.fitting.environment import environment
from pelara.study.fitting.predict import InvalidPredictionError
from pelara.study.fitting.run import run_fold
from pelara.study.folds.fold import Fold
from pelara.study.folds.splits import assign_folds
from pelara.study.planning.batches import fold_name
from pelara.study.planning.plan import Fit, batches_of
from pelara.study.storage import failures
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.damage import reading
from pelara.study.storage.predictions import save_predictions

_MESSAGE_LIMIT = 1000


def split_dataset(
    data: str, name: str, repeat: int, n_folds: int, seed: int, destination: str
) -> None:
    folds = assign_folds(_load(data), name, repeat, n_folds, seed)
    with atomic_path(destination) as partial:
        np.save(partial, folds)


def fit_fold(
    data: Path, splits: Path, fold: Fold, method: Method, threads: int, destination: Path
) -> None:
    """Store the fold's predictions, or why there are none."""
    # The method may change folder.
    data, splits, destination = data.absolute(), splits.absolute(), destination.absolute()
    try:
        arrays, facts = run_fold(data, splits, fold, method, threads)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        if not isinstance(error, MemoryError):
            _check_readable(data, splits)  # or the method would take the blame
        kinds = {InvalidPredictionError: "invalid", MemoryError: "memory"}
        status = next((name for kind, name in kinds.items() if isinstance(error, kind)), "error")
        message = str(error) if status == "invalid" else f"{type(error).__name__}: {error}"
        failures.record(destination, status, message[:_MESSAGE_LIMIT])
    else:
        save_predictions(destination, arrays, facts | {"environment": environment()})


def score_folds(
    data: str, fits: list[Fit], batches: list[str], study: dict[str, Any], destination: str
) -> None:
    """`batches` is where the batches of these fits are now."""
    folders = dict(zip(batches_of(fits), batches, strict=True))
    folds = [
        (fit.method, fit.fold, Path(folders[fit.batch], f"{fold_name(fit.fold)}.npz").absolute())
        for fit in fits
    ]
    file = Path(data).absolute()
    try:
        scoring.score_folds(file, folds, Path(destination).absolute(), study)
    except Exception:
        _check_readable(file)
        raise


def aggregate_scores(study: dict[str, Any], parts: list[str], scores: str) -> None:
    aggregate(study, [*map(Path, parts)], Path(scores).parent)


def write_report(page: str) -> None:
    """Render into a hidden folder, so that half a report is never taken for the user's files."""
    # Imported late, so that matplotlib does not add to the size of every fork.
    from pelara.report import build

    results = Path(page).parent.absolute()
    draft = results / ".partial-report"
    shutil.rmtree(draft, ignore_errors=True)
    build.write_report(load_results(results), draft)
    own_files.record_report(results, draft)
    for name in ("tables", "figures", "report.html"):
        (draft / name).replace(results / name)
    shutil.rmtree(draft)


def _load(data: str | Path) -> Dataset:
    with reading(data):
        return Dataset.load(data)


def _check_readable(data: Path, *splits: Path) -> None:
    _load(data)
    for file in splits:
        with reading(file):
            np.load(file)
