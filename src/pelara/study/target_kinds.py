"""All in which one kind of target differs from another, from the split to the score.

A data set declares its task, and `supervision` the kind that a method is shown. A new task is a
class here, with its metrics in `config/metrics.py` and its name in the schema.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.rankings import from_scores
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.item_metrics import first_shares
from pelara.study.fitting.checks import (
    InvalidPredictionError,
    check_class_order,
    finite,
    probabilities,
    require_attributes,
)
from pelara.study.fitting.features import free_names

Arrays: TypeAlias = dict[str, np.ndarray]  # predictions by name, such as `proba`, a row per row

_LAST = np.finfo(float).max  # the mean cost of a label that was never observed
_WRITTEN_TOLERANCE = 0.011  # for the sum of a file's rounded probabilities


class TargetKind(ABC):
    answer: str  # the predictions that every method must give
    keys: tuple[str, ...] = ()  # columns that a method gets before the features, as they are

    @abstractmethod
    def strata(self, target: np.ndarray) -> Ints:
        """What folds are balanced by, counted from 0."""

    @abstractmethod
    def ask(self, model: Any, X: Any, n_labels: int) -> Floats:
        """A fitted model's `answer`. This is what counts as its time to predict."""

    @abstractmethod
    def baseline(self, dataset: Dataset, train: Ints, test: Ints) -> Arrays:
        """What the training rows suggest for the test rows, whatever their features."""

    @abstractmethod
    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        """The target in a table. A column for each label is named by the format `name`."""

    def with_keys(self, dataset: Dataset) -> Dataset:
        """The data set with the `keys` among its features."""
        return dataset

    def ask_further(self, model: Any, X: Any, answer: Floats) -> Arrays:
        """What else the model offers."""
        return {}

    def completed(self, arrays: Arrays, cases: Ints | None) -> Arrays:
        """Add the predictions that follow from the others."""
        return arrays

    def decisions(self, arrays: Arrays) -> np.ndarray:
        """The predictions in the form of the target, for a metric with `needs: predict`."""
        return arrays["positions"]

    def predicted_labels(self, labels: list[str]) -> list[str]:
        """What the columns of a table of predictions stand for."""
        return labels

    def checked(self, key: str, values: Floats, source: str) -> Floats:
        """Predictions from such a table, unless they cannot be right."""
        if key == "proba":
            return probabilities(values, values.shape, source, _WRITTEN_TOLERANCE)
        return finite(values, values.shape, source)


class Classes(TargetKind):
    """Indices into the labels, shape (n,)."""

    answer = "proba"

    def strata(self, target: np.ndarray) -> Ints:
        return target

    def ask(self, model: Any, X: Any, n_labels: int) -> Floats:
        """A class absent from training gets 0."""
        require_attributes(model, "predict_proba", "classes_")
        classes = np.asarray(model.classes_)
        if np.isin(np.arange(n_labels), classes).sum() != len(classes):
            raise InvalidPredictionError("classes_ must list the values of y, each of them once.")
        proba, shape = np.zeros((X.shape[0], n_labels)), (X.shape[0], len(classes))
        proba[:, classes.astype(int)] = probabilities(model.predict_proba(X), shape)
        return proba

    def baseline(self, dataset: Dataset, train: Ints, test: Ints) -> Arrays:
        counts = np.bincount(dataset.target[train], _weights(dataset, train), len(dataset.labels))
        return {"proba": np.tile(counts / counts.sum(), (len(test), 1))}

    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        return {"target": np.array(labels, dtype=object)[target]}

    def ask_further(self, model: Any, X: Any, answer: Floats) -> Arrays:
        check_class_order(model, X)
        return {}

    def decisions(self, arrays: Arrays) -> np.ndarray:
        return arrays["proba"].argmax(axis=1)


class CandidateSets(Classes):
    """A mask of the labels among which the class is, shape (n, K). Only ever trained on."""

    def strata(self, target: np.ndarray) -> Ints:
        return target.argmax(axis=1)

    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        return dict(zip(map(name.format, labels), target.T.astype(int), strict=True))


