"""Time pelara beside its fastest peers: python -m benchmarks [JOB ...] [--threads 1 2]."""

import argparse
import warnings
from collections import defaultdict

from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import linear, others, rankings
from benchmarks.harness import Job, Timing, Unavailable, peak_bytes, summary, time_case

JOBS = {job.key: job for module in (linear, rankings, others) for job in module.JOBS}


def run(job: Job, thread_counts: list[int]) -> list[str]:
    """Print every case, and return the job's summary for each number of threads."""
    timings: dict[int, list[Timing]] = defaultdict(list)
    for case in job.cases():
        case.ours()  # Loads the compiled kernels, as importing does for the peers.
        for threads in thread_counts:
            with threadpool_limits(threads):
                timing = time_case(case)
            timings[threads].append(timing)
            print(
                f"{job.key:14} {case.name:26} {threads} thr {timing.ours * 1e3:10.3f} ms "
                f"{timing.peer * 1e3:10.3f} ms {timing.ratio:7.3g}x {timing.peer_name} {case.note}",
                flush=True,
            )
        if job.memory:
            ours, peer = peak_bytes(case.ours), peak_bytes(case.peers[timing.peer_name])
            print(f"{job.key:14} {case.name:26} memory {ours / 1e6:9.1f} MB {peer / 1e6:10.1f} MB")
    return [summary(timings[threads]) for threads in thread_counts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown jobs: {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    print("BLAS kernels:", {pool.get("architecture") for pool in threadpool_info()} - {None})

    table = [["Job", "Target", *(f"{n} thread(s)" for n in arguments.threads)]]
    table.append(["---"] * len(table[0]))
    for key in arguments.jobs or JOBS:
        job = JOBS[key]
        try:
            table.append([job.title, job.target, *run(job, arguments.threads)])
        except Unavailable as reason:
            print(f"{key} skipped: {reason}")
    print(*(f"| {' | '.join(row)} |" for row in table), sep="\n")


if __name__ == "__main__":
    main()
