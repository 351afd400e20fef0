"""Pooling the members' scores by their likelihood on held-out rows.

Member m's scores s_m are first sharpened by a factor f_m. The pool's scores are then
prior + sum_m w_m (f_m s_m - prior) with w >= 0, where the prior ignores the features. So with
little evidence for any member, the pool falls back on the prior.

Members that mostly agree leave their weights to chance. So w is pulled towards proportions that
follow each member's merit: the loss that it removes alone, over the loss that it leaves.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pelara.arrays import Floats, Ints
from pelara.calibration.sharpness import DOUBT, Loss, fit_sharpness, size_of, trust

_PULL = 15.0
_LEAST_SHARE = 0.04  # Of how much the scores vary. A member with less is not worth its time.
_PRIOR_PRECISION = 0.5


class Blend(NamedTuple):
    """The pool's scores are offset + sum_m coefficients[m] s_m."""

    weights: Floats
    coefficients: Floats
    offset: Floats


class Prior(NamedTuple):
    """The scores that ignore the features: for new rows, (scores, 1), and for held-out ones."""

    new: Floats
    held_out: Floats


def fit_prior(
    loss: Loss, n_rows: int, splits: list[tuple[Ints, Ints]], by_sign: bool = False
) -> Prior:
    """Held-out rows have no part in their own prior, or a weak member could never beat it.

    Where scores decide `by_sign`, its chance leads would overrule weak members, so it is doubted.
    """
    each = [_constant(loss.take(rows), len(rows)).repeat(len(own), axis=1) for rows, own in splits]
    held_out, judge = np.hstack(each), loss.take(np.concatenate([own for _, own in splits]))
    factor = min(fit_sharpness(held_out, judge).factor, 1)
    if by_sign:
        flat, own = (judge.evaluate(each * held_out)[0].sum() for each in (0, factor))
        factor *= trust(flat - own)
    return Prior(factor * _constant(loss, n_rows), factor * held_out)


def _constant(loss: Loss, n_rows: int) -> Floats:
    """Return the best scores for all rows alike, (scores, 1), under a weak Gaussian prior."""

    def objective(scores: Floats) -> tuple[float, Floats]:
        losses, gradient = loss.evaluate(np.repeat(scores[:, None], n_rows, axis=1))
        shrinkage = _PRIOR_PRECISION * scores
        return losses.sum() + shrinkage @ scores / 2, gradient.sum(axis=1) + shrinkage

    start = np.zeros(loss.n_labels)
    return minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-6).x[:, None]


def fit_blend(members: Floats, prior: Prior, loss: Loss) -> Blend:
    """`members` has shape (M, scores, n)."""
    factors, alone = np.transpose([fit_sharpness(scores, loss) for scores in members])
    departures = factors[:, None, None] * members - prior.held_out
    sizes, flat = (
        np.array([size_of(own) for own in departures]),
        departures.reshape(len(members), -1),
    )

    def evaluate(weights: Floats) -> tuple[float, Floats]:
        losses, gradient = loss.evaluate(
            prior.held_out + (weights @ flat).reshape(members.shape[1:])
        )
        return losses.sum(), flat @ gradient.ravel()

    baseline = evaluate(np.zeros(len(members)))[0]
    merit = (np.maximum(baseline - alone, 0) + 1) / (alone + 1)
    merit /= np.linalg.norm(merit)

    def objective(weights: Floats) -> tuple[float, Floats]:
        (value, slopes), gap = evaluate(weights), weights - merit * (merit @ weights)
        penalty = DOUBT * sizes @ weights + _PULL * gap @ gap
        return value + penalty, slopes + DOUBT * sizes + 2 * _PULL * gap

    def best_weights(start: Floats) -> Floats:
        bounds = [(0, None if weight else 0) for weight in start]
        return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x

    weights = best_weights(np.full(len(members), 1 / len(members)))
    spreads = np.array([size_of(own - own.mean(axis=1, keepdims=True)) for own in departures])
    while (slight := (weights > 0) & (weights * spreads <= _LEAST_SHARE * weights @ spreads)).any():
        weights = best_weights(np.where(slight, 0, weights))
    weights = weights * trust(baseline - evaluate(weights)[0])
    return Blend(weights, weights * factors, (1 - weights.sum()) * prior.new)
