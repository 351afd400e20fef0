"""One fold of the `paper` study with scikit-learn alone: the job of the plain workflow.

python benchmarks/plain_fold.py DATA.parquet METHOD OUT.npy
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.preprocessing import StandardScaler


def pairwise_probabilities(model: OneVsOneClassifier, X: np.ndarray) -> np.ndarray:
    n_classes = len(model.classes_)
    wins = np.zeros((n_classes, n_classes, len(X)))
    pairs = itertools.combinations(range(n_classes), 2)
    for (i, j), binary in zip(pairs, model.estimators_, strict=True):
        wins[i, j], wins[j, i] = binary.predict_proba(X).clip(1e-12).T
    return wins.transpose(2, 0, 1)


def solve_linear_system(wins: np.ndarray) -> np.ndarray:
    n_classes = wins.shape[1]
    system = wins.copy()
    system[:, range(n_classes), range(n_classes)] = -wins.sum(axis=1)
    system[:, -1] = 1
    return np.linalg.solve(system, np.eye(n_classes)[-1])


def iterate_hastie_tibshirani(wins: np.ndarray, counts: np.ndarray) -> np.ndarray:
    weights = (counts[:, None] + counts) * (1 - np.eye(len(counts)))
    observed = (weights * wins).sum(axis=2)
    proba = observed / observed.sum(axis=1, keepdims=True)
    for _ in range(100):
        expected = weights * proba[:, :, None] / (proba[:, :, None] + proba[:, None, :])
        previous, proba = proba, proba * observed / expected.sum(axis=2)
        proba /= proba.sum(axis=1, keepdims=True)
        if np.abs(proba - previous).max() < 1e-4:
            break
    return proba


def main(data: str | Path, method: str, destination: str | Path) -> None:
    table = pd.read_parquet(data)
    y, X = table.pop("target").to_numpy(), table.to_numpy()
    is_test = np.load(Path(data).parent / "splits" / "k10-seed0-r0.npy") == 0
    scaler = StandardScaler().fit(X[~is_test])
    X, X_test, y = scaler.transform(X[~is_test]), scaler.transform(X[is_test]), y[~is_test]

    logistic = LogisticRegression(C=100, solver="newton-cholesky")
    if method == "pelara":
        proba = logistic.fit(X, y).predict_proba(X_test)
    elif method == "ovr":
        proba = OneVsRestClassifier(logistic).fit(X, y).predict_proba(X_test)
    else:
        wins = pairwise_probabilities(OneVsOneClassifier(logistic).fit(X, y), X_test)
        counts = np.unique(y, return_counts=True)[1]
        proba = (
            solve_linear_system(wins) if method == "pc" else iterate_hastie_tibshirani(wins, counts)
        )
    np.save(destination, proba)


if __name__ == "__main__":
    main(*sys.argv[1:])
