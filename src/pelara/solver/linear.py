"""The solver's front door: from an objective and a C to coefficients."""

from numbers import Integral, Real
from typing import NamedTuple

from pelara.arrays import Features, Floats
from pelara.errors import InputError
from pelara.likelihoods.base import Likelihood
from pelara.solver.joint import JointObjective
from pelara.solver.minimize import first_guess, minimize
from pelara.solver.objective import Objective
from pelara.solver.penalty import choose_penalty

TOL = 1e-7
MAX_ITER = 2000


class LinearFit(NamedTuple):
    """A row of `coef` per label or binary problem. Two labels share one: the second's lead."""

    coef: Floats
    intercept: Floats
    C: float
    n_iter: int
    converged: bool


def fit_linear(
    objective: Objective, C: float | str, tol: float = TOL, max_iter: int = MAX_ITER
) -> LinearFit:
    if not (C == "auto" or (isinstance(C, Real) and C > 0)):
        raise InputError(f'C must be a positive number or "auto", not {C!r}.')
    if not (isinstance(tol, Real) and tol >= 0):
        raise InputError(f"tol must be a number of at least 0, not {tol!r}.")
    if not (isinstance(max_iter, Integral) and max_iter >= 1):
        raise InputError(f"max_iter must be a whole number of at least 1, not {max_iter!r}.")
    C, start = choose_penalty(objective) if C == "auto" else (float(C), None)
    objective.set_penalty(C)
    start = first_guess(objective) if start is None else start
    parameters, n_iter, converged = minimize(objective, start, float(tol), max_iter)
    return LinearFit(*objective.coefficients(parameters), C, n_iter, converged)


def fit_joint(
    X: Features, likelihood: Likelihood, C: float | str, tol: float = TOL, max_iter: int = MAX_ITER
) -> LinearFit:
    return fit_linear(JointObjective(X, likelihood), C, tol, max_iter)
