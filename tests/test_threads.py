import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pelara.threads import one_thread

OVERLAPPING_JOBS = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from pelara.threads import one_thread

def threads():
    return sorted(pool["num_threads"] for pool in threadpool_info())

before, second = threads(), one_thread()
with ThreadPoolExecutor(1) as other:
    with one_thread():
        other.submit(second.__enter__).result()
    other.submit(second.__exit__, None, None, None).result()
assert threads() == before
"""


def thread_counts():
    return sorted(pool["num_threads"] for pool in threadpool_info())


def test_the_limit_holds_inside_and_ends_with_an_error():
    with threadpool_limits(2):
        before = thread_counts()
        with pytest.raises(ZeroDivisionError), one_thread():
            inside = thread_counts()
            raise ZeroDivisionError
        assert (set(inside), thread_counts()) == ({1}, before)


def test_overlapping_jobs_leave_the_threads_as_they_were():
    # In a process of its own, since threadpoolctl remembers which thread has set a limit.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", OVERLAPPING_JOBS], env=environment, check=True)
