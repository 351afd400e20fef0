"""Timings as lines of progress and as Markdown tables."""

from statistics import geometric_mean

import numpy as np

from benchmarks.harness import Job, Timing

Timings = dict[int, list[Timing]]  # A job's cases, for each number of threads.


def progress(job: Job, threads: int, timing: Timing) -> str:
    times = f"{timing.ours * 1e3:11.3f} ms {timing.peer * 1e3:11.3f} ms"
    return (
        f"{job.key:13} {timing.case:32} {threads} thr {times} {_factor(job, timing):>10}  "
        f"{timing.peer_name}  {_remarks(timing)}"
    )


def overview(results: list[tuple[Job, Timings]], thread_counts: list[int]) -> str:
    """One row for each job: the geometric mean over its cases, and the worst of them."""
    header = ["Job", "Peer", "Target", *map(_threads, thread_counts), "Test loss, ours over theirs"]
    rows = [
        [
            f"`{job.key}`: {job.title}",
            job.peer,
            job.target,
            *(_summary(job, timings[n]) if n in timings else "" for n in thread_counts),
            _mean_loss(timings[min(timings)]),
        ]
        for job, timings in results
    ]
    return _markdown(header, rows)


def items(job: Job, timings: Timings) -> str:
    """One row for each case. Its peer and remarks are those with the fewest threads."""
    header = ["Case", "Peer", "Our time", *map(_threads, timings), "Remarks"]
    rows = [
        [
            first.case,
            first.peer_name,
            " / ".join(_duration(cases[row].ours) for cases in timings.values()),
            *(_factor(job, cases[row]) for cases in timings.values()),
            _remarks(first),
        ]
        for row, first in enumerate(timings[min(timings)])
    ]
    return f"### {job.title}\n\n{_markdown(header, rows)}"


def _summary(job: Job, timings: list[Timing]) -> str:
    mean = _ratio(job, geometric_mean(timing.peer / timing.ours for timing in timings))
    worst = min(timings, key=lambda timing: timing.peer / timing.ours)
    return f"{mean} ({_factor(job, worst)}, {worst.case})" if len(timings) > 1 else mean


def _factor(job: Job, timing: Timing) -> str:
    return _ratio(job, timing.peer / timing.ours)


def _ratio(job: Job, speed_up: float) -> str:
    return f"{_digits(1 / speed_up)} times" if job.as_cost else f"{_digits(speed_up)}x"


def _mean_loss(timings: list[Timing]) -> str:
    losses = [timing.loss_ratio for timing in timings if timing.loss_ratio]
    return f"{geometric_mean(losses):.2f}" if losses else ""


def _remarks(timing: Timing) -> str:
    remarks = [timing.note] if timing.note else []
    if timing.our_bytes and timing.peer_bytes:
        ours, peer = timing.our_bytes / 1e6, timing.peer_bytes / 1e6
        remarks.append(
            f"memory {_digits(ours / peer)} times: {_digits(ours)} against {_digits(peer)} MB"
        )
    return "; ".join(remarks)


def _duration(seconds: float) -> str:
    return f"{_digits(seconds)} s" if seconds >= 1 else f"{_digits(seconds * 1e3)} ms"


def _digits(value: float) -> str:
    return np.format_float_positional(value, 3 if value >= 1 else 2, fractional=False, trim="-")


def _threads(count: int) -> str:
    return {1: "One thread", 2: "Two threads"}.get(count, f"{count} threads")


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
