"""Fitting and asking another's estimator, which may be a Pipeline or have no probabilities."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from pelara.arrays import Bools, Floats
from pelara.errors import InputError
from pelara.likelihoods.candidates import CandidateLikelihood

_ROUNDED_AWAY = 1e-15  # Beside a probability this small, the others are rounded to 1.
_MOST_SATURATED = 0.5
_RIDGE = 0.01
# A shift is plain if intercepts save this share of the loss, and this much for each class.
_PLAIN_SHARE, _PLAIN_GAIN = 0.1, 3.0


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
    if scores.shape[1] != len(model.classes_):
        raise InputError("decision_function must return one score per class.")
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

    Scores that are plainly shifted on the model's own rows, as those of an unconverged linear
    model are, get an intercept per class. No map that keeps the classes' order could mend that.
    """

    def __init__(self, model: Any, X: Any, mask: Bools, weights: Floats) -> None:
        scores = decision_scores(model, X)
        self.unit = float(np.ptp(scores, axis=1).mean()) or 1.0
        self.intercepts = np.zeros(scores.shape[1])
        scores, loss = scores.T / self.unit, CandidateLikelihood(mask, weights / weights.mean())

        def objective(parameters: Floats) -> tuple[float, Floats]:
            losses, gradient = loss.evaluate(parameters[0] * scores + parameters[1:, None])
            slopes = np.r_[np.vdot(gradient, scores), gradient.sum(axis=1)]
            return losses.sum() + _RIDGE * parameters @ parameters, slopes + 2 * _RIDGE * parameters

        start, steep = np.r_[1, self.intercepts], [(0.1, None)]
        without, shifted = (
            minimize(objective, start, jac=True, bounds=steep + [free] * len(scores))
            for free in [(0, 0), (None, None)]
        )
        needed = max(_PLAIN_SHARE * without.fun, _PLAIN_GAIN * len(scores))
        if mask.any(axis=0).all() and without.fun - shifted.fun > needed:
            self.intercepts = shifted.x[1:] / shifted.x[0]

    def __call__(self, model: Any, X: Any) -> Floats:
        return softmax(decision_scores(model, X) / self.unit + self.intercepts, axis=1)
