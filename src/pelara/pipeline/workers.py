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
from collections.abc import Callable, Iterator, Mapping
from importlib.machinery import ModuleSpec
from multiprocessing import forkserver, resource_tracker
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.pipeline.logs import CappedLog
from pelara.study.config.methods import Method

WARM_UP_VARIABLE = "PELARA_WARM_UP"
interrupted = threading.Event()  # once set, every task ends, and no other starts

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

_PATIENCE, _POLL = 1.0, 0.1  # seconds
# A socket's path has about 100 bytes, of which multiprocessing takes 32.
_LONGEST_SOCKET_FOLDER = 70

# Process.start and Process.join poll every child, and race when threads call them at once.
_lock = threading.Lock()
_server_started = threading.Event()
_paused_since: dict[int, float] = {}  # by process, while it loads or compiles code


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
        with _inherited(_variables(1) | {WARM_UP_VARIABLE: json.dumps(request, default=str)}):
            forkserver.ensure_running()
        _server_started.set()


def call(
    function: str,
    *args: Any,
    log: Path | None = None,
    timeout: float | None = None,
    threads: int = 1,
    environment: Mapping[str, str] | None = None,
) -> Any:
    """Return `function(*args)`, named as "module:function". What it prints is added to `log`.

    `environment` replaces the process's own. Libraries size their thread pools as they load, so a
    task with several `threads` gets a new interpreter.
    """
    context: Any = multiprocessing.get_context("forkserver" if threads == 1 else "spawn")
    (messages, sender), (output, printer) = context.Pipe(False), context.Pipe(False)
    variables = environment and {**environment, **_variables(threads)}
    # A task that is killed cannot remove its temporary files.
    scratch = tempfile.TemporaryDirectory(prefix="", ignore_cleanup_errors=True)
    task = (sender, printer, variables, scratch.name, function, args)
    process = context.Process(target=_serve, args=task)
    with scratch, messages, output, CappedLog(output.fileno(), log) as printed:
        with sender, printer:
            _start(process, threads)
        try:
            ending = _watch(process, messages, printed, timeout or math.inf)
        finally:
            exit_code = _finish(process)
    if isinstance(ending, tuple):
        return ending[0]
    if interrupted.is_set():
        raise KeyboardInterrupt
    raise ending or _lost(exit_code)


def is_compiling() -> bool:
    """Whether a task has been loading or compiling code for long enough to say so."""
    return any(time.monotonic() - since > _PATIENCE for since in [*_paused_since.values()])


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
def _inherited(variables: dict[str, str]) -> Iterator[None]:
    """Prepare what a new interpreter inherits, since multiprocessing takes no environment for it.

    Ctrl-C is held back until it can end without a traceback.
    """
    resource_tracker.ensure_running()  # whose start would let Ctrl-C through again
    signals = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
        signal.pthread_sigmask(signal.SIG_SETMASK, signals)


def end_quietly_on_interrupt() -> None:
    """For a new interpreter, as soon as it runs our code."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


def _start(process: Any, threads: int) -> None:
    with _lock, _inherited(_variables(threads)):
        if not interrupted.is_set():
            try:
                return process.start()
            except (EOFError, OSError):
                if not interrupted.wait(1):  # Ctrl-C also ends a server that is warming up
                    raise
    raise KeyboardInterrupt


def _watch(process: Any, messages: Connection, log: CappedLog, timeout: float) -> Any:
    """Wait for a result in a tuple, an exception, or None if the task dies.

    Meanwhile it sends True as it begins to load or compile code, and False as it goes on. Its clock
    stands still in between.
    """
    seconds_left = timeout
    while not interrupted.is_set():
        start, is_paused = time.monotonic(), process.pid in _paused_since
        sources = [messages, process.sentinel, *([log.pipe] if log.is_open else [])]
        ready = wait(sources, _POLL if is_paused else min(seconds_left, _POLL))
        if log.pipe in ready:
            log.read()
        if not is_paused:
            seconds_left -= time.monotonic() - start
        # A process's children may hold its sentinel open.
        if messages in ready or process.sentinel in ready or not (ready or _is_alive(process)):
            match _receive(messages):
                case True:
                    _paused_since[process.pid] = time.monotonic()
                case False:
                    _paused_since.pop(process.pid, None)
                case ending:
                    return ending
        elif seconds_left <= 0:
            return WorkerLostError("timeout", f"Stopped after the timeout of {timeout:g} s.")
    return None


def _receive(messages: Connection) -> Any:
    with contextlib.suppress(EOFError):
        return messages.recv() if messages.poll() else None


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
        _paused_since.pop(process.pid, None)
        process.join()
        exit_code = process.exitcode
        process.close()
    return exit_code


def _lost(exit_code: int) -> WorkerLostError:
    if exit_code == -signal.SIGKILL:
        return WorkerLostError("memory", "Killed by the system, most likely for lack of memory.")
    cause = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
    return WorkerLostError("crash", f"The interpreter crashed: {cause}.")


def _serve(
    sender: Connection,
    printer: Connection,
    environment: dict[str, str] | None,
    scratch: str,
    function: str,
    args: tuple[Any, ...],
) -> None:
    end_quietly_on_interrupt()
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
        sender.send(True)
        task = pkgutil.resolve_name(function)
        from pelara.study.fitting.timing import watching_compiler  # Snakemake does without numba

        sender.send(False)
        with watching_compiler(sender.send):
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
