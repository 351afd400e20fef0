"""The per-problem decisions of an iteration, compiled because they would dominate small fits."""

from typing import NamedTuple

import numpy as np

from pelara.arrays import Bools, Floats
from pelara.compiled import kernel

_ARMIJO = 1e-4
_NEAR = 1e3  # In tolerances from the optimum. Nearer than this, damping is dropped.
_ACTUAL_PER_PREDICTED = 100.0
_LEAST_DAMPING_FACTOR = 0.2  # After a step that overshot.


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
    decreases: Floats  # Of the objective, over the last step.
    damping_factors: Floats  # The next Hessian's damping, per length of the gradient.
    damping: Floats  # Of the Hessian in use.
    active: Bools  # Not solved yet.
    pending: Bools  # The trial point awaits a verdict.


def start_search(start: Floats, values: Floats, gradient: Floats) -> Search:
    parameters, trial, change = start.copy(), start.copy(), np.zeros(start.shape)
    numbers, flags = np.zeros((4, len(start))), np.ones((2, len(start)), bool)
    return Search(parameters, gradient, trial, change, values, *numbers, *flags)


@kernel
def renew_damping(search: Search) -> Floats:
    """Return the damping of a new Hessian, whose prediction needs no support from the last step."""
    for b, gradient in enumerate(search.gradient):
        squares = 0.0
        for j in range(len(gradient)):
            squares += gradient[j] ** 2
        search.damping[b], search.decreases[b] = search.damping_factors[b] * np.sqrt(squares), 0.0
    return search.damping


@kernel(fastmath={"reassoc"}, error_model="numpy")
def begin_step(search: Search, direction: Floats, tol: float, floor: float) -> tuple[float, bool]:
    """Finish solved problems with a last step, and give the others a trial point.

    Return the largest predicted decrease in tolerances, and whether to drop the damping. An old
    preconditioner's prediction is believed only if the last actual decrease was small too.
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
        predicted = max(abs(slope) / 2, search.decreases[b] / _ACTUAL_PER_PREDICTED)
        predicted /= tol * abs(search.values[b]) + floor
        if predicted < _NEAR:
            search.damping_factors[b] = 0.0
        if predicted <= 1 and search.damping[b] == 0 and np.isfinite(slope):
            search.active[b] = False
            for j in range(parameters.shape[1]):
                parameters[b, j] = trial[b, j]
        else:
            search.pending[b], search.slopes[b] = True, slope
            damped = damped or search.damping[b] > 0
            worst = max(worst, 1.0, predicted if predicted < np.inf else np.inf)
    return worst, damped and worst < _NEAR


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
        rise, slope = trial_values[b] - search.values[b], search.slopes[b]
        if rise <= _ARMIJO * slope + floor:
            search.pending[b], search.values[b], search.decreases[b] = False, trial_values[b], -rise
            search.damping_factors[b] /= 2
            for j in range(parameters.shape[1]):
                search.change[b, j] = trial_gradient[b, j] - gradient[b, j]
                parameters[b, j], gradient[b, j] = trial[b, j], trial_gradient[b, j]
            continue
        passed = False
        raised = max(4 * search.damping_factors[b], _LEAST_DAMPING_FACTOR)
        search.damping_factors[b] = min(raised, 1.0)
        # The minimum of the parabola through both values and the slope, kept within bounds.
        factor = -slope / (2 * (rise - slope))
        factor = min(factor, 0.5) if factor > 0.1 else 0.1
        search.slopes[b] *= factor
        for j in range(parameters.shape[1]):
            direction[b, j] *= factor
            trial[b, j] = parameters[b, j] + direction[b, j]
    return passed
