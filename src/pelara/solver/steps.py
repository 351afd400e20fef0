"""The per-problem decisions of an iteration, compiled because they would dominate small fits."""

from typing import NamedTuple

import numpy as np
from numba import njit

from pelara.arrays import Bools, Floats

_ARMIJO = 1e-4
_NEAR = 1e3  # In tolerances from the optimum. Nearer than this, damping is dropped.
_GAIN_PER_PROMISE = 100.0
_LEAST_WARINESS_AFTER_OVERSHOOT = 0.2


class Search(NamedTuple):
    """Where each of B problems stands. The functions below update the arrays in place."""

    # (B, P)
    parameters: Floats
    gradient: Floats
    trial: Floats
    change: Floats  # Of the gradient, over the last step.
    # (B,)
    values: Floats
    slopes: Floats  # Along the way to the trial point.
    gains: Floats  # Of the last step.
    wariness: Floats  # The next Hessian's damping, per length of the gradient.
    damping: Floats  # Of the Hessian in use.
    active: Bools  # Not solved yet.
    pending: Bools  # The trial point awaits a verdict.


def start_search(start: Floats, values: Floats, gradient: Floats) -> Search:
    parameters, trial, change = start.copy(), start.copy(), np.zeros(start.shape)
    slopes, gains, wariness, damping = np.zeros((4, len(start)))
    active, pending = np.ones((2, len(start)), bool)
    return Search(
        parameters,
        gradient,
        trial,
        change,
        values,
        slopes,
        gains,
        wariness,
        damping,
        active,
        pending,
    )


@njit(cache=True)
def renew_damping(search: Search) -> None:
    """Set the damping of a new Hessian, whose promise needs no support from earlier gains."""
    for b, gradient in enumerate(search.gradient):
        squares = 0.0
        for j in range(len(gradient)):
            squares += gradient[j] ** 2
        search.damping[b], search.gains[b] = search.wariness[b] * np.sqrt(squares), 0.0


@njit(cache=True, fastmath={"reassoc"}, error_model="numpy")
def begin_step(search: Search, direction: Floats, tol: float, floor: float) -> tuple[float, bool]:
    """Finish solved problems with a last step, and give the others a trial point.

    Return the largest promise in tolerances, and whether it is time for an undamped Hessian.
    An old preconditioner's promise is believed only if the step before gained little too.
    """
    parameters, gradient, trial = search.parameters, search.gradient, search.trial
    worst, damped = 0.0, False
    for b in range(len(parameters)):
        search.pending[b] = False
        if not search.active[b]:
            continue
        slope = 0.0
        for j in range(parameters.shape[1]):
            slope += gradient[b, j] * direction[b, j]
            trial[b, j] = parameters[b, j] + direction[b, j]
        promise = max(abs(slope) / 2, search.gains[b] / _GAIN_PER_PROMISE)
        promise /= tol * abs(search.values[b]) + floor
        if promise < _NEAR:
            search.wariness[b] = 0.0
        if promise <= 1 and search.damping[b] == 0 and np.isfinite(slope):
            search.active[b] = False
            for j in range(parameters.shape[1]):
                parameters[b, j] = trial[b, j]
        else:
            search.pending[b], search.slopes[b] = True, slope
            damped = damped or search.damping[b] > 0
            worst = max(worst, 1.0, promise if promise < np.inf else np.inf)
    return worst, damped and worst < _NEAR


@njit(cache=True, error_model="numpy")
def accept_or_shorten(
    search: Search, direction: Floats, trial_values: Floats, trial_gradient: Floats, floor: float
) -> bool:
    """Move to each trial point that passes Armijo's test; return whether all have passed."""
    parameters, gradient, trial = search.parameters, search.gradient, search.trial
    passed = True
    for b in range(len(parameters)):
        if not search.pending[b]:
            continue
        rise, slope = trial_values[b] - search.values[b], search.slopes[b]
        if rise <= _ARMIJO * slope + floor:
            search.pending[b], search.values[b], search.gains[b] = False, trial_values[b], -rise
            search.wariness[b] /= 2
            for j in range(parameters.shape[1]):
                search.change[b, j] = trial_gradient[b, j] - gradient[b, j]
                parameters[b, j], gradient[b, j] = trial[b, j], trial_gradient[b, j]
            continue
        passed = False
        search.wariness[b] = min(max(4 * search.wariness[b], _LEAST_WARINESS_AFTER_OVERSHOOT), 1.0)
        # The minimum of the parabola through both values and the slope, kept within bounds.
        factor = -slope / (2 * (rise - slope))
        factor = min(factor, 0.5) if factor > 0.1 else 0.1
        search.slopes[b] *= factor
        for j in range(parameters.shape[1]):
            direction[b, j] *= factor
            trial[b, j] = parameters[b, j] + direction[b, j]
    return passed
