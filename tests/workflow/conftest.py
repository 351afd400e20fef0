"""A folder in which to run the workflow as a user does."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml

ROOT = Path(__file__).parents[2]
KINDS = {"estimator", "command", "predictions"}
BIN = Path(sys.executable).parent

# A classifier that notes each fit, and misbehaves on demand while a file called `trouble` exists.
MODEL = """
import multiprocessing, os, signal, subprocess, tempfile, time
from pathlib import Path
import joblib
import numba
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import ExtraTreeClassifier

def slow_to_compile():
    pass

@numba.extending.overload(slow_to_compile)
def compile_slowly():
    time.sleep(4)
    return lambda: None

def square(x):
    return x * x

class Model(ClassifierMixin, BaseEstimator):
    def __init__(self, name="model", trouble=None, seconds=0, random_state=None):
        self.name, self.trouble, self.seconds = name, trouble, seconds
        self.random_state = random_state

    def fit(self, X, y):
        if not hasattr(Model, "has_run"):  # a quick fit is repeated, for its time
            Model.has_run = True
            with open("fits.txt", "a") as notes:
                notes.write(self.name + "\\n")
        time.sleep(self.seconds)
        self.trouble_ = Path("trouble").exists() and self.trouble
        if self.trouble_ == "raise" and len(y) % 2:
            raise ValueError("no luck <here>")
        if self.trouble_ == "compile":
            numba.njit(lambda: slow_to_compile())()
        if self.trouble_ == "cancelled":
            subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]])
            time.sleep(600)
        if self.trouble_ == "hang":
            numba.njit(lambda: 0)()  # the clock must start again after this
            subprocess.Popen(["sleep", "600"])
            Path("hanging").touch()
            sum(range(10**15))  # holds the interpreter's lock
        if self.trouble_ == "busy":
            with multiprocessing.Pool(2) as pool:
                assert pool.map(square, [2, 3]) == [4, 9]
            assert joblib.Parallel(2)(joblib.delayed(square)(x) for x in (2, 3)) == [4, 9]
            os.chdir(tempfile.mkdtemp())
            print("x" * 3_000_000, "the end")
        if self.name == "threaded":
            import threadpoolctl
            pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
            assert pools | {numba.get_num_threads()} == {2}, pools
        if self.trouble_ == "memory":
            np.ones(10**17)
        if self.trouble_ == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.trouble_ == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        self.tree_ = ExtraTreeClassifier(max_depth=4, random_state=self.random_state).fit(X, y)
        self.classes_ = self.tree_.classes_
        return self

    def predict_proba(self, X):
        return self.tree_.predict_proba(X) * (2 if self.trouble_ == "invalid" else 1)
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.env = {key: value for key, value in os.environ.items() if key != "PELARA_MIRROR"}
        self.env["PELARA_TEST_FOLDER"] = str(folder)
        self.env["XDG_CACHE_HOME"] = str(folder.with_name("cache"))
        folder.mkdir()
        (folder / "model.py").write_text(MODEL)
        self.write_table("table.csv")

    def write_table(self, name, seed=0):
        rng = np.random.default_rng(seed)
        kind = np.arange(61) % 3
        table = {"a": rng.normal(kind), "b": rng.normal(-kind), "kind": np.array([*"xyz"])[kind]}
        pd.DataFrame(table).to_csv(self.folder / name, index=False)

    def configure(self, methods, datasets=None, **study):
        """Define the study `mine`. A method without an estimator is the `Model` above."""
        datasets = datasets or {"table": {"path": "table.csv", "target": "kind"}}
        own = {"file": "model.py", "estimator": "Model"}
        config = {
            "datasets": datasets,
            "methods": {k: v if v.keys() & KINDS else own | v for k, v in methods.items()},
            "studies": {
                "mine": {"datasets": [*datasets], "methods": [*methods], "repeats": 1, "folds": 3}
                | study
            },
        }
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def start(self, *command):
        return subprocess.Popen(
            [BIN / command[0], *command[1:]],
            cwd=self.folder,
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def run(self, *command, fails=False):
        """Return the command's output, which must be free of tracebacks."""
        with self.start(*command) as process:
            try:
                output = process.communicate(timeout=900)[0]
            finally:
                process.kill()
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output, output
        return output

    def score(self, *options):
        """Run `mine` up to its scores, which saves drawing the figures."""
        self.run("pelara", "run", "results/mine/scores.parquet", *options)
        return self.scores()

    def scores(self, study="mine"):
        table = pd.read_parquet(self.folder / "results" / study / "scores.parquet")
        return table.drop(columns=table.filter(like="_seconds").columns)

    def take_fits(self):
        """The names of the models that were fitted since the last call."""
        notes = self.folder / "fits.txt"
        names = sorted(notes.read_text().split()) if notes.exists() else []
        notes.unlink(missing_ok=True)
        return names

    def processes(self):
        """Every living process that descends from a command of this project."""
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("PELARA_TEST_FOLDER") == str(self.folder)
        ]

    @staticmethod
    def wait_until(condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project") / "my study")


@pytest.fixture
def project(new_project):
    project = new_project()
    yield project
    for process in project.processes():
        process.kill()


@pytest.fixture
def root():
    """The root of the checkout."""
    return ROOT
