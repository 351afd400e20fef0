"""Searching a method's parameter grid inside the training fold."""

from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit

from pelara.arrays import Features
from pelara.metrics import brier_score, kendall_tau
from pelara.study.data.dataset import Dataset
from pelara.study.predict import predict_classes
from pelara.study.splits import assign_folds

INNER_FOLDS = 3


def search(model: Any, grid: dict[str, list[Any]], seed: int, training: Dataset) -> Any:
    """Return `model` at its best setting by Brier score or tau, fitted to all training rows."""
    n_labels = len(training.labels)

    def score(candidate: Any, X: Features, y: np.ndarray) -> float:
        if y.ndim == 1:
            return -brier_score(y, predict_classes(candidate, X, n_labels)["proba"])
        if y.dtype == bool:  # candidate sets: the probability that the set holds the class
            return np.mean((predict_classes(candidate, X, n_labels)["proba"] * y).sum(axis=1))
        return kendall_tau(y, candidate.predict(X))

    inner = PredefinedSplit(assign_folds(training, "inner folds", 0, INNER_FOLDS, seed))
    found = GridSearchCV(model, grid, scoring=score, cv=inner, error_score="raise")
    return found.fit(training.features, training.target).best_estimator_
