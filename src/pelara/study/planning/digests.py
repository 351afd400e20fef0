"""Fingerprints of values and of files."""

import hashlib
import json
from functools import cache
from pathlib import Path


def digest(*parts: object) -> str:
    """A short fingerprint of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def current_digest(path: Path) -> str:
    """Like `file_digest`, but a file that has not been written to is read only once."""
    status = path.stat()
    return _digest_in_state(path, status.st_ctime_ns, status.st_size)


@cache
def _digest_in_state(path: Path, *_: int) -> str:
    return file_digest(path)
