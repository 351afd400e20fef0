"""One metric on one set of predictions."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.metrics.averaging import average
from pelara.study.data.dataset import Dataset
from pelara.study.target_kinds import TARGET_KINDS, Arrays

if TYPE_CHECKING:
    from pelara.study.config.metrics import Metric


class Truth(NamedTuple):
    """What is known of some rows. `proba` holds the probabilities that generated them."""

    target: np.ndarray
    costs: Floats | None = None
    proba: Floats | None = None
    cases: Ints | None = None
    weights: Floats | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> "Truth":
        return cls(dataset.target, dataset.costs, dataset.truth, dataset.cases, dataset.weights)

    def take(self, rows: np.ndarray) -> "Truth":
        parts: list[Any] = [None if part is None else part[rows] for part in self]
        return Truth(*parts)


def applies(metric: "Metric", task: str, truth: Truth, arrays: Arrays) -> bool:
    """Whether the data and the predictions hold what the metric takes."""
    has_prediction = metric.needs == "predict" or arrays.get("proba") is not None
    return task in metric.tasks and getattr(truth, metric.truth) is not None and has_prediction


def measure(
    metric: "Metric", task: str, truth: Truth, arrays: Arrays, per_row: bool = False
) -> Any:
    """The metric's value, or NaN if it does not apply. `per_row` needs `metric.per_row`."""
    if not applies(metric, task, truth, arrays):
        return np.full(len(truth.target), np.nan) if per_row else np.nan
    if metric.needs == "predict":
        prediction = TARGET_KINDS[task].decisions(arrays)
    elif metric.needs == "proba":
        prediction = arrays["proba"]
    elif (n_classes := arrays["proba"].shape[1]) == 2:
        prediction = arrays["proba"][:, 1]
    else:
        raise InputError(f"`needs: positive` is for two classes, and the data has {n_classes}.")
    # A user's function may write into its arguments.
    arguments = getattr(truth, metric.truth).copy(), prediction.copy()
    function = metric.load(task, truth.cases)
    weights = truth.weights
    if weights is None:
        return function(*arguments, per_row=True) if per_row else float(function(*arguments))
    if not metric.per_row:
        return float(function(*arguments, sample_weight=weights.copy()))
    terms = function(*arguments, per_row=True)
    mean = average(terms, weights, per_row=False)
    if not per_row:
        return mean
    # Linearised, so that their plain mean and its standard error are those of the weighted mean.
    return mean + (terms - mean) * weights / weights[~np.isnan(terms)].mean()
