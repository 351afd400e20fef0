"""Raising the conditional likelihood, sum of log P(ranking | x), in small batches.

With g = P(k | x) and r = P(k | x, ranking), a row's gradient in the exponent of prototype k in
Eq. 5 is r - g. Centers, priors and sigma_1 follow it with Adam. Center rankings and theta have
no useful gradient, and take EM steps from running sums weighted by r.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pelara.adam import MEAN_DECAY, Adam
from pelara.arrays import Floats
from pelara.distributions.consensus import consensus, pair_signs
from pelara.distributions.mallows import theta_for_tau
from pelara.prototypes.mixture import responsibilities
from pelara.prototypes.model import Examples, FreeWidths, Prototypes

_BATCH_SIZE, _MIN_BATCH_SIZE = 256, 8
_SIGNS_PER_BATCH = 2**22
_MAX_EPOCHS = 40
_N_CHECKPOINTS = 5

_CENTER_STEP, _PRIOR_STEP, _PRECISION_STEP = 0.07, 0.15, 0.03  # The last two are in logarithms.
# This share of the mean square slows down a prototype that hardly any row reaches.
_SHARED_SQUARE = 0.1

_STEPS_PER_EM = 10
_MARGIN_DECAY, _TAU_DECAY = 0.95, 0.8
# A sharper kernel would stop rows from pulling at prototypes with nearly their ranking.
_MAX_TAU = 0.98


def refine(
    model: Prototypes,
    margins: Floats,
    rows: Examples,
    max_steps: int,
    rng: np.random.Generator,
    free: FreeWidths,
) -> Iterator[Prototypes]:
    """Yield the model after 1/16, 1/8, 1/4, 1/2 and all of the steps."""
    n_rows = len(rows.weights)
    batch_size = min(_BATCH_SIZE, max(_SIGNS_PER_BATCH // margins.shape[1], _MIN_BATCH_SIZE))
    n_steps = min(max_steps, max(_MAX_EPOCHS * n_rows // batch_size, _MAX_EPOCHS))
    checkpoints = [n_steps >> halvings for halvings in reversed(range(_N_CHECKPOINTS))]
    n_labels, center_signs = rows.positions.shape[1], pair_signs(model.rankings)
    adams = [Adam(shape) for shape in (model.centers.shape, (len(model.centers), 1), (1, 1))]
    agreed = ordered = 0.0
    for start, stop in pairwise([0, *checkpoints]):
        for step in range(start, stop):
            is_large = n_rows > batch_size
            batch = rows.take(rng.integers(n_rows, size=batch_size)) if is_large else rows
            signs, shares = pair_signs(batch.positions), batch.weights / batch.weights.sum()
            assigned, agreement = model.assignments(batch.features), center_signs @ signs.T
            posterior = responsibilities(assigned, agreement, model.theta)

            latest = posterior @ (shares[:, None] * signs)
            margins = _MARGIN_DECAY * margins + (1 - _MARGIN_DECAY) * latest
            agreed = _TAU_DECAY * agreed + np.einsum("ki,ki->i", posterior, agreement) @ shares
            ordered = _TAU_DECAY * ordered + (shares @ np.abs(signs)).sum()

            posterior -= assigned
            gradients = _gradients(model, posterior, batch.features, shares[:, None])
            centers, priors, precision = map(_step, adams, gradients)
            rate = 1 - step / n_steps
            growth = float(np.exp(rate * _PRECISION_STEP * precision.item()))
            model = replace(
                model,
                centers=model.centers + rate * _CENTER_STEP * centers,
                log_priors=model.log_priors + rate * _PRIOR_STEP * priors[:, 0],
                precision=model.precision * (growth if free.precision else 1),
            )
            if (step + 1) % _STEPS_PER_EM == 0:
                model = replace(model, rankings=consensus(margins, n_labels))
                center_signs = pair_signs(model.rankings)
                if free.theta and ordered:
                    theta = theta_for_tau(min(agreed / ordered, _MAX_TAU), n_labels)
                    model = replace(model, theta=float(theta))
        yield model


def _gradients(model: Prototypes, pull: Floats, X: Floats, shares: Floats) -> tuple[Floats, ...]:
    """`pull` is r - g. Adam ignores constant factors, so the gradients leave them out."""
    by_prior = pull @ shares
    by_center = pull @ (shares * X) - by_prior * model.centers
    by_precision = model.centers * (by_center + by_prior / 2 * model.centers)
    return by_center, by_prior, by_precision.sum(keepdims=True)


def _step(adam: Adam, gradient: Floats) -> Floats:
    """Take one scale for each row of the gradient, so that steps keep their direction."""
    squares = np.einsum("ij,ij->i", gradient, gradient)[:, None] / gradient.shape[1]
    step = adam.direction(gradient, squares + _SHARED_SQUARE * squares.sum() / len(squares))
    return step * (1 - MEAN_DECAY**adam.n_steps)  # A warm-up, while the scales rest on few steps.
