"""Naming a stored file that cannot be read, and the way out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pelara.errors import InputError


class DamagedFileError(InputError):
    """No method is to blame for this."""


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Readers raise all kinds of errors for a file that was cut off or overwritten."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise DamagedFileError(f"{path} is missing. Running the study makes it again.") from None
    except Exception as error:
        raise DamagedFileError(
            f"{path} cannot be read ({error}). Delete it, and the next run makes it again."
        ) from None
