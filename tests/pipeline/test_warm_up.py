import json
import os
import subprocess
import sys

from pelara.pipeline.workers import WARM_UP_VARIABLE

METHODS = [
    {"estimator": "pelara.PlackettLuceClassifier", "task": "classification"},
    {"estimator": "sklearn.naive_bayes.GaussianNB"},
    {"estimator": "this.Zen", "task": "classification"},
    {
        "estimator": "pelara.CalibratedClassifier",
        "params": {"estimator": {"estimator": "this.Zen"}},
    },
]
LOADED = """
import gc, sys
import pelara.pipeline.warm_up
from numba.core.dispatcher import Dispatcher
gc.unfreeze()
kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
assert any(kernel.signatures for kernel in kernels)
assert "sklearn.naive_bayes" in sys.modules
assert "this" not in sys.modules
"""


def test_the_server_loads_our_kernels_and_nobody_elses_code():
    request = {WARM_UP_VARIABLE: json.dumps({"entries": METHODS, "n_folds": 10})}
    subprocess.run([sys.executable, "-c", LOADED], env=os.environ | request, check=True)
