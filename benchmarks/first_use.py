"""What the other jobs leave out: a new interpreter that imports, fits once and predicts."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Case, Job

_SCRIPT = """
from sklearn.datasets import load_iris
from {module} import {name}
X, y = load_iris(return_X_y=True)
{name}().fit(X, y).predict_proba(X)
"""


def first_fits() -> Iterator[Case]:
    ours = partial(_run, "pelara", "PlackettLuceClassifier")
    peers = {"LogisticRegression": partial(_run, "sklearn.linear_model", "LogisticRegression")}

    def after_installing() -> None:
        with tempfile.TemporaryDirectory() as empty:
            ours(NUMBA_CACHE_DIR=empty)

    ours()
    yield Case("kernels cached", ours, peers)
    yield Case("kernels to compile", after_installing, peers)


def _run(module: str, name: str, **variables: str) -> None:
    script = _SCRIPT.format(module=module, name=name)
    subprocess.run([sys.executable, "-c", script], env=os.environ | variables, check=True)


JOBS = [
    Job(
        "first-use",
        "A new interpreter's first fit",
        "`LogisticRegression`",
        first_fits,
        itemised=True,
        as_cost=True,
        one_thread=True,
    )
]
