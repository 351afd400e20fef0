"""All in which one kind of target differs from another, from the split to the score.

A data set declares its task, and `supervision` the kind that a method is shown. A new task is a
class here, with its metrics in `config/metrics.py` and its name in the schema.
"""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.rankings import from_scores
from pelara.study.fitting import predict

Arrays: TypeAlias = dict[str, np.ndarray]  # predictions by name, such as `proba`, a row per row


class TargetKind(ABC):
    answer: str  # the predictions that every method must give

    @abstractmethod
    def strata(self, target: np.ndarray) -> Ints:
        """What folds are balanced by, counted from 0."""

    @abstractmethod
    def ask(self, model: Any, X: Any, n_labels: int) -> Floats:
        """A fitted model's `answer`. This is what counts as its time to predict."""

    @abstractmethod
    def ask_further(self, model: Any, X: Any, answer: Floats) -> Arrays:
        """What else the model offers."""

    @abstractmethod
    def checked(self, answer: Floats, source: str) -> Floats:
        """An `answer` that was read from a file, unless it cannot be one."""

    @abstractmethod
    def decisions(self, arrays: Arrays) -> np.ndarray:
        """The predictions in the form of the target, for a metric with `needs: predict`."""

    @abstractmethod
    def baseline(self, target: np.ndarray, n_labels: int, costs: Floats | None) -> Arrays:
        """The one prediction for all rows that these training rows suggest."""

    @abstractmethod
    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        """The target in a table. A column for each label is named by the format `name`."""

    def completed(self, arrays: Arrays) -> Arrays:
        """Add the `answer` if it follows from the other predictions."""
        return arrays


class Classes(TargetKind):
    """Indices into the labels, shape (n,)."""

    answer = "proba"

    def strata(self, target: np.ndarray) -> Ints:
        return target

    def ask(self, model: Any, X: Any, n_labels: int) -> Floats:
        return predict.predict_classes(model, X, n_labels)

    def ask_further(self, model: Any, X: Any, answer: Floats) -> Arrays:
        predict.check_class_order(model, X, answer)
        return {}

    def checked(self, answer: Floats, source: str) -> Floats:
        return predict.written_probabilities(answer, source)

    def decisions(self, arrays: Arrays) -> np.ndarray:
        return arrays["proba"].argmax(axis=1)

    def baseline(self, target: np.ndarray, n_labels: int, costs: Floats | None) -> Arrays:
        return {"proba": np.bincount(target, minlength=n_labels)[None] / len(target)}

    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        return {"target": np.array(labels, dtype=object)[target]}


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

    def ask_further(self, model: Any, X: Any, answer: Floats) -> Arrays:
        return predict.ranker_extras(model, X, answer.shape[1])

    def checked(self, answer: Floats, source: str) -> Floats:
        return predict.finite(answer, answer.shape, source)

    def decisions(self, arrays: Arrays) -> np.ndarray:
        return arrays["positions"]

    def baseline(self, target: np.ndarray, n_labels: int, costs: Floats | None) -> Arrays:
        """The order of the mean costs or positions, and each label's share of the first places."""
        is_first = target == np.fmin.reduce(target, axis=1, keepdims=True)
        firsts = (is_first / np.maximum(is_first.sum(axis=1, keepdims=True), 1)).sum(axis=0)
        means = np.ma.masked_invalid(target if costs is None else costs).mean(axis=0)
        merits = -means.filled(np.finfo(float).max)
        return {"positions": from_scores(merits[None]), "proba": firsts[None] / firsts.sum()}

    def columns(self, target: np.ndarray, labels: list[str], name: str) -> dict[str, np.ndarray]:
        return dict(zip(map(name.format, labels), target.T, strict=True))

    def completed(self, arrays: Arrays) -> Arrays:
        if "positions" in arrays or "proba" not in arrays:
            return arrays
        return arrays | {"positions": from_scores(arrays["proba"])}


TARGET_KINDS: dict[str, TargetKind] = {
    "classification": Classes(),
    "ranking": Rankings(),
    "candidates": CandidateSets(),
}
