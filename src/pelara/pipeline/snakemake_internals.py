"""All that pelara uses of Snakemake beyond its documented interface.

tests/workflow/test_snakemake_internals.py fails if a release of Snakemake changes any of it.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from snakemake.io import glob_wildcards
from snakemake.resources import Resources
from snakemake.settings.types import DeploymentMethod


class Internals:
    """Wraps the `workflow` object. Make it while the Snakefile is being read.

    is_module: whether another workflow has imported this one.
    is_main_process: false in the Snakemake that a cluster or cloud job starts.
    locate: a path as the rules see it, with a module's prefix and the default storage.
    """

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._rule_name = workflow.modifier.modify_rulename
        self.is_module: bool = not workflow.modifier.is_main_snakefile()
        self.is_main_process: bool = workflow.is_main_process
        self.locate: Callable[[str], Any] = workflow.modifier.path_modifier.modify
        self.home = Path(workflow.current_basedir.get_path_or_uri(secret_free=True))
        self.configfiles: list[Path] = workflow.config_settings.configfiles
        self.command_line_config: Mapping[str, Any] = workflow.config_settings.config
        self.is_dry_run: bool = workflow.output_settings.dryrun
        self.is_verbose: bool = workflow.output_settings.verbose

    def list_files(self, folder: str) -> list[str]:
        """As `glob_wildcards`, which fails on a folder that the `fs` storage does not have yet."""
        if not (stored := self._stored(pattern := folder + "/{file}")):
            return glob_wildcards(self.locate(pattern)).file
        prefix = os.path.normpath(stored.query).removesuffix("{file}")
        names = map(os.path.normpath, stored.list_candidate_matches())
        return [name.removeprefix(prefix) for name in names]

    def read_file(self, path: str) -> str:
        if not (stored := self._stored(path)):
            return Path(self.locate(path)).read_text()
        with tempfile.TemporaryDirectory() as scratch:
            stored.set_local_path(copy := Path(scratch, "copy"))
            stored.retrieve_object()
            return copy.read_text()

    def address(self, path: str) -> str:
        """Where a person finds a file. Of one in a storage, the rules see only a passing copy."""
        stored = self._stored(path)
        return stored.print_query if stored else str(Path(self.locate(path)).resolve())

    def remove_folder(self, folder: str) -> None:
        shutil.rmtree(self.locate(folder), ignore_errors=True)
        if (stored := self._stored(folder)) and stored.exists():
            stored.remove()

    def save(self, folder: str, saving: Callable[[Path], Path | None]) -> str | None:
        """Run `saving` on a folder that no rule declares. Return the address of the one it makes.

        For a storage, it works on a copy, and only the new folder is stored.
        """
        stored = self._stored(folder)
        with tempfile.TemporaryDirectory() as scratch:
            local = Path(scratch, folder) if stored else Path(self.locate(folder))
            if stored and stored.exists():
                local.parent.mkdir(parents=True)
                stored.set_local_path(local)
                stored.retrieve_object()
            if not (made := saving(local)):
                return None
            name = os.path.normpath(Path(folder, os.path.relpath(made, local)))
            if (new := self._stored(name)) and not new.exists():
                new.set_local_path(made)
                new.store_object()
        return self.address(name)

    def _stored(self, path: str) -> Any:
        return getattr(self.locate(path), "flags", {}).get("storage_object")

    def has_rule(self, name: str) -> bool:
        return self._workflow.is_rule(self._rule_name(name))

    def jobs_to_run(self, rule: str) -> dict[int, tuple[dict[str, str], Path]]:
        """By id, the wildcards and output of each job of a rule that this run has yet to finish."""
        name = self._rule_name(rule)
        jobs = [job for job in [*self._workflow.dag.needrun_jobs()] if job.rule.name == name]
        return {job.jobid: (job.wildcards_dict, Path(job.output[0])) for job in jobs}

    def override_resources(
        self, rule: str, declared: list[dict[str, Any]], of_job: Callable[[Any], dict[str, Any]]
    ) -> None:
        """Let `of_job(wildcards)`, which returns one of `declared`, override a rule's resources.

        A function in the rule itself would lose to a profile, and could not fall back on it.
        """
        if not self.has_rule(rule):
            return
        resources = self._workflow.get_rule(self._rule_name(rule)).resources

        def overriding(name: str) -> Callable[..., Any]:
            fallback = resources.get(name)

            def value(wildcards, input, attempt, threads, rulename, async_run):  # type: ignore[no-untyped-def]
                chosen = dict(Resources.from_mapping(of_job(wildcards))).get(name, fallback)
                job = {"input": input, "attempt": attempt, "threads": threads}
                evaluated = chosen.evaluate(
                    wildcards, **job, rulename=rulename, async_run=async_run
                )
                return evaluated.value

            return value

        for name in {name for each in declared for name in Resources.from_mapping(each)}:
            resources[name] = overriding(name)

    def use_conda(self) -> None:
        """As `--sdm conda`, which no profile can set, since all jobs would then need conda."""
        settings = self._workflow.deployment_settings
        settings.deployment_method = {*settings.deployment_method, DeploymentMethod.CONDA}

    def default_conda_prefix(self, folder: Path) -> None:
        """As `--conda-prefix`, unless that was given."""
        settings = self._workflow.deployment_settings
        settings.conda_prefix = settings.conda_prefix or folder

    def drop_local_rate_limit(self) -> None:
        """The limiter's timers start idle rounds of scheduling, which pile up to fill a core."""
        if self._workflow.local_exec:
            self._workflow.scheduler.job_rate_limiter = None

    def clear_stale_locks(self, *paths: str) -> bool:
        """Unless another run is alive, remove Snakemake's locks on these paths and return True.

        Each run holds a share of a file lock, which ends with its process, however that ends.
        """
        Path(".snakemake").mkdir(exist_ok=True)
        alive = os.open(".snakemake/pelara-alive", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.lockf(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for lock in Path(".snakemake/locks").glob("*.lock"):
                locked = lock.read_text()
                if any(path in locked for path in paths):
                    lock.unlink()
            return True
        except (BlockingIOError, PermissionError):
            return False
        finally:
            fcntl.lockf(alive, fcntl.LOCK_SH)
