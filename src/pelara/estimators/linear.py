"""What the linear estimators share: the solver's settings, its outcome, and the scores."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from pelara.arrays import Features, Floats
from pelara.solver.linear import MAX_ITER, TOL, fit_linear
from pelara.solver.objective import Objective


class LinearModel(BaseEstimator):
    """Base of the estimators whose scores are linear in the features.

    Args:
        C: The fit minimises the summed log loss plus |W|^2 / 2C, with free intercepts, on the
            features as given. "auto" chooses C from the training data.
        tol: The fit stops when it expects to gain less than this share of the objective.
        max_iter: The fit gives up, with a `ConvergenceWarning`, after this many iterations.

    Attributes:
        coef_, intercept_: One row and one value per score.
        C_: The C that was used.
        n_iter_, converged_: How the solver fared at that C.
    """

    def __init__(self, C: float | str = "auto", tol: float = TOL, max_iter: int = MAX_ITER) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _solve(self, objective: Objective) -> None:
        fit = fit_linear(objective, self.C, self.tol, self.max_iter)
        self.coef_, self.intercept_, self.C_, self.n_iter_, self.converged_ = fit
        if not fit.converged:
            warnings.warn(
                f"{type(self).__name__} did not converge in {fit.n_iter} iterations. "
                "Raise max_iter or tol, or lower C.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _scores(self, X: Features) -> Floats:
        """Return the scores of checked features, (scores, n)."""
        scores = self.coef_ @ X.T
        scores += self.intercept_[:, None]
        return scores


def by_blocks(
    predict: Callable[[Features], np.ndarray], X: Features, n_scores: int, cells: int = 2**16
) -> np.ndarray:
    """Predict a block of rows at a time, so that the scores stay in the cache and memory small."""
    n_rows, size = X.shape[0], max(cells // n_scores, 256)
    if n_rows <= size:
        return predict(X)
    first = predict(X[:size])
    result = np.empty_like(first, shape=(n_rows, *first.shape[1:]))
    result[:size] = first
    for start in range(size, n_rows, size):
        result[start : start + size] = predict(X[start : start + size])
    return result
