"""The bodies of the rules. They run in Snakemake's threads and hand the work to workers."""

import json
import time
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from pelara.errors import InputError
from pelara.pipeline import keeping, workers
from pelara.pipeline.console import plain_errors
from pelara.study.folds.fold import Fold
from pelara.study.planning.plan import CHANGED, Batch, Plan
from pelara.study.storage import failures
from pelara.study.storage.atomic import atomic_path

_MOST_FAILURES_LISTED = 20
_KILLED = (
    "The cluster ended this fold's job on every attempt. Set a `timeout`, lower `folds_per_job`, "
    "or ask for more time or memory in the profile."
)


def download_file(plan: Plan, wildcards: Any, destination: str) -> None:
    # Imported late, so that a run with nothing to download does without the HTTP library.
    from pelara.study.data.download import download

    entry = plan.config.datasets[plan.dataset(wildcards.dataset)]
    with plain_errors():
        mirror, name = plan.config.mirror, entry.get("mirror_name")
        download(entry["url"], destination, entry.get("sha256"), mirror, name)


def read_dataset(plan: Plan, wildcards: Any, downloads: list[str], data: str, log: Any) -> None:
    name = plan.dataset(wildcards.dataset)
    entry = plan.config.datasets[name]
    source = entry.get("path") or next(iter(downloads), None)
    with plain_errors(f"datasets.{name}"):
        _run(plan, log, "read_dataset", entry, source and Path(source), Path(data))
        plan.check_unchanged(wildcards)


def split_dataset(plan: Plan, wildcards: Any, data: str, splits: str, log: Any) -> None:
    name = plan.dataset(wildcards.dataset)
    numbers = map(int, (wildcards.repeat, wildcards.folds, wildcards.seed))
    with plain_errors():
        _run(plan, log, "split_dataset", Path(data), name, *numbers, Path(splits))


def fit_folds(plan: Plan, wildcards: Any, resources: Any, refit: bool, log: Any) -> None:
    """Fit each fold that has no stored predictions. A method's failure does not fail the job."""
    batch = plan.batch(wildcards)
    with plain_errors():
        for fold, planned in batch.folds.items():
            predictions = plan.path(planned)
            if refit:
                predictions.unlink(missing_ok=True)
            if predictions.exists():
                continue
            if resources.get("give_up"):  # set by the cluster profile, for a job's last attempt
                failures.record(predictions, "killed", _KILLED)
            else:
                _fit_fold(plan, batch, fold, predictions, log)
        # The content changes with each run, or Snakemake's checksums would hide a retry.
        plan.path(batch.receipt).write_text(f"{time.time()}\n")


def score_folds(plan: Plan, wildcards: Any, data: str, scores: str, log: Any) -> None:
    folds = [
        (batch.method.id, fold, plan.path(predictions))
        for batch in plan.scored(wildcards)
        for fold, predictions in batch.folds.items()
    ]
    with plain_errors():
        _run(plan, log, "score_folds", Path(data), folds, Path(scores))


def aggregate_scores(plan: Plan, wildcards: Any, scores: str, log: Any) -> None:
    study = plan.study(wildcards.study)
    parts = {
        dataset: (plan.path(plan.data(dataset)), plan.path(part))
        for dataset, part in plan.scores(study).items()
    }
    with plain_errors():
        _run(plan, log, "aggregate", plan.describe(study), parts, Path(scores).parent)
        keeping.move_own_files(Path(scores).parent)  # those saved while the folds were fitted


def write_report(plan: Plan, page: str, log: Any) -> None:
    with plain_errors():
        _run(plan, log, "write_report", Path(page).parent)
        keeping.record_report(Path(page).parent)


def check_study(descriptions: list[str], page: str, stamp: str) -> None:
    """Name the report, and fail the run if any fold failed."""
    studies = [json.loads(Path(path).read_text()) for path in descriptions]
    failed = [failure for study in studies for failure in study["failures"]]
    lines = [
        "  {method} on {dataset}, {folds} folds, {status}: {message:.200}".format(**failure)
        for failure in failed
    ]
    with plain_errors():
        if failed:
            raise InputError(
                f"{sum(failure['folds'] for failure in failed)} folds failed. "
                "The next run tries them again.\n" + "\n".join(lines[:_MOST_FAILURES_LISTED]) + "\n"
                f"Report of the other results: {Path(page).resolve()}"
            )
        with atomic_path(stamp) as partial:
            partial.touch()
    logger.info(f"Report: {Path(page).resolve()}")


def refuse(reason: str) -> None:
    with plain_errors():
        raise InputError(reason)


def _fit_fold(plan: Plan, batch: Batch, fold: Fold, predictions: Path, log: Any) -> None:
    data, splits = plan.path(plan.data(fold.dataset)), plan.path(plan.splits(fold))
    timeout = batch.method.entry.get("timeout")
    try:
        _run(plan, log, "fit_fold", data, splits, fold, batch.method, predictions, timeout=timeout)
    except workers.WorkerLostError as lost:
        failures.record(predictions, lost.status, str(lost))
    finally:
        if batch.is_outdated():
            predictions.unlink(missing_ok=True)
            raise InputError(CHANGED)


def _run(plan: Plan, log: Any, task: str, *args: Any, timeout: float | None = None) -> None:
    workers.start_server(plan.workload)
    workers.call(f"pelara.pipeline.tasks:{task}", *args, log=Path(log[0]), timeout=timeout)
