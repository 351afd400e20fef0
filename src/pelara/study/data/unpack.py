"""Opening a file as plain bytes, and telling its format and character set."""

import bz2
import gzip
import io
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pyarrow as pa

from pelara.errors import InputError
from pelara.study.data import limits

_BLOCK_BYTES = 1 << 22
_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_DAMAGED = (EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_LIBSVM_START = re.compile(r"([-+.\d]+\n)*[-+.,\de]+[ \t]+(qid:\d+\s+)?\d+:[-+.\de]+(\s|$)", re.I)


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """Yield the content as a seekable file, whatever the name says about its compression."""
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}.") from error
        _check_size(path.stat().st_size, limits.MAX_BYTES)
        if packed := _packed_stream(file):
            source, file = file, stack.enter_context(tempfile.TemporaryFile())
            while chunk := _next_chunk(packed):
                file.write(chunk)
                _check_size(file.tell(), limits.MAX_BYTES)
                _check_expansion(file.tell(), source.tell())
        if not file.seek(0, io.SEEK_END):
            raise InputError("The file is empty.")
        file.seek(0)
        yield file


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


def _packed_stream(file: IO[bytes]) -> IO[bytes] | None:
    magic = file.read(8)
    file.seek(0)
    for pattern, decompress in _DECOMPRESSORS.items():
        if re.match(pattern, magic):
            return decompress(file)
    if not magic.startswith(b"PK\x03\x04"):
        return None
    try:
        return _zip_member(zipfile.ZipFile(file))
    except _DAMAGED as error:
        raise InputError(f"The zip file or workbook is damaged or locked: {error}.") from error


def _zip_member(archive: zipfile.ZipFile) -> IO[bytes] | None:
    """The one file in the archive, or None for a workbook, which is a zip file too."""
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        _check_size(sum(part.file_size for part in archive.filelist), limits.MAX_WORKBOOK_BYTES)
        return None
    members = [
        member
        for member in archive.filelist
        if not member.is_dir() and not re.search(r"(^|/)(__MACOSX/|\.[^./])", member.filename)
    ]
    if len(members) != 1:
        raise InputError(f"The zip file holds {len(members)} files. Unpack the one with the data.")
    _check_size(members[0].file_size, limits.MAX_BYTES)
    return archive.open(members[0])


def _next_chunk(packed: IO[bytes]) -> bytes:
    try:
        return packed.read(_BLOCK_BYTES)
    except _DAMAGED as error:
        raise InputError(f"The compressed file is damaged or cut off: {error}.") from error


def _check_expansion(unpacked: int, packed: int) -> None:
    """A small file must not be able to take minutes, and the disk, before it is refused."""
    if unpacked > max(limits.EXPANSION_FREE_BYTES, limits.MAX_EXPANSION * packed):
        raise InputError(
            f"The content is larger than the limit of {limits.MAX_EXPANSION} times its compressed "
            f"size. If it is real data of at most {limits.MAX_BYTES:,} bytes, unpack it first."
        )


def _check_size(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise InputError(f"The content is larger than the limit of {limit:,} bytes, unpacked.")
