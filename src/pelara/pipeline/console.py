"""What a person sees of a run: progress, failures, mistakes without tracebacks, and the scores."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import NoReturn

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from pelara.errors import InputError
from pelara.pipeline import messages, workers
from pelara.pipeline.progress import Pending, Progress

_BANNERS = {
    LogEvent.WORKFLOW_STARTED,
    LogEvent.RESOURCES_INFO,
    LogEvent.RUN_INFO,
    LogEvent.JOB_INFO,
    LogEvent.JOB_STARTED,
    LogEvent.JOB_FINISHED,
    LogEvent.PROGRESS,
}
_CHATTER = (
    "Assuming unrestricted shared filesystem",
    "Building DAG of jobs",
    "Using shell",
    "Conda environments: ignored",
    "Activating conda environment",
    "Select jobs to execute",
    "Touching output file",
    "Removing temporary output",
    "Removing local copy",
    "Skipped removing non-empty directory",
    "Retrieving from storage",
    "Finished retrieval",
    "Storing in storage",
    "Finished upload",
    "Terminating processes on user request",
    "Shutting down, this might take some time",
    "Cleaning up SLURM log files",
    "Complete log",
    "Elapsed time",
)
# What Snakemake adds to an error that has been explained.
_AFTERMATH = ("AlreadyReportedError", "Exiting because a job", "At least one job did not complete")

_is_explained = threading.Event()


class AlreadyReportedError(Exception):
    """Fails a job whose cause has been printed."""


def fail(message: str) -> NoReturn:
    """End the job with this message, and no traceback."""
    logger.error(message, extra={"plain": True})
    raise AlreadyReportedError from None


@contextmanager
def plain_errors(subject: str = "") -> Iterator[None]:
    """Print mistakes in the input, and a full disk, as messages."""
    try:
        yield
    except (InputError, OSError, workers.WorkerLostError) as error:
        fail(f"Error: {subject}{': ' if subject else ''}{error}")


@cache
def say_how_to_resume() -> None:
    _is_explained.set()
    os.write(2, f"\n{messages.INTERRUPTED}\n".encode())


def install(pending: Callable[[], Pending]) -> None:
    """Quieten the terminal. Snakemake's log file and logger plugins still get every record."""
    _is_explained.clear()
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler) and not hasattr(handler, "baseFilename"):
            handler.addFilter(_Quiet(pending))


class _Quiet(logging.Filter):
    """Replaces the banners of thousands of jobs with an occasional line of progress."""

    def __init__(self, pending: Callable[[], Pending]) -> None:
        super().__init__()
        self._pending = pending

    def filter(self, record: logging.LogRecord) -> bool:
        fields, text = record.__dict__, str(record.msg)
        event = fields.get("event")
        if event == LogEvent.JOB_INFO:
            self._progress.start(fields["jobid"], fields["rule_name"], fields["wildcards"])
        elif event == LogEvent.JOB_FINISHED:
            for line in self._progress.finish(fields["job_id"]):
                logger.warning(line)
        elif event == LogEvent.JOB_ERROR:
            self._progress.abandon(fields["jobid"])
        if "plain" in fields:
            # Without a network, every download that is under way fails for the same reason.
            is_first = not _is_explained.is_set()
            _is_explained.set()
            return is_first
        is_aftermath = event == LogEvent.JOB_ERROR or any(part in text for part in _AFTERMATH)
        if _is_explained.is_set() and is_aftermath:
            return False
        if "Directory cannot be locked" in text:
            record.msg = f"Error: {messages.BUSY}"
        return event not in _BANNERS and not text.startswith(_CHATTER)

    @cached_property
    def _progress(self) -> Progress:
        progress = Progress(self._pending())
        threading.Thread(target=_show, args=(progress,), daemon=True).start()
        return progress


def _show(progress: Progress) -> None:
    """Print a line now and then, less often the longer the run has lasted."""
    start = time.monotonic()
    while not _is_explained.wait(min(max(2, (time.monotonic() - start) / 5), 60)):
        if line := progress.line(messages.COMPILING if workers.is_compiling() else ""):
            logger.info(line)
