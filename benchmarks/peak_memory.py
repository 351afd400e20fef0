"""Run a command, and print its wall time and the peak bytes of its largest process. Needs Linux.

python benchmarks/peak_memory.py COMMAND ...
"""

import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36


def main(command: list[str]) -> int:
    # The pipeline's fork server ends as an orphan. Adopting it adds its workers to our account.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    start = time.perf_counter()
    exit_code = subprocess.call(command, stdout=sys.stderr)
    seconds = time.perf_counter() - start
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    print(seconds, 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    return exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
