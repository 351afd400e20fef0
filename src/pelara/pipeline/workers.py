"""Running a function in a process of its own, at the price of a fork instead of an interpreter.

A fork server imports the libraries once (see `warm_up`). Each task is a fresh child of it, so it
can hang, crash or leak without harming another. Snakemake's own process stays light.
"""

import contextlib
import fcntl
import json
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from enum import Enum, auto
from importlib.machinery import ModuleSpec
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.methods import Method

WARM_UP_VARIABLE = "PELARA_WARM_UP"

_ENVIRONMENT = {
    # One core per task. This also makes results independent of the number of cores.
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
    "PYTHONHASHSEED": "0",  # sets keep their order from run to run
    "PYTHONSAFEPATH": "1",  # a user's random.py must not replace its namesake
    # A young process spends much of its time on page faults, so let it keep the pages it has freed.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=0x2000000"
    ":glibc.malloc.trim_threshold=0x4000000",
}

# Process.start and Process.join poll every child, and race when threads call them at once.
_lock = threading.Lock()
_running: set[int] = set()
_interrupted = threading.Event()
_server_started = threading.Event()


class _Ending(Enum):
    FINISHED = auto()
    TIMED_OUT = auto()
    DIED = auto()


class WorkerLostError(RuntimeError):
    """The process ended without an answer. `status` is timeout, memory or crash."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


def start_server(workload: Callable[[], tuple[list[Method], int]]) -> None:
    """Start the fork server, if it is not running. It warms up for these methods and folds."""
    with _lock:
        if _server_started.is_set():
            return
        # A child would run the snakemake script again, unless it takes it for a `python -m` module.
        sys.modules["__main__"].__spec__ = ModuleSpec("__main__", None)
        forkserver.set_forkserver_preload(["pelara.pipeline.warm_up"])
        methods, n_folds = workload()
        request = {"entries": [method.entry for method in methods], "n_folds": n_folds}
        with _environment(_ENVIRONMENT | {WARM_UP_VARIABLE: json.dumps(request, default=str)}):
            forkserver.ensure_running()
        _server_started.set()


def call(
    function: str,
    *args: Any,
    log: Path | None = None,
    timeout: float | None = None,
    start_method: str = "forkserver",
) -> None:
    """Run `function(*args)`, named as "module:function". What it prints is added to `log`."""
    context: Any = multiprocessing.get_context(start_method)
    messages, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(sender, log, bool(timeout), function, args))
    with messages:
        with sender:
            _start(process)
        try:
            ending = _Ending.DIED if _interrupted.is_set() else _watch(process, messages, timeout)
        finally:
            exit_code = _finish(process)
    if ending is _Ending.FINISHED:
        return
    if isinstance(ending, Exception):
        raise ending
    if _interrupted.is_set():
        raise KeyboardInterrupt
    if ending is _Ending.TIMED_OUT:
        raise WorkerLostError("timeout", f"Stopped after the timeout of {timeout:g} s.")
    raise _lost(exit_code)


def interrupt(*_: object) -> None:
    """Handle Ctrl-C: end every task at once, so that Snakemake has nothing to wait for."""
    _interrupted.set()
    for pid in list(_running):
        _kill(pid)
    raise KeyboardInterrupt


@contextlib.contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """multiprocessing takes no environment for the interpreters that it starts."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _start(process: Any) -> None:
    with _lock, _environment(_ENVIRONMENT):
        if not _interrupted.is_set():
            try:
                process.start()
            except (EOFError, OSError):
                if not _interrupted.wait(1):  # Ctrl-C also ends a server that is warming up
                    raise
            else:
                _running.add(process.pid)
                return
    raise KeyboardInterrupt


def _watch(process: Any, messages: Connection, seconds_left: float | None) -> _Ending | Exception:
    """Wait for the task to end. Its clock stands still while any kernel is being compiled."""
    n_compiling = 0
    while True:
        start = time.monotonic()
        if not wait([messages, process.sentinel], None if n_compiling else seconds_left):
            return _Ending.TIMED_OUT
        if seconds_left is not None and not n_compiling:
            seconds_left -= time.monotonic() - start
        message = _receive(messages)
        if not isinstance(message, int):
            return message
        n_compiling += message


def _receive(messages: Connection) -> _Ending | Exception | int:
    with contextlib.suppress(EOFError):
        if messages.poll():
            return messages.recv()
    return _Ending.DIED


def _finish(process: Any) -> int:
    """End the process and whatever it started. One that is already dying keeps its exit code."""
    _kill(process.pid)
    wait([process.sentinel])
    with _lock:
        _running.discard(process.pid)
        process.join()
        exit_code = process.exitcode
        process.close()
    return exit_code


def _kill(pid: int) -> None:
    for kill in (os.killpg, os.kill):  # a very young child has no group of its own yet
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def _lost(exit_code: int) -> WorkerLostError:
    if exit_code == -signal.SIGKILL:
        return WorkerLostError("memory", "Killed by the system, most likely for lack of memory.")
    cause = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
    return WorkerLostError("crash", f"The interpreter crashed: {cause}.")


def _serve(
    sender: Connection, log: Path | None, is_timed: bool, function: str, args: tuple[Any, ...]
) -> None:
    _die_with_parent()
    if is_timed:
        from pelara.pipeline import compiling  # numba, which Snakemake's process does without

        compiling.announce(sender.send)
    ending: _Ending | Exception = _Ending.FINISHED
    try:
        _redirect_output(log)
        pkgutil.resolve_name(function)(*args)
    except (InputError, OSError) as error:
        ending = error
    except Exception:
        ending = RuntimeError(traceback.format_exc())
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    sender.send(ending)


def _die_with_parent() -> None:
    """Have the kernel end this task's processes when Snakemake's end of their pipe closes.

    SIGIO needs no help from the interpreter, so it also ends a task that is stuck in C code.
    """
    os.setpgid(0, 0)
    parent: Any = multiprocessing.parent_process()
    fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    if not parent.is_alive():
        os._exit(1)


def _redirect_output(log: Path | None) -> None:
    descriptor = os.open(log or os.devnull, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    os.close(descriptor)
