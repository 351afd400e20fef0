"""The solver's front door: objectives for labels and for binary problems, and their fit."""

from contextlib import nullcontext
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from pelara.arrays import Features, Floats, Ints
from pelara.errors import InputError
from pelara.evidence import Evidence
from pelara.likelihoods.base import Likelihood
from pelara.likelihoods.binary import BinaryLikelihood
from pelara.solver.designs.base import Part
from pelara.solver.designs.binary import BinaryDesign
from pelara.solver.designs.labels import LabelDesign
from pelara.solver.features import split_into_blocks
from pelara.solver.minimize import first_guess, minimize
from pelara.solver.objective import Objective, Penalty
from pelara.solver.penalty import choose_penalty
from pelara.solver.scaling import Scaling, standardisation
from pelara.solver.workers import workers

TOL = 1e-7
MAX_ITER = 2000
_EMPTY_SIDE = 1e-12  # Times the total weight. It keeps the first log odds finite.
# The size of a subsample: enough for its optimum and its Hessian to be close, and worth setting
# up. It is a copy, so it takes more than a tenth of the rows only if the parameters need them.
# These are round figures, tuned on the fits that docs/performance.md times.
_ROWS_PER_PARAMETER = 10
_PAIRS_IN_SUBSAMPLE = 2**21
_TALL = 30_000
_LEAST_REDUCTION, _USUAL_REDUCTION = 3, 10  # All rows over those of the subsample.


class LinearFit(NamedTuple):
    """A row of `coef` per label or binary problem. Two labels share one: the second's lead."""

    coef: Floats
    intercept: Floats
    penalty: Penalty
    parameters: Floats
    n_iter: int
    converged: bool


class RowGroup(NamedTuple):
    """Rows that take part in the same binary problems, and their side in each: (problems, rows)."""

    rows: Ints | slice
    problems: Ints
    signs: Ints


def fit_linear(
    objective: Objective,
    C: float | str | Penalty,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    evidence: Evidence | None = None,
) -> LinearFit:
    """Fit at a given or automatic penalty. Without `evidence`, a weight of 1 is one observation."""
    if not (C == "auto" or isinstance(C, Penalty) or (isinstance(C, Real) and C > 0)):
        raise InputError(f'C must be a positive number or "auto", not {C!r}.')
    if not (isinstance(tol, Real) and tol >= 0):
        raise InputError(f"tol must be a number of at least 0, not {tol!r}.")
    if not (isinstance(max_iter, Integral) and max_iter >= 1):
        raise InputError(f"max_iter must be a whole number of at least 1, not {max_iter!r}.")
    with workers() if len(objective.chunks) > 1 else nullcontext():
        if C == "auto":
            penalty, start = choose_penalty(objective, evidence)
        else:
            penalty, start = C if isinstance(C, Penalty) else Penalty(float(C)), None
        objective = objective.with_penalty(penalty)
        start = first_guess(objective) if start is None else start
        found = minimize(objective, start, float(tol), max_iter)
        return LinearFit(*objective.design.coefficients(found.parameters), penalty, *found)


def label_objective(X: Features, likelihood: Likelihood) -> Objective:
    """Join one weight vector per label to a likelihood of those labels."""
    K, n_rows, scaling = likelihood.n_labels, X.shape[0], standardisation(X, likelihood.weights)
    objective = _label_objective(X, likelihood, scaling)
    needed, ample = _ROWS_PER_PARAMETER * objective.start.size, _PAIRS_IN_SUBSAMPLE // K**2
    if n_rows >= _LEAST_REDUCTION * max(needed, min(ample, _TALL)):
        size = max(needed, min(ample, _TALL, n_rows // _USUAL_REDUCTION))
        rows, sample = likelihood.subsample(size)
        objective.subsample = _label_objective(X[rows], sample, scaling)
    return objective


def _label_objective(X: Features, likelihood: Likelihood, scaling: Scaling) -> Objective:
    design, base = LabelDesign(X, scaling, likelihood.n_labels), likelihood.base_scores()
    likelihoods = [likelihood.take(part.rows) for part in design.parts]
    start = np.zeros((len(base) - 1, design.width))
    start[:, -1] = base[:-1] - base[-1]
    return Objective(design, likelihoods, likelihood.weights, start.reshape(design.shape))


def binary_objective(X: Features, weights: Floats, groups: list[RowGroup], B: int) -> Objective:
    """Return B logistic regressions as one batch. No row is in two groups."""
    scaling, numbers = standardisation(X, weights), np.arange(len(weights))
    parts, likelihoods, sides = [], [], np.full((2, B), _EMPTY_SIDE * weights.sum())
    for rows, problems, signs in groups:
        for some, block in split_into_blocks(X[rows], scaling, len(problems)):
            parts.append(Part(numbers[rows][some], block, problems))
            likelihoods.append(BinaryLikelihood(signs[:, some], weights[parts[-1].rows]))
            sides[:, problems] += likelihoods[-1].side_weights()
    start = np.zeros((B, X.shape[1] + 1))
    start[:, -1] = np.log(sides[0] / sides[1])
    return Objective(BinaryDesign(parts, scaling, B), likelihoods, weights, start)
