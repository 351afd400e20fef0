"""Timing pelara beside its peers, in turns, in one process."""

import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import geometric_mean

Call = Callable[[], object]

_ROUNDS = range(25)
_SECONDS_PER_CASE = 1.0
_SHORTEST_TIMING = 0.003


class Unavailable(Exception):
    """A job cannot run here. The message says what it needs."""


@dataclass
class Case:
    """One input. Of several peers, all as accurate as `ours`, the fastest counts."""

    name: str
    ours: Call
    peers: Mapping[str, Call]
    note: str = ""
    loss_ratio: float | None = None  # Our test loss over the peer's, where the models differ.


@dataclass
class Job:
    """A row of the performance table. Each module of benchmarks lists its own in `JOBS`."""

    key: str
    title: str
    target: str
    cases: Callable[[], Iterator[Case]]
    memory: bool = False


@dataclass
class Timing:
    case: str
    ours: float
    peer: float
    peer_name: str
    loss_ratio: float | None

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def time_case(case: Case) -> Timing:
    """Take each side's best of several rounds. Calls of over a second get a single round."""
    calls = {None: case.ours, **case.peers}
    best = dict.fromkeys(calls, float("inf"))
    deadline = time.perf_counter() + _SECONDS_PER_CASE
    for _ in _ROUNDS:
        for name, call in calls.items():
            best[name] = min(best[name], seconds(call))
        if time.perf_counter() > deadline:
            break
        leader = min(best[name] for name in case.peers)
        calls = {n: call for n, call in calls.items() if n is None or best[n] < 1.5 * leader}
    fastest = min(case.peers, key=best.__getitem__)
    return Timing(case.name, best[None], best[fastest], fastest, case.loss_ratio)


def seconds(call: Call) -> float:
    start, n_calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < _SHORTEST_TIMING or n_calls == 0:
        call()
        n_calls += 1
    return elapsed / n_calls


def peak_bytes(call: Call) -> int:
    """The most memory that the call holds at once beyond its input, as tracemalloc sees it."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def summary(timings: list[Timing]) -> str:
    worst = min(timings, key=lambda timing: timing.ratio)
    mean = geometric_mean(timing.ratio for timing in timings)
    losses = [timing.loss_ratio for timing in timings if timing.loss_ratio]
    quality = f", loss {geometric_mean(losses):.3f}x" if losses else ""
    return f"{mean:.3g}x (worst {worst.ratio:.3g}x, {worst.case}){quality}"
