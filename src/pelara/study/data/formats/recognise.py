"""Telling a file's format from its content, since names often mislead."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

_LIBSVM_START = re.compile(r"([-+.\d]+\n)*[-+.,\de]+[ \t]+(qid:\d+\s+)?\d+:[-+.\de]+(\s|$)", re.I)


def binary_format(file: IO[bytes]) -> str | None:
    """Recognise parquet files and workbooks by their first bytes."""
    file.seek(0)
    magic = file.read(4)
    file.seek(0)
    return {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}.get(magic)


def text_format(lines: Iterator[str]) -> str:
    """Recognise ARFF and LIBSVM by the first lines that are no comments."""
    content = (line for line in map(str.strip, lines) if line and line[0] not in "#%")
    head = "\n".join(line[:1000] for line in islice(content, 20))
    if re.match(r"@(relation|attribute)\s", head, re.I):
        return "arff"
    return "libsvm" if _LIBSVM_START.match(head) else "csv"
