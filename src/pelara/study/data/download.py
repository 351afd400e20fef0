"""Fetching a data file: mirror first, checked, retried and atomic.

pooch would do the plain case, but it ignores `Retry-After`, has no limit on size, and hashes a
`.gz` file unpacked if the server labels it with `Content-Encoding: gzip`.
"""

import gzip
import hashlib
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
import urllib3

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.entries import file_name, is_url, public_url
from pelara.study.storage.atomic import atomic_path

_TIMEOUTS = (4, 60)  # seconds to connect, and to wait for more of the body
_PAUSES = (0.5, 1.5)  # seconds before the second and third attempt
_LONGEST_PAUSE = 120  # that a server may ask for
_CHUNK_BYTES = 1 << 20
# The first that fits says what went wrong, and gives a pause if another attempt may help.
_FAULTS: list[tuple[Any, str, float | None]] = [
    (requests.ConnectTimeout, "the server did not answer", None),
    (requests.exceptions.SSLError, "no secure connection (TLS or certificate error)", None),
    (urllib3.exceptions.HTTPError, "the transfer was cut off", 0),
    ((requests.ConnectionError, requests.Timeout), "no connection", 0),
    ((EOFError, gzip.BadGzipFile, zlib.error), "the transfer was damaged", 0),
]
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
    places = urls = [url] if isinstance(url, str) else list(url)
    if mirror and (mirror_name or sha256):
        name = mirror_name or file_name({"url": urls})
        base = str(mirror).rstrip("/")
        places = [f"{base}/{quote(name) if is_url(base) else name}", *urls]
    failures = ""
    for place in places:
        for pause in (*_PAUSES, None):
            try:
                with atomic_path(destination) as partial:
                    return _fetch(place, partial, (sha256 or "").lower())
            except _FetchError as error:
                if pause is None or error.pause is None:
                    failures += f"  {public_url(place)}: {error}\n"
                    break
                time.sleep(max(pause, error.pause))
    advice = _OVERRIDE if "SHA-256" in failures else ""
    raise InputError(
        f"Could not download {public_url(urls[0])}\n{failures}{advice}"
        "Set PELARA_MIRROR to a folder or base URL that holds the data files, "
        "or run the `quick` study, which needs no network."
    )


def _fetch(place: str, file: Path, sha256: str) -> None:
    try:
        if is_url(place):
            digest = _copy_response(place, file, sha256)
        else:
            with Path(place).expanduser().open("rb") as source:
                digest = _copy(source, file)
    except (OSError, EOFError, zlib.error, urllib3.exceptions.HTTPError) as error:
        known = (_FetchError(why, pause) for kind, why, pause in _FAULTS if isinstance(error, kind))
        other = _FetchError(getattr(error, "strerror", None) or type(error).__name__)
        raise next(known, other) from error
    if sha256 and digest != sha256:
        raise _FetchError(f"its SHA-256 is {digest}, not the expected {sha256}")


def _copy_response(url: str, file: Path, sha256: str) -> str:
    headers = {"Accept-Encoding": "gzip"}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUTS) as response:
        if response.status_code != 200:
            raise _refusal(response)
        digest = _copy(response.raw, file, response.raw.length_remaining or 0)
    # The hash tells a published .gz file from one that was compressed for the transfer.
    if "gzip" in response.headers.get("Content-Encoding", "").lower() and digest != sha256:
        with gzip.open(file) as packed:
            file.unlink()  # it stays readable while it is open
            return _copy(packed, file)
    return digest


def _copy(source: Any, file: Path, announced_bytes: int = 0) -> str:
    """Write the file, and return its SHA-256."""
    digest = hashlib.sha256()
    with file.open("wb") as copy:
        while chunk := source.read(_CHUNK_BYTES):
            digest.update(chunk)
            copy.write(chunk)
            if max(copy.tell(), announced_bytes) > limits.MAX_BYTES:
                raise _FetchError(f"it is larger than the limit of {limits.MAX_BYTES:,} bytes")
    return digest.hexdigest()


def _refusal(response: requests.Response) -> _FetchError:
    status, pause = response.status_code, 0.0
    reason = f"HTTP {status} {response.reason}"
    with suppress(urllib3.exceptions.InvalidHeader):
        pause = urllib3.Retry().get_retry_after(response.raw) or 0
    if pause > _LONGEST_PAUSE:
        return _FetchError(f"{reason}; it asks to be tried again in {pause:,.0f} seconds")
    return _FetchError(reason, pause if pause or status >= 500 or status in (408, 429) else None)
