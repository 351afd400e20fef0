"""The steps that store what a function of `study` or `report` returns. They run in workers."""

import shutil
import traceback
from pathlib import Path

import numpy as np

from pelara.pipeline import own_files
from pelara.study.aggregate import load_results
from pelara.study.config.methods import Method
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.checks import InvalidPredictionError
from pelara.study.fitting.environment import environment
from pelara.study.fitting.run import run_fold
from pelara.study.folds.fold import Fold
from pelara.study.folds.splits import assign_folds
from pelara.study.planning.used_files import FileWatch
from pelara.study.storage import failures
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.damage import DamagedFileError
from pelara.study.storage.predictions import save_predictions

_MESSAGE_LIMIT = 1000


def split_dataset(
    data: Path, name: str, repeat: int, n_folds: int, seed: int, destination: Path
) -> None:
    folds = assign_folds(Dataset.load(data), name, repeat, n_folds, seed)
    with atomic_path(destination) as partial:
        np.save(partial, folds)


def fit_fold(
    data: Path,
    splits: Path,
    fold: Fold,
    method: Method,
    threads: int,
    destination: Path,
    tracked: list[Path] | None = None,
) -> None:
    """Store the fold's predictions, or why there are none.

    In a process of its own, give the `tracked` files, to have a note made of any others it uses.
    """
    watch = None if tracked is None else FileWatch(method, [data, splits, *tracked])
    try:
        arrays, facts = run_fold(data, splits, fold, method, threads)
    except DamagedFileError:
        raise
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        status = "memory" if isinstance(error, MemoryError) else "error"
        message = f"{type(error).__name__}: {error}"
        if isinstance(error, InvalidPredictionError):
            status, message = "invalid", str(error)
        failures.record(destination, status, message[:_MESSAGE_LIMIT])
    else:
        if watch:
            watch.save(destination)
        save_predictions(destination, arrays, facts | {"environment": environment()})


def store_report(page: Path) -> None:
    """Render into a hidden folder, so that half a report is never taken for the user's files."""
    # Imported late, so that matplotlib does not add to the size of every fork.
    from pelara.report import build

    results = page.parent
    draft = results / ".partial-report"
    shutil.rmtree(draft, ignore_errors=True)
    build.write_report(load_results(results), draft)
    own_files.record_report(results, draft)
    for name in ("tables", "figures", "report.html"):
        (draft / name).replace(results / name)
    shutil.rmtree(draft)
