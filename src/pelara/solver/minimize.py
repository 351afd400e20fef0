"""Newton's method where the Hessian is cheap, and L-BFGS around an older or rougher one otherwise.

Every iteration takes a direction from the current preconditioner, corrected by the steps since it
was built, and backtracks until the objective falls. A problem is solved when the decrease that
the direction promises, half the squared Newton decrement, is below `tol` times the objective.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from pelara.arrays import Bools, Floats
from pelara.solver.cholesky import CholeskyFactors
from pelara.solver.history import History
from pelara.solver.objective import Detail, Objective, Solve
from pelara.solver.schedule import Schedule

_MOST_BACKTRACKS = 60
_ROUNDING = 1e-14  # Relative to the total weight: objectives cannot be compared more finely.
# A rough preconditioner overstates curvature somewhere, and so understates what is left to gain.
_CAUTION = {Detail.FULL: 1.0, Detail.PER_LABEL: 0.1, Detail.DIAGONAL: 0.1}
TRACE = False


class Minimum(NamedTuple):
    parameters: Floats
    n_iter: int
    converged: bool


def minimize(objective: Objective, start: Floats, tol: float, max_iter: int) -> Minimum:
    parameters, active = start, np.ones(len(start), bool)
    values, gradient = objective.evaluate(parameters, active)
    history, schedule = History(objective.shape), Schedule(objective)
    floor = _ROUNDING * objective.total_weight
    result, gains = np.empty_like(start), np.full(len(start), np.inf)
    stalled = False

    for iteration in range(1, max_iter + 1):
        if schedule.is_due():
            solve = _preconditioner(objective, parameters, active, schedule.detail)
            if schedule.detail is Detail.FULL:
                history.count = 0
        direction = history.direction(gradient, solve, schedule.detail is not Detail.FULL)
        slopes = np.vecdot(gradient, direction)
        enough = tol * _CAUTION[schedule.detail]
        fresh = history.count == 0 and schedule.detail is Detail.FULL
        left = _retire(parameters, direction, values, slopes, gains, enough, floor, fresh, active, result)
        if TRACE:
            print(iteration, schedule.detail.name, history.count, active.sum(), values.sum(), left)
        if left == 0:
            return Minimum(result, iteration, not stalled)
        schedule.note_progress(left)

        searching, trial = active.copy(), parameters + direction
        new_values, new_gradient = values.copy(), gradient.copy()
        for _ in range(_MOST_BACKTRACKS):
            outcome = objective.evaluate(trial, searching)
            if TRACE: print("   eval", outcome[0][searching].sum())
            state = parameters, values, slopes, floor, searching, direction, trial
            if _accept_or_shorten(*outcome, *state, new_values, new_gradient):
                break
        else:
            stalled = True
            trial[searching] = result[searching] = parameters[searching]
            active &= ~searching
        history.record(direction, gradient, new_gradient)
        parameters, gradient, gains, values = trial, new_gradient, values - new_values, new_values

    result[active] = parameters[active]
    return Minimum(result, max_iter, False)


def _preconditioner(
    objective: Objective, parameters: Floats, active: Bools, detail: Detail
) -> Solve:
    if detail is Detail.FULL:
        return CholeskyFactors(objective.hessians(parameters, active)).solve
    return objective.rough_preconditioner(parameters, active, detail)


@njit(cache=True, error_model="numpy")
def _retire(
    parameters: Floats,
    direction: Floats,
    values: Floats,
    slopes: Floats,
    gains: Floats,
    tol: float,
    floor: float,
    fresh: bool,
    active: Bools,
    result: Floats,
) -> float:
    """Finish the solved problems, and return the largest promise of the others, in tolerances.

    An old preconditioner is believed only if the last step gained little as well.
    """
    worst = 0.0
    for b in range(len(active)):
        promise = abs(slopes[b]) / 2 if fresh else max(abs(slopes[b]) / 2, gains[b] / 100)
        promise /= tol * abs(values[b]) + floor
        if active[b] and promise <= 1:
            active[b] = False
            for j in range(parameters.shape[1]):
                result[b, j] = parameters[b, j] + direction[b, j]
        if active[b]:
            worst = max(worst, promise if promise < np.inf else np.inf)
        else:
            for j in range(parameters.shape[1]):
                direction[b, j] = 0.0
    return worst


@njit(cache=True, error_model="numpy")
def _accept_or_shorten(
    trial_values: Floats,
    trial_gradient: Floats,
    parameters: Floats,
    values: Floats,
    slopes: Floats,
    floor: float,
    searching: Bools,
    direction: Floats,
    trial: Floats,
    new_values: Floats,
    new_gradient: Floats,
) -> bool:
    """Apply Armijo's test to each searching problem; return whether all have passed."""
    passed = True
    for b in range(len(searching)):
        if not searching[b]:
            continue
        rise = trial_values[b] - values[b]
        if rise <= 1e-4 * slopes[b] + floor:
            searching[b], new_values[b] = False, trial_values[b]
            for j in range(parameters.shape[1]):
                new_gradient[b, j] = trial_gradient[b, j]
            continue
        # The minimum of the parabola through both values and the slope, kept within bounds.
        factor = -slopes[b] / (2 * (rise - slopes[b]))
        factor = min(factor, 0.5) if factor > 0.1 else 0.1
        passed, slopes[b] = False, slopes[b] * factor
        for j in range(parameters.shape[1]):
            direction[b, j] *= factor
            trial[b, j] = parameters[b, j] + direction[b, j]
    return passed
