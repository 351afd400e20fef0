"""The per-problem decisions of an iteration, compiled because they would dominate small fits.

For each problem, `slopes` holds the slope along its direction, `gains` what its last step gained,
and `searching` whether its `trial` point awaits a verdict.
"""

import numpy as np
from numba import njit

from pelara.arrays import Bools, Floats

_ARMIJO = 1e-4
_NEAR = 1e3  # In tolerances from the optimum. Nearer than this, damping is dropped.
_GAIN_PER_PROMISE = 100.0
_LEAST_WARINESS_AFTER_OVERSHOOT = 0.2


@njit(cache=True)
def renew_damping(damping: Floats, wariness: Floats, gradient: Floats, gains: Floats) -> None:
    """Set the damping of a new Hessian, whose promise needs no support from earlier gains."""
    for b in range(len(gradient)):
        squares = 0.0
        for j in range(gradient.shape[1]):
            squares += gradient[b, j] ** 2
        damping[b], gains[b] = wariness[b] * np.sqrt(squares), 0.0


@njit(cache=True, fastmath={"reassoc"}, error_model="numpy")
def begin_step(
    parameters: Floats,
    values: Floats,
    gradient: Floats,
    trial: Floats,
    slopes: Floats,
    gains: Floats,
    wariness: Floats,
    searching: Bools,
    direction: Floats,
    damping: Floats,
    active: Bools,
    tol: float,
    floor: float,
) -> tuple[float, bool]:
    """Finish solved problems with a last step, and give the others a trial point.

    Return the largest promise in tolerances, and whether it is time for an undamped Hessian.
    An old preconditioner's promise is believed only if the step before gained little too.
    """
    worst, damped = 0.0, False
    for b in range(len(active)):
        searching[b] = False
        if not active[b]:
            continue
        slope = 0.0
        for j in range(parameters.shape[1]):
            slope += gradient[b, j] * direction[b, j]
            trial[b, j] = parameters[b, j] + direction[b, j]
        promise = max(abs(slope) / 2, gains[b] / _GAIN_PER_PROMISE) / (tol * abs(values[b]) + floor)
        if promise < _NEAR:
            wariness[b] = 0.0
        if promise <= 1 and damping[b] == 0 and np.isfinite(slope):
            active[b] = False
            for j in range(parameters.shape[1]):
                parameters[b, j] = trial[b, j]
        else:
            searching[b], slopes[b], damped = True, slope, damped or damping[b] > 0
            worst = max(worst, 1.0, promise if promise < np.inf else np.inf)
    return worst, damped and worst < _NEAR


@njit(cache=True, error_model="numpy")
def accept_or_shorten(
    parameters: Floats,
    values: Floats,
    gradient: Floats,
    trial: Floats,
    slopes: Floats,
    gains: Floats,
    wariness: Floats,
    searching: Bools,
    direction: Floats,
    change: Floats,
    trial_values: Floats,
    trial_gradient: Floats,
    floor: float,
) -> bool:
    """Move to each trial point that passes Armijo's test; return whether all have passed."""
    passed = True
    for b in range(len(searching)):
        if not searching[b]:
            continue
        rise = trial_values[b] - values[b]
        if rise <= _ARMIJO * slopes[b] + floor:
            searching[b], values[b], gains[b] = False, trial_values[b], -rise
            wariness[b] /= 2
            for j in range(parameters.shape[1]):
                change[b, j] = trial_gradient[b, j] - gradient[b, j]
                parameters[b, j], gradient[b, j] = trial[b, j], trial_gradient[b, j]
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
