"""The per-problem decisions of an iteration, compiled because they would dominate small fits."""

import numpy as np
from numba import njit

from pelara.arrays import Bools, Floats

_ARMIJO = 1e-4
_NEAR = 1e3
_GAIN_PER_PROMISE = 100.0
_LEAST_WARINESS_AFTER_OVERSHOOT = 0.2


@njit(cache=True)
def damping_for_next_hessian(wariness: Floats, gradient: Floats) -> Floats:
    damping = np.empty(len(gradient))
    for b in range(len(gradient)):
        squares = 0.0
        for j in range(gradient.shape[1]):
            squares += gradient[b, j] ** 2
        damping[b] = wariness[b] * np.sqrt(squares)
    return damping


@njit(cache=True, error_model="numpy")
def retire_solved(
    parameters: Floats,
    direction: Floats,
    slopes: Floats,
    gains: Floats,
    enough: Floats,
    damping: Floats,
    wariness: Floats,
    active: Bools,
    result: Floats,
) -> tuple[float, bool]:
    """Finish solved problems with a last step.

    Return how far the worst is from `enough`, and whether it is time for an undamped Hessian.
    An old preconditioner's promise is believed only if the step before, `gains`, was small too.
    """
    worst, damped = 0.0, False
    for b in range(len(active)):
        promise = max(abs(slopes[b]) / 2, gains[b] / _GAIN_PER_PROMISE) / abs(enough[b])
        if promise < _NEAR:
            wariness[b] = 0.0
        if active[b] and damping[b] > 0:
            damped, promise = True, max(promise, 1.0)
        elif active[b] and promise <= 1:
            active[b] = False
            for j in range(parameters.shape[1]):
                result[b, j] = parameters[b, j] + direction[b, j]
        if active[b]:
            worst = max(worst, promise if promise < np.inf else np.inf)
        else:
            for j in range(parameters.shape[1]):
                direction[b, j] = 0.0
    return worst, damped and worst < _NEAR


@njit(cache=True, error_model="numpy")
def accept_or_shorten(
    trial_values: Floats,
    trial_gradient: Floats,
    parameters: Floats,
    values: Floats,
    slopes: Floats,
    floor: float,
    searching: Bools,
    direction: Floats,
    trial: Floats,
    wariness: Floats,
    new_values: Floats,
    new_gradient: Floats,
) -> bool:
    """Apply Armijo's test to each searching problem; return whether all have passed."""
    passed = True
    for b in range(len(searching)):
        if not searching[b]:
            continue
        rise = trial_values[b] - values[b]
        if rise <= _ARMIJO * slopes[b] + floor:
            searching[b], new_values[b], wariness[b] = False, trial_values[b], wariness[b] / 2
            for j in range(parameters.shape[1]):
                new_gradient[b, j] = trial_gradient[b, j]
            continue
        wariness[b] = min(max(4 * wariness[b], _LEAST_WARINESS_AFTER_OVERSHOOT), 1.0)
        # The minimum of the parabola through both values and the slope, kept within bounds.
        factor = -slopes[b] / (2 * (rise - slopes[b]))
        factor = min(factor, 0.5) if factor > 0.1 else 0.1
        passed, slopes[b] = False, slopes[b] * factor
        for j in range(parameters.shape[1]):
            direction[b, j] *= factor
            trial[b, j] = parameters[b, j] + direction[b, j]
    return passed
