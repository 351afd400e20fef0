"""What happens once in a run: reading the config, and getting ready for the first job."""

import atexit
import contextlib
import fcntl
import gc
import json
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake.utils import update_config

from pelara.errors import InputError
from pelara.pipeline import keeping, workers
from pelara.pipeline.console import ProgressFilter
from pelara.study.config.loading import load_config
from pelara.study.planning.plan import STORE, Plan

_CHECK_SECONDS = 60
# The job graph is many small objects that stay alive. Searching them for garbage as often as Python
# does by default would take a fifth of a run with nothing to do.
_OBJECTS_PER_COLLECTION = 100_000


def make_plan(workflow: Any, config: dict[str, Any]) -> Plan:
    """Read the config, or end the run with a message."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    home = Path(workflow.current_basedir.get_path_or_uri(secret_free=True))
    if workflow.modifier.is_main_snakefile():
        atexit.register(gc.freeze)  # Collecting the job graph at exit would take as long again.
        update_config(config, _typed(workflow.config_settings.config))
    with _exiting_on_mistakes():
        loaded = load_config(home, config, workflow.config_settings.configfiles)
    return Plan(loaded, relocate=workflow.modifier.path_modifier.modify)


def _typed(value: Any) -> Any:
    """Snakemake leaves the numbers in `--config "studies={paper: {repeats: 1}}"` as text."""
    if isinstance(value, Mapping):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    with contextlib.suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def start_of_records(workflow: Any) -> list[str]:
    """A file as old as `.snakemake`, as an input for rules whose older outputs must not count.

    Without its records, Snakemake cannot tell that they came from other methods, data or code.
    """
    if not workflow.modifier.is_main_snakefile():
        return []
    marker = Path(".snakemake", "pelara-records")
    if not marker.exists():
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
    return [str(marker)]


def check_study_names(workflow: Any, plan: Plan) -> None:
    """Each study becomes a rule, so its name must be free."""
    with _exiting_on_mistakes():
        for name in plan.config.studies:
            if workflow.is_rule(workflow.modifier.modify_rulename(name)):
                raise InputError(f"studies.{name}: a rule of the workflow has this name.")


def is_forced(workflow: Any, rule: str) -> bool:
    return workflow.dag_settings.forceall or rule in workflow.dag_settings.forcerun


def begin(workflow: Any, plan: Plan) -> None:
    """Runs after Snakemake has found work to do, and before its first job."""
    with _exiting_on_mistakes():
        _lock(plan.path(f"{STORE}/lock"))
        signal.signal(signal.SIGINT, workers.interrupt)
        _start_workers(plan)
        _save_earlier_results(workflow.dag.needrun_jobs())
    if workflow.local_exec:
        # The limiter follows each round of scheduling with a timer that starts another round, so
        # idle rounds pile up until they fill a core. No option turns it off.
        workflow.scheduler.job_rate_limiter = None
    if not workflow.output_settings.verbose:
        logger.addFilter(ProgressFilter())


def _start_workers(plan: Plan) -> None:
    """Start the fork server, and look for misspelt methods while it warms up."""
    methods, _ = plan.workload()
    if not methods:
        return
    logger.info("Starting the workers. A first run also compiles their kernels.")
    workers.start_server(plan.workload)
    with contextlib.suppress(workers.WorkerLostError):  # the method's own folds will report it
        check = "pelara.study.config.methods:check_methods"
        workers.call(check, methods, timeout=_CHECK_SECONDS, start_method="spawn")


def _save_earlier_results(jobs: Iterable[Any]) -> None:
    for job in jobs:
        if job.rule.name in ("aggregate_scores", "write_report"):
            results = Path(job.output[0]).parent
            keeping.copy_other_release(results)
            if job.rule.name == "write_report":
                keeping.move_own_files(results)


def _lock(path: Path) -> None:
    """Unlike Snakemake's lock files, this lock ends with the process, however that ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.lockf(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError("Another run is at work in this folder. Wait for it to end.") from None


@contextlib.contextmanager
def _exiting_on_mistakes() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
