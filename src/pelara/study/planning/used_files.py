"""The user's files that a fold turns out to use, though its source does not show them.

A method may extend `sys.path`, import by name, load a compiled module or read its settings. A note
beside the fold's predictions lists such files, and the predictions count while they are unchanged.
"""

import json
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pelara.study.config.methods import Method
from pelara.study.planning.digests import current_digest
from pelara.study.planning.syntax import syntax_of
from pelara.study.planning.tracing import is_installed, is_ours
from pelara.study.storage.atomic import atomic_path

SUFFIX = ".used"

_CACHES = (".pyc", ".nbi", ".nbc")  # of Python and of numba
# Python's audit events, and which of their arguments names the file.
_EVENTS = {"exec": 0, "import": 1, "open": 0, "ctypes.dlopen": 0, "os.rename": 1}


class FileWatch:
    """Sees the files that this process runs and opens from now on, for as long as it lives.

    The note leaves out those that are `known`, and gives paths from the method's `home`.
    """

    def __init__(self, method: Method, known: Iterable[Path]) -> None:
        self._home, self._folders = method.home, {method.folder.resolve(), Path.cwd()}
        self._known = {file.resolve() for file in known}
        self._start = time.time()
        self._run: set[str] = set()
        self._read: set[str] = set()
        self._written: set[str] = set()
        sys.addaudithook(self._hear)

    def _hear(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        subject = args[_EVENTS[event]]
        with suppress(TypeError, ValueError, OSError):  # not every subject is a file
            file = os.path.abspath(os.fsdecode(getattr(subject, "co_filename", subject)))  # noqa: PTH100
            if event in ("exec", "import"):
                self._run.add(file)
            elif event == "os.rename" or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
                self._written.add(file)
            elif self._is_older(Path(file)):  # or another process has made it for this one
                self._read.add(file)

    def save(self, predictions: Path) -> None:
        code = _of_the_user(self._run - self._written)
        folders = {*self._folders, *(file.parent for file in code)}
        read = {name for name in self._read - self._written if _lies_in(Path(name), folders)}
        used = code | _of_the_user(read)
        note = {
            # A file that was edited during the fold matches no digest.
            os.path.relpath(file, self._home): self._is_older(file) and _digest(file)
            for file in used - self._known
        }
        predictions.with_suffix(SUFFIX).unlink(missing_ok=True)
        if note:
            with atomic_path(predictions.with_suffix(SUFFIX)) as partial:
                partial.write_text(json.dumps(note))

    def _is_older(self, file: Path) -> bool:
        return file.stat().st_ctime < self._start


def are_unchanged(note: str, home: Path) -> bool:
    """Whether the files in this text of a note are as its fold found them."""
    try:
        return all(_digest(home / name) == seen for name, seen in json.loads(note).items())
    except (OSError, ValueError):
        return False


def _of_the_user(names: set[str]) -> set[Path]:
    files = {Path(name).resolve() for name in names if not name.endswith(_CACHES)}
    own = (file for file in files if not (is_ours(file) or is_installed(file)))
    return {file for file in own if file.is_file() and not file.is_relative_to("/proc")}


def _lies_in(file: Path, folders: set[Path]) -> bool:
    """Or a link to it does. Hidden folders and those of packages' metadata belong to tools."""
    for parent in (*file.parents, *file.resolve().parents):
        if parent.resolve() in folders:
            return True
        if parent.name.startswith(".") or parent.name.endswith("-info"):
            return False
    return False


def _digest(file: Path) -> str:
    return syntax_of(file.read_bytes()).digest if file.suffix == ".py" else current_digest(file)
