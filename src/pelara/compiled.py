"""The decorator of every numba kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk wherever numba finds a folder that it may write to."""
    if function is None:
        return partial(kernel, **options)
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # a read-only package and home, as in many containers
        return njit(function, **options)
