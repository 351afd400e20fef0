"""Time the `paper` study against a plain workflow, and a run with nothing to do against a bare one.

    PELARA_MIRROR=DATA python benchmarks/pipeline.py [--cores 2] [--repeats 5] [--keep FOLDER]

The plain workflow starts one scikit-learn interpreter per fold, on the same prepared data and
splits. It is timed on a sample, the first fold of every data set and method, and scaled to all
folds. It is charged nothing for reading, splitting, scoring and reporting. Needs Linux.
"""

import argparse
import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
PR_SET_CHILD_SUBREAPER = 36

PLAIN_SNAKEFILE = """
from pathlib import Path
rule all:
    input: expand("out/{{d}}.{{m}}.npy", d={datasets}, m=["pelara", "pc", "pc-ht", "ovr"])
rule fit:
    input: lambda w: list(Path({store!r}).glob(f"{{w.d}}/*/data.parquet"))
    output: "out/{{d}}.{{m}}.npy"
    shell: "{python} {script} {{input:q}} {{wildcards.m}} {{output}}"
"""

BARE_SNAKEFILE = """
rule all:
    input: expand("out/{{i}}", i=range({n_jobs}))
rule touch:
    output: touch("out/{{i}}")
"""


def snakemake(folder: Path, cores: int, *arguments: object) -> float:
    """Return the wall time of one run."""
    command = [sys.executable, "-m", "snakemake", *map(str, arguments), "--cores", str(cores)]
    start = time.perf_counter()
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return time.perf_counter() - start


def usage_of_descendants() -> resource.struct_rusage:
    """The fork server ends as an orphan. Reaping it adds its children to our account."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return resource.getrusage(resource.RUSAGE_CHILDREN)


def peer(folder: Path, snakefile: str) -> Path:
    folder.mkdir()
    (folder / "Snakefile").write_text(snakefile)
    return folder


def measure(folder: Path, cores: int, repeats: int) -> None:
    paper = ("paper", "--snakefile", ROOT / "Snakefile")
    shorter = ("--config", f"studies={{paper: {{repeats: {repeats}}}}}") if repeats != 5 else ()
    ours = snakemake(folder, cores, *paper, *shorter)
    usage = usage_of_descendants()
    scores = pd.read_parquet(folder / "results" / "paper" / "scores.parquet")
    n_jobs = len(scores)
    print(f"paper study, {n_jobs:,} fit jobs on {cores} cores: {ours:.1f} s")
    print(f"  per job: {1000 * ours / n_jobs:.1f} ms")
    print(f"  CPU time: {usage.ru_utime + usage.ru_stime:.0f} s")
    print(
        f"  of that in fit and predict: {(scores.fit_seconds + scores.predict_seconds).sum():.0f} s"
    )
    print(f"  largest process: {usage.ru_maxrss / 1024:.0f} MB")

    datasets = list(scores.dataset.unique())
    snakefile = PLAIN_SNAKEFILE.format(
        datasets=datasets,
        store=str(folder / "results" / "_store"),
        python=sys.executable,
        script=Path(__file__).with_name("plain_fold.py").absolute(),
    )
    plain = peer(folder / "plain", snakefile)
    sample = snakemake(plain, cores, "--scheduler", "greedy")
    start_up = snakemake(plain, cores)
    estimate = start_up + (sample - start_up) * n_jobs / (4 * len(datasets))
    print(f"plain workflow: {sample:.1f} s for a sample of {4 * len(datasets)} jobs")
    print(f"  scaled to all: {estimate:.0f} s, which is {estimate / ours:.1f}x ours (target: 15x)")

    bare = peer(folder / "bare", BARE_SNAKEFILE.format(n_jobs=n_jobs))
    snakemake(bare, cores, "--workflow-profile", ROOT / "profiles" / "default")
    idle = min(snakemake(folder, cores, *paper, *shorter) for _ in range(3))
    bare_idle = min(snakemake(bare, cores) for _ in range(3))
    print(f"nothing to do: {idle:.2f} s, and {bare_idle:.2f} s for a bare Snakefile")
    print(f"  which is {idle / bare_idle:.2f}x its time (target: at most 2x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5, help="fewer give a quicker, worse ratio")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder to run in")
    options = parser.parse_args()
    if Path(mirror := os.environ.get("PELARA_MIRROR", "")).is_dir() and mirror:
        os.environ["PELARA_MIRROR"] = str(Path(mirror).absolute())
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch, "run")).absolute()
        folder.mkdir(parents=True)
        measure(folder, options.cores, options.repeats)


if __name__ == "__main__":
    main()
