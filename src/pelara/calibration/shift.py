"""An intercept per class, for predictions that are plainly shifted towards some classes.

A map that keeps the classes' order cannot mend those: of two classes, it leaves 0.5 where it is.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from pelara.arrays import Bools, Floats
from pelara.calibration.maps import Choices, logarithm, normalised
from pelara.likelihoods.candidates import CandidateLikelihood

_RIDGE, _LEAST_SLOPE = 0.01, 0.1
_GAIN_PER_CLASS = 3.0  # In log-likelihood. Chance gives an intercept 0.5.
# Of the misplaced probability, the share that does not cancel within the classes. Balanced class
# weights pass it from about 30 to 70, and the paper's methods on none of its sets.
_ONE_SIDED = 0.4
_LEAST_SAVING = 0.02


class Shift(NamedTuple):
    """softmax(slope * scores + intercepts)."""

    slope: float
    intercepts: Floats

    def __call__(self, scores: Floats) -> Floats:
        return softmax(self.slope * scores + self.intercepts, axis=1)


def prior_shift(choices: Choices) -> Shift | None:
    """Return the shift of the log probabilities, if they were made for other class shares."""
    proba, chosen, _, weights = choices
    errors = proba - normalised((proba + np.finfo(float).tiny) * chosen)
    if np.abs(weights @ errors).sum() <= _ONE_SIDED * (weights @ np.abs(errors)).sum():
        return None
    return fit_shift(logarithm(proba), chosen, weights, _LEAST_SAVING)


def fit_shift(scores: Floats, mask: Bools, weights: Floats, least_saving: float) -> Shift | None:
    """Return the likeliest shift of (n, K) scores, if its intercepts save this share of the loss.

    `mask` holds each row's candidates, and `weights` count observations.
    """
    present, unit = mask.sum(axis=0) > 0, score_unit(scores)
    loss, scaled = CandidateLikelihood(mask[:, present], weights), scores.T[present] / unit

    def objective(parameters: Floats) -> tuple[float, Floats]:
        losses, gradient = loss.evaluate(parameters[0] * scaled + parameters[1:, None])
        slopes = np.r_[np.vdot(gradient, scaled), gradient.sum(axis=1)]
        return losses.sum() + _RIDGE * parameters @ parameters, slopes + 2 * _RIDGE * parameters

    start, rising = np.r_[1, np.zeros(len(scaled))], [(_LEAST_SLOPE, None)]
    without, shifted = (
        minimize(objective, start, jac=True, bounds=rising + [free] * len(scaled))
        for free in [(0, 0), (None, None)]
    )
    if without.fun - shifted.fun <= max(least_saving * without.fun, _GAIN_PER_CLASS * len(scaled)):
        return None
    intercepts = np.full(len(present), shifted.x[1:].min())  # A class without rows is a rare one.
    intercepts[present] = shifted.x[1:]
    return Shift(shifted.x[0] / unit, intercepts)


def score_unit(scores: Floats) -> float:
    return float(np.ptp(scores, axis=1).mean()) or 1.0
