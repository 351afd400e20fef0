import os
import subprocess
import sys

GROW = """
import numpy as np
from pelara.nonlinear.trees import TreeGrower

rng = np.random.default_rng(0)
X, classes = rng.normal(size=(300, 6)), np.eye(5)[rng.integers(5, size=300)]
grower = TreeGrower(X, classes, np.ones(300), rng)
for _ in range(50):
    grower.grow(np.arange(6), 300)
print(grower.gains.tolist())
"""


def test_the_process_that_compiles_grows_the_same_trees_as_later_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", GROW], env=environment) for _ in range(2)
    )
    assert first == second
