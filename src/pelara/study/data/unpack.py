"""Reading a file that may be compressed or lie in an archive."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from typing import IO, Any

import pyarrow as pa

from pelara.errors import InputError
from pelara.study.data import limits

_BLOCK_BYTES = 1 << 22
_DAMAGED = (
    EOFError, OSError, RuntimeError,
    lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_HIDDEN = re.compile(r"(^|/)(__MACOSX/|\.[^./])")


def unpack(data: bytes) -> bytes:
    """Return the content, whatever the file's name says about its compression."""
    by_first_bytes: dict[bytes, Callable[[IO[bytes]], Any]] = {  # from the outside in
        rb"\x1f\x8b": gzip.open,
        rb"BZh\d1AY": bz2.open,
        rb"\xfd7zXZ": lzma.open,
        rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
        rb"(?s).{257}ustar *\0": _tar_member,
        rb"PK\x03\x04": _zip_member,
    }
    n_packed = len(data)
    try:
        for start, open_inner in by_first_bytes.items():
            if re.match(start, data) and (inner := open_inner(io.BytesIO(data))):
                data = _read_within_limits(inner, n_packed)
    except _DAMAGED as error:
        raise InputError(f"The file is damaged, cut off or locked: {error}.") from error
    if not data:
        raise InputError("The file is empty.")
    return data


def _tar_member(file: IO[bytes]) -> IO[bytes] | None:
    archive = tarfile.TarFile(fileobj=file)
    return archive.extractfile(_only_file(member.name for member in archive if member.isfile()))


def _zip_member(file: IO[bytes]) -> IO[bytes] | None:
    archive = zipfile.ZipFile(file)
    if _WORKBOOK_PARTS.intersection(archive.namelist()):  # a workbook is a zip file too
        return None
    return archive.open(_only_file(name for name in archive.namelist() if not name.endswith("/")))


def _only_file(names: Iterable[str]) -> str:
    visible = [name for name in names if not _HIDDEN.search(name)]
    if len(visible) != 1:
        raise InputError(f"The archive holds {len(visible)} files. Unpack the one with the data.")
    return visible[0]


def _read_within_limits(inner: IO[bytes], n_packed: int) -> bytes:
    """A small file must not be able to take minutes, and the memory, before it is refused."""
    content = io.BytesIO()
    while content.write(inner.read(_BLOCK_BYTES)):
        limits.check_size(content.tell(), limits.MAX_BYTES)
        if content.tell() > max(limits.EXPANSION_FREE_BYTES, limits.MAX_EXPANSION * n_packed):
            raise InputError(
                f"The content is larger than the limit of {limits.MAX_EXPANSION} times its "
                f"compressed size. If it is real data of at most {limits.MAX_BYTES:,} bytes, "
                "unpack it first."
            )
    return content.getvalue()
