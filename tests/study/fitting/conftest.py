import numpy as np
import pandas as pd
import pytest

from pelara.study.config.methods import Method
from pelara.study.config.metrics import metrics_of
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.run import run_fold
from pelara.study.folds.fold import Fold


@pytest.fixture
def table(rng):
    """Classes that a category decides, with gaps, and with names that trouble other programs.

    The first 30 rows, which `run` tests, hold all of class 1 and of the level "new".
    """
    y = np.tile([0, 2, 3], 60)
    y[0] = 1
    levels = np.array(["a", "new", "é,b", None])[y]
    noise = np.where(rng.random(180) < 0.2, np.nan, rng.normal(size=180))
    features = pd.DataFrame({"size [m]": noise, "target": pd.Categorical(levels)})
    return Dataset("classification", features, y, ["01", "rare", "NA", 'say "x"'])


@pytest.fixture
def run(tmp_path):
    def run(dataset, metric=None, threads=1, **entry):
        dataset.save(tmp_path / "data")
        np.save(tmp_path / "splits.npy", (np.arange(len(dataset)) >= 30).astype(int))
        method = Method("m", entry, tmp_path, metrics_of({}).get(metric))
        fold = Fold("d", 0, 2, 0, 0)
        return run_fold(tmp_path / "data", tmp_path / "splits.npy", fold, method, threads)

    return run
