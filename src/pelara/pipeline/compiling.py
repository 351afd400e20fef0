"""Telling when numba compiles, which a fold's timeout must not count."""

from collections.abc import Callable

from numba.core import event


def announce(send: Callable[[int], None]) -> None:
    """From now on, send 1 as numba starts to compile or load a kernel, and -1 as it ends."""
    event.register("numba:compiler_lock", _Announcer(send))


class _Announcer(event.Listener):
    def __init__(self, send: Callable[[int], None]) -> None:
        self._send = send

    def on_start(self, _: event.Event) -> None:
        self._send(1)

    def on_end(self, _: event.Event) -> None:
        self._send(-1)
