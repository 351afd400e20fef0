"""Choosing the penalty from the training data, along a warm-started path.

Slopes and intercepts each have a Gaussian prior. Its variance maximises the Laplace approximation
of the evidence at MacKay's fixed point |w|^2 / gamma, where gamma counts the coefficients that the
data determine. For the slopes, gamma = P - trace(H^-1 penalty) needs the Hessian H. Where that is
too dear, C minimises the loss of held-out rows instead. A batch of problems shares one penalty.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from pelara.arrays import Floats
from pelara.dealing import deal
from pelara.evidence import Evidence
from pelara.solver.cholesky import inverses
from pelara.solver.costs import Detail
from pelara.solver.minimize import first_guess, minimize
from pelara.solver.objective import Objective, Penalty

_PATH_TOL = 1e-3
_PATH_ITERATIONS = 100
_MOST_STEPS = 14
_CLOSE_ENOUGH = np.log(1.2)
_LONGEST_STEP = np.log(30)
# The evidence judges the whole posterior, but predictions use its mode, which lies nearer to zero.
# These factors were chosen on generated data: for test loss, and for the coverage of intervals.
_MODE_CORRECTION = 2.0
_INTERCEPT_CORRECTION, _FLATTENING_WEIGHT = 1.2, 2.0
# The intercepts' variance is estimated as if this many more had been seen, each of size 1. So it
# is neither 0 nor infinite, and one win gives about what Laplace's rule of succession does.
_PSEUDO_INTERCEPTS = 1.0
_FIRST_INTERCEPT_VARIANCE = 4.0
_NUDGE = 0.01  # For a finite difference.
_GRID_RATIO = 4.0
_FOLDS = 5
_ENOUGH_HELD_OUT = 400  # Rows. Large problems reach it with one fold.
_NEGLIGIBLE_GAIN = 2e-3  # As a share of the held-out loss.
# A Hessian is at hand if it costs this many evaluations, or is quick in any case.
_AFFORDABLE_EVALUATIONS, _AFFORDABLE_NANOSECONDS = 60, 5e7


def unit_of(objective: Objective, evidence: Evidence | None) -> float:
    """Return the weight of one independent observation."""
    return 1.0 if evidence is None else objective.total_weight / evidence.weights.sum()


def choose_penalty(objective: Objective, evidence: Evidence | None) -> tuple[Penalty, Floats]:
    """Return the penalty, and parameters close to its optimum."""
    design, costs = objective.design, objective.design.costs
    unit = unit_of(objective, evidence)
    scales = np.sqrt(design.units[~design.is_intercept])
    affordable = max(_AFFORDABLE_EVALUATIONS * costs.evaluation, _AFFORDABLE_NANOSECONDS)
    with_hessian = costs.preconditioners.get(Detail.FULL, np.inf) <= affordable
    few_slopes = len(scales) <= design.is_intercept.sum()  # The diagonal then serves for gamma.
    if objective.likelihoods[0].exact_curvature and (with_hessian or few_slopes):
        return _by_evidence(objective, scales if len(scales) else np.ones(1), unit, with_hessian)
    return _by_held_out_loss(objective, scales, unit, _held_out_shares(objective, evidence))


def _by_evidence(
    objective: Objective, scales: Floats, unit: float, with_hessian: bool
) -> tuple[Penalty, Floats]:
    # Start on the weak side, since from the strong side the evidence has local maxima that ignore
    # features of small scale; but not so weak that one near-constant column sets the start.
    first_C = min(scales.max(), 10 * _typical(scales)) ** 2
    logs = np.log([first_C / unit, _FIRST_INTERCEPT_VARIANCE / unit])
    lowest = [np.log(1e-3 / objective.total_weight) + 2 * np.log(scales.min()), -np.inf]
    parameters = first_guess(objective.with_penalty(Penalty(*np.exp(logs))))
    last_logs = last_gaps = None
    for _ in range(_MOST_STEPS):
        objective = objective.with_penalty(Penalty(*np.exp(logs)))
        parameters = minimize(objective, parameters, _PATH_TOL, _PATH_ITERATIONS).parameters
        steps = gaps = np.log(_mackay_update(objective, parameters, unit, with_hessian)) - logs
        if last_gaps is not None:
            # The plain iteration crawls; the secant aims straight at a gap of zero.
            moves = np.where(np.abs(logs - last_logs) > 1e-9, logs - last_logs, np.inf)
            steps = gaps / np.clip((last_gaps - gaps) / moves, 0.1, 2.0)
        last_logs, last_gaps = logs, gaps
        logs = np.maximum(logs + np.clip(steps, -_LONGEST_STEP, _LONGEST_STEP), lowest)
        if np.abs(logs - last_logs).max() < _CLOSE_ENOUGH:
            break
    C, intercept_C = np.exp(logs).tolist()
    return Penalty(_MODE_CORRECTION * C, _INTERCEPT_CORRECTION * intercept_C), parameters


def _mackay_update(
    objective: Objective, parameters: Floats, unit: float, with_hessian: bool
) -> Penalty:
    """Return |w|^2 / gamma for the slopes and for the intercepts, per `unit` of weight."""
    design, source = objective.design, objective.subsample or objective
    is_intercept, (n_problems, size) = design.is_intercept, parameters.shape
    curvature = source.design.diagonal(source.scored(parameters))
    determined = curvature / (curvature + objective.precision)
    n_slopes = determined[:, ~is_intercept].sum()
    if with_hessian and not is_intercept.all():
        covariance = inverses(source.sampled_hessians(parameters, None, np.zeros(n_problems)))
        on_slopes = objective.precision * ~is_intercept
        shrinkage = design.penalty_gradient(covariance.reshape(-1, size), on_slopes)
        n_slopes = parameters.size * (1 - is_intercept.mean())
        n_slopes -= np.einsum("bii->", shrinkage.reshape(-1, size, size))
    slopes, intercepts = (
        np.vdot(parameters, design.penalty_gradient(parameters, precision))
        for precision in (design.units, 1.0 * is_intercept)
    )
    # A weaker penalty also moves the optimum to where the curvature is lower, which the evidence
    # rewards. Without this term, items with few games are shrunk too far for their intervals.
    pull = design.penalty_gradient(parameters, objective.precision * is_intercept)
    move = _NUDGE * design.divide(pull, curvature + objective.precision)
    change = source.design.diagonal(source.scored(parameters + move)) - curvature
    flattening = (change / (curvature + objective.precision))[:, is_intercept].sum() / _NUDGE
    n_intercepts = determined[:, is_intercept].sum()
    n_intercepts = max(n_intercepts + _FLATTENING_WEIGHT * flattening, n_intercepts / 2)
    variance = (intercepts + _PSEUDO_INTERCEPTS) / (n_intercepts + _PSEUDO_INTERCEPTS)
    C = slopes / max(n_slopes, 1e-9) / unit if slopes > 0 else objective.penalty.C
    return Penalty(C, variance / unit)


def _by_held_out_loss(
    objective: Objective, scales: Floats, unit: float, shares: list[Floats]
) -> tuple[Penalty, Floats]:
    """Weaken the penalty until the held-out loss gains ever less, and next to nothing."""
    first_C = 0.03 / (unit * (scales**-2.0).sum())  # Scores then barely vary.
    # Below this the typical feature hardly counts, and the loss may rest on a noisy plateau.
    past_plateau = 30 * _typical(scales) ** 2 / (unit * len(scales))
    n_early = int(np.clip(np.log(past_plateau / first_C) / np.log(_GRID_RATIO), 0, 2 * _MOST_STEPS))
    grid = first_C * _GRID_RATIO ** np.arange(n_early + _MOST_STEPS)

    path, last_gain = [], 0.0
    for step, point in enumerate(_held_out_path(objective, grid, unit, shares)):
        path.append(point)
        gain = path[-2][0] - point[0] if step else 0.0
        if step > n_early and gain < min(last_gain, _NEGLIGIBLE_GAIN * point[0]):
            break
        last_gain = gain
    return min(path, key=lambda point: point[0])[1:]


def _held_out_path(
    objective: Objective, grid: Floats, unit: float, shares: list[Floats]
) -> Iterator[tuple[float, Penalty, Floats]]:
    """Yield for each C the held-out loss, the penalty, and the parameters of the first fold."""
    folds = [(objective.reweighted(1 - share), objective.reweighted(share)) for share in shares]
    fits, intercept_C = [objective.start] * len(folds), _FIRST_INTERCEPT_VARIANCE / unit
    for C in grid.tolist():
        loss, trainings = 0.0, [fold[0].with_penalty(Penalty(C, intercept_C)) for fold in folds]
        for fold, training in enumerate(trainings):
            fits[fold] = minimize(training, fits[fold], _PATH_TOL, _PATH_ITERATIONS).parameters
            loss += folds[fold][1].evaluate(fits[fold])[0].sum()
        intercept_C = _mackay_update(trainings[0], fits[0], unit, with_hessian=False).intercept_C
        yield loss, Penalty(C, float(intercept_C)), fits[0]


def _held_out_shares(objective: Objective, evidence: Evidence | None) -> list[Floats]:
    """Return for each fold the share of each row's weight that it holds out."""
    everyone = np.arange(len(objective.weights))
    rows, _, groups = (everyone, None, everyone) if evidence is None else evidence.for_folds()
    fold_of = deal(np.zeros(len(rows), np.intp), _FOLDS, np.random.default_rng(0), groups)
    n_folds = min(ceil(_ENOUGH_HELD_OUT * _FOLDS / (groups.max() + 1)), _FOLDS)
    return [np.bincount(rows, fold_of == fold) / np.bincount(rows) for fold in range(n_folds)]


def _typical(scales: Floats) -> float:
    return float(np.sort(scales)[(len(scales) - 1) // 2])
