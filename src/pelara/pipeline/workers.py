"""Running a function in a process of its own, at the price of a fork instead of an interpreter.

A fork server imports the libraries once (see `warm_up`). Each task is a fresh child of it, so it
can hang, crash or leak without harming another. Snakemake's own process stays light.
"""

import contextlib
import fcntl
import json
import math
import multiprocessing.util
import os
import pkgutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from importlib.machinery import ModuleSpec
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from pelara.errors import InputError
from pelara.pipeline.logs import CappedLog
from pelara.study.config.methods import Method

WARM_UP_VARIABLE = "PELARA_WARM_UP"

# A task has the threads that it asks for. This also makes results independent of the machine's.
_THREAD_LIMITS = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")),
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # sets keep their order from run to run
    "PYTHONSAFEPATH": "1",  # a user's random.py must not replace its namesake
    # A young process spends much of its time on page faults, so let it keep the pages it has freed.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=0x2000000"
    ":glibc.malloc.trim_threshold=0x4000000",
}

_PATIENCE = 1.0  # seconds
# A socket's path has about 100 bytes, of which multiprocessing takes 32.
_LONGEST_SOCKET_FOLDER = 70

# Process.start and Process.join poll every child, and race when threads call them at once.
_lock = threading.Lock()
_running: set[int] = set()
_interrupted = threading.Event()
_server_started = threading.Event()
_server_needed, _server_ready = threading.Event(), threading.Event()  # a cluster run needs none
_compilations: Counter[int] = Counter()  # under way, by process


class _Ending(Enum):
    TIMED_OUT = auto()
    DIED = auto()


class _Compilation(NamedTuple):
    change: int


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
        _make_socket_folder()
        forkserver.set_forkserver_preload(["pelara.pipeline.warm_up"])
        methods, n_folds = workload()
        request = {"entries": [method.entry for method in methods], "n_folds": n_folds}
        with _environment(_variables(1) | {WARM_UP_VARIABLE: json.dumps(request, default=str)}):
            forkserver.ensure_running()
        _server_started.set()


def call(
    function: str,
    *args: Any,
    log: Path | None = None,
    timeout: float | None = None,
    threads: int = 1,
    environment: Mapping[str, str] | None = None,
    forked: bool = True,
) -> Any:
    """Return `function(*args)`, named as "module:function". What it prints is added to `log`.

    `environment` replaces the process's own. Libraries size their thread pools as they load, so a
    task with several `threads` gets a new interpreter, as does one that is not to be `forked`.
    """
    forked = forked and threads == 1
    context: Any = multiprocessing.get_context("forkserver" if forked else "spawn")
    if forked:
        _server_needed.set()
    (messages, sender), (output, printer) = context.Pipe(False), context.Pipe(False)
    variables = environment and {**environment, **_variables(threads)}
    # A task that is killed cannot remove its temporary files.
    scratch = tempfile.TemporaryDirectory(prefix="", ignore_cleanup_errors=True)
    task = (sender, printer, bool(timeout), variables, scratch.name, function, args)
    process = context.Process(target=_serve, args=task)
    with scratch, messages, output, CappedLog(output.fileno(), log) as printed:
        with sender, printer:
            _start(process, threads)
        if forked:
            _server_ready.set()
        try:
            interrupted, seconds = _interrupted.is_set(), timeout or math.inf
            ending = _Ending.DIED if interrupted else _watch(process, messages, printed, seconds)
        finally:
            exit_code = _finish(process)
    if isinstance(ending, tuple):
        return ending[0]
    if isinstance(ending, Exception):
        raise ending
    if _interrupted.is_set():
        raise KeyboardInterrupt
    if ending is _Ending.TIMED_OUT:
        raise WorkerLostError("timeout", f"Stopped after the timeout of {timeout:g} s.")
    raise _lost(exit_code)


def delay() -> str:
    """What holds tasks up, other than their own work."""
    if _server_needed.is_set() and not _server_ready.is_set():
        return "Loading libraries and kernels, which a first run has to compile"
    return "Compiling kernels" if any([*_compilations.values()]) else ""


