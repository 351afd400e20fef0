"""Fitting one method to one training fold, and predicting its test rows."""

import pickle
import random
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba.core.event import install_timer
from sklearn.exceptions import ConvergenceWarning

from pelara.arrays import Features, Floats
from pelara.rankings import from_scores
from pelara.study.config.methods import Method
from pelara.study.data.dataset import Dataset
from pelara.study.fitting import predict, tuning
from pelara.study.fitting.preprocessing import Preprocessor
from pelara.study.folds.fold import Fold
from pelara.study.folds.seeds import seed_from
from pelara.study.folds.supervision import holds_rankings, training_view


def run_fold(
    data: Path, splits: Path, fold: Fold, method: Method
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the predictions for the test rows, and measurements of the fit."""
    seed = seed_from(fold.dataset, fold.repeat, fold.fold, fold.seed)
    dataset, is_test = Dataset.load(data), np.load(splits) == fold.fold
    test = np.flatnonzero(is_test)
    rows, y = training_view(
        dataset.target,
        np.flatnonzero(~is_test),
        seed,
        missing=fold.missing,
        train_rows=fold.train_rows,
        supervision=method.entry.get("supervision"),
    )
    task, labels = dataset.task, dataset.labels
    groups = None if dataset.groups is None else dataset.groups[rows]
    X, X_test = dataset.feature_rows(rows), dataset.feature_rows(test)
    del dataset  # a large table should be in memory once

    random.seed(seed)  # for methods that draw from the global generators
    np.random.seed(seed)  # noqa: NPY002
    model = method.build(seed)
    facts: dict[str, Any] = {"n_train": len(rows), "n_test": len(test)}
    if "grid" in method.entry:
        with _timed(facts, "fit_seconds"):
            best = tuning.best_setting(
                model, method.grid(), seed, Dataset(task, X, y, labels, groups)
            )
        model.set_params(**best)

    preprocessor = Preprocessor().fit(X)
    X, X_test = preprocessor.transform(X), preprocessor.transform(X_test)
    with _timed(facts, "fit_seconds"), _watching_convergence(facts):
        model.fit(X, y)
    ask = _ask_ranker if holds_rankings(y) else _ask_classifier
    arrays = ask(model, X_test, len(labels), facts)
    if task == "ranking" and "positions" not in arrays:
        arrays["positions"] = from_scores(arrays["proba"])
    facts["model_bytes"] = _pickled_size(model)
    return {"rows": test, **arrays}, facts


def _ask_classifier(
    model: Any, X: Features, n_labels: int, facts: dict[str, Any]
) -> dict[str, Floats]:
    with _timed(facts, "predict_seconds"):
        proba = predict.predict_classes(model, X, n_labels)
    predict.check_class_order(model, X, proba)
    return {"proba": proba}


def _ask_ranker(model: Any, X: Features, n_labels: int, facts: dict[str, Any]) -> dict[str, Floats]:
    with _timed(facts, "predict_seconds"):
        positions = predict.predict_rankings(model, X, n_labels)
    return {"positions": positions, **predict.ranker_extras(model, X, n_labels)}


@contextmanager
def _timed(facts: dict[str, Any], key: str) -> Iterator[None]:
    """Add the block's wall time, less the time in which numba compiles or loads its kernels."""
    compiling: list[float] = []
    with install_timer("numba:compiler_lock", compiling.append):
        start = time.perf_counter()
        yield
        elapsed = time.perf_counter() - start
    facts[key] = facts.get(key, 0) + elapsed - sum(compiling)


@contextmanager
def _watching_convergence(facts: dict[str, Any]) -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", ConvergenceWarning)
        yield
    facts["converged"] = not any(issubclass(w.category, ConvergenceWarning) for w in caught)
    for warning in caught:
        print(f"{warning.category.__name__}: {warning.message}", file=sys.stderr)


def _pickled_size(model: Any) -> float:
    """Count the bytes without keeping them. NaN for a model that cannot be pickled."""
    sizes: list[int] = []
    counter = SimpleNamespace(write=lambda chunk: sizes.append(memoryview(chunk).nbytes))
    try:
        pickle.dump(model, counter, protocol=5)
    except Exception:
        return np.nan
    return sum(sizes)