class Rankings(TargetKind):
    """Positions of the labels, shape (n, K): 1 is best, and NaN is unobserved."""

    answer = "positions"

    def strata(self, target: np.ndarray) -> Ints:
        return np.nan_to_num(target, nan=np.inf).argmin(axis=1)

    def ask(self, model: Any, X: Any, n_labels: int) -> Floats:
        return finite(model.predict(X), (X.shape[0], n_labels), "predict")

    def baseline(self, dataset: Dataset, train: Ints, test: Ints) -> Arrays:
        """The order of the mean costs or positions, and each label's share of the first places."""
        target, weights = dataset.target[train], _weights(dataset, train)
        is_first = target == np.fmin.reduce(target, axis=1, keepdims=True)
        firsts = weights @ (is_first / np.maximum(is_first.sum(axis=1, keepdims=True), 1))
        costs = target if dataset.costs is None else dataset.costs[train]
        merits = -np.ma.filled(np.ma.average(np.ma.masked_invalid(costs), 0, weights), _LAST)
        row = {"positions": from_scores(merits[None]), "proba": firsts / firsts.sum()}
        return {key: np.tile(values, (len(test), 1)) for key, values in row.items()}

    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        return dict(zip(map(name.format, labels), target.T, strict=True))

    def ask_further(self, model: Any, X: Any, answer: Floats) -> Arrays:
        extras = {}
        if hasattr(model, "predict_proba"):
            extras["proba"] = probabilities(model.predict_proba(X), answer.shape)
        if hasattr(model, "predict_reliability"):
            reliability = model.predict_reliability(X)
            extras["reliability"] = finite(reliability, (len(answer),), "predict_reliability")
        return extras

    def completed(self, arrays: Arrays, cases: Ints | None) -> Arrays:
        if "positions" in arrays or "proba" not in arrays:
            return arrays
        return arrays | {"positions": from_scores(arrays["proba"])}


class Items(TargetKind):
    """A long table: each row's position in its case, shape (n,). NaN is unobserved."""

    answer = "proba"
    keys = ("case", "item")

    def strata(self, target: np.ndarray) -> Ints:
        return np.zeros(len(target), np.intp)

    def ask(self, model: Any, X: Any, n_labels: int) -> Floats:
        require_attributes(model, "predict_proba")
        return finite(model.predict_proba(X), (len(X),), "predict_proba")

    def baseline(self, dataset: Dataset, train: Ints, test: Ints) -> Arrays:
        """Each item's first places over those that chance would give it, with one added to both."""
        assert dataset.cases is not None and dataset.items is not None
        train = train[~np.isnan(dataset.target[train])]
        cases, items = dataset.cases[train], dataset.items[train]
        won = np.bincount(items, first_shares(dataset.target[train], cases), len(dataset.labels))
        expected = np.bincount(items, 1 / np.bincount(cases)[cases], len(dataset.labels))
        strengths = (won + 1) / (expected + 1)
        return self.completed({"proba": strengths[dataset.items[test]]}, dataset.cases[test])

    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        return {"target": target}

    def with_keys(self, dataset: Dataset) -> Dataset:
        table: Any = dataset.features
        table = table.set_axis(free_names(table.columns, self.keys), axis=1)
        table.insert(0, "item", pd.Categorical.from_codes(dataset.items, dataset.labels))
        table.insert(0, "case", dataset.cases)
        return replace(dataset, features=table)

    def completed(self, arrays: Arrays, cases: Ints | None) -> Arrays:
        assert cases is not None
        if "proba" not in arrays:
            return arrays
        totals = np.bincount(cases, arrays["proba"])[cases]
        if arrays["proba"].min() < 0 or not totals.all():
            raise InvalidPredictionError("The probabilities of a case are negative, or all 0.")
        proba = arrays["proba"] / totals  # as if a draw could not happen
        positions = pd.Series(-proba).groupby(cases).rank(method="dense").to_numpy()
        return arrays | {"proba": proba, "positions": positions}

    def predicted_labels(self, labels: list[str]) -> list[str]:
        return ["first"]

    def checked(self, key: str, values: Floats, source: str) -> Floats:
        return finite(values[:, 0], (len(values),), source)


def _weights(dataset: Dataset, rows: Ints) -> Floats:
    return np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]


TARGET_KINDS: dict[str, TargetKind] = {
    "classification": Classes(),
    "ranking": Rankings(),
    "items": Items(),
    "candidates": CandidateSets(),
}
