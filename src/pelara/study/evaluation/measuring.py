"""One metric on the predictions for some rows of a data set."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pelara.arrays import Ints
from pelara.errors import InputError
from pelara.metrics.averaging import average
from pelara.study.data.dataset import Dataset
from pelara.study.folds.splits import take
from pelara.study.target_kinds import TARGET_KINDS, Arrays

if TYPE_CHECKING:
    from pelara.study.config.metrics import Metric


def applies(metric: "Metric", dataset: Dataset, arrays: Arrays) -> bool:
    """Whether the data and the predictions hold what the metric takes."""
    has_prediction = metric.needs == "predict" or arrays.get("proba") is not None
    has_truth = getattr(dataset, metric.truth) is not None
    return dataset.task in metric.tasks and has_truth and has_prediction


def measure(
    metric: "Metric", dataset: Dataset, rows: Ints, arrays: Arrays, per_row: bool = False
) -> Any:
    """The metric's value, or NaN if it does not apply. `per_row` needs `metric.per_row`."""
    if not applies(metric, dataset, arrays):
        return np.full(len(rows), np.nan) if per_row else np.nan
    if metric.needs == "predict":
        prediction = TARGET_KINDS[dataset.task].decisions(arrays)
    elif metric.needs == "proba":
        prediction = arrays["proba"]
    elif (n_classes := arrays["proba"].shape[1]) == 2:
        prediction = arrays["proba"][:, 1]
    else:
        raise InputError(f"`needs: positive` is for two classes, and the data has {n_classes}.")
    # Copies, since a user's function may write into its arguments.
    arguments = getattr(dataset, metric.truth)[rows], prediction.copy()
    function = metric.load(dataset.task, take(dataset.cases, rows))
    weights = take(dataset.weights, rows)
    if weights is None:
        return function(*arguments, per_row=True) if per_row else float(function(*arguments))
    if not metric.per_row:
        return float(function(*arguments, sample_weight=weights))
    terms = function(*arguments, per_row=True)
    mean = average(terms, weights, per_row=False)
    if not per_row:
        return mean
    # Linearised, so that their plain mean and its standard error are those of the weighted mean.
    return mean + (terms - mean) * weights / weights[~np.isnan(terms)].mean()
