"""Made-up studies, whose scores the tests choose."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pelara.study.config.loading import load_config
from pelara.study.evaluation.results import Predictions, StudyResults

STUDIES = load_config(Path(__file__).parents[2], {}).studies.values()
BUILT_IN = {name: method.entry for study in STUDIES for name, method in study.methods.items()}


def summary(task):
    return {
        "task": task,
        "source": "made-up.csv",
        "format": "csv",
        "sha256": "5e" * 32,
        "citation": None,
        "rows": 300,
        "features": 2,
        "sparse": False,
        "column_types": {"numeric": 1, "categorical": 1},
        "columns": [
            {"name": "age", "type": "numeric", "missing": 4, "levels": None},
            {"name": "town", "type": "categorical", "missing": 0, "levels": 5},
        ],
        "labels": ["a", "b", "c"],
        "class_counts": [100, 150, 50] if task == "classification" else None,
        "rankings": {"incomplete": 0, "tied": 7} if task == "ranking" else None,
        "groups": None,
        "folds": None,
        "read_as": ["Cells are separated by semicolons."],
        "left_out": ["2 rows have no target."],
        "baseline": {"brier": 0.6},
    }


def predictions(task, method, rng):
    """Calibrated probabilities of three labels."""
    skills = rng.normal(scale=1.5, size=(1500, 3))
    proba = np.exp(skills) / np.exp(skills).sum(axis=1, keepdims=True)
    drawn = skills + rng.gumbel(size=skills.shape)
    folds = {"repeat": np.arange(1500) // 750, "fold": np.arange(1500) % 5}
    if task == "classification":
        return Predictions(drawn.argmax(axis=1), proba, **folds)
    target, positions = ((-values).argsort().argsort() + 1.0 for values in (drawn, skills))
    reliability = proba.max(axis=1) if method == "lr-gmm" else None
    return Predictions(target, proba, positions, reliability, **folds)


def made_up_study(*tables, task="classification", missing=(0.0,), train_rows=(0,), **keys):
    """A study of five folds with these means; each table has data sets as rows, methods as columns.

    The means serve as both Brier score and tau. A second table holds ranking sets.
    """
    rng = np.random.default_rng(0)
    rows, datasets = [], {}
    for table, own_task in zip(tables, (task, "ranking"), strict=False):
        datasets |= {name: summary(own_task) for name in table.index}
        for ((dataset, method), mean), rate, size in product(
            table.stack().items(), missing, train_rows
        ):
            noise = rng.normal(scale=0.05 * mean, size=5)
            for fold, value in enumerate(mean + noise - noise.mean()):
                brier = value * (1 + 30 / size if size else 1)
                metrics = {"brier": brier, "log_loss": 2 * brier, "calibration_error": brier / 9}
                if own_task == "ranking":
                    metrics = {"brier": brier, "tau": value - rate / 10}
                if dataset.startswith("synthetic"):
                    metrics["truth_error"] = brier / 10
                setting = {"dataset": dataset, "method": method, "repeat": 0, "fold": fold}
                setting |= {"missing": rate, "train_rows": size}
                outcome = {"status": "ok", "message": "", "converged": True, "model_bytes": 2500}
                outcome |= {"fit_seconds": 0.01 * 2 ** table.columns.get_loc(method)}
                outcome |= {"predict_seconds": 0.001, "n_train": size or 240, "n_test": 60}
                rows.append(setting | outcome | metrics)
    return StudyResults(
        name="made-up",
        study=keys,
        methods={
            name: dict(BUILT_IN.get(name, {"estimator": "some.Model"}))
            for table in tables
            for name in table
        },
        datasets=datasets,
        provenance={"seed": 7, "versions": {"numpy": "2.0"}, "hardware": {"processor": "abacus"}},
        scores=pd.DataFrame(rows),
        predictions=lambda name, method, missing=0: predictions(
            datasets[name]["task"], method, rng
        ),
    )


def fail_folds(results, query, message="ValueError: boom"):
    scores = results.scores
    chosen = scores.eval(query)
    scores.loc[chosen, ["status", "message"]] = "error", message
    scores.loc[chosen, scores.columns.intersection(["brier", "tau", "fit_seconds"])] = np.nan
    return results


@pytest.fixture(scope="session")
def study():
    return made_up_study


@pytest.fixture(scope="session")
def fail():
    return fail_folds
