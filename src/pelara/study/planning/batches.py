"""Batches: the folds that one job fits, and the folder in which it stores them.

A batch's name says which folds it holds, so a job needs nothing but its output path. A study takes
each fold from whichever stored batch has it, and only the remaining folds make new batches.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import count, groupby
from typing import NamedTuple

from pelara.study.folds.fold import Fold

BATCH = r"r(\d+)f(\d+)-n(\d+)(?:-t([\d.]+(?:e[+-]\d+)?))?(?:-try(\d+))?"
_CONDITION = re.compile(r"k(\d+)-seed(-?\d+)-missing(.+)-rows(\d+)")
_STORED = re.compile(rf"(?P<batch>{BATCH})/(?P<fold>r\d+f\d+)\.(?:(?P<ok>npz)|\d+\.failed)")


def fold_name(fold: Fold) -> str:
    return f"r{fold.repeat}f{fold.fold}"


def condition_name(fold: Fold) -> str:
    """The folder of the folds that differ from this one only in repeat and number."""
    return f"k{fold.n_folds}-seed{fold.seed}-missing{fold.missing}-rows{fold.train_rows}"


@cache
def read_name(dataset: str, condition: str, batch: str) -> tuple[list[Fold], float | None]:
    """The folds that these folder names stand for, and the timeout of each."""
    n_folds, seed, missing, rows = _CONDITION.findall(condition)[0]
    repeat, fold, size, timeout, _ = re.findall(BATCH, batch)[0]
    first = int(repeat) * int(n_folds) + int(fold)
    cells = (divmod(place, int(n_folds)) for place in range(first, first + int(size)))
    folds = [Fold(dataset, int(seed), int(n_folds), *c, float(missing), int(rows)) for c in cells]
    return folds, float(timeout) if timeout else None


class _Attempt(NamedTuple):
    """Of several for one fold, the greatest counts."""

    succeeded: bool
    attempt: int
    batch: str


class Batches:
    """The batches of one method under one condition: those among `files`, and those planned.

    `retry` says whether a fold that has failed is planned again. One that is `outdated`, named as
    BATCH/FOLD, counts as failed.
    """

    def __init__(self, files: list[str], retry: bool, outdated: Collection[str] = ()) -> None:
        outcomes: dict[str, _Attempt] = {}
        # Snakemake takes any folder for a finished job, even one whose files have been deleted.
        self._taken = {file.partition("/")[0] for file in files}
        for match in filter(None, map(_STORED.fullmatch, files)):
            is_ok = bool(match["ok"]) and f"{match['batch']}/{match['fold']}" not in outdated
            outcome = _Attempt(is_ok, int(match[6] or 1), match["batch"])
            outcomes[match["fold"]] = max(outcome, outcomes.get(match["fold"], outcome))
        self._attempts = {fold: outcome.attempt for fold, outcome in outcomes.items()}
        self._stored = {f: o.batch for f, o in outcomes.items() if o.succeeded or not retry}
        self._planned: dict[float | None, dict[str, str]] = {}

    def cover(self, folds: list[Fold], size: int, timeout: float | None) -> dict[Fold, str]:
        """The name of each fold's batch. A new one holds up to `size` consecutive folds."""
        known = self._planned.setdefault(timeout, dict(self._stored))
        gaps = [[*run] for has, run in groupby(folds, lambda f: fold_name(f) in known) if not has]
        for gap in gaps:
            for start in range(0, len(gap), size):
                names = [fold_name(fold) for fold in gap[start : start + size]]
                free = (name for name in self._names(names, timeout) if name not in self._taken)
                known |= dict.fromkeys(names, next(free))
        return {fold: known[fold_name(fold)] for fold in folds}

    def _names(self, folds: list[str], timeout: float | None) -> Iterator[str]:
        stem = f"{folds[0]}-n{len(folds)}" + (f"-t{timeout:g}" if timeout else "")
        for attempt in count(1 + max(self._attempts.get(fold, 0) for fold in folds)):
            yield f"{stem}-try{attempt}" if attempt > 1 else stem
