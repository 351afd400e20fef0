"""Opening a file that may be compressed or lie in an archive."""

import bz2
import gzip
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from pelara.errors import InputError
from pelara.study.data import limits

_BLOCK_BYTES = 1 << 22
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_DAMAGED = (
    EOFError, OSError, RuntimeError,
    lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_HIDDEN = re.compile(r"(^|/)(__MACOSX/|\.[^./])")


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """Yield the content as a seekable file, whatever the name says about its compression."""
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}.") from error
        check_size(path.stat().st_size, limits.MAX_BYTES)
        for open_inner in (_decompressed, _tar_member, _zip_member):
            with _refusing_damage():
                inner = open_inner(file)
            if inner:
                outer, file = file, stack.enter_context(tempfile.TemporaryFile())
                _copy_within_limits(inner, outer, file)
            file.seek(0)
        if not _start(file, 1):
            raise InputError("The file is empty.")
        yield file


def check_size(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise InputError(f"The content is larger than the limit of {limit:,} bytes, unpacked.")


def _start(file: IO[bytes], n_bytes: int) -> bytes:
    start = file.read(n_bytes)
    file.seek(0)
    return start


def _decompressed(file: IO[bytes]) -> IO[bytes] | None:
    for magic, decompress in _DECOMPRESSORS.items():
        if re.match(magic, _start(file, 8)):
            return decompress(file)
    return None


def _tar_member(file: IO[bytes]) -> IO[bytes] | None:
    try:
        tarfile.TarInfo.frombuf(_start(file, tarfile.BLOCKSIZE), "utf-8", "replace")
    except tarfile.HeaderError:
        return None
    archive = tarfile.TarFile(fileobj=file)
    return archive.extractfile(_only_file(member.name for member in archive if member.isfile()))


def _zip_member(file: IO[bytes]) -> IO[bytes] | None:
    if _start(file, 4) != b"PK\x03\x04":
        return None
    archive = zipfile.ZipFile(file)
    if _WORKBOOK_PARTS.intersection(archive.namelist()):  # a workbook is a zip file too
        return None
    name = _only_file(member.filename for member in archive.infolist() if not member.is_dir())
    check_size(archive.getinfo(name).file_size, limits.MAX_BYTES)
    return archive.open(name)


def _only_file(names: Iterable[str]) -> str:
    visible = [name for name in names if not _HIDDEN.search(name)]
    if len(visible) != 1:
        raise InputError(f"The archive holds {len(visible)} files. Unpack the one with the data.")
    return visible[0]


def _copy_within_limits(inner: IO[bytes], outer: IO[bytes], copy: IO[bytes]) -> None:
    """A small file must not be able to take minutes, and the disk, before it is refused."""
    while True:
        with _refusing_damage():  # but not around writing, which fails when the disk is full
            block = inner.read(_BLOCK_BYTES)
        if not block:
            return
        copy.write(block)
        check_size(copy.tell(), limits.MAX_BYTES)
        if copy.tell() > max(limits.EXPANSION_FREE_BYTES, limits.MAX_EXPANSION * outer.tell()):
            raise InputError(
                f"The content is larger than the limit of {limits.MAX_EXPANSION} times its "
                f"compressed size. If it is real data of at most {limits.MAX_BYTES:,} bytes, "
                "unpack it first."
            )


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGED as error:
        raise InputError(f"The file is damaged, cut off or locked: {error}.") from error
