"""Time pelara beside its fastest peers: python -m benchmarks [JOB ...] [--threads 1 2]."""

import argparse
import platform
import sys
import time
import traceback
import warnings
from collections import defaultdict
from importlib.metadata import version

from threadpoolctl import threadpool_info

from benchmarks import (
    calibration,
    converters,
    couplings,
    decisions,
    distributions,
    first_use,
    growth,
    items,
    linear,
    neighbors,
    nonlinear,
    predictions,
    readers,
    scores,
    significance,
    stages,
    tables,
    workflow,
)
from benchmarks.harness import Job, Unavailable

_ESTIMATORS = (linear, items, predictions, neighbors, nonlinear, calibration, growth, first_use)
_FUNCTIONS = (converters, scores, distributions, couplings, decisions, significance)
_PIPELINE = (readers, stages, workflow)
JOBS = [job for module in (*_ESTIMATORS, *_FUNCTIONS, *_PIPELINE) for job in module.JOBS]


def measure(job: Job, thread_counts: list[int]) -> tables.Timings:
    timings: tables.Timings = defaultdict(list)
    for case in job.cases():
        for threads in [1] if job.one_thread else thread_counts:
            timings[threads].append(timing := case.measure(threads))
            print(tables.progress(job, threads, timing), file=sys.stderr)
    return timings


def run(jobs: list[Job], thread_counts: list[int]) -> str:
    """Return the results in Markdown. Progress goes to standard error."""
    results, omissions = [], []
    for job in jobs:
        start = time.perf_counter()
        try:
            results.append((job, measure(job, thread_counts)))
        except Unavailable as reason:
            omissions.append(f"Skipped `{job.key}`, {job.title}: {reason}.")
        except Exception as error:  # One job's failure must not cost half an hour of the others.
            traceback.print_exc()
            omissions.append(f"FAILED `{job.key}`, {job.title}: {type(error).__name__}.")
        print(f"{job.key} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    details = [tables.items(job, timings) for job, timings in results if job.itemised]
    return "\n\n".join([_software(), tables.overview(results, thread_counts), *details, *omissions])


def _software() -> str:
    libraries = [f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", "numba")]
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    return (
        f"Python {platform.python_version()}, {', '.join(libraries)}. "
        f"BLAS kernels: {', '.join(sorted(kernels))}."
    )


def main() -> None:
    keys = dict.fromkeys(job.key for job in JOBS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(keys)}")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(keys):
        parser.error(f"unknown jobs: {', '.join(unknown)}")
    warnings.simplefilter("ignore")  # Peers at loose tolerances warn on every call.
    chosen = [job for key in arguments.jobs or keys for job in JOBS if job.key == key]
    print(page := run(chosen, sorted(arguments.threads)))
    sys.exit("FAILED" in page)


if __name__ == "__main__":
    main()
