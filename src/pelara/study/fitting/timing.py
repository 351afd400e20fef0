"""Wall and CPU time, less the time in which numba compiles or loads its kernels."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import psutil
from numba.core import event


@contextmanager
def stopwatch(name: str) -> Iterator[dict[str, float]]:
    """Yield a dict that holds NAME_seconds and NAME_cpu_seconds once the block has ended."""
    times = {f"{name}_seconds": 0.0, f"{name}_cpu_seconds": 0.0}

    def stop() -> None:
        times[f"{name}_seconds"] += time.perf_counter()
        times[f"{name}_cpu_seconds"] += time.process_time() + _children_seconds()

    def start() -> None:
        times[f"{name}_cpu_seconds"] -= _children_seconds() + time.process_time()
        times[f"{name}_seconds"] -= time.perf_counter()

    with watching_compiler(lambda is_busy: stop() if is_busy else start()):
        start()
        yield times
        stop()


def watching_compiler(tell: Callable[[bool], None]) -> AbstractContextManager[None]:
    """Tell True as numba begins to compile or load a kernel, and False once it has it."""
    return event.install_listener("numba:compiler_lock", _Listener(tell))


class _Listener(event.Listener):
    def __init__(self, tell: Callable[[bool], None]) -> None:
        self._tell = tell
        self._locks = 0  # the compiler takes its lock again while it holds it

    def on_start(self, _: event.Event) -> None:
        self._locks += 1
        if self._locks == 1:
            self._tell(True)

    def on_end(self, _: event.Event) -> None:
        self._locks -= 1
        if self._locks == 0:
            self._tell(False)


def _children_seconds() -> float:
    """CPU time of the processes that have ended, and of pools that live on, as joblib's do."""
    seconds = 0.0
    for child in multiprocessing.active_children():
        with suppress(psutil.Error):
            seconds += sum(psutil.Process(child.pid).cpu_times()[:4])
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds + ended.ru_utime + ended.ru_stime
