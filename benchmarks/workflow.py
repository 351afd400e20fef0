"""Whole runs of the pipeline, each on as many cores as the other jobs have threads.

The plain workflow starts one scikit-learn interpreter per fold, on our prepared data and splits.
It is timed on the first fold of every data set and method, and scaled to all folds. It is charged
nothing for reading, splitting, scoring and reporting.

The joblib loop makes all of the study's fits with our own estimators, on the same data and splits.
It isolates, stores, scores and reports nothing, so the difference is the price of those.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.harness import Experiment, Job, Timing, Unavailable
from benchmarks.inputs import MILLION, ROOT, mirror, table
from benchmarks.readers import write_csv

_PLAIN_SNAKEFILE = """
from pathlib import Path
rule all:
    input: expand("out/{{d}}.{{m}}.npy", d={datasets}, m={methods})
rule fit:
    input: lambda w: list(Path({store!r}).glob(f"{{w.d}}/*/data.parquet"))
    output: "out/{{d}}.{{m}}.npy"
    params: python={python!r}, script={script!r}
    shell: "{{params.python:q}} {{params.script:q}} {{input:q}} {{wildcards.m}} {{output}}"
"""
_BARE_SNAKEFILE = """
rule all:
    input: expand("out/{{i}}", i=range({n_jobs}))
rule touch:
    output: touch("out/{{i}}")
"""
_PAPER = ("paper", "--snakefile", ROOT / "Snakefile")


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int


def from_nothing(cores: int) -> Timing:
    folder, ours = _paper_study(cores)
    scores = pd.read_parquet(folder / "results" / "paper" / "scores.parquet")
    datasets, methods = list(scores.dataset.unique()), list(scores.method.unique())
    plain = _new_folder(
        _PLAIN_SNAKEFILE.format(
            datasets=datasets,
            methods=methods,
            store=str(folder / "results" / "_store"),
            python=sys.executable,
            script=str(Path(__file__).with_name("plain_fold.py")),
        )
    )
    sample = _snakemake(plain, cores, "--scheduler", "greedy").seconds
    start_up = _snakemake(plain, cores).seconds
    scaled = start_up + (sample - start_up) * len(scores) / (len(datasets) * len(methods))
    note = f"largest process {ours.peak_bytes / 1e6:.0f} MB"
    return Timing(f"{len(scores):,} fit jobs", ours.seconds, scaled, "Plain workflow", note)


def against_joblib(cores: int) -> Timing:
    folder, ours = _paper_study(cores)
    loop = Path(__file__).with_name("joblib_folds.py")
    peer = _run(folder, sys.executable, loop, folder / "results" / "_store", cores)
    return Timing("2,800 folds", ours.seconds, peer.seconds, "joblib")


def nothing_to_do(cores: int) -> Timing:
    folder, _ = _paper_study(cores)
    n_jobs = len(pd.read_parquet(folder / "results" / "paper" / "scores.parquet"))
    bare = _bare_workflow(n_jobs)
    ours = min(_snakemake(folder, cores, *_PAPER).seconds for _ in range(3))
    peer = min(_snakemake(bare, cores).seconds for _ in range(3))
    return Timing(f"{n_jobs:,} finished jobs", ours, peer, "Bare Snakefile")


def compare(cores: int) -> Timing:
    _compare(1000, cores)  # Compiles the kernels.
    small, large = _compare(MILLION // 10, cores), _compare(MILLION, cores)
    return Timing(
        "1,000,000 rows of 50 features, four methods, 3 folds",
        large.seconds,
        small.seconds,
        "100,000 rows",
        our_bytes=large.peak_bytes,
        peer_bytes=small.peak_bytes,
    )


@cache
def _paper_study(cores: int) -> tuple[Path, Usage]:
    """Run it in a new folder, after a small run that compiles the kernels."""
    if Path(mirror()).is_dir():
        os.environ["PELARA_MIRROR"] = str(Path(mirror()).absolute())
    small = {"paper": {"datasets": ["iris", "segment"], "repeats": 1, "sections": []}}
    _snakemake(_new_folder(), cores, *_PAPER, "--config", f"studies={json.dumps(small)}")
    folder = _new_folder()
    return folder, _snakemake(folder, cores, *_PAPER)


@cache
def _bare_workflow(n_jobs: int) -> Path:
    folder = _new_folder(_BARE_SNAKEFILE.format(n_jobs=n_jobs))
    _snakemake(folder, 1, "--workflow-profile", ROOT / "profiles" / "default")
    return folder


def _compare(n_rows: int, cores: int) -> Usage:
    pelara = Path(sys.executable).with_name("pelara")
    options = ["--target", "target", "--folds", 3, "--repeats", 1, "--cores", cores]
    options += ["--methods", "pelara", "pc", "pc-ht", "ovr"]
    return _run(_new_folder(), pelara, "compare", _csv_file(n_rows), *options)


def _csv_file(n_rows: int) -> Path:
    path = _new_folder() / "table.csv"
    write_csv(table(n_rows, 50), path)
    return path


def _snakemake(folder: Path, cores: int, *arguments: Any) -> Usage:
    return _run(folder, sys.executable, "-m", "snakemake", *arguments, "--cores", cores)


def _run(folder: Path, *command: Any) -> Usage:
    if sys.platform != "linux":
        raise Unavailable("measuring a run's processes needs Linux")
    measured = [sys.executable, str(Path(__file__).with_name("peak_memory.py")), *map(str, command)]
    run = subprocess.run(measured, cwd=folder, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(run.stderr)
    seconds, peak_bytes = run.stdout.split()
    return Usage(float(seconds), int(peak_bytes))


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """A folder that is deleted when the benchmarks end."""
    return tempfile.TemporaryDirectory()


def _new_folder(snakefile: str = "") -> Path:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    if snakefile:
        (folder / "Snakefile").write_text(snakefile)
    return folder


def _only(measure: Callable[[int], Timing]) -> Callable[[], list[Experiment]]:
    return lambda: [Experiment(measure)]


JOBS = [
    Job(
        "paper",
        "The `paper` study from nothing",
        "One scikit-learn interpreter per fold",
        _only(from_nothing),
        "15x",
        itemised=True,
    ),
    Job(
        "paper",
        "The `paper` study, each fold in a process of its own",
        "The same fits in one script under joblib",
        _only(against_joblib),
        itemised=True,
        as_cost=True,
    ),
    Job(
        "paper",
        "A run with nothing to do",
        "A bare Snakefile with as many jobs",
        _only(nothing_to_do),
        "At most 2 times",
        itemised=True,
        as_cost=True,
    ),
    Job(
        "compare",
        "`pelara compare` on ten times the rows",
        "The same on a tenth",
        _only(compare),
        "At most 12 times, and 3 GB per process",
        itemised=True,
        as_cost=True,
        one_thread=True,
    ),
]
