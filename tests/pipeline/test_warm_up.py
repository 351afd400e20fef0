import json
import os
import subprocess
import sys

import pytest

from pelara.pipeline.workers import WARM_UP_VARIABLE

METHODS = [
    {"estimator": "pelara.PlackettLuceClassifier", "task": "classification"},
    {"estimator": "pelara.GaussianMixtureRanker", "task": "ranking"},
]
LOADED = """
import pelara.pipeline.warm_up
from pelara.distributions.consensus import _climb
from pelara.solver.grams import _sample_rows
from pelara.solver.products import _dense_times_rows
print(sum(bool(kernel.signatures) for kernel in (_climb, _sample_rows, _dense_times_rows)))
"""


@pytest.mark.parametrize(("n_folds", "n_loaded"), [(150, 0), (2800, 3)])
def test_only_a_long_run_loads_the_kernels_for_large_data(n_folds, n_loaded):
    request = {WARM_UP_VARIABLE: json.dumps({"entries": METHODS, "n_folds": n_folds})}
    output = subprocess.check_output([sys.executable, "-c", LOADED], env=os.environ | request)
    assert int(output) == n_loaded
