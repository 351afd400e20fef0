"""Newton's method where the Hessian is cheap, and L-BFGS around an older or rougher one otherwise.

Every iteration takes a direction from the current preconditioner, corrected by the steps since it
was built, and backtracks until the objective falls. A problem is solved when the decrease that
the direction promises, half the squared Newton decrement, is below `tol` times the objective.

Far from the optimum, outliers and rare labels make Newton steps overshoot. After that the
Hessian is damped by a multiple, the wariness, of the gradient's norm. Damping hides flat
directions, so only an undamped Hessian can declare a problem solved.
"""

from typing import NamedTuple

import numpy as np

from pelara.arrays import Bools, Floats
from pelara.solver.cholesky import CholeskyFactors
from pelara.solver.history import History
from pelara.solver.objective import Detail, Objective, Solve
from pelara.solver.schedule import Schedule
from pelara.solver.steps import accept_or_shorten, damping_for_next_hessian, retire_solved

_MOST_BACKTRACKS = 60
_SKETCH_TOL, _SKETCH_ITERATIONS = 3e-3, 50
_ROUNDING = 1e-14  # Times the total weight: objectives cannot be compared more finely.
_CAUTION = 0.1  # A rough preconditioner understates what is left to gain.


class Minimum(NamedTuple):
    parameters: Floats
    n_iter: int
    converged: bool


def first_guess(objective: Objective) -> Floats:
    """Return a start for the current penalty: the sketch's optimum, if there is a sketch."""
    if objective.sketch is None:
        return objective.start()
    return minimize(objective.sketch, objective.start(), _SKETCH_TOL, _SKETCH_ITERATIONS).parameters


def minimize(objective: Objective, start: Floats, tol: float, max_iter: int) -> Minimum:
    parameters, result, active = start, np.empty_like(start), np.ones(len(start), bool)
    values, gradient = objective.evaluate(parameters, active)
    history, schedule = History(objective.shape), Schedule(objective)
    gains, wariness = np.full(len(start), np.inf), np.zeros(len(start))
    floor, stalled = _ROUNDING * objective.total_weight, False

    for iteration in range(1, max_iter + 1):
        due, rough = schedule.is_due(), schedule.detail is not Detail.FULL
        if due:
            damping = damping_for_next_hessian(0 * wariness if rough else wariness, gradient)
            solve = _preconditioner(schedule.source, parameters, active, schedule.detail, damping)
            if not rough:
                history.clear()
                gains[:] = 0.0
        direction = history.direction(gradient, solve, rescale=rough)
        slopes = np.vecdot(gradient, direction)
        enough = values * (tol * _CAUTION if rough else tol) + floor
        left, misled = retire_solved(
            parameters, direction, slopes, gains, enough, damping, wariness, active, result
        )
        if misled:
            schedule.expire()
        if left == 0:
            return Minimum(result, iteration, not stalled)

        searching, trial = active.copy(), parameters + direction
        new_values, new_gradient = values.copy(), gradient.copy()
        for backtracks in range(_MOST_BACKTRACKS):
            tried, its_gradient = objective.evaluate(trial, searching)
            line = parameters, values, slopes, floor, searching, direction, trial, wariness
            if accept_or_shorten(tried, its_gradient, *line, new_values, new_gradient):
                schedule.note_step(left, overshot=backtracks > 0)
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
    objective: Objective, parameters: Floats, active: Bools, detail: Detail, damping: Floats
) -> Solve:
    if detail is Detail.FULL:
        return CholeskyFactors(objective.hessians(parameters, active, damping)).solve
    return objective.rough_preconditioner(parameters, active, detail)
