"""Fetching a data file: mirror first, checked, retried and atomic.

pooch would do the plain case, but it ignores `Retry-After`, has no limit on size, and hashes a
`.gz` file unpacked if the server labels it with `Content-Encoding: gzip`.
"""

import gzip
import hashlib
import re
import tempfile
import time
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

import requests
import urllib3

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.storage.atomic import atomic_path

_TIMEOUTS = (4, 60)  # seconds to connect, and to wait for more of the body
_PAUSES = (0.5, 1.5)  # seconds before the second and third attempt
_LONGEST_PAUSE = 120  # that a server may ask for
_CHUNK_BYTES = 1 << 20
_OVERRIDE = (
    "If the file has changed at its source and you trust the new one, give the data set the "
    "`sha256` shown above. For a built-in set, first copy its entry from workflow/datasets.yaml "
    "into `datasets` of your config, under the same name. Scores may then differ from published "
    "ones.\n"
)


class _FetchError(Exception):
    """Why one place did not deliver the file. With a `pause`, the fault may be gone after it."""

    def __init__(self, reason: str, pause: float | None = None) -> None:
        super().__init__(reason)
        self.pause = pause


def download(
    url: str | Sequence[str],
    destination: str | Path,
    sha256: str | None = None,
    mirror: str | Path | None = None,
    mirror_name: str | None = None,
) -> None:
    """Write the file at `url` to `destination`, or raise an `InputError` and write nothing.

    Several URLs are tried in order. `mirror` is a folder or base URL that may hold the file as
    `mirror_name`. Without that name it is asked for the first URL's last part, but only if
    `sha256` can tell the file from a namesake.
    """
    urls = [url] if isinstance(url, str) else list(url)
    for each in urls:
        if not _is_url(each):
            raise InputError(f"{public_url(each)} is no http or https URL. Use `path` for a file.")
    places: list[str | Path] = [*urls]
    if mirror and (mirror_name or sha256):
        name = mirror_name or PurePosixPath(unquote(urlsplit(urls[0]).path)).name
        base = str(mirror)
        places.insert(0, f"{base.rstrip('/')}/{quote(name)}" if _is_url(base) else Path(base, name))

    failures = ""
    for place in places:
        try:
            return _fetch_with_retries(place, Path(destination), sha256)
        except _FetchError as error:
            failures += f"  {public_url(str(place))}: {error}\n"
    advice = _OVERRIDE if "SHA-256" in failures else ""
    raise InputError(
        f"Could not download {public_url(urls[0])}\n{failures}{advice}"
        "Set PELARA_MIRROR to a folder or base URL that holds the data files, "
        "or run the `quick` study, which needs no network."
    )


def public_url(url: str) -> str:
    """The URL without password and query, which may be secret, for messages and reports."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


def _is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def _fetch_with_retries(place: str | Path, destination: Path, sha256: str | None) -> None:
    for pause in _PAUSES:
        try:
            return _fetch(place, destination, sha256)
        except _FetchError as error:
            if error.pause is None:
                raise
            time.sleep(max(pause, error.pause))
    _fetch(place, destination, sha256)


def _fetch(place: str | Path, destination: Path, sha256: str | None) -> None:
    with atomic_path(destination) as partial, partial.open("w+b") as file:
        if isinstance(place, Path):
            digest = _copy_file(place, file)
        else:
            digest, is_gzipped = _copy_response(place, file)
            # The hash tells a published .gz file from one that was compressed for the transfer.
            if is_gzipped and digest != (sha256 or "").lower():
                digest = _unzip_in_place(file)
        if sha256 and digest != sha256.lower():
            raise _FetchError(f"its SHA-256 is {digest}, not the expected {sha256}")


def _copy(source: Any, file: IO[bytes]) -> str:
    """Replace the file's content, and return its SHA-256."""
    file.seek(0)
    file.truncate()
    digest = hashlib.sha256()
    while chunk := source.read(_CHUNK_BYTES):
        file.write(chunk)
        digest.update(chunk)
        _check_size(file.tell())
    return digest.hexdigest()


def _check_size(n_bytes: int) -> None:
    if n_bytes > limits.MAX_BYTES:
        raise _FetchError(f"it is larger than the limit of {limits.MAX_BYTES:,} bytes")


def _copy_file(path: Path, file: IO[bytes]) -> str:
    try:
        with path.expanduser().open("rb") as source:
            return _copy(source, file)
    except OSError as error:
        raise _FetchError(str(error.strerror)) from error


def _unzip_in_place(file: IO[bytes]) -> str:
    with tempfile.TemporaryFile() as packed:
        file.seek(0)
        _copy(file, packed)
        packed.seek(0)
        try:
            return _copy(gzip.open(packed), file)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise _FetchError("the transfer was damaged", 0) from error


def _copy_response(url: str, file: IO[bytes]) -> tuple[str, bool]:
    """Copy the body as it was sent. Return its SHA-256, and whether it is labelled as gzip."""
    headers = {"Accept-Encoding": "gzip"}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUTS) as response:
            if response.status_code != 200:
                raise _refusal(response)
            if (length := response.headers.get("Content-Length", "")).isdigit():
                _check_size(int(length))
            encoding = response.headers.get("Content-Encoding", "")
            return _copy(response.raw, file), "gzip" in encoding.lower()
    except requests.ConnectTimeout as error:
        raise _FetchError("the server did not answer") from error
    except requests.exceptions.SSLError as error:
        raise _FetchError("no secure connection (TLS or certificate error)") from error
    except urllib3.exceptions.HTTPError as error:
        raise _FetchError("the transfer was cut off", 0) from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise _FetchError("no connection", 0) from error
    except requests.RequestException as error:
        raise _FetchError(type(error).__name__) from error


def _refusal(response: requests.Response) -> _FetchError:
    status = response.status_code
    reason = f"HTTP {status} {response.reason}"
    try:
        pause = urllib3.Retry().get_retry_after(response.raw) or 0
    except urllib3.exceptions.InvalidHeader:
        pause = 0
    if pause > _LONGEST_PAUSE:
        return _FetchError(f"{reason}; it asks to be tried again in {pause:,.0f} seconds")
    is_passing = pause or status >= 500 or status in (408, 429)
    return _FetchError(reason, pause if is_passing else None)
