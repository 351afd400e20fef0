"""The one exception that means "the input is wrong", as opposed to a fault in pelara."""

from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """A mistake in a user's data, file or config. The message names the cause and the place."""


def listing(values: Iterable[Any], most: int = 12) -> str:
    """Quote the first values for a message, and count the others."""
    values = list(values)
    # NumPy's scalars would show their type.
    first = (value.item() if hasattr(value, "dtype") else value for value in values[:most])
    shown = ", ".join(repr(value)[:60] for value in first)
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
