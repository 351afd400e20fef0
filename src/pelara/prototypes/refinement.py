"""Raising the conditional likelihood, sum of log P(ranking | x), in small batches.

With g = P(k | x) and r = P(k | x, ranking), a row's gradient in the exponent of prototype k in
Eq. 5 is r - g. Centers, priors and sigma_1 follow it with Adam. Center rankings and theta have
no useful gradient, and take EM steps from running sums weighted by r.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pelara.arrays import Floats
from pelara.distributions.consensus import consensus, pair_signs
from pelara.distributions.mallows import theta_for_tau
from pelara.distributions.mallows_mixture import responsibilities
from pelara.prototypes.model import Prototypes, Rows

_BATCH_SIZE = 256
_SIGNS_PER_BATCH = 2**22
_MAX_EPOCHS = 40
_STEP_SIZES = (0.07, 0.15, 0.03)  # of centers, log priors and log precision
_STEPS_PER_EM = 10
_N_CHECKPOINTS = 5
# A sharper kernel would stop rows from pulling at prototypes with nearly their ranking.
_MAX_TAU = 0.98


def refine(
    model: Prototypes,
    margins: Floats,
    rows: Rows,
    max_steps: int,
    rng: np.random.Generator,
    learn_precision: bool,
    learn_theta: bool,
) -> Iterator[Prototypes]:
    """Yield the model after 1/16, 1/8, 1/4, 1/2 and all of the steps."""
    n_rows, n_labels = rows.positions.shape
    batch_size = min(_BATCH_SIZE, max(_SIGNS_PER_BATCH // margins.shape[1], 8))
    n_steps = min(max_steps, max(_MAX_EPOCHS * n_rows // batch_size, _MAX_EPOCHS))
    center_steps, prior_steps, precision_steps = map(_Adam, _STEP_SIZES)
    center_signs = pair_signs(model.rankings)
    agreed = ordered = 0.0
    done = 0
    for halvings in reversed(range(_N_CHECKPOINTS)):
        for step in range(done, n_steps >> halvings):
            batch = (
                rows.take(rng.integers(n_rows, size=batch_size)) if n_rows > batch_size else rows
            )
            signs, shares = pair_signs(batch.positions), batch.weights / batch.weights.sum()
            assigned, agreement = model.assignments(batch.features), center_signs @ signs.T
            pull = responsibilities(assigned, agreement, model.theta)
            margins = 0.95 * margins + 0.05 * (pull @ (shares[:, None] * signs))
            agreed = 0.8 * agreed + np.einsum("ki,ki->i", pull, agreement) @ shares
            ordered = 0.8 * ordered + (shares @ np.abs(signs)).sum()

            pull -= assigned
            by_prior = pull @ shares[:, None]
            by_center = pull @ (shares[:, None] * batch.features) - by_prior * model.centers
            by_precision = model.centers * (by_center + by_prior / 2 * model.centers)
            rate = 1 - step / n_steps
            growth = precision_steps(by_precision.sum(keepdims=True), rate).item()
            model = replace(
                model,
                centers=model.centers + center_steps(by_center, rate),
                log_priors=model.log_priors + prior_steps(by_prior, rate)[:, 0],
                precision=model.precision * float(np.exp(growth * learn_precision)),
            )
            if (step + 1) % _STEPS_PER_EM == 0:
                model = replace(model, rankings=consensus(margins, n_labels))
                center_signs = pair_signs(model.rankings)
                if learn_theta and ordered:
                    tau = min(agreed / ordered, _MAX_TAU)
                    model = replace(model, theta=float(theta_for_tau(tau, n_labels)))
        done = n_steps >> halvings
        yield model


class _Adam:
    """Adam with one scale for each row of the gradient, so that steps keep their direction."""

    def __init__(self, step_size: float) -> None:
        self.step_size = step_size
        self.mean = self.square = np.zeros(1, np.float32)
        self.total = 0.0

    def __call__(self, gradient: Floats, rate: float) -> Floats:
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.99 * self.square + np.einsum("ij,ij->i", gradient, gradient)
        self.total = 0.99 * self.total + gradient.shape[1]
        # The shared term keeps a prototype that hardly any row reaches from taking full steps.
        square = self.square + 0.1 * self.square.sum() / len(self.square)
        scale = self.step_size * rate / (np.sqrt(square / self.total) + 1e-7)
        return self.mean * scale[:, None]
