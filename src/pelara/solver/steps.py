"""The per-problem decisions of an iteration. Small fits gain 1.1 to 1.4 times from the kernels."""

from typing import NamedTuple

import numpy as np

from pelara.arrays import Bools, Floats
from pelara.compiled import kernel

_ARMIJO = 1e-4  # The customary value.
_SHORTEST_RETRY, _LONGEST_RETRY = 0.1, 0.5  # Times the rejected step; also customary.
# Round figures, tuned on the fits that docs/performance.md times.
_UNDAMPED_GAP = 1e3  # In tolerances from the optimum. Nearer than this, damping is dropped.
_ACTUAL_PER_PREDICTED = 100.0
_LEAST_DAMPING_FACTOR, _MOST_DAMPING_FACTOR = 0.2, 1.0  # After a step that overshot.
_DAMPING_RISE, _DAMPING_FALL = 4, 2  # After a rejected and an accepted trial point.


class Search(NamedTuple):
    """Where each of B problems stands. The functions below update the arrays in place."""

    # (B, P)
    parameters: Floats
    gradient: Floats
    trial: Floats
    change: Floats  # Of the gradient, over the last step.
    # (B,)
    values: Floats
    derivatives: Floats  # Directional, along the step to the trial point.
    decreases: Floats  # Of the objective, over the last step.
    damping_factors: Floats  # The next Hessian's damping, per length of the gradient.
    damping: Floats  # Of the Hessian in use.
    active: Bools  # Not solved yet.
    pending: Bools  # The trial point awaits a verdict.


def start_search(start: Floats, values: Floats, gradient: Floats) -> Search:
    parameters, trial, change = start.copy(), start.copy(), np.zeros(start.shape)
    numbers, flags = np.zeros((4, len(start))), np.ones((2, len(start)), bool)
    return Search(parameters, gradient, trial, change, values, *numbers, *flags)


def renew_damping(search: Search) -> Floats:
    """Return the damping of a new Hessian, whose prediction needs no support from the last step."""
    lengths = np.sqrt(np.vecdot(search.gradient, search.gradient))
    search.damping[:], search.decreases[:] = search.damping_factors * lengths, 0.0
    return search.damping


@kernel(fastmath={"reassoc"}, error_model="numpy")
def begin_step(search: Search, direction: Floats, tol: float, floor: float) -> tuple[float, bool]:
    """Finish solved problems with a last step, and give the others a trial point.

    Return the gap (the largest predicted decrease, in tolerances) and whether to drop the damping.
    An old preconditioner's prediction is believed only if the last actual decrease was small too.
    """
    parameters, gradient, trial = search.parameters, search.gradient, search.trial
    gap, damped = 0.0, False
    for b in range(len(parameters)):
        search.pending[b] = False
        if not search.active[b]:
            continue
        derivative = 0.0
        for j in range(parameters.shape[1]):
            derivative += gradient[b, j] * direction[b, j]
            trial[b, j] = parameters[b, j] + direction[b, j]
        predicted = max(abs(derivative) / 2, search.decreases[b] / _ACTUAL_PER_PREDICTED)
        predicted /= tol * abs(search.values[b]) + floor
        if predicted < _UNDAMPED_GAP:
            search.damping_factors[b] = 0.0
        if predicted <= 1 and search.damping[b] == 0 and np.isfinite(derivative):
            search.active[b] = False
            for j in range(parameters.shape[1]):
                parameters[b, j] = trial[b, j]
        else:
            search.pending[b], search.derivatives[b] = True, derivative
            damped = damped or search.damping[b] > 0
            gap = max(gap, 1.0, predicted if predicted < np.inf else np.inf)
    return gap, damped and gap < _UNDAMPED_GAP


@kernel(error_model="numpy")
def accept_or_shorten(
    search: Search, direction: Floats, trial_values: Floats, trial_gradient: Floats, floor: float
) -> bool:
    """Move to each trial point that passes Armijo's test; return whether all have passed."""
    parameters, gradient, trial = search.parameters, search.gradient, search.trial
    passed = True
    for b in range(len(parameters)):
        if not search.pending[b]:
            continue
        rise, derivative = trial_values[b] - search.values[b], search.derivatives[b]
        if rise <= _ARMIJO * derivative + floor:
            search.pending[b], search.values[b], search.decreases[b] = False, trial_values[b], -rise
            search.damping_factors[b] /= _DAMPING_FALL
            for j in range(parameters.shape[1]):
                search.change[b, j] = trial_gradient[b, j] - gradient[b, j]
                parameters[b, j], gradient[b, j] = trial[b, j], trial_gradient[b, j]
            continue
        passed = False
        raised = max(_DAMPING_RISE * search.damping_factors[b], _LEAST_DAMPING_FACTOR)
        search.damping_factors[b] = min(raised, _MOST_DAMPING_FACTOR)
        # The minimum of the parabola through both values and the derivative, kept within bounds.
        factor = -derivative / (2 * (rise - derivative))
        factor = min(factor, _LONGEST_RETRY) if factor > _SHORTEST_RETRY else _SHORTEST_RETRY
        search.derivatives[b] *= factor
        for j in range(parameters.shape[1]):
            direction[b, j] *= factor
            trial[b, j] = parameters[b, j] + direction[b, j]
    return passed
