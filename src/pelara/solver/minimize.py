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

from pelara.arrays import Floats
from pelara.solver.cholesky import CholeskyFactors
from pelara.solver.history import History
from pelara.solver.objective import Detail, Objective, Solve
from pelara.solver.schedule import Schedule
from pelara.solver.steps import accept_or_shorten, begin_step, renew_damping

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
    parameters, trial, change = start.copy(), start.copy(), np.zeros(start.shape)
    active, searching = np.ones((2, len(start)), bool)
    slopes, gains, wariness, damping = np.zeros((4, len(start)))
    values, gradient = objective.evaluate(parameters, active)
    history, schedule = History(objective.shape), Schedule(objective)
    floor, stalled = _ROUNDING * objective.total_weight, False
    # The kernels update these in place.
    state = parameters, values, gradient, trial, slopes, gains, wariness, searching
    direction: Floats = change
    solve: Solve

    for iteration in range(1, max_iter + 1):
        due, rough = schedule.is_due(), schedule.detail is not Detail.FULL
        if due and not rough:
            renew_damping(damping, wariness, gradient, gains)
            solve = CholeskyFactors(schedule.source.hessians(parameters, active, damping)).solve
            history.clear()
        else:
            if due:
                solve = schedule.source.rough_preconditioner(parameters, active, schedule.detail)
            if iteration > 1:
                history.record(direction, change)
            else:
                gains[:] = np.inf
        direction = history.direction(gradient, solve, rescale=rough)

        enough = tol * _CAUTION if rough else tol
        left, misled = begin_step(*state, direction, damping, active, enough, floor)
        if left == 0:
            return Minimum(parameters, iteration, not stalled)
        if misled:
            schedule.expire()
        for backtracks in range(_MOST_BACKTRACKS):
            tried, its_gradient = objective.evaluate(trial, searching)
            if accept_or_shorten(*state, direction, change, tried, its_gradient, floor):
                schedule.note_step(left, overshot=backtracks > 0)
                break
        else:
            stalled = True
            active &= ~searching
    return Minimum(parameters, max_iter, False)
