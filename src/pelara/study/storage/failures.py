"""Notes on failed folds. Each attempt leaves one, beside the predictions that it did not make."""

import json
import time
from pathlib import Path

from pelara.study.storage import FORMAT_VERSION
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.damage import reading


def record(predictions: Path, status: str, message: str) -> None:
    note = {"format": FORMAT_VERSION, "status": status, "message": message}
    with atomic_path(predictions.with_suffix(f".{time.time_ns()}.failed")) as partial:
        partial.write_text(json.dumps(note))


def latest(predictions: Path) -> dict[str, str] | None:
    """The status and message of the fold's last failure, if it had one."""
    notes = sorted(predictions.parent.glob(f"{predictions.stem}.*.failed"))
    if not notes:
        return None
    with reading(notes[-1]):
        note = json.loads(notes[-1].read_text())
        return {"status": note["status"], "message": note["message"]}
