"""The linear Plackett-Luce ranker with NumPy and SciPy alone."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from pelara.arrays import Floats


class Parameters(NamedTuple):
    coef_: Floats
    intercept_: Floats


class ScipyRanker:
    """Eq. 12 on complete rankings, vectorised in NumPy, under SciPy's L-BFGS-B."""

    def __init__(self, X: Floats, Y: Floats, C: float) -> None:
        self.X, self.order, self.C = X, np.argsort(Y, axis=1), C

    def fit(self, tol: float) -> Parameters:
        options = {"gtol": tol * len(self.X), "ftol": 0, "maxiter": 10_000, "maxfun": 10_000}
        start = np.zeros(self.order.shape[1] * (self.X.shape[1] + 1))
        result = minimize(self._loss, start, method="L-BFGS-B", jac=True, options=options)
        return self._unflatten(result.x)

    def objective(self, model: Any) -> float:
        return self._loss(np.c_[model.coef_, model.intercept_].ravel())[0]

    def _unflatten(self, flat: Floats) -> Parameters:
        by_label = flat.reshape(self.order.shape[1], -1)
        return Parameters(by_label[:, :-1], by_label[:, -1])

    def _loss(self, flat: Floats) -> tuple[float, Floats]:
        W, intercept = self._unflatten(flat)
        scores = np.take_along_axis(self.X @ W.T + intercept, self.order, axis=1)
        scores -= (scores.max(axis=1, keepdims=True) + scores.min(axis=1, keepdims=True)) / 2
        skills = np.exp(scores)
        remaining = np.cumsum(skills[:, ::-1], axis=1)[:, ::-1]
        slopes = np.empty_like(scores)
        np.put_along_axis(slopes, self.order, skills * np.cumsum(1 / remaining, axis=1) - 1, axis=1)
        value = np.log(remaining).sum() - scores.sum() + (W**2).sum() / (2 * self.C)
        return value, np.c_[slopes.T @ self.X + W / self.C, slopes.sum(axis=0)].ravel()
