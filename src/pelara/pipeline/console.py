"""What a person sees of a run: how far it is, and mistakes without tracebacks."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from pelara.errors import InputError
from pelara.pipeline.workers import WorkerLostError

_JOB_BANNERS = {LogEvent.JOB_INFO, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED}
_CHATTER = ("Select jobs to execute", "Shutting down, this might take some time")


class AlreadyReportedError(Exception):
    """Fails a job whose cause has been printed."""


@contextmanager
def plain_errors(subject: str = "") -> Iterator[None]:
    """Print mistakes in the input, and a full disk, as messages."""
    try:
        yield
    except (InputError, OSError, WorkerLostError) as error:
        logger.error(f"Error: {subject}{': ' if subject else ''}{error}", extra={"plain": True})
        raise AlreadyReportedError from None


class ProgressFilter(logging.Filter):
    """Replaces the banners of thousands of jobs with an occasional line of progress."""

    def __init__(self) -> None:
        super().__init__()
        self._start = time.monotonic()
        self._next_line = 1.0
        self._has_failed = False

    def filter(self, record: logging.LogRecord) -> bool:
        event, text = getattr(record, "event", None), str(record.msg)
        if event == LogEvent.PROGRESS:
            return self._show_progress(record)
        if hasattr(record, "plain"):
            # Without a network, every download that is under way fails for the same reason.
            is_first, self._has_failed = not self._has_failed, True
            return is_first
        if self._has_failed and (event == LogEvent.JOB_ERROR or "AlreadyReportedError" in text):
            return False
        return event not in _JOB_BANNERS and not text.startswith(_CHATTER)

    def _show_progress(self, record: logging.LogRecord) -> bool:
        done, total = record.__dict__["done"], record.__dict__["total"]
        elapsed = time.monotonic() - self._start
        if elapsed < self._next_line or done == total:
            return False
        self._next_line = elapsed + min(max(2, elapsed / 5), 60)
        clock = timedelta(seconds=round(elapsed))
        record.__dict__.update(
            event=None, msg=f"{clock}  {done:,} of {total:,} jobs ({done / total:.0%})"
        )
        return True
