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
from pelara.study.fitting import predict
from pelara.study.fitting.features import free_names

Arrays: TypeAlias = dict[str, np.ndarray]  # predictions by name, such as `proba`, a row per row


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
            return predict.written_probabilities(values, source)
        return predict.finite(values, values.shape, source)


class Classes(TargetKind):
    """Indices into the labels, shape (n,)."""

    answer = "proba"

    def strata(self, target: np.ndarray) -> Ints:
        return target

    def ask(self, model: Any, X: Any, n_labels: int) -> Floats:
        return predict.predict_classes(model, X, n_labels)

    def baseline(self, dataset: Dataset, train: Ints, test: Ints) -> Arrays:
        shares = np.bincount(dataset.target[train], minlength=len(dataset.labels)) / len(train)
        return {"proba": np.tile(shares, (len(test), 1))}

    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        return {"target": np.array(labels, dtype=object)[target]}

    def ask_further(self, model: Any, X: Any, answer: Floats) -> Arrays:
        predict.check_class_order(model, X, answer)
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
        return predict.predict_rankings(model, X, n_labels)

    def baseline(self, dataset: Dataset, train: Ints, test: Ints) -> Arrays:
        """The order of the mean costs or positions, and each label's share of the first places."""
        target = dataset.target[train]
        is_first = target == np.fmin.reduce(target, axis=1, keepdims=True)
        firsts = (is_first / np.maximum(is_first.sum(axis=1, keepdims=True), 1)).sum(axis=0)
        costs = target if dataset.costs is None else dataset.costs[train]
        merits = -np.ma.masked_invalid(costs).mean(axis=0).filled(np.finfo(float).max)
        row = {"positions": from_scores(merits[None]), "proba": firsts / firsts.sum()}
        return {key: np.tile(values, (len(test), 1)) for key, values in row.items()}

    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        return dict(zip(map(name.format, labels), target.T, strict=True))

    def ask_further(self, model: Any, X: Any, answer: Floats) -> Arrays:
        return predict.ranker_extras(model, X, answer.shape[1])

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
        return predict.predict_items(model, X)

    def baseline(self, dataset: Dataset, train: Ints, test: Ints) -> Arrays:
        """Each item's first places over those that chance would give it, with one added to both."""
        assert dataset.cases is not None and dataset.items is not None
        train = train[~np.isnan(dataset.target[train])]
        cases, items = dataset.cases[train], dataset.items[train]
        positions = pd.Series(dataset.target[train])
        is_first = (positions == positions.groupby(cases).transform("min")).to_numpy()
        won, expected = (
            np.bincount(items, part / np.bincount(cases, part)[cases], len(dataset.labels))
            for part in (is_first, np.ones(len(train)))
        )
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
        proba = predict.shares_of_cases(arrays["proba"], cases)
        positions = pd.Series(-proba).groupby(cases).rank(method="dense").to_numpy()
        return arrays | {"proba": proba, "positions": positions}

    def predicted_labels(self, labels: list[str]) -> list[str]:
        return ["first"]

    def checked(self, key: str, values: Floats, source: str) -> Floats:
        return predict.finite(values[:, 0], (len(values),), source)


TARGET_KINDS: dict[str, TargetKind] = {
    "classification": Classes(),
    "ranking": Rankings(),
    "items": Items(),
    "candidates": CandidateSets(),
}
