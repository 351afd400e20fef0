"""Searching a method's parameter grid inside the training fold."""

from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline

from pelara.arrays import Features
from pelara.metrics import brier_score, kendall_tau
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.predict import predict_classes
from pelara.study.fitting.preprocessing import Preprocessor, RawFeatures
from pelara.study.folds.splits import assign_folds
from pelara.study.folds.supervision import holds_rankings

INNER_FOLDS = 3


def best_setting(
    model: Any, grid: dict[str, list[Any]], seed: int, training: Dataset
) -> dict[str, Any]:
    """The parameters with the best Brier score or tau. Each inner fold is preprocessed anew."""

    def score(fitted: Pipeline, raw: RawFeatures, y: np.ndarray) -> float:
        X = fitted["preprocessor"].transform(raw)
        return _merit(fitted["model"], X, y, len(training.labels))

    search = GridSearchCV(
        Pipeline([("preprocessor", Preprocessor()), ("model", model)]),
        {f"model__{key}": values for key, values in grid.items()},
        scoring=score,
        cv=PredefinedSplit(assign_folds(training, "inner folds", 0, INNER_FOLDS, seed)),
        refit=False,
        error_score="raise",
    ).fit(training.features, training.target)
    return {key: search.best_params_[f"model__{key}"] for key in grid}


def _merit(model: Any, X: Features, y: np.ndarray, n_labels: int) -> float:
    if holds_rankings(y):
        return kendall_tau(y, model.predict(X))
    proba = predict_classes(model, X, n_labels)
    if y.ndim == 1:
        return -brier_score(y, proba)
    return np.mean((proba * y).sum(axis=1))  # the probability of each row's candidate set
