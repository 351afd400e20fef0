"""Sharpening one member's scores, and pooling several, by their likelihood on held-out rows.

The pool's scores are sum_m w_m s_m with w >= 0, so its skills are a weighted geometric mean.
"""

from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.optimize import minimize

from pelara.arrays import Floats, Ints

# Held-out rows without a mistake would ask for infinite confidence. Charging for the size of the
# scores acts like this many more rows with a random label, as Platt's smoothed targets do.
_DOUBT = 0.5
_PULL_TO_EQUAL = 2.0
_LOG_SIZE_RANGE = (-7, 9)  # Of sharpened scores: from next to uniform to next to certain.


class Loss(Protocol):
    """The part of `Likelihood` that needs no curvature. `n_labels` counts the scores."""

    n_labels: int

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]: ...

    def take(self, rows: Ints) -> Self: ...


class Sharpness(NamedTuple):
    factor: float
    loss: float


def fit_sharpness(scores: Floats, loss: Loss) -> Sharpness:
    """Return the best factor for the scores, which is one over the temperature."""
    size = _size(scores)
    if size < 1e-9:
        return Sharpness(0.0, float(loss.evaluate(scores)[0].sum()))

    def objective(log_factor: Floats) -> tuple[float, Floats]:
        factor = np.exp(log_factor[0])
        losses, gradient = loss.evaluate(factor / size * scores)
        value = losses.sum() + _DOUBT * factor
        slope = np.vdot(gradient, scores) / size + _DOUBT
        # On logarithmic axes, one tolerance serves any number of rows.
        return np.log(value), np.array([factor * slope / value])

    bounds = [_LOG_SIZE_RANGE]
    result = minimize(objective, [0.5], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4)
    return Sharpness(float(np.exp(result.x[0]) / size), float(np.exp(result.fun)))


def fit_blend(members: Floats, loss: Loss) -> tuple[Floats, Floats]:
    """Return each member's sharpness, and its weight in the pool of the sharpened members.

    `members` has shape (M, scores, n). The pull to equal weights matters only on little data.
    """
    factors = np.array([fit_sharpness(scores, loss).factor for scores in members])
    sizes = factors * [_size(scores) for scores in members]
    flat, equal = members.reshape(len(members), -1), np.full(len(members), 1 / len(members))

    def objective(weights: Floats) -> tuple[float, Floats]:
        losses, gradient = loss.evaluate(((weights * factors) @ flat).reshape(members.shape[1:]))
        gap = weights - equal
        value = losses.sum() + _DOUBT * sizes @ weights + _PULL_TO_EQUAL * gap @ gap
        slopes = factors * (flat @ gradient.ravel()) + _DOUBT * sizes + 2 * _PULL_TO_EQUAL * gap
        return value, slopes

    bounds = [(0, None)] * len(members)
    result = minimize(objective, equal, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    return factors, result.x


def _size(scores: Floats) -> float:
    """Return the mean distance of the scores from their row's mean, or from 0 for a lone score."""
    return float(np.abs(scores - scores.mean(axis=0) if len(scores) > 1 else scores).mean())
