"""How far a run is: the jobs under way, the time left, and the folds that have failed."""

import threading
import time
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from statistics import fmean, median_low

from pelara.study.planning.batches import fold_name
from pelara.study.planning.plan import FitJob
from pelara.study.storage import failures

_MOST_NAMED = 3
_SILENT_RULES = ("check_study", "default_study")  # no line may follow the conclusion

Pair = tuple[str, str]  # a method and a data set
Pending = dict[int, tuple[FitJob, Path]]  # the fit jobs of a run by their ids, with their folders


class Progress:
    """Is told of each job's start and end."""

    def __init__(self, pending: Pending) -> None:
        self._fits = pending
        self._planned: Counter[Pair] = Counter()
        for fit, _ in pending.values():
            self._planned[fit.method.id, fit.dataset] += len(fit.folds)
        self._done: Counter[Pair] = Counter()
        self._paces: dict[Pair, list[float]] = {}  # each finished job's seconds per fold
        self._seconds = 0.0
        self._running: dict[int, tuple[str, float]] = {}  # each job's name and start
        self._failed: set[tuple[Pair, str]] = set()
        self._start = time.monotonic()
        self._first_fit = float("inf")
        self._lock = threading.Lock()

    def start(self, job: int, rule: str, wildcards: Mapping[str, str]) -> None:
        with self._lock:
            if job in self._fits:
                fit, _ = self._fits[job]
                self._first_fit = min(self._first_fit, time.monotonic())
                self._running[job] = f"{fit.method.id} on {fit.dataset}", time.monotonic()
            elif wildcards and rule not in _SILENT_RULES:
                name = f"{rule} {wildcards.get('dataset', '')}".strip()
                self._running[job] = name, time.monotonic()

    def abandon(self, job: int) -> None:
        with self._lock:
            self._running.pop(job, None)

    def finish(self, job: int) -> list[str]:
        """Return a line for each kind of failure that is new for the job's method and data set."""
        with self._lock:
            name, start = self._running.pop(job, ("", 0))
            if not name or job not in self._fits:
                return []
            fit, folder = self._fits[job]
            pair = fit.method.id, fit.dataset
            self._done[pair] += len(fit.folds)
            self._seconds += (seconds := time.monotonic() - start)
            self._paces.setdefault(pair, []).append(seconds / len(fit.folds))
        lines = []
        for file in (folder / f"{fold_name(fold)}.npz" for fold in fit.folds):
            failure = None if file.exists() else failures.latest(file)
            if failure and (pair, failure["status"]) not in self._failed:
                self._failed.add((pair, failure["status"]))
                lines.append(
                    f"{name} failed, {failure['status']}: {failure['message']:.200}\n"
                    f"  Log: {folder.absolute()}.log"
                )
        return lines

    def line(self, delay: str = "") -> str:
        """Empty while nothing runs. `delay` is what holds the jobs up, if anything does."""
        with self._lock:
            names = list(dict.fromkeys(name for name, _ in self._running.values()))
            done, planned = self._done.total(), self._planned.total()
            seconds = 0 if delay else self._seconds_left()
        left = f", about {_clock(seconds)} left" if seconds >= 1 else ""
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        count = f"{done:,} of {planned:,} folds{left}. " if planned else ""
        running = delay or f"Running: {', '.join(names[:_MOST_NAMED])}{more}"
        return f"{_clock(time.monotonic() - self._start)}  {count}{running}" if names else ""

    def _seconds_left(self) -> float:
        """A fold takes as long as those of its pair so far, or else of its method. 0 if unknown."""
        # The median, since a pair's first folds may have had to compile.
        paces = {pair: median_low(seconds) for pair, seconds in self._paces.items()}
        of_method: dict[str, list[float]] = {}
        for (method, _), pace in paces.items():
            of_method.setdefault(method, []).append(pace)
        left = self._planned - self._done
        if not left or any(method not in of_method for method, _ in left):
            return 0
        work_left = sum(n * paces.get(pair, fmean(of_method[pair[0]])) for pair, n in left.items())
        now = time.monotonic()
        starts = (start for job, (_, start) in self._running.items() if job in self._fits)
        under_way = sum(now - start for start in starts)
        return work_left * (now - self._first_fit) / (self._seconds + under_way)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
