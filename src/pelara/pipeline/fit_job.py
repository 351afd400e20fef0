"""The job that fits a batch: each fold in a worker of its own, and a folder of their outcomes."""

import contextlib
import glob
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.pipeline import workers
from pelara.study.planning import used_files
from pelara.study.planning.batches import fold_name
from pelara.study.planning.digests import current_digest
from pelara.study.planning.plan import FitJob
from pelara.study.planning.versions import tracked_files
from pelara.study.storage import failures

_KILLED = (
    "The cluster ended this fold's job on every attempt. Set a `timeout`, lower `folds_per_job`, "
    "or give the method more `resources`."
)
_UNFINISHED = ".unfinished-"
_RUN_STARTED = time.time()

_gpu_lock = threading.Lock()
_gpu_users: Counter[str] = Counter()


def fit_batch(
    job: FitJob,
    inputs: list[Path],
    destination: Path,
    log: Path,
    threads: int,
    resources: Any,
    environment: dict[str, str] | None,
) -> None:
    """`inputs` are the data and each repeat's splits. A method's failure does not fail the job.

    Folds gather in a hidden folder, which outlives an interrupted job and then becomes its output.
    """
    data, *splits = inputs
    unfinished = destination.with_name(_UNFINISHED + destination.name)
    unfinished.mkdir(parents=True, exist_ok=True)
    files = {fold: unfinished / f"{fold_name(fold)}.npz" for fold in job.folds}
    _resume({file.name for file in files.values()}, unfinished, data, job.method.home)
    tracked = tracked_files(job.method, job.dataset)
    with _with_gpus(environment, resources.get("gpu", 0)) as variables:
        for fold, file in files.items():
            if file.exists():
                continue
            if resources.get("give_up"):  # set by the cluster profile, for a job's last attempt
                failures.record(file, "killed", _KILLED)
                continue
            split = splits[fold.repeat - job.folds[0].repeat]
            try:
                workers.call(
                    "pelara.pipeline.stages:fit_fold",
                    *(data, split, fold, job.method, threads, file, [*tracked]),
                    log=log,
                    timeout=job.timeout,
                    threads=threads,
                    environment=variables,
                )
            except workers.WorkerLostError as lost:
                failures.record(file, lost.status, str(lost))
            finally:
                # Each fold reads the user's files anew, so it would see an edit.
                for source, seen in tracked.items():
                    if not source.exists() or current_digest(source) != seen:
                        file.unlink(missing_ok=True)
                        raise InputError(
                            f"{source} changed during the run. Start it again. If a `command` "
                            "writes this file, give it an ending such as .out."
                        )
    unfinished.replace(destination)


def _resume(names: set[str], unfinished: Path, data: Path, home: Path) -> None:
    """Take these predictions from interrupted jobs of any size, unless their inputs are newer."""
    # Unlike `Path.glob`, this allows a folder to vanish, as that of a job which ends does.
    found = glob.glob(f"{_UNFINISHED}*/r*.npz", root_dir=unfinished.parent)  # noqa: PTH207
    for file in (unfinished.parent / name for name in found):
        note = file.with_suffix(used_files.SUFFIX)
        with contextlib.suppress(FileNotFoundError):  # its job has just ended
            if file.name not in names or (written := file.stat().st_mtime) >= _RUN_STARTED:
                continue
            used = note.read_text() if note.exists() else ""
            if written < data.stat().st_mtime or not used_files.are_unchanged(used or "{}", home):
                file.unlink()
                continue
            if used:
                (unfinished / note.name).write_text(used)
            file.replace(unfinished / file.name)


@contextlib.contextmanager
def _with_gpus(environment: dict[str, str] | None, n_gpus: int) -> Iterator[dict[str, str] | None]:
    """Snakemake counts GPUs but does not assign them. Show the job the least used ones."""
    variables = (environment or workers.own_environment()) if n_gpus else {}
    if not (visible := variables.get("CUDA_VISIBLE_DEVICES")):
        yield environment
        return
    with _gpu_lock:
        taken = sorted(visible.split(","), key=_gpu_users.__getitem__)[:n_gpus]
        _gpu_users.update(taken)
    try:
        yield variables | {"CUDA_VISIBLE_DEVICES": ",".join(taken)}
    finally:
        with _gpu_lock:
            _gpu_users.subtract(taken)
