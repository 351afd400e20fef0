"""What the linear estimators share: the solver's settings, its outcome, and the scores."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from pelara.arrays import Features, Floats
from pelara.estimators.validation import matching_features, require_finite
from pelara.solver.linear import MAX_ITER, TOL, fit_linear
from pelara.solver.objective import Objective
from pelara.solver.products import times_rows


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
        coef, self.intercept_, self.C_, self.n_iter_, self.converged_ = fit
        self.coef_ = np.asfortranarray(coef)  # SciPy's sparse product would copy any other order.
        if not fit.converged:
            warnings.warn(
                f"{type(self).__name__} did not converge in {fit.n_iter} iterations. "
                "Raise max_iter or tol, or lower C.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _scores(self, X: Features) -> Floats:
        """Return the scores of checked features, (scores, n)."""
        if not isinstance(X, np.ndarray):
            scores = (X @ self.coef_.T).T
        elif X.dtype == np.float32:
            scores = np.empty((len(self.coef_), len(X)))
            times_rows(np.ascontiguousarray(self.coef_, np.float64), X, scores)
        else:
            scores = self.coef_ @ X.T
        scores += self.intercept_[:, None]
        return scores

    def _from_scores(self, X: Any, link: Callable[[Floats], Floats]) -> Floats:
        """Check X, and return `link` of its scores, transposed to one row per row."""
        X = matching_features(self, X, sparse=True)

        def of_block(rows: Features) -> Floats:
            with np.errstate(invalid="ignore"):
                scores = self._scores(rows)
                # NaN or infinity in X reaches the scores, which are far fewer to search.
                if not np.isfinite(scores.sum()):
                    require_finite(self, X)
            return link(scores).T

        return by_blocks(of_block, X, len(self.coef_) + 1)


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
