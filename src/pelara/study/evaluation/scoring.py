"""Scores of stored predictions. To add a metric, add a line to `measure`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pelara import metrics
from pelara.arrays import Floats
from pelara.study.data.dataset import Dataset
from pelara.study.folds.fold import Fold
from pelara.study.storage import failures
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.predictions import load_predictions

_ALWAYS_PRESENT = ("fit_seconds", "predict_seconds", "model_bytes", "n_train", "n_test")


def measure(
    target: np.ndarray, proba: Floats | None, positions: Floats | None, truth: Floats | None
) -> dict[str, float]:
    """Every metric that applies to one fold's predictions."""
    scores = {}
    if positions is None:
        scores["brier"] = metrics.brier_score(target, proba)
        scores["log_loss"] = metrics.log_loss(target, proba)
        scores["accuracy"] = metrics.accuracy(target, proba)
        scores["calibration_error"] = metrics.calibration_error(target, proba)
    else:
        scores["tau"] = metrics.kendall_tau(target, positions)
        scores["tau_x"] = metrics.tau_x(target, positions)
        scores["spearman"] = metrics.spearman_rho(target, positions)
        if proba is not None:
            scores["brier"] = metrics.top_label_brier(target, proba)
    if truth is not None and proba is not None:
        scores["truth_error"] = ((proba - truth) ** 2).sum(axis=1).mean()
    return scores


def score_folds(data: Path, folds: list[tuple[str, Fold, Path]], destination: Path) -> None:
    """Write one row for each (method, fold, predictions) of a data set, failed or not."""
    dataset = Dataset.load(data)
    rows = [
        {
            "method": method,
            "repeat": fold.repeat,
            "fold": fold.fold,
            "missing": fold.missing,
            "train_rows": fold.train_rows,
            **_outcome(dataset, path),
            "predictions": str(path),
        }
        for method, fold, path in folds
    ]
    table = pd.DataFrame(rows)
    headline = "tau" if dataset.task == "ranking" else "brier"
    for column in (*_ALWAYS_PRESENT, headline):
        table[column] = table.get(column, np.nan)
    table.attrs = dataset.summary | {"task": dataset.task, "labels": dataset.labels}
    with atomic_path(destination) as partial:
        table.to_parquet(partial)


def _outcome(dataset: Dataset, path: Path) -> dict[str, Any]:
    if not path.exists() and (failure := failures.latest(path)):
        return {**failure, "converged": False, "environment": None}
    arrays, facts = load_predictions(path)
    rows = arrays["rows"]
    truth = None if dataset.truth is None else dataset.truth[rows]
    scores = measure(dataset.target[rows], arrays.get("proba"), arrays.get("positions"), truth)
    facts["environment"] = json.dumps(facts["environment"])
    return {"status": "ok", "message": "", **facts, **scores}
