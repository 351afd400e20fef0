"""Peers of the linear models, each at the loosest tolerance that reaches the common accuracy."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from pelara.arrays import Features, Floats, Ints

ACCURACY = 1e-6  # Relative distance from the optimal objective.
_TOLERANCES = [mantissa * 10.0**-power for power in range(3, 13) for mantissa in (3, 1)]
_LARGEST_DENSE_HESSIAN = 3_000


def logistic_objective(coef: Floats, intercept: Floats, X: Features, y: Ints, C: float) -> float:
    scores = X @ coef.astype(np.float64).T + intercept
    if scores.shape[1] == 1:
        scores = np.c_[np.zeros(len(y)), scores]
    return -log_softmax(scores, axis=1)[np.arange(len(y)), y].sum() + (coef**2).sum() / (2 * C)


def logistic_regressions(C: float, n_parameters: int) -> dict[str, Callable[..., Any]]:
    """Return scikit-learn's solvers as functions of `tol`.

    liblinear penalises the intercept and so has another optimum. sag and saga are left out as
    far slower at this accuracy.
    """
    solvers = ["newton-cholesky"] if n_parameters <= _LARGEST_DENSE_HESSIAN else []
    return {
        solver: partial(LogisticRegression, C=C, solver=solver, max_iter=1000)
        for solver in [*solvers, "newton-cg", "lbfgs"]
    }


def loosest_accurate(
    fits: dict[str, Callable[[float], Any]], objective: Callable[[Any], float], optimum: float
) -> dict[str, float]:
    """Return each solver's tolerance, without the solvers that are clearly slower than another.

    If none is accurate enough, as in float32, return the closest one.
    """
    found: dict[str, tuple[float, float]] = {}
    closest, least = {}, np.inf
    for solver, fit in fits.items():
        last_gap = np.inf
        for tol in _TOLERANCES:
            if last_gap > 1000 * ACCURACY and f"{tol:e}".startswith("3"):
                continue  # Whole decades suffice while the target is far.
            start = time.process_time()
            model = fit(tol)
            spent, last_gap = time.process_time() - start, objective(model) / optimum - 1
            if last_gap <= ACCURACY:
                found[solver] = spent, tol
            elif last_gap < 0.9 * least:
                closest, least = {solver: tol}, last_gap
            if solver in found or spent > 1.5 * min(found.values(), default=[np.inf])[0]:
                break
    fastest = min(found.values(), default=[0.0])[0]
    return {name: tol for name, (spent, tol) in found.items() if spent <= 1.5 * fastest} or closest


class ScipyRanker:
    """Eq. 12 on complete rankings, vectorised in NumPy, under SciPy's L-BFGS-B."""

    def __init__(self, X: Floats, Y: Floats, C: float) -> None:
        self.X, self.Y, self.C = X, Y, C

    def fit(self, tol: float) -> Floats:
        order = np.argsort(self.Y, axis=1)
        options = {"gtol": tol * len(self.X), "ftol": 0, "maxiter": 10_000, "maxfun": 10_000}
        start = np.zeros(self.Y.shape[1] * (self.X.shape[1] + 1))
        return minimize(self.loss, start, (order,), "L-BFGS-B", jac=True, options=options).x

    def objective(self, flat: Floats) -> float:
        return self.loss(flat.ravel(), np.argsort(self.Y, axis=1))[0]

    def loss(self, flat: Floats, order: Ints) -> tuple[float, Floats]:
        parameters = flat.reshape(order.shape[1], -1)
        W = parameters[:, :-1]
        scores = np.take_along_axis(self.X @ W.T + parameters[:, -1], order, axis=1)
        scores -= (scores.max(axis=1, keepdims=True) + scores.min(axis=1, keepdims=True)) / 2
        skills = np.exp(scores)
        remaining = np.cumsum(skills[:, ::-1], axis=1)[:, ::-1]
        slopes = np.empty_like(scores)
        np.put_along_axis(slopes, order, skills * np.cumsum(1 / remaining, axis=1) - 1, axis=1)
        value = np.log(remaining).sum() - scores.sum() + (W**2).sum() / (2 * self.C)
        return value, np.c_[slopes.T @ self.X + W / self.C, slopes.sum(axis=0)].ravel()
