"""The study's metrics beyond those of `pelara.metrics`, for predictions that have been checked.

They equal their namesakes in scikit-learn. With its AUC, balanced accuracy or F1 score, scoring
folds of 100 rows takes 4.5, 1.9 and 2.5 times as long.
"""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from pelara.arrays import Floats, Ints
from pelara.metrics.averaging import average


def auc(y: Ints, proba: Floats, sample_weight: Floats | None = None) -> float:
    """Area under the ROC curve of each class against the rest, averaged over the classes in y."""
    classes = np.flatnonzero(np.bincount(y))
    if len(classes) < 2:
        return np.nan
    areas, weights = [], np.ones(len(y)) if sample_weight is None else sample_weight
    # With two classes, one column says all, and the other may have rounded its small values away.
    for label in classes[1:] if proba.shape[1] == 2 else classes:
        order = np.argsort(proba[:, label])
        column, is_label = proba[order, label], y[order] == label
        others_below = np.concatenate([[0], np.cumsum(weights[order] * ~is_label)])
        places = (column.searchsorted(column[is_label], side) for side in ("left", "right"))
        beaten = sum(others_below[place] for place in places) / 2
        areas.append(np.average(beaten, weights=weights[order][is_label]) / others_below[-1])
    return float(np.mean(areas))


def balanced_accuracy(y: Ints, predicted: Ints, sample_weight: Floats | None = None) -> float:
    """Mean recall of the classes in y."""
    hits, actual, _ = _counts(y, predicted, sample_weight)
    return float(np.mean(hits[actual > 0] / actual[actual > 0]))


def macro_f1(y: Ints, predicted: Ints, sample_weight: Floats | None = None) -> float:
    """Mean F1 score of the classes that occur or are predicted."""
    hits, actual, claimed = _counts(y, predicted, sample_weight)
    both = actual + claimed
    return float(np.mean(2 * hits[both > 0] / both[both > 0]))


def top_k_accuracy(y: Ints, proba: Floats, k: int, per_row: bool = False) -> Any:
    """Share of rows whose class is among the k most probable. Tied classes share their places."""
    own = proba[np.arange(len(y)), y, None]
    ahead, level = (proba > own).sum(axis=1), (proba == own).sum(axis=1)
    return average(np.clip((k - ahead) / level, 0, 1), None, per_row)


def ndcg(truth: Floats, positions: Floats, per_row: bool = False) -> Any:
    """Normalised discounted cumulative gain among the observed labels.

    A label's gain is the number of labels that the truth puts behind it, and place i counts
    1 / log2(1 + i). Labels that the prediction ties share their places.
    """
    observed = ~np.isnan(truth)
    gains = observed.sum(axis=1, keepdims=True) - _places(truth, observed, "max")
    gains = np.where(observed, gains, 0)
    discounts = 1 / np.log2(np.arange(truth.shape[1]) + 2)
    up_to = np.concatenate([[0], np.cumsum(discounts)])
    before, last = _places(positions, observed, "min") - 1, _places(positions, observed, "max")
    reached = (gains * (up_to[last] - up_to[before]) / (last - before)).sum(axis=1)
    ideal = np.sort(gains)[:, ::-1] @ discounts
    return average(reached / np.where(ideal > 0, ideal, np.nan), None, per_row)


def regret(costs: Floats, positions: Floats, per_row: bool = False) -> Any:
    """Cost of the label put first above the least cost, among the labels whose cost is known.

    Labels that tie for first count equally.
    """
    positions = np.where(np.isnan(costs), np.nan, positions)
    is_first = positions == np.fmin.reduce(positions, axis=1, keepdims=True)
    paid = np.where(is_first, costs, 0).sum(axis=1) / np.maximum(is_first.sum(axis=1), 1)
    return average(paid - np.fmin.reduce(costs, axis=1), None, per_row)


def truth_error(truth: Floats, proba: Floats, per_row: bool = False) -> Any:
    """Squared distance from the probabilities that generated the data."""
    return average(((proba - truth) ** 2).sum(axis=1), None, per_row)


def _counts(y: Ints, predicted: Ints, weights: Floats | None) -> list[np.ndarray]:
    """By class: the rows that were rightly given it, that have it, and that were given it."""
    size = max(y.max(), predicted.max()) + 1
    hits = np.where(y == predicted, y, size)
    return [np.bincount(each, weights, size)[:size] for each in (hits, y, predicted)]


def _places(positions: Floats, observed: np.ndarray, ties: str) -> Ints:
    return rankdata(np.where(observed, positions, np.inf), ties, axis=1).astype(np.intp)
