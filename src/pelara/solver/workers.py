"""Threads for the passes over the rows of one large fit.

The rows are cut into chunks by their shape alone, and the chunks' sums are added in order. BLAS,
whose sums depend on its number of threads, gets one. So any number of threads gives the same bits.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from pelara.threads import one_thread

_POOL: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_libraries = cache(ThreadpoolController)


@contextmanager
def workers() -> Iterator[None]:
    """Give `in_order` as many threads as BLAS and OpenMP may both use."""
    n_threads = min((pool.num_threads for pool in _libraries().lib_controllers), default=1)
    with one_thread(), ThreadPoolExecutor(n_threads) as pool:
        token = _POOL.set(pool if n_threads > 1 else None)
        try:
            yield
        finally:
            _POOL.reset(token)


def in_order(work: Callable[[Any], Any], chunks: Sequence[Any]) -> Iterator[Any]:
    """Like `map`, on the threads of the enclosing `workers`, if any."""
    pool = _POOL.get()
    return pool.map(work, chunks) if pool and len(chunks) > 1 else map(work, chunks)
