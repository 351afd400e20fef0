"""Fitting and asking another's estimator, which may be a Pipeline or have no probabilities."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from pelara.arrays import Bools, Floats
from pelara.calibration.shift import fit_shift, score_unit
from pelara.errors import InputError

_ROUNDED_AWAY = 1e-15  # Beside a probability this small, the others are rounded to 1.
_MOST_SATURATED = 0.5
_LEAST_SAVING = 0.1  # Of the loss. Even a converged model's scores gain a little from intercepts.


def weight_arguments(estimator: Any, weights: Any) -> dict[str, Any]:
    """Return the arguments of `fit` that bring the weights, if any, to the last step."""
    if weights is None:
        return {}
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return {f"{name}__{key}": weights for key in weight_arguments(last, weights)}
    return {"sample_weight": weights}


def takes_weights(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return takes_weights(estimator[-1])
    return has_fit_parameter(estimator, "sample_weight")


def decision_scores(model: Any, X: Any) -> Floats:
    """Return a score per class, (n, K), also where two classes share one."""
    scores = np.asarray(model.decision_function(X), np.float64)
    scores = np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores
    last = model[-1] if isinstance(model, Pipeline) else model
    by_pair = scores.shape[1] > 2 and getattr(last, "decision_function_shape", "") == "ovo"
    if by_pair or scores.shape[1] != len(model.classes_):
        raise InputError("decision_function must return one score per class, not per pair.")
    return scores


def needs_scores(model: Any, sample: Any) -> bool:
    """Whether only the decision scores tell these rows apart."""
    if not (hasattr(model, "predict_proba") and hasattr(model, "decision_function")):
        return hasattr(model, "decision_function")
    runners_up = np.sort(model.predict_proba(sample), axis=1)[:, -2]
    return bool(np.mean(runners_up < _ROUNDED_AWAY) > _MOST_SATURATED)


def plain_probabilities(model: Any, X: Any) -> Floats:
    return np.asarray(model.predict_proba(X), np.float64)


class ScoreLink:
    """Turns a model's decision scores into rough probabilities, whatever their size.

    Each fit of an unconverged linear model is shifted in its own way, which only its own rows show.
    """

    def __init__(self, model: Any, X: Any, mask: Bools, weights: Floats) -> None:
        scores = decision_scores(model, X)
        self.unit = score_unit(scores)
        shift = fit_shift(scores, mask, weights / weights.mean(), _LEAST_SAVING)
        self.offsets = 0 if shift is None else shift.intercepts / shift.slope

    def __call__(self, model: Any, X: Any) -> Floats:
        return softmax((decision_scores(model, X) + self.offsets) / self.unit, axis=1)
