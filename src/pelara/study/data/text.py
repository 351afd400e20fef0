"""Turning a file's bytes into text, which all readers take as UTF-8."""

import io
import re
from collections.abc import Iterator

import chardet
import numpy as np

from pelara.errors import InputError
from pelara.study.data import limits

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "gb18030", "cp932", "cp949", "big5"),
)
UNKNOWN_FORMAT = "This is no table in a known format. Save it as CSV, xlsx or parquet."
_SAMPLE_BYTES = 200_000
_WORD_BEYOND_ASCII = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][0-9@-\xff]*")
_WESTERN_LEAD = 0.015  # in confidence. One accent fits several sets, and cp1252 is the usual one.


def to_utf8(data: bytes, stated: str | None, usual: str = "utf-8") -> tuple[bytes, str]:
    """Return the text without a byte-order mark, and the encoding that it had.

    A few words leave the older sets in doubt, so the `usual` one of the user's files comes first.
    """
    if not (encoding := stated or _likeliest_encoding(data)):
        raise InputError(f"{UNKNOWN_FORMAT} If it is text, set `text_encoding`.")
    if not (stated or is_unicode(encoding) or is_unicode(usual)):
        encoding = usual
    try:
        text = data if encoding == "ascii" and not stated else data.decode(encoding).encode()
    except UnicodeError as error:
        raise InputError(
            f"Not all of the text is {encoding} ({error}). Set `text_encoding`."
        ) from error
    return text.removeprefix("\ufeff".encode()), encoding.lower()


def is_unicode(encoding: str) -> bool:
    return encoding.lower().startswith(("utf", "ascii"))


def _likeliest_encoding(data: bytes) -> str | None:
    """chardet is made for prose, so it sees the words beyond ASCII without the rest of a table."""
    sample = data[:_SAMPLE_BYTES]
    if not (data.isascii() or b"\0" in data[:100]):  # UTF-16 shows in the zeros between letters
        start = max(int(np.argmax(np.frombuffer(data, np.int8) < 0)) - 20, 0)
        words = _WORD_BEYOND_ASCII.findall(data, start, start + _SAMPLE_BYTES)
        sample = b" ".join(dict.fromkeys(words))
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    best = max(guesses, key=lambda g: g["confidence"] + _WESTERN_LEAD * (g["encoding"] == "cp1252"))
    return best["encoding"]


def text_lines(data: bytes) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    while line := text.readline(limits.MAX_LINE + 1):
        if len(line) > limits.MAX_LINE:
            raise InputError(f"A line is longer than the limit of {limits.MAX_LINE:,} characters.")
        yield line
