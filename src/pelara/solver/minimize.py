"""Newton's method where the Hessian is cheap, and L-BFGS around an older or rougher one otherwise.

Every iteration takes a direction from the current preconditioner, corrected by the steps since it
was built, and backtracks until Armijo's condition holds. A problem is solved when the predicted
decrease, half the squared Newton decrement, is below `tol` times the objective.

Far from the optimum, outliers and rare labels make Newton steps overshoot. After that the Hessian
gets Levenberg and Marquardt's damping: a damping factor times the gradient's norm. Damping hides
flat directions, so only an undamped Hessian can declare a problem solved.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from pelara.arrays import Floats
from pelara.solver.cholesky import factor, substitute
from pelara.solver.costs import Detail
from pelara.solver.designs.base import Solve
from pelara.solver.history import History
from pelara.solver.objective import Objective
from pelara.solver.schedule import Schedule
from pelara.solver.steps import accept_or_shorten, begin_step, renew_damping, start_search

_MOST_BACKTRACKS = 60  # Each at least halves the step, so rounding leaves nothing of it.
_ROUNDING = 1e-14  # Times the total weight: objectives cannot be compared more finely.
# Round figures, tuned on the fits that docs/performance.md times.
_SUBSAMPLE_TOL, _SUBSAMPLE_ITERATIONS = 3e-3, 50
_ROUGH_TOL_FACTOR = 0.1  # Less than the full Hessian understates the predicted decrease.


class Minimum(NamedTuple):
    parameters: Floats
    n_iter: int
    converged: bool


def first_guess(objective: Objective) -> Floats:
    """Return a start for the current penalty: the subsample's optimum, if there is one."""
    if objective.subsample is None:
        return objective.start
    return minimize(objective.subsample, objective.start, _SUBSAMPLE_TOL, _SUBSAMPLE_ITERATIONS)[0]


def minimize(objective: Objective, start: Floats, tol: float, max_iter: int) -> Minimum:
    search = start_search(start, *objective.evaluate(start))
    parameters, active = search.parameters, search.active
    history, schedule = History(start.shape), Schedule(objective)
    floor, stalled = _ROUNDING * objective.total_weight, False
    direction: Floats = np.zeros(start.shape)
    solve: Solve

    for iteration in range(1, max_iter + 1):
        due = schedule.is_due()
        source, rough = schedule.source, schedule.detail is not Detail.FULL
        if due and rough:
            solve = source.preconditioner(parameters, active, schedule.detail)
        if due and not rough:
            damping, oversampling = renew_damping(search), schedule.oversampling
            hessians = source.sampled_hessians(parameters, active, damping, oversampling)
            solve = partial(substitute, factor(hessians))
            del hessians  # It is as large as its factor.
            history.clear()
        elif iteration > 1:
            history.record(direction, search.change, search.values)
        else:
            search.decreases[:] = np.inf  # A rough first prediction proves nothing.
        direction = history.direction(search.gradient, solve, rescale=rough)

        current_tol = tol * _ROUGH_TOL_FACTOR if rough else tol
        gap, undamp = begin_step(search, direction, current_tol, floor)
        if gap == 0:
            return Minimum(parameters, iteration, not stalled)
        if undamp:
            schedule.expire()
        for backtracks in range(_MOST_BACKTRACKS):
            values, gradient = objective.evaluate(search.trial, search.pending)
            if accept_or_shorten(search, direction, values, gradient, floor):
                schedule.note_step(gap, overshot=backtracks > 0)
                break
        else:
            stalled = True
            active &= ~search.pending
    return Minimum(parameters, max_iter, False)
