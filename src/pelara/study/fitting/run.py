"""Fitting one method to one training fold, and predicting its test rows."""

import json
import pickle
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from pelara.arrays import Floats
from pelara.study.config.methods import Method
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.features import features_for, with_dates
from pelara.study.fitting.libraries import fit_arguments, prepare
from pelara.study.fitting.timing import stopwatch
from pelara.study.folds.fold import Fold
from pelara.study.folds.seeds import seed_from
from pelara.study.folds.splits import load_splits, take, train_and_test
from pelara.study.folds.supervision import training_set
from pelara.study.target_kinds import TARGET_KINDS, Arrays

# A new process pays 5 to 10 ms for its first call of a library, and more if that imports modules.
# A method that is quick enough for this to show is timed a second time.
_QUICK_SECONDS = 0.04
_QUICK_WITH_IMPORTS = 1.0

Outcome: TypeAlias = tuple[Arrays, dict[str, Any]]  # predictions and measurements


def run_fold(data: Path, splits: Path, fold: Fold, method: Method, threads: int = 1) -> Outcome:
    """Return the predictions for the test rows, and measurements of the fit.

    `threads` is what the job was granted.
    """
    seed = seed_from(fold.dataset, fold.repeat, fold.fold, fold.seed)
    dataset = with_dates(method, Dataset.load(data))
    kind = TARGET_KINDS[dataset.task]
    dataset = kind.with_keys(dataset)
    train, test = train_and_test(dataset, load_splits(splits), fold.fold)
    training = training_set(dataset, train, seed, fold, method.entry.get("supervision"))
    facts = {"data": dataset.digest, "n_train": len(training), "n_test": len(test)}

    # Each way is imported where it is taken, so that an edit of one refits no other.
    if method.kind == "predictions":
        from pelara.study.fitting.imported import read_fold

        arrays = read_fold(method.predictions(fold.dataset), dataset, fold, test)
        return {"rows": test, **arrays}, facts | {"converged": True}
    X_test, cases = dataset.feature_rows(test), take(dataset.cases, test)
    del dataset  # only its two parts are needed from here on
    fit = ready_to_fit(method, training, X_test, seed, threads)
    del training, X_test  # an estimator has its own, encoded copy
    arrays, measured = fit()
    return {"rows": test, **kind.completed(arrays, cases)}, facts | measured


def ready_to_fit(
    method: Method, training: Dataset, X_test: Any, seed: int, threads: int
) -> Callable[[], Outcome]:
    """Tune and encode. The returned call fits and predicts, and holds only the rows it needs."""
    if method.kind == "command":
        from pelara.study.fitting.command import run_command

        return partial(run_command, method, training, X_test, seed, threads)

    random.seed(seed)  # for methods that draw from the global generators
    np.random.seed(seed)  # noqa: NPY002
    chosen: dict[str, Any] = {}
    tuning: dict[str, float] = {}
    if method.tunes:
        from pelara.study.fitting.tuning import best_setting

        with stopwatch("fit") as tuning:
            chosen = best_setting(method, training, seed, threads)

    shown, y, n_labels = TARGET_KINDS[training.task], training.target, len(training.labels)
    groups, weights = training.groups, training.weights
    X, X_test = features_for(method.is_raw, training.features, X_test, shown.keys)

    def build() -> Any:
        return prepare(method.build(seed, chosen), threads)

    def fit_and_predict(model: Any) -> tuple[Floats, dict[str, float]]:
        more = fit_arguments(model, groups, weights)
        with stopwatch("fit") as fitting:
            model.fit(X, y, **more)
        with stopwatch("predict") as asking:
            answer = shown.ask(model, X_test, n_labels)
        return answer, fitting | asking

    def measured() -> Outcome:
        facts: dict[str, Any] = {"chosen": json.dumps(chosen, default=str)} if chosen else {}
        model, n_modules = build(), len(sys.modules)
        with _watching_convergence(facts):
            answer, times = fit_and_predict(model)
        quick = _QUICK_SECONDS if len(sys.modules) == n_modules else _QUICK_WITH_IMPORTS
        arrays = {shown.answer: answer, **shown.ask_further(model, X_test, answer)}
        facts["model_bytes"] = _pickled_size(model)
        if _is_within(times, quick):
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                _, again = fit_and_predict(build())
                times = {key: min(times[key], again[key]) for key in times}
        return arrays, facts | {key: times[key] + tuning.get(key, 0) for key in times}

    return measured


def _is_within(times: dict[str, float], seconds: float) -> bool:
    """By CPU time, which a busy machine leaves alone, unless the method waits, as for a GPU."""
    cpu = times["fit_cpu_seconds"] + times["predict_cpu_seconds"]
    return cpu < seconds and times["fit_seconds"] + times["predict_seconds"] < seconds + 0.25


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
