"""Raising the conditional likelihood, sum of log P(ranking | x), in small batches.

With g = P(k | x) and r = P(k | x, ranking), a row's gradient in the exponent of prototype k in
Eq. 5 is r - g. Centers, priors and sigma_1 follow it with Adam. Center rankings and theta have
no useful gradient, and take EM steps from running sums weighted by r.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pelara.adam import Adam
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
    learner = _Learner(model, margins, free)
    for start, stop in pairwise([0, *checkpoints]):
        for step in range(start, stop):
            batch = (
                rows.take(rng.integers(n_rows, size=batch_size)) if n_rows > batch_size else rows
            )
            learner.learn_from(batch, rate=1 - step / n_steps)
            if (step + 1) % _STEPS_PER_EM == 0:
                learner.take_em_step()
        yield learner.model


class _Learner:
    """The current model, with the running sums from which its next steps are taken."""

    def __init__(self, model: Prototypes, margins: Floats, free: FreeWidths) -> None:
        self.model, self.margins, self.free = model, margins, free
        self.center_signs = pair_signs(model.rankings)
        self.agreed = self.ordered = 0.0
        shapes = model.centers.shape, (len(model.centers), 1), (1, 1)
        self.of_centers, self.of_priors, self.of_precision = map(Adam, shapes)

    def learn_from(self, batch: Examples, rate: float) -> None:
        """Add the batch to the running sums, and take a gradient step of `rate` times full size."""
        signs, shares = pair_signs(batch.positions), batch.weights / batch.weights.sum()
        assigned, agreement = self.model.assignments(batch.features), self.center_signs @ signs.T
        posterior = responsibilities(assigned, agreement, self.model.theta)
        margins = posterior @ (shares[:, None] * signs)
        agreed = np.einsum("ki,ki->i", posterior, agreement) @ shares
        self.margins = _MARGIN_DECAY * self.margins + (1 - _MARGIN_DECAY) * margins
        self.agreed = _TAU_DECAY * self.agreed + agreed
        self.ordered = _TAU_DECAY * self.ordered + (shares @ np.abs(signs)).sum()
        posterior -= assigned
        self._take_gradient_step(posterior, batch.features, shares[:, None], rate)

    def take_em_step(self) -> None:
        n_labels = self.model.rankings.shape[1]
        self.model = replace(self.model, rankings=consensus(self.margins, n_labels))
        self.center_signs = pair_signs(self.model.rankings)
        if self.free.theta and self.ordered:
            tau = min(self.agreed / self.ordered, _MAX_TAU)
            self.model = replace(self.model, theta=float(theta_for_tau(tau, n_labels)))

    def _take_gradient_step(self, pull: Floats, X: Floats, shares: Floats, rate: float) -> None:
        """`pull` is r - g. Adam ignores constant factors, so the gradients leave them out."""
        model = self.model
        by_prior = pull @ shares
        by_center = pull @ (shares * X) - by_prior * model.centers
        by_precision = model.centers * (by_center + by_prior / 2 * model.centers)
        growth = (
            rate
            * _PRECISION_STEP
            * _step(self.of_precision, by_precision.sum(keepdims=True)).item()
        )
        self.model = replace(
            model,
            centers=model.centers + rate * _CENTER_STEP * _step(self.of_centers, by_center),
            log_priors=model.log_priors
            + rate * _PRIOR_STEP * _step(self.of_priors, by_prior)[:, 0],
            precision=model.precision * float(np.exp(growth) if self.free.precision else 1),
        )


def _step(adam: Adam, gradient: Floats) -> Floats:
    """Take one scale for each row of the gradient, so that steps keep their direction."""
    squares = np.einsum("ij,ij->i", gradient, gradient)[:, None] / gradient.shape[1]
    step = adam.direction(gradient, squares + _SHARED_SQUARE * squares.sum() / len(squares))
    return step * (1 - 0.9**adam.n_steps)  # A warm-up, while the scales rest on few batches.
