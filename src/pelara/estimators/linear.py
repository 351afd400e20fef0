"""What the linear estimators share: the solver's settings, its outcome, and the scores."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from pelara.arrays import Features, Floats
from pelara.estimators.no_optimum import prominent, separation
from pelara.estimators.validation import check_weights, matching_features, require_finite
from pelara.evidence import Evidence, weigh_evidence
from pelara.solver.existence import direction_of_recession
from pelara.solver.linear import MAX_ITER, TOL, LinearFit, fit_linear
from pelara.solver.objective import Objective
from pelara.solver.products import add_product


def weigh(
    C: Any, X: Features, target: np.ndarray, sample_weight: Any, n_categories: int = 0
) -> tuple[Floats, Evidence | None]:
    """Return the weights to fit with and, for C="auto", what the rows are worth."""
    weights = check_weights(sample_weight, X.shape[0])
    if C != "auto":
        return weights, None
    evidence = weigh_evidence(X, target, weights, n_categories)
    # These are the given weights, unless one of them would drown all others.
    counted = evidence.weights > 0
    return evidence.weights * (weights[counted] / evidence.weights[counted]).min(), evidence


def record_outcome(estimator: Any, fit: LinearFit, no_optimum: str | None) -> None:
    """Set `C_`, `n_iter_` and `converged_`, and warn unless the fit is at an optimum."""
    estimator.C_, estimator._intercept_C = fit.penalty
    estimator.n_iter_, estimator.converged_ = fit.n_iter, fit.converged and not no_optimum
    if not estimator.converged_:
        advice = f"in {fit.n_iter} iterations. Raise max_iter or tol, or lower C."
        cause = f": {no_optimum}" if no_optimum else f" {advice}"
        message = f"{type(estimator).__name__} did not converge{cause}"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)


class LinearModel(BaseEstimator):
    """Base of the estimators whose scores are linear in the features. See `PlackettLuceRanker`."""

    def __init__(self, C: float | str = "auto", tol: float = TOL, max_iter: int = MAX_ITER) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _solve(
        self, objective: Objective, evidence: Evidence | None, no_optimum: str | None = None
    ) -> None:
        """Fit, where the target alone may already have shown why there is `no_optimum`."""
        fit = fit_linear(objective, self.C, self.tol, self.max_iter, evidence)
        # SciPy's sparse product would copy any other order.
        self.coef_, self.intercept_ = np.asfortranarray(fit.coef), fit.intercept
        # With candidate sets, no rule on the target alone tells whether the intercepts diverge.
        inexact = evidence is None and not objective.likelihoods[0].exact_curvature
        if not no_optimum and (np.isinf(fit.penalty.C) or inexact):
            no_optimum = self._divergence(objective.with_penalty(fit.penalty), fit.parameters)
        record_outcome(self, fit, no_optimum)

    def _divergence(self, objective: Objective, parameters: Floats) -> str | None:
        direction = direction_of_recession(objective, parameters)
        if not direction.any():
            return None
        coef, intercept = objective.design.coefficients(direction)
        moves = np.c_[coef / np.sqrt(objective.design.units[:-1]), intercept]
        if len(direction) == 1 < len(coef):  # Labels move only against each other.
            moves -= np.median(moves, axis=0)
        labels = prominent(self._score_names()[-len(coef) :], np.abs(moves).sum(axis=1))
        if np.isfinite(objective.penalty.C):
            return f'no finite intercept exists for {labels}. C="auto" gives finite estimates.'
        return separation(prominent(self._feature_names(), np.abs(moves[:, :-1]).max(0)), labels)

    def _score_names(self) -> Any:
        """Return what the scores stand for."""
        return self.classes_ if hasattr(self, "classes_") else self.labels_

    def _feature_names(self) -> Any:
        return getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])

    def _scores(self, X: Features) -> Floats:
        """Return the scores of checked features, (scores, n)."""
        if not isinstance(X, np.ndarray):
            scores = (X @ self.coef_.T).T
        elif X.dtype == np.float32:
            scores = np.zeros((len(self.coef_), len(X)))
            add_product(np.ascontiguousarray(self.coef_, np.float64), X.T, scores)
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
