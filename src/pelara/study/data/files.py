"""From a file to a `Table`. A new format needs a reader, a line in `_READERS`, and its signs."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.entries import Entry, is_preflib, source_of
from pelara.study.data.formats.arff import read_arff
from pelara.study.data.formats.delimited import read_delimited
from pelara.study.data.formats.libsvm import read_libsvm
from pelara.study.data.formats.parquet import read_parquet
from pelara.study.data.formats.preflib import read_preflib
from pelara.study.data.formats.workbook import read_workbook
from pelara.study.data.table import Table
from pelara.study.data.text import UNICODE, UNKNOWN_FORMAT, text_lines, to_utf8
from pelara.study.data.unpack import unpack

_READERS = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "xlsx": read_workbook,
    "parquet": read_parquet,
    "libsvm": read_libsvm,
    "arff": read_arff,
    "xarff": read_arff,
    "preflib": read_preflib,
}
_HEAD_BYTES, _HEAD_LINES, _LINE_START = 100_000, 20, 1_000  # that tell the format
_FIRST_BYTES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_FIRST_LINES = {  # that are no comments
    "arff": r"(.*\n)*@attribute\s",
    "libsvm": r"([-+.\d]+\n)*[-+.,\de]+[ \t]+(qid:\d+\s+)?\d+:[-+.\de]+(\s|$)",
}
_MARKUP = r'(\[\s*)?\{\s*"|<(\?xml|!doctype|html|table)\b'


@contextmanager
def open_table(
    entry: Entry, path: Path | None = None, usual_encoding: str = "utf-8"
) -> Iterator[Table]:
    """Read the entry's file, which may now be at `path`. A refusal within names the file."""
    try:
        yield _read(entry, Path(path or entry["path"]), usual_encoding)
    except InputError as error:
        raise InputError(f"{source_of(entry)}: {error}") from error


def _read(entry: Entry, path: Path, usual_encoding: str) -> Table:
    try:
        limits.check_size(path.stat().st_size, limits.MAX_BYTES)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    sha256 = hashlib.sha256(data).hexdigest()
    if sha256 != entry.get("sha256", sha256).lower():
        raise InputError(f"The file's SHA-256 is {sha256}, not the stated {entry['sha256']}.")
    data, encoding = unpack(data), "utf-8"
    if not (kind := _FIRST_BYTES.get(data[:4])):
        if entry.get("format") in _FIRST_BYTES.values():
            raise InputError(f"This is not a file of the stated `format`, {entry['format']}.")
        data, encoding = to_utf8(data, entry.get("text_encoding"), usual_encoding)
        kind = entry.get("format") or ("preflib" if is_preflib(entry) else _text_format(data))
    table = _READERS[kind](data, entry)
    if "text_encoding" not in entry and encoding not in UNICODE:
        table.notes.read_as(f"The text is read as {encoding}; if not right, set `text_encoding`")
    table.entry = {**entry, **table.entry}
    table.origin = {"source": source_of(entry), "format": kind, "sha256": sha256}
    table.origin["text_encoding"] = encoding
    return table


def _text_format(data: bytes) -> str:
    """Tell the format from the content, since names often mislead."""
    if re.search(rb"^# *ALTERNATIVE NAME \d+:", data[:_HEAD_BYTES], re.M):
        return "preflib"
    lines = (line for line in map(str.strip, text_lines(data)) if line and line[0] not in "#%")
    head = "\n".join(line[:_LINE_START] for line in islice(lines, _HEAD_LINES))
    if re.match(_MARKUP, head, re.I):
        raise InputError(f"{UNKNOWN_FORMAT} It looks like JSON, XML or a web page.")
    return next((k for k, start in _FIRST_LINES.items() if re.match(start, head, re.I)), "csv")
