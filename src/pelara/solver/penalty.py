"""Choosing the penalty from the training data, along a warm-started path.

Slopes and intercepts each have a Gaussian prior. Its variance maximises the Laplace approximation
of the evidence at MacKay's fixed point |w|^2 / gamma, where gamma counts the coefficients that the
data determine. For the slopes, gamma = P - trace(H^-1 penalty) needs the Hessian H. Where that is
too costly, C minimises the loss of held-out rows instead. A batch of problems held_out one penalty.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from pelara.arrays import Floats
from pelara.dealing import deal
from pelara.evidence import Evidence
from pelara.solver.cholesky import factor
from pelara.solver.costs import Detail
from pelara.solver.minimize import first_guess, minimize
from pelara.solver.objective import Objective, Penalty

# The evidence judges the whole posterior, but predictions use its mode, which lies nearer to zero.
# These factors were chosen on generated data: for test loss, and for the coverage of intervals.
_MODE_CORRECTION, _MUCH_EXPLAINED = 2.0, 0.2
_INTERCEPT_CORRECTION, _FLATTENING_WEIGHT = 1.2, 2.0
# The intercepts' variance is estimated as if this many more had been seen, each of size 1. So it
# is neither 0 nor infinite, and one win gives about what Laplace's rule of succession does.
_PSEUDO_INTERCEPTS = 1.0
_SLOPES_AS_INTERCEPTS = 8.0  # With less, test loss on nearly separable real sets was higher.

# The rest steer the two searches. They are round figures that no theory fixes; the `auto-c`
# benchmark gives the time and the test loss that result.
_PATH_TOL = 1e-3
_PATH_ITERATIONS = 100
_MOST_STEPS = 14
_FIRST_INTERCEPT_VARIANCE = 4.0
# A Hessian is at hand if it costs this many evaluations, or is quick in any case.
_AFFORDABLE_EVALUATIONS, _AFFORDABLE_NANOSECONDS = 60, 5e7

# By the evidence.
_LARGEST_FIRST_SCALE = 10  # Times the typical feature's.
_LEAST_C = 1e-3  # Over the total weight, for the standardised feature with the weakest penalty.
_CLOSE_ENOUGH = np.log(1.2)
_LONGEST_STEP = np.log(30)
_SECANT_BOUNDS = 0.1, 2.0  # The plain step is divided by the secant's gradient, within these.
_FEW_UNDETERMINED = 0.5  # In intercepts that the data leave to the prior.
_DIFFERENCE_STEP = 0.01  # For a finite difference.
_TINY_NORM, _TINY_GAMMA = 1e-12, 1e-9  # Floors that keep the log of MacKay's ratio finite.

# By held-out loss.
_FIRST_SCORE_VARIANCE = 0.03  # Under the prior, so that scores barely vary at first.
_PLATEAU_VARIANCE = 30  # The same where the plateau ends, if all features were typical.
_GRID_RATIO = 4.0
_FOLDS = 5
_ENOUGH_HELD_OUT = 400  # Rows. Large problems reach it with one fold.
_COSTLY_EVALUATION = 1e7  # In nanoseconds. So many scores also make do with one fold.
_NEGLIGIBLE_GAIN = 2e-3  # As a fraction of the held-out loss.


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
    return _by_held_out_loss(objective, scales, unit, _held_out_fractions(objective, evidence))


def _by_evidence(
    objective: Objective, scales: Floats, unit: float, with_hessian: bool
) -> tuple[Penalty, Floats]:
    # Start on the weak side, since from the strong side the evidence has local maxima that ignore
    # features of small scale; but not so weak that one near-constant column sets the start.
    log_C = np.log(min(scales.max(), _LARGEST_FIRST_SCALE * _typical(scales)) ** 2 / unit)
    lowest = np.log(_LEAST_C / objective.total_weight) + 2 * np.log(scales.min())
    intercept_C = _FIRST_INTERCEPT_VARIANCE / unit
    parameters = first_guess(objective.with_penalty(Penalty(np.exp(log_C), intercept_C)))
    last_log_C = last_log_ratio = None
    for _ in range(_MOST_STEPS):
        objective = objective.with_penalty(Penalty(np.exp(log_C), intercept_C))
        parameters = minimize(objective, parameters, _PATH_TOL, _PATH_ITERATIONS).parameters
        source = objective.subsample or objective
        step = log_ratio = _log_of_mackay_ratio(source, parameters, unit, with_hessian)
        if last_log_ratio is not None and abs(log_C - last_log_C) > _CLOSE_ENOUGH:
            # The plain iteration crawls; the secant aims straight at a ratio of 1.
            secant = (last_log_ratio - log_ratio) / (log_C - last_log_C)
            step = log_ratio / np.clip(secant, *_SECANT_BOUNDS)
        last_log_C, last_log_ratio = log_C, log_ratio
        log_C = max(log_C + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), lowest)
        intercept_C, settled = _next_intercept_C(source, parameters, unit)
        if settled and abs(log_C - last_log_C) < _CLOSE_ENOUGH:
            break
    # Where the features explain little, the posterior is nearly normal, and its mode is its mean.
    first, last = (source.evaluate(at)[0].sum() for at in (objective.start, parameters))
    explained = 1 - last / first if last < first else 0.0
    C = float(np.exp(log_C) * _MODE_CORRECTION ** min(explained / _MUCH_EXPLAINED, 1))
    return Penalty(C, _INTERCEPT_CORRECTION * intercept_C), parameters


def _log_of_mackay_ratio(
    objective: Objective, parameters: Floats, unit: float, with_hessian: bool
) -> float:
    """Return log(|W|^2 / gamma / C) for the slopes, or 0 if there are none."""
    design, size = objective.design, parameters.shape[1]
    precision = objective.precision * ~design.is_intercept
    squares = np.vdot(parameters, design.penalty_gradient(parameters, precision))
    if squares == 0:
        return 0.0
    if with_hessian:
        hessians = objective.sampled_hessians(parameters, None, np.zeros(1))
        factor(hessians)  # For the ridge that makes them definite.
        covariance = np.linalg.inv(hessians)
        shrinkage = design.penalty_gradient(covariance.reshape(-1, size), precision)
        determined = parameters.size * (1 - design.is_intercept.mean())
        determined -= np.einsum("bii->", shrinkage.reshape(-1, size, size))
    else:
        curvature = objective.diagonal(parameters)
        determined = (curvature / (curvature + objective.precision))[:, precision > 0].sum()
    return float(np.log(max(squares / unit, _TINY_NORM) / max(determined, _TINY_GAMMA)))


def _next_intercept_C(objective: Objective, parameters: Floats, unit: float) -> tuple[float, bool]:
    """Step towards the intercepts' fixed point, by the Hessian's diagonal; say if it is settled."""
    design, columns = objective.design, objective.design.is_intercept
    curvature = objective.diagonal(parameters)
    diagonal = curvature + objective.precision
    gammas = (curvature / diagonal)[:, columns]
    determined, undetermined = gammas.sum(), gammas.size - gammas.sum()
    prior_gradient = design.penalty_gradient(parameters, objective.precision * columns)
    if undetermined > _FEW_UNDETERMINED:
        # A weaker penalty also moves the optimum to where the curvature is lower, which the
        # evidence rewards. Without this, items with few games shrink too far for their intervals.
        shift = _DIFFERENCE_STEP * design.divide(prior_gradient, diagonal)
        shifted = objective.diagonal(parameters + shift)
        change = ((shifted - curvature) / diagonal)[:, columns].sum() / _DIFFERENCE_STEP
        determined = max(determined + _FLATTENING_WEIGHT * change, determined / 2)
    C = objective.penalty.intercept_C
    # Steep slopes call for large intercepts, wherever the boundaries do not pass the mean row.
    sizes = np.where(columns, 1.0, _SLOPES_AS_INTERCEPTS)
    squares = np.vdot(parameters, design.penalty_gradient(parameters, sizes))
    variance = (squares + _PSEUDO_INTERCEPTS) / (determined + _PSEUDO_INTERCEPTS)
    # The plain iteration closes about this fraction of the distance.
    rate = ((gammas**2).sum() + _PSEUDO_INTERCEPTS) / (gammas.sum() + _PSEUDO_INTERCEPTS)
    step = np.clip(np.log(variance / unit / C) / rate, -_LONGEST_STEP, _LONGEST_STEP)
    return float(C * np.exp(step)), abs(step) * min(undetermined, 1) < _CLOSE_ENOUGH


def _by_held_out_loss(
    objective: Objective, scales: Floats, unit: float, held_out: list[Floats]
) -> tuple[Penalty, Floats]:
    """Weaken the penalty until the held-out loss gains ever less, and next to nothing."""
    first_C = _FIRST_SCORE_VARIANCE / (unit * (scales**-2.0).sum())
    # Below this the typical feature hardly counts, and the loss may rest on a noisy plateau.
    past_plateau = _PLATEAU_VARIANCE * _typical(scales) ** 2 / (unit * len(scales))
    n_early = int(np.clip(np.log(past_plateau / first_C) / np.log(_GRID_RATIO), 0, 2 * _MOST_STEPS))
    grid = first_C * _GRID_RATIO ** np.arange(n_early + _MOST_STEPS)

    path, last_gain = [], 0.0
    for step, point in enumerate(_held_out_path(objective, grid, unit, held_out)):
        path.append(point)
        gain = path[-2][0] - point[0] if step else 0.0
        if step > n_early and gain < min(last_gain, _NEGLIGIBLE_GAIN * point[0]):
            break
        last_gain = max(gain, 0.0)
    return min(path, key=lambda point: point[0])[1:]


def _held_out_path(
    objective: Objective, grid: Floats, unit: float, held_out: list[Floats]
) -> Iterator[tuple[float, Penalty, Floats]]:
    """Yield for each C the held-out loss, the penalty, and the parameters of the first fold."""
    folds = [(objective.reweighted(1 - own), objective.reweighted(own)) for own in held_out]
    fits, intercept_C = [objective.start] * len(folds), _FIRST_INTERCEPT_VARIANCE / unit
    for C in grid.tolist():
        loss, trainings = 0.0, [fold[0].with_penalty(Penalty(C, intercept_C)) for fold in folds]
        for fold, training in enumerate(trainings):
            fits[fold] = minimize(training, fits[fold], _PATH_TOL, _PATH_ITERATIONS).parameters
            loss += folds[fold][1].evaluate(fits[fold])[0].sum()
        intercept_C = _next_intercept_C(trainings[0], fits[0], unit)[0]
        yield loss, Penalty(C, intercept_C), fits[0]


def _held_out_fractions(objective: Objective, evidence: Evidence | None) -> list[Floats]:
    """Return for each fold the fraction of each row's weight that it holds out."""
    everyone = np.arange(len(objective.weights))
    rows, _, groups = (everyone, None, everyone) if evidence is None else evidence.for_folds()
    fold_of = deal(np.zeros(len(rows), np.intp), _FOLDS, np.random.default_rng(0), groups)
    n_folds = min(ceil(_ENOUGH_HELD_OUT * _FOLDS / (groups.max() + 1)), _FOLDS)
    n_folds = 1 if objective.design.costs.evaluation > _COSTLY_EVALUATION else n_folds
    return [np.bincount(rows, fold_of == fold) / np.bincount(rows) for fold in range(n_folds)]


def _typical(scales: Floats) -> float:
    return float(np.sort(scales)[(len(scales) - 1) // 2])
