"""The 2,800 fits of the `paper` study in one script, with nothing kept.

python benchmarks/joblib_folds.py STORE CORES
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pelara

METHODS = [
    pelara.PlackettLuceClassifier(C=100),
    pelara.PairwiseCouplingClassifier(C=100, coupling="wu-lin-weng"),
    pelara.PairwiseCouplingClassifier(C=100, coupling="hastie-tibshirani"),
    pelara.OneVsRestLogisticClassifier(C=100),
]


def predict(method: object, X: np.ndarray, y: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    model = make_pipeline(StandardScaler(), method).fit(X[~is_test], y[~is_test])
    return model.predict_proba(X[is_test])


def main(store: str, cores: str) -> None:
    with Parallel(int(cores)) as parallel:
        for data in Path(store).glob("*/*/data.parquet"):
            table = pd.read_parquet(data)
            y, X = table.pop("target").to_numpy(), table.to_numpy()
            repeats = [np.load(file) for file in data.parent.glob("splits/*.npy")]
            cells = product(METHODS, repeats, range(10))
            parallel(delayed(predict)(method, X, y, folds == k) for method, folds, k in cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
