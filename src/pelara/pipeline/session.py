"""One run of the workflow: its plan, its workers, and what the rules call."""

import atexit
import contextlib
import gc
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger
from snakemake.utils import update_config

from pelara.errors import InputError
from pelara.pipeline import console, data_files, messages, workers
from pelara.pipeline.console import plain_errors
from pelara.pipeline.fit_job import fit_batch
from pelara.pipeline.progress import Pending
from pelara.pipeline.snakemake_internals import Internals
from pelara.study.config.loading import load_config
from pelara.study.config.methods import Method
from pelara.study.config.metrics import metrics_of
from pelara.study.planning.batches import fold_name
from pelara.study.planning.plan import DOWNLOADS, STORE, Plan, folders_of

# The outputs of the rules that save the user's files before a job replaces them.
SAVED = f"{STORE}/_saved"

_CHECK_SECONDS = 60
# The job graph is many small objects that stay alive. Searching them for garbage as often as Python
# does by default would take a fifth of a run with nothing to do.
_OBJECTS_PER_COLLECTION = 100_000


class Session:
    """Reads the config, or ends the run with a message. `folds_per_job` is a profile's, or 0."""

    def __init__(self, workflow: Any, config: dict[str, Any], folds_per_job: int) -> None:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        self._snakemake = snakemake = Internals(workflow)
        if not snakemake.is_module:
            atexit.register(gc.freeze)  # Collecting the job graph at exit would take as long again.
            update_config(config, _typed(snakemake.command_line_config))
        size = {"folds_per_job": folds_per_job or None}
        with _exiting_on_mistakes():
            self.plan = Plan(
                load_config(snakemake.home, size | config, snakemake.configfiles),
                snakemake.list_files,
                snakemake.read_file,
                retry=snakemake.is_main_process,  # a job must not plan to redo what it is to read
            )
            self.start_of_records = _start_of_records()
            if snakemake.is_main_process and not snakemake.is_dry_run:
                self._take_over()

    def _take_over(self) -> None:
        """Clear what a killed run has left, and take charge of the console."""
        if self._snakemake.clear_stale_locks(STORE, DOWNLOADS):
            self._snakemake.remove_folder(SAVED)
        if not self._snakemake.is_module:
            signal.signal(signal.SIGINT, _interrupt)
            if not self._snakemake.is_verbose:
                console.install(lambda: self._pending)

    def check_study_names(self) -> None:
        """Each study becomes a rule, so its name must be free."""
        for name in filter(self._snakemake.has_rule, self.plan.config.studies):
            sys.exit(f"Error: studies.{name}: a rule of the workflow has this name.")

    def provide_for_methods(self) -> None:
        """Give fit jobs their methods' `resources`, and find a place for conda environments."""
        studies = self.plan.config.studies.values()
        methods = [method for study in studies for method in study.methods.values()]
        self._snakemake.override_resources(
            "fit_folds",
            [method.resources for method in methods],
            lambda wildcards: self.plan.fit_job(wildcards).method.resources,
        )
        # R, for one, cannot start from a path with a space.
        if " " in str(Path.cwd()) and any(method.conda for method in methods):
            cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
            self._snakemake.default_conda_prefix(cache / "pelara" / "conda")

    def data_and_splits(self, wildcards: Any) -> list[str]:
        """A fit job's inputs. If their paths stand for their content, their times do not count."""
        job = self.plan.fit_job(wildcards)
        files = [self.plan.data(job.dataset), *self.plan.splits(job.folds)]
        return ancient(files) if self.plan.is_pinned(job.dataset) else files

    def conda(self, wildcards: Any) -> str | None:
        """The environment of a fit job."""
        method = self.plan.fit_job(wildcards).method
        if method.conda:
            if self._snakemake.is_main_process and not shutil.which("conda"):
                sys.exit(
                    f"Error: methods.{method.id}: `conda` needs the program conda on the PATH."
                )
            self._snakemake.use_conda()
        return method.conda

    def begin(self) -> None:
        """Before the first job, look for misspelt names."""
        self._snakemake.drop_local_rate_limit()
        methods, _ = self._workload()
        scored = {job["study"] for job, _ in self._snakemake.jobs_to_run("score_folds").values()}
        entries = [self.plan.study(key).entry for key in scored]
        metrics = {name: each for entry in entries for name, each in metrics_of(entry).items()}
        if methods:
            logger.info(messages.STARTING)
        # Code from different folders gets different processes, since their modules may share names.
        by_folder: dict[frozenset[Path], list[Method]] = {}
        for method in methods:
            files = (code.file for code in method.code() if code.file)
            by_folder.setdefault(frozenset(file.parent for file in files), []).append(method)
        checks: list[tuple[str, Any]] = [("methods:check_methods", g) for g in by_folder.values()]
        checks += [("metrics:check_metrics", [each]) for each in metrics.values() if each.folder]
        for check, subjects in checks:
            # A method that crashes here does so in its own folds too, which report it.
            with _exiting_on_mistakes(), contextlib.suppress(workers.WorkerLostError):
                self._call(f"study.config.{check}", subjects, timeout=_CHECK_SECONDS)

    @plain_errors()
    def save(self, study: str, saving: Callable[[Path], Path | None], message: str) -> None:
        """Let `saving` put files of the study's folder out of harm's way, and say where."""
        if place := self._snakemake.save(f"results/{study}", saving):
            logger.warning(message.format(place))

    def conclude(self, study: str, descriptions: Any) -> None:
        """Print the conclusion, and fail the job if a fold failed."""
        page = self._snakemake.address(f"results/{study}/report.html")
        with plain_errors():
            text, is_complete = messages.conclusion([Path(d).parent for d in descriptions], page)
        if not is_complete:
            console.fail(text)
        logger.info(text)

    @plain_errors()
    def download(self, dataset: str, file: str) -> None:
        data_files.download_file(self.plan.config, dataset, file)

    def read(self, dataset: str, downloads: Any, data: str, log: Any) -> None:
        entry = self.plan.config.datasets[dataset]
        arguments = entry, [*map(_absolute, downloads)], _absolute(data)
        with plain_errors(f"datasets.{dataset}"):
            summary = self._call("pipeline.data_files:store_dataset", *arguments, log=log)
            self.plan.check_unchanged(dataset, data)
        for line in messages.changes(dataset, summary):
            logger.warning(line)

    @plain_errors()
    def split(self, wildcards: Any, input: Any, output: Any, log: Any) -> None:
        numbers = map(int, (wildcards.repeat, wildcards.folds, wildcards.seed))
        arguments = _absolute(input), self.plan.dataset(wildcards.dataset), *numbers
        self._call("pipeline.stages:split_dataset", *arguments, _absolute(output), log=log)

    @plain_errors()
    def fit(
        self,
        wildcards: Any,
        input: Any,
        output: Any,
        log: Any,
        threads: int,
        resources: Any,
        activated: str,
    ) -> None:
        """`activated` holds the variables of the job's conda environment, each after a NUL."""
        variables = activated.split("\0")[1:]
        environment = dict(each.split("=", 1) for each in variables if "=" in each) or None
        workers.start_server(self._workload)
        files = [*map(_absolute, input)], _absolute(output), _absolute(log)
        fit_batch(self.plan.fit_job(wildcards), *files, threads, resources, environment)

    @plain_errors()
    def score(self, wildcards: Any, input: Any, output: Any, log: Any) -> None:
        fits, study = self.plan.scored(wildcards), self.plan.study(wildcards.study).entry
        # Under a storage plugin, the job has the batches somewhere else.
        here = dict(zip(folders_of(fits), map(_absolute, input.batches), strict=True))
        folds = [(f.method, f.fold, here[f.batch] / f"{fold_name(f.fold)}.npz") for f in fits]
        arguments = _absolute(input.data), folds, _absolute(output), study
        self._call("study.evaluation.scoring:score_folds", *arguments, log=log)

    @plain_errors()
    def aggregate(self, study: str, parts: Any, scores: str, log: Any) -> None:
        description = self.plan.describe(self.plan.study(study))
        arguments = description, [*map(_absolute, parts)], _absolute(scores).parent
        self._call("study.aggregate:aggregate", *arguments, log=log)

    @plain_errors()
    def report(self, page: str, log: Any) -> None:
        self._call("pipeline.stages:store_report", _absolute(page), log=log)

    def _call(self, function: str, *args: Any, log: Any = None, timeout: int | None = None) -> Any:
        """Run a function of pelara, named as "module:function", in a worker."""
        workers.start_server(self._workload)
        return workers.call(
            f"pelara.{function}", *args, log=log and _absolute(log), timeout=timeout
        )

    @cached_property
    def _pending(self) -> Pending:
        jobs = self._snakemake.jobs_to_run("fit_folds")
        return {key: (self.plan.fit_job(names), folder) for key, (names, folder) in jobs.items()}

    def _workload(self) -> tuple[list[Method], int]:
        """The methods that this run fits, and the number of their folds."""
        jobs = [job for job, _ in self._pending.values()]
        methods = {(job.method.id, repr(job.method.entry)): job.method for job in jobs}
        return list(methods.values()), sum(len(job.folds) for job in jobs)


def _absolute(file: Any) -> Path:
    """A rule's file, or its only one, for a worker. The user's code may change folder there."""
    return Path(str(file)).absolute()


def _typed(value: Any) -> Any:
    """Snakemake leaves the numbers in `--config "studies={paper: {repeats: 1}}"` as text."""
    if isinstance(value, Mapping):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    with contextlib.suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def _start_of_records() -> str:
    """A file as old as `.snakemake`, as an input for rules whose older outputs must not count.

    Without its records, Snakemake cannot tell that they came from other methods, data or code.
    """
    marker = Path(".snakemake", "pelara-records")
    if not marker.exists():
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
    return str(marker)


def _interrupt(*_: object) -> None:
    workers.interrupted.set()
    console.say_how_to_resume()
    raise KeyboardInterrupt


@contextlib.contextmanager
def _exiting_on_mistakes() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:  # which Snakemake only handles once jobs run
        sys.exit(128 + signal.SIGINT)
