"""Fetching a data file: mirror first, checked, retried and atomic."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

import requests
import tenacity

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.storage.atomic import atomic_path

_TIMEOUTS = (4, 60)  # seconds to connect, and to wait for more of the body
_CHUNK_BYTES = 1 << 20


class _FetchError(Exception):
    """Why one place did not deliver the file."""


class _PassingError(_FetchError):
    """A fault that may be gone at the next attempt."""


def download(
    url: str,
    destination: str | Path,
    sha256: str | None = None,
    mirror: str | Path | None = None,
    mirror_name: str | None = None,
) -> None:
    """Write the file at `url` to `destination`, or raise an `InputError` and write nothing.

    `mirror` is a folder or base URL that may hold the file as `mirror_name`. Without that name it
    is asked for the URL's last part, but only if `sha256` can tell the file from a namesake.
    """
    if not _is_url(url):
        raise InputError(f"{public_url(url)} is not an http or https URL. Use `path` for a file.")
    places: list[str | Path] = [url]
    if mirror and (mirror_name or sha256):
        name = mirror_name or PurePosixPath(unquote(urlsplit(url).path)).name
        base = str(mirror)
        places.insert(0, f"{base.rstrip('/')}/{quote(name)}" if _is_url(base) else Path(base, name))

    failures = []
    for place in places:
        try:
            return _fetch(place, Path(destination), sha256)
        except _FetchError as error:
            failures.append(f"  {public_url(str(place))}: {error}\n")
    raise InputError(
        f"Could not download {public_url(url)}\n{''.join(failures)}"
        "Set PELARA_MIRROR to a folder or base URL that holds the data files, "
        "or run the `quick` study, which needs no network."
    )


def public_url(url: str) -> str:
    """The URL without password and query, which may be secret, for messages and reports."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


def _is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(_PassingError),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_incrementing(start=0.5, increment=1),
    reraise=True,
)
def _fetch(place: str | Path, destination: Path, sha256: str | None) -> None:
    digest = hashlib.sha256()
    with atomic_path(destination) as partial, partial.open("wb") as file:
        for chunk in _file_chunks(place) if isinstance(place, Path) else _http_chunks(place):
            file.write(chunk)
            digest.update(chunk)
            _check_size(file.tell())
        if sha256 and digest.hexdigest() != sha256.lower():
            raise _FetchError(f"its SHA-256 is {digest.hexdigest()}, not the expected {sha256}")


def _check_size(n_bytes: int) -> None:
    if n_bytes > limits.MAX_BYTES:
        raise _FetchError(f"it is larger than the limit of {limits.MAX_BYTES:,} bytes")


def _file_chunks(path: Path) -> Iterator[bytes]:
    try:
        with path.expanduser().open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
    except OSError as error:
        raise _FetchError(str(error.strerror)) from error


def _http_chunks(url: str) -> Iterator[bytes]:
    try:
        with requests.get(url, stream=True, timeout=_TIMEOUTS) as response:
            if (status := response.status_code) != 200:
                kind = _PassingError if status >= 500 or status in (408, 429) else _FetchError
                raise kind(f"HTTP {status} {response.reason}")
            if (length := response.headers.get("Content-Length", "")).isdigit():
                _check_size(int(length))
            yield from response.iter_content(_CHUNK_BYTES)
    except requests.ConnectTimeout as error:
        raise _FetchError("the server did not answer") from error
    except requests.exceptions.SSLError as error:
        raise _FetchError("no secure connection (TLS or certificate error)") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise _PassingError("the transfer was cut off") from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise _PassingError("no connection") from error
    except requests.RequestException as error:
        raise _FetchError(type(error).__name__) from error
