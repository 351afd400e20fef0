"""The factor by which scores should be multiplied, judged by their likelihood on held-out rows."""

from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.optimize import minimize

from pelara.arrays import Floats, Ints

# Held-out rows without a mistake would ask for infinite confidence. Charging for the size of the
# scores acts like this many more rows with a random label, as Platt's smoothed targets do.
DOUBT = 0.5
_HALF_TRUSTED_GAIN = 6.0
_LOG_SIZE_RANGE = (-7, 9)  # Of sharpened scores: from next to uniform to next to certain.


class Criterion(Protocol):
    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]: ...


class Loss(Criterion, Protocol):
    """The part of `Likelihood` that needs no curvature. `n_labels` counts the scores."""

    n_labels: int

    def take(self, rows: Ints) -> Self: ...


class Sharpness(NamedTuple):
    factor: float
    loss: float


def fit_sharpness(scores: Floats, loss: Criterion) -> Sharpness:
    """Return the best factor for the scores, which is one over the temperature."""
    size = size_of(scores)
    if size < 1e-9:
        return Sharpness(0.0, float(loss.evaluate(scores)[0].sum()))

    def objective(log_factor: Floats) -> tuple[float, Floats]:
        factor = np.exp(log_factor[0])
        losses, gradient = loss.evaluate(factor / size * scores)
        value = losses.sum() + DOUBT * factor
        slope = np.vdot(gradient, scores) / size + DOUBT
        # On logarithmic axes, one tolerance serves any number of rows.
        return np.log(value), np.array([factor * slope / value])

    bounds = [_LOG_SIZE_RANGE]
    result = minimize(objective, [0.5], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4)
    return Sharpness(float(np.exp(result.x[0]) / size), float(np.exp(result.fun)))


def trust(gain: float) -> float:
    """Return how far to follow a choice that raised the held-out log-likelihood by this much.

    On a few dozen rows, the luckiest of several models gains a few units on pure noise.
    """
    square = max(gain, 0.0) ** 2
    return square / (square + _HALF_TRUSTED_GAIN**2)


def size_of(scores: Floats) -> float:
    """Return the mean distance of the scores from their row's mean, or from 0 for a lone score."""
    return float(np.abs(scores - scores.mean(axis=0) if len(scores) > 1 else scores).mean())
