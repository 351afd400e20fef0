"""One thread for small matrices, where more would mostly wait, and threads for whole jobs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from sklearn.utils.parallel import Parallel, delayed  # Also loads the pools that are to be found.
from threadpoolctl import ThreadpoolController

_BLAS_OWNER = Lock()
_Result = TypeVar("_Result")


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


def in_threads(
    work: Callable[[Any], _Result], jobs: Iterable[Any], n_jobs: int | None
) -> list[_Result]:
    """Return the result of each job, in order. `n_jobs` has scikit-learn's meaning."""

    def on_one_thread(job: Any) -> _Result:
        with one_thread():  # OpenMP's limit holds only for the thread that sets it.
            return work(job)

    return Parallel(n_jobs, require="sharedmem", batch_size=1)(map(delayed(on_one_thread), jobs))


@cache
def _pools(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)
