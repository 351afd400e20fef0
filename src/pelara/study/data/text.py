"""Turning a file's bytes into text, which all readers take as UTF-8."""

import io
from collections.abc import Iterator

import chardet

from pelara.errors import InputError
from pelara.study.data import limits

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
UNKNOWN_FORMAT = "This is no table in a known format. Save it as CSV, xlsx or parquet."
_OLDER = ("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "gb18030", "cp932", "cp949", "big5")


def to_utf8(data: bytes, stated: str | None, usual: str = "utf-8") -> tuple[bytes, str]:
    """Return the text without a byte-order mark, and the encoding that it had.

    If the user's files have one of the older sets as their `usual` one, no other is considered.
    """
    sets = [*UNICODE, *([usual] if usual in _OLDER else _OLDER)]
    n_bytes = chardet.DEFAULT_MAX_BYTES if data.isascii() else len(data)  # an accent may come last
    encoding = stated or chardet.detect(
        data, max_bytes=n_bytes, include_encodings=sets, compat_names=False
    ).get("encoding")
    if not encoding:
        raise InputError(f"{UNKNOWN_FORMAT} If it is text, set `text_encoding`.")
    try:
        text = data if encoding == "ascii" and not stated else data.decode(encoding).encode()
    except LookupError:
        raise InputError(f"`text_encoding` is {stated!r}, not a name such as cp1251.") from None
    except UnicodeError as error:
        raise InputError(
            f"Not all of the text is {encoding} ({error}). Set `text_encoding`."
        ) from error
    return text.removeprefix("\ufeff".encode()), encoding.lower()


def text_lines(data: bytes) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    while line := text.readline(limits.MAX_LINE + 1):
        if len(line) > limits.MAX_LINE:
            raise InputError(f"A line is longer than the limit of {limits.MAX_LINE:,} characters.")
        yield line
