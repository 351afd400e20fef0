"""Pooling the members' scores by their likelihood on held-out rows.

Member m's scores s_m are first sharpened by a factor f_m. The pool's scores are then
prior + sum_m w_m (f_m s_m - prior) with w >= 0, where the prior ignores the features. So with
little evidence for any member, the pool falls back on the prior.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pelara.arrays import Floats
from pelara.calibration.sharpness import DOUBT, Loss, fit_sharpness, size_of, trust

_PULL_TO_EQUAL = 3.0
_LEAST_SHARE = 0.06  # Of how much the scores vary. A member with less is not worth its time.
_PRIOR_PRECISION = 0.5


class Blend(NamedTuple):
    """The pool's scores are offset + sum_m coefficients[m] s_m."""

    weights: Floats
    coefficients: Floats
    offset: Floats


def fit_prior(loss: Loss, n_rows: int) -> Floats:
    """Return the best scores that ignore the features, (scores, 1), under a weak Gaussian prior."""

    def objective(scores: Floats) -> tuple[float, Floats]:
        losses, gradient = loss.evaluate(np.repeat(scores[:, None], n_rows, axis=1))
        shrinkage = _PRIOR_PRECISION * scores
        return losses.sum() + shrinkage @ scores / 2, gradient.sum(axis=1) + shrinkage

    start = np.zeros(loss.n_labels)
    return minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-6).x[:, None]


def fit_blend(members: Floats, prior: Floats, loss: Loss) -> Blend:
    """`members` has shape (M, scores, n). The pull to equal weights matters only on little data."""
    factors = np.array([fit_sharpness(scores, loss).factor for scores in members])
    departures = factors[:, None, None] * members - prior
    sizes, flat = (
        np.array([size_of(own) for own in departures]),
        departures.reshape(len(members), -1),
    )

    def evaluate(weights: Floats) -> tuple[float, Floats]:
        losses, gradient = loss.evaluate(prior + (weights @ flat).reshape(members.shape[1:]))
        return losses.sum(), flat @ gradient.ravel()

    def objective(weights: Floats) -> tuple[float, Floats]:
        (value, slopes), gap = evaluate(weights), weights - weights.mean()
        penalty = DOUBT * sizes @ weights + _PULL_TO_EQUAL * gap @ gap
        return value + penalty, slopes + DOUBT * sizes + 2 * _PULL_TO_EQUAL * gap

    def best_weights(start: Floats) -> Floats:
        bounds = [(0, None if weight else 0) for weight in start]
        return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x

    weights = best_weights(np.full(len(members), 1 / len(members)))
    spreads = np.array([size_of(own - own.mean(axis=1, keepdims=True)) for own in departures])
    while (slight := (weights > 0) & (weights * spreads <= _LEAST_SHARE * weights @ spreads)).any():
        weights = best_weights(np.where(slight, 0, weights))
    weights = weights * trust(evaluate(0 * weights)[0] - evaluate(weights)[0])
    return Blend(weights, weights * factors, (1 - weights.sum()) * prior)
