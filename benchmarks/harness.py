"""Timing pelara beside its peers, in turns, in one process."""

import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from joblib import parallel_config
from threadpoolctl import ThreadpoolController

Call = Callable[[], Any]

CLEARLY_SLOWER = 1.5  # A peer that takes this many times the leader's time is timed no further.
_MOST_ROUNDS = 25
_SECONDS_PER_CASE = 1.0
_SHORTEST_TIMING = 0.003


class Unavailable(Exception):
    """A job cannot run here. The message says what it needs."""


@dataclass
class Timing:
    """One case at one number of threads: both sides' seconds and, where measured, peak bytes."""

    case: str
    ours: float
    peer: float
    peer_name: str
    note: str = ""
    loss_ratio: float | None = None
    our_bytes: int | None = None
    peer_bytes: int | None = None


@dataclass
class Case:
    """One input. Of several peers, all as accurate as `ours`, the fastest counts.

    Whoever builds a case calls `ours` once to check it, which also loads its compiled kernels.
    """

    name: str
    ours: Call
    peers: Mapping[str, Call]
    note: str = ""
    loss_ratio: float | None = None  # Our test loss over the peer's, where the models differ.
    has_n_jobs: bool = False  # The peers may then spend their threads on joblib instead of BLAS.
    trace_memory: bool = False

    def measure(self, threads: int) -> Timing:
        pools, peers = ThreadpoolController(), dict(self.peers)
        if self.has_n_jobs and threads > 1:
            for name, call in self.peers.items():
                peers[f"{name}, n_jobs={threads}"] = partial(_on_joblib, call, threads, pools)
        pa.set_cpu_count(threads)
        with pools.limit(limits=threads):
            ours, peer, fastest = _race(self.ours, peers)
            timing = Timing(self.name, ours, peer, fastest, self.note, self.loss_ratio)
            if self.trace_memory and threads == 1:
                timing.our_bytes = peak_bytes(self.ours)
                timing.peer_bytes = peak_bytes(peers[fastest])
        return timing


@dataclass
class Experiment:
    """A case that starts processes, and so times itself on the given number of cores."""

    measure: Callable[[int], Timing]


@dataclass
class Job:
    """A row of the performance table. Each module of benchmarks lists its own in `JOBS`."""

    key: str  # Selects the job on the command line. Related jobs share one.
    title: str
    peer: str
    cases: Callable[[], Iterable[Case | Experiment]]
    target: str = ""
    itemised: bool = False  # Its cases also get a table of their own.
    as_cost: bool = False  # Shown as our time over the peer's, and not the reverse.
    one_thread: bool = False


def same_result(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    peers: Mapping[str, Callable[..., Any]],
    atol: float = 1e-9,
    name: str = "",
) -> Case:
    """Call every side with the same arguments, and insist that the results agree."""
    name, result = name or function.__name__, function(*arguments)
    for peer_name, peer in peers.items():
        expected, message = peer(*arguments), f"{name} differs from {peer_name}."
        if isinstance(result, list):
            np.testing.assert_(result == expected, message)
        else:
            np.testing.assert_allclose(result, expected, atol=atol, err_msg=message)
    calls = {peer_name: partial(peer, *arguments) for peer_name, peer in peers.items()}
    return Case(name, partial(function, *arguments), calls)


def peak_bytes(call: Call) -> int:
    """The most memory that the call holds at once beyond its input.

    tracemalloc sees the arrays of NumPy and numba, but not what C code takes from malloc itself.
    """
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _race(ours: Call, peers: dict[str, Call]) -> tuple[float, float, str]:
    """Take each side's best of several rounds. Calls of over a second get a single round."""
    our_best, best = np.inf, dict.fromkeys(peers, np.inf)
    deadline = time.perf_counter() + _SECONDS_PER_CASE
    for _ in range(_MOST_ROUNDS):
        our_best = min(our_best, _seconds(ours))
        for name, call in peers.items():
            best[name] = min(best[name], _seconds(call))
        if time.perf_counter() > deadline:
            break
        limit = CLEARLY_SLOWER * min(best.values())
        peers = {name: call for name, call in peers.items() if best[name] < limit}
    fastest = min(best, key=best.__getitem__)
    return our_best, best[fastest], fastest


def _seconds(call: Call) -> float:
    start, n_calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < _SHORTEST_TIMING or n_calls == 0:
        call()
        n_calls += 1
    return elapsed / n_calls


def _on_joblib(call: Call, threads: int, pools: ThreadpoolController) -> None:
    with pools.limit(limits=1), parallel_config("threading", n_jobs=threads):
        call()
