"""Telling when numba compiles, which a fold's timeout must not count and the console shows."""

from collections.abc import Callable

from numba.core import event

COMPILING, COMPILING_OR_LOADING = "numba:compile", "numba:compiler_lock"


def announce(kind: str, send: Callable[[int], None]) -> None:
    """From now on, send 1 as an event of this kind starts, and -1 as it ends."""
    event.register(kind, _Announcer(send))


class _Announcer(event.Listener):
    def __init__(self, send: Callable[[int], None]) -> None:
        self._send = send

    def on_start(self, _: event.Event) -> None:
        self._send(1)

    def on_end(self, _: event.Event) -> None:
        self._send(-1)