def interrupt() -> None:
    """For Ctrl-C: end every task at once, so that Snakemake has nothing to wait for."""
    _interrupted.set()
    for pid in list(_running):
        _kill(pid)


def own_environment() -> dict[str, str]:
    """This process's variables, without those that are set while a worker starts."""
    with _lock:
        return dict(os.environ)


def _variables(threads: int) -> dict[str, str]:
    return _ENVIRONMENT | dict.fromkeys(_THREAD_LIMITS, str(threads))


def _make_socket_folder() -> None:
    usual = tempfile.gettempdir()
    tempfile.tempdir = usual if len(os.fsencode(usual)) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    multiprocessing.util.get_temp_dir()
    tempfile.tempdir = usual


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


def _start(process: Any, threads: int) -> None:
    with _lock, _environment(_variables(threads)):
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


def _watch(process: Any, messages: Connection, log: CappedLog, seconds_left: float) -> Any:
    """Wait for the task to end. Its clock stands still while it loads or compiles our code."""
    n_pauses = 0
    while True:
        start = time.monotonic()
        sources = [messages, process.sentinel, *([log.pipe] if log.is_open else [])]
        ready = wait(sources, _PATIENCE if n_pauses else min(seconds_left, _PATIENCE))
        if log.pipe in ready:
            log.read()
        if not n_pauses:
            seconds_left -= time.monotonic() - start
        # A process's children may hold its sentinel open.
        if messages in ready or process.sentinel in ready or not (ready or _is_alive(process)):
            if isinstance(message := _receive(messages), _Compilation):
                _compilations[process.pid] += message.change
            elif isinstance(message, int):
                n_pauses += message
            else:
                return message
        elif seconds_left <= 0:
            return _Ending.TIMED_OUT


def _receive(messages: Connection) -> Any:
    """A result in a tuple, an exception, a change in pauses or compilations, or `DIED`."""
    with contextlib.suppress(EOFError):
        if messages.poll():
            return messages.recv()
    return _Ending.DIED


def _is_alive(process: Any) -> bool:
    with _lock:
        return process.is_alive()


def _finish(process: Any) -> int:
    """End the process and whatever it started. One that is already dying keeps its exit code."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(process.pid, signal.SIGKILL)
    # joblib's tracker outlives SIGTERM, and then frees the shared memory of the others.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + _PATIENCE
        wait([process.sentinel], _PATIENCE)
        _is_alive(process)  # so that it no longer counts as a member of its group
        while time.monotonic() < deadline:
            os.killpg(process.pid, 0)
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    with _lock:
        _running.discard(process.pid)
        del _compilations[process.pid]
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
    sender: Connection,
    printer: Connection,
    is_timed: bool,
    environment: dict[str, str] | None,
    scratch: str,
    function: str,
    args: tuple[Any, ...],
) -> None:
    _die_with_parent()
    for stream in (1, 2):
        os.dup2(printer.fileno(), stream)
    if environment:
        os.environ.clear()
        os.environ.update(environment)
    tempfile.tempdir = os.environ["TMPDIR"] = scratch
    # The processes that a method starts must find its modules, as they do outside the pipeline.
    os.environ.pop("PYTHONSAFEPATH", None)
    multiprocessing.set_start_method("fork", force=True)
    ending: Any
    try:
        sender.send(1)
        task = pkgutil.resolve_name(function)
        from pelara.pipeline import compiling  # numba, which Snakemake's process does without

        compiling.announce(compiling.COMPILING, lambda change: sender.send(_Compilation(change)))
        if is_timed:
            compiling.announce(compiling.COMPILING_OR_LOADING, sender.send)
        sender.send(-1)
        ending = (task(*args),)
    except (InputError, OSError) as error:
        ending = error
    except Exception:
        ending = RuntimeError(traceback.format_exc())
    with contextlib.suppress(OSError, ValueError):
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
