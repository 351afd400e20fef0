"""Logs that a talkative method cannot fill the disk with."""

import contextlib
import os
from pathlib import Path
from typing import Self

KEPT_BYTES = 500_000  # of the start, and as many of the end


class CappedLog:
    """Adds the start and the end of what comes through a pipe to a file."""

    def __init__(self, pipe: int, file: Path | None) -> None:
        os.set_blocking(pipe, False)
        self.pipe, self.is_open = pipe, True
        self._file = file
        self._n_bytes = 0
        self._end = bytearray()

    def read(self) -> None:
        """Take what is there. The start is written at once, so that it can be watched."""
        chunk = os.read(self.pipe, KEPT_BYTES)
        self.is_open = bool(chunk)
        room = max(KEPT_BYTES - self._n_bytes, 0)
        self._n_bytes += len(chunk)
        self._write(chunk[:room])
        self._end += chunk[room:]
        del self._end[:-KEPT_BYTES]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(BlockingIOError):
            self.read()
        if (n_lost := self._n_bytes - 2 * KEPT_BYTES) > 0:
            self._write(f"\n[{n_lost:,} bytes left out]\n".encode())
        self._write(bytes(self._end))

    def _write(self, text: bytes) -> None:
        if text and self._file:
            with self._file.open("ab") as file:
                file.write(text)
