"""What the commands say before and after a run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pelara.study.storage.damage import reading

BUSY = "Another run is at work in this folder. Wait for it to end."
INTERRUPTED = "Interrupted. Finished folds are kept: the same command goes on from here."

_MOST_FAILURES_LISTED = 20


def changes(dataset: str, summary: Mapping[str, Any]) -> list[str]:
    """What the readers merged, dropped or reinterpreted without being asked."""
    return [f"{dataset}: {change}" for change in summary.get("changes", ())]


def conclusion(results: Path, page: Path, *companions: Path) -> tuple[str, bool]:
    """The scores, the failures and the report's path; and whether every fold succeeded."""
    failed = []
    for folder in (results, *companions):
        with reading(file := folder / "study.json"):
            failed += json.loads(file.read_text())["failures"]
    tables = sorted(results.glob("tables/*-scores.md"))
    lines = [f"\n{table.read_text(encoding='utf-8').strip()}\n" for table in tables]
    if failed:
        n_folds = sum(failure["folds"] for failure in failed)
        lines.append(f"Error: {n_folds} folds failed. The next run tries them again.")
        line = "  {method} on {dataset}, {folds} folds, {status}: {message:.200}"
        lines += [line.format(**failure) for failure in failed[:_MOST_FAILURES_LISTED]]
    return "\n".join([*lines, f"Report: {page.resolve()}"]), not failed
