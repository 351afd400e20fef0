"""What the commands say before and after a run."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pelara.study.storage.damage import reading

BUSY = "Another run is at work in this folder. Wait for it to end."
STARTING = "Loading the libraries and kernels. A first run compiles them, which takes a while."
COMPILING = "Loading or compiling code"
INTERRUPTED = "Interrupted. Finished folds are kept: the same command goes on from here."
MOVED = "Moved the files that you added or edited to {}."
COPIED = "The results of the earlier release stay in {}."

_MOST_FAILURES_LISTED = 20


def changes(dataset: str, summary: Mapping[str, Any]) -> list[str]:
    """What the readers merged, dropped or reinterpreted without being asked."""
    return [f"{dataset}: {change}" for change in summary.get("changes", ())]


def conclusion(results: list[Path], page: str | Path) -> tuple[str, bool]:
    """The scores, the failures and the report's path; and whether every fold succeeded.

    `results` holds the study's folder, and then its companion's.
    """
    failed = []
    for folder in results:
        with reading(file := folder / "study.json"):
            failed += json.loads(file.read_text())["failures"]
    tables = sorted(results[0].glob("tables/*-scores.md"))
    lines = [_for_terminal(table.read_text(encoding="utf-8")) for table in tables]
    if failed:
        n_folds = sum(failure["folds"] for failure in failed)
        lines.append(f"Error: {_folds(n_folds)} failed. The next run tries again.")
        line = "  {method} on {dataset}, {0}, {status}: {message:.200}"
        lines += [line.format(_folds(f["folds"]), **f) for f in failed[:_MOST_FAILURES_LISTED]]
    return "\n".join([*lines, f"Report: {page}"]), not failed


def _folds(count: int) -> str:
    return f"{count:,} fold{'s' * (count != 1)}"


def _for_terminal(markdown: str) -> str:
    """A table of the report with its columns aligned, turned so that it is as narrow as can be."""
    table, _, caption = markdown.strip().partition("\n\n")
    head, _, *body = (re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines())
    rows = [[_unescaped(cell.strip()) for cell in row] for row in (head, *body)]
    if len(rows) < len(head):
        rows = [list(column) for column in zip(*rows, strict=True)]
        rows[0][0] = ""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(["", *lines, _unescaped(caption).replace("is bold", "has a star"), ""])


def _unescaped(markdown: str) -> str:
    return re.sub(r"\\(.)", r"\1", re.sub(r"\*\*(.*?)\*\*", r"\1 *", markdown))
