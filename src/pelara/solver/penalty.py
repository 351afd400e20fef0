"""Choosing C from the training data, along a warm-started path.

Where the Hessian H is at hand, C maximises the Laplace approximation of the evidence. That is
MacKay's fixed point C = |W|^2 / gamma, where gamma = P - trace(H^-1 penalty), less the intercepts,
counts the weights that the data determine. Otherwise C minimises the loss of held-out rows.
A batch of problems shares one C.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from pelara.arrays import Floats
from pelara.solver.cholesky import inverses
from pelara.solver.minimize import first_guess, minimize
from pelara.solver.objective import Detail, Objective

_PATH_TOL = 1e-3
_PATH_ITERATIONS = 100
_MOST_STEPS = 14
_CLOSE_ENOUGH = np.log(1.2)
_LONGEST_STEP = np.log(30)
# The evidence judges the whole posterior, but predictions use its mode, which lies nearer to zero.
_MODE_CORRECTION = 2.0
_GRID_RATIO = 4.0
_FOLDS = 5
_ENOUGH_HELD_OUT = 400  # Rows. Large problems reach it with one fold.
_NEGLIGIBLE_GAIN = 2e-3  # As a share of the held-out loss.
# A Hessian is at hand if it costs this many evaluations, or is quick in any case.
_AFFORDABLE_EVALUATIONS, _AFFORDABLE_NANOSECONDS = 60, 5e7


def choose_penalty(objective: Objective) -> tuple[float, Floats]:
    """Return C, and parameters close to its optimum."""
    affordable = max(_AFFORDABLE_EVALUATIONS * objective.evaluation_cost, _AFFORDABLE_NANOSECONDS)
    if objective.exact_curvature and objective.preconditioner_costs[Detail.FULL] <= affordable:
        return _by_evidence(objective)
    return _by_held_out_loss(objective)


def _by_evidence(objective: Objective) -> tuple[float, Floats]:
    # Start on the weak side, since from the strong side the evidence has local maxima that ignore
    # features of small scale; but not so weak that one near-constant column sets the start.
    scales, log_unit = objective.scaling.scale, np.log(_weight_of_one_row(objective.weights))
    log_C = 2 * np.log(min(scales.max(), 10 * _typical(scales))) - log_unit
    objective.set_penalty(np.exp(log_C))
    parameters = first_guess(objective)
    lowest = np.log(1e-3 / objective.total_weight) + 2 * np.log(scales.min())
    last_log_C = last_gap = None
    for _ in range(_MOST_STEPS):
        objective.set_penalty(np.exp(log_C))
        parameters = minimize(objective, parameters, _PATH_TOL, _PATH_ITERATIONS).parameters
        step = gap = _log_of_mackay_ratio(objective, parameters) - log_unit
        if last_gap is not None:
            # The plain iteration crawls; the secant aims straight at a gap of zero.
            slope = (gap - last_gap) / (log_C - last_log_C)
            step = gap / np.clip(-slope, 0.1, 2.0)
        last_log_C, last_gap = log_C, gap
        log_C = max(log_C + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), lowest)
        if abs(log_C - last_log_C) < _CLOSE_ENOUGH:
            break
    return float(_MODE_CORRECTION * np.exp(log_C)), parameters


def _log_of_mackay_ratio(objective: Objective, parameters: Floats) -> float:
    """Return log(|W|^2 / gamma / C)."""
    n_problems = len(parameters)
    source = objective.sketch or objective
    hessians = source.hessians(parameters, np.ones(n_problems, bool), np.zeros(n_problems))
    size = parameters.shape[1]
    shrinkage = objective.penalty_gradient(inverses(hessians).reshape(-1, size))
    n_slopes = parameters.size - parameters.size // objective.width
    determined = n_slopes - np.einsum("bii->", shrinkage.reshape(-1, size, size))
    squares = np.vdot(parameters, objective.penalty_gradient(parameters))
    return float(np.log(max(float(squares), 1e-12) / max(determined, 1e-9)))


def _by_held_out_loss(objective: Objective) -> tuple[float, Floats]:
    """Weaken the penalty until the held-out loss gains ever less, and next to nothing."""
    scales, unit = objective.scaling.scale, _weight_of_one_row(objective.weights)
    first_C = 0.03 / (unit * (scales**-2.0).sum())  # Scores then barely vary.
    # Below this the typical feature hardly counts, and the loss may rest on a noisy plateau.
    past_plateau = 30 * _typical(scales) ** 2 / (unit * len(scales))
    n_early = int(np.clip(np.log(past_plateau / first_C) / np.log(_GRID_RATIO), 0, 2 * _MOST_STEPS))
    grid = first_C * _GRID_RATIO ** np.arange(n_early + _MOST_STEPS)

    best, least, last_loss, last_gain = (first_C, objective.start()), np.inf, np.inf, 0.0
    for step, (loss, parameters) in enumerate(_held_out_path(objective, grid)):
        gain = last_loss - loss if step else 0.0
        if loss <= least:
            best, least = (grid[step], parameters), loss
        if step > n_early and gain < min(last_gain, _NEGLIGIBLE_GAIN * loss):
            break
        last_loss, last_gain = loss, gain
    return best


def _held_out_path(objective: Objective, grid: Floats) -> Iterator[tuple[float, Floats]]:
    """Yield for each C the held-out loss, and the parameters of the first fold."""
    fold_of_row = np.random.default_rng(0).permutation(objective.n_rows) % _FOLDS
    folds = range(min(ceil(_ENOUGH_HELD_OUT * _FOLDS / objective.n_rows), _FOLDS))
    training = [objective.reweighted(1.0 * (fold_of_row != fold)) for fold in folds]
    held_out = [objective.reweighted(1.0 * (fold_of_row == fold)) for fold in folds]
    for part in held_out:
        part.set_penalty(np.inf)
    fits, everything = [objective.start() for _ in folds], np.ones(objective.shape[0], bool)
    for C in grid:
        loss = 0.0
        for fold in folds:
            training[fold].set_penalty(C)
            fits[fold] = minimize(training[fold], fits[fold], _PATH_TOL, _PATH_ITERATIONS)[0]
            loss += held_out[fold].evaluate(fits[fold], everything)[0].sum()
        yield loss, fits[0]


def _typical(scales: Floats) -> float:
    return float(np.sort(scales)[(len(scales) - 1) // 2])


def _weight_of_one_row(weights: Floats) -> float:
    """Whole weights count repeats of the lightest row. Others give Kish's effective sample size."""
    if (weights == np.rint(weights)).all():
        return float(weights[weights > 0].min())
    return float(weights @ (weights / weights.sum()))
