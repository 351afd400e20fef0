"""Turning a file's bytes into lines of text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import charset_normalizer

from pelara.errors import InputError
from pelara.study.data import limits

_BLOCK_BYTES = 1 << 22


def character_set(file: IO[bytes]) -> str:
    """Tell UTF-8, UTF-16 and Windows-1252 apart."""
    # These settings leave the choice to what decodes. The library's language statistics
    # mistake short tables of numbers for Big5 or Cyrillic.
    match = charset_normalizer.from_bytes(
        _telling_block(file),
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError("This is not UTF-8, UTF-16 or Windows-1252 text. Set `text_encoding`.")
    return match.encoding


@contextmanager
def text_lines(file: IO[bytes], charset: str) -> Iterator[Iterator[str]]:
    """Yield the lines from the start, without a byte-order mark, and leave the file open."""
    file.seek(0)
    text = io.TextIOWrapper(file, charset)
    try:
        if text.read(8).count("\0") > 1:
            raise InputError(
                "This is no text in a known format. If it is UTF-16 without a byte-order mark, "
                "set `text_encoding: utf-16-le`."
            )
        text.seek(0)
        yield _lines(text)
    finally:
        text.detach()


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(limits.MAX_LINE + 1):
        if len(line) > limits.MAX_LINE:
            raise InputError(f"A line is longer than the limit of {limits.MAX_LINE:,} characters.")
        yield line.removeprefix("\ufeff")


def _telling_block(file: IO[bytes]) -> bytes:
    """The first block that is not plain ASCII. Decoding a whole file takes too much memory."""
    file.seek(0)
    blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
    block = next((block for block in blocks if not block.isascii()), b"")
    return block if len(block) < _BLOCK_BYTES else block.rstrip(bytes(range(0x80, 0x100)))
