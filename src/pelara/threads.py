"""One thread for work on small matrices. On a busy machine, more would mostly wait."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import sklearn  # noqa: F401  (Only the thread pools of loaded libraries can be found.)
from threadpoolctl import ThreadpoolController

_BLAS_OWNER = Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS and OpenMP on one thread.

    BLAS has one setting for the whole process. Of overlapping Python threads only the first changes
    it, since a later one would take the limit for the user's setting, and restore that.
    """
    with ExitStack() as stack:
        stack.enter_context(_pools("openmp").limit(limits=1))
        if _BLAS_OWNER.acquire(blocking=False):
            stack.callback(_BLAS_OWNER.release)
            stack.enter_context(_pools("blas").limit(limits=1))
        yield


@cache
def _pools(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)
