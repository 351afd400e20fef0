"""Wall and CPU time, less the time in which numba compiles or loads its kernels."""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from numba.core import event


class Stopwatch(event.Listener):
    """Adds up the blocks that run under `running()`."""

    def __init__(self) -> None:
        self.wall = self.cpu = 0.0
        self._locks = 0  # the compiler takes its lock again while it holds it

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):
            self._start()
            yield
            self._stop()

    def on_start(self, _: event.Event) -> None:
        self._locks += 1
        if self._locks == 1:
            self._stop()

    def on_end(self, _: event.Event) -> None:
        self._locks -= 1
        if self._locks == 0:
            self._start()

    def _start(self) -> None:
        self._since_cpu = _children_seconds() + time.process_time()
        self._since_wall = time.perf_counter()

    def _stop(self) -> None:
        self.wall += time.perf_counter() - self._since_wall
        self.cpu += time.process_time() + _children_seconds() - self._since_cpu


def _children_seconds() -> float:
    """CPU time of the processes that have ended, and of pools that live on, as joblib's do."""
    seconds = 0.0
    for child in multiprocessing.active_children():
        with suppress(psutil.Error):
            seconds += sum(psutil.Process(child.pid).cpu_times()[:4])
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds + ended.ru_utime + ended.ru_stime
