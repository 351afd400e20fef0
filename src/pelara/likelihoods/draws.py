"""Choices in which the first place may be shared: draws, and repeated cases merged into counts."""

import numpy as np

from pelara.arrays import Floats
from pelara.likelihoods.base import Likelihood, as_doubles
from pelara.likelihoods.softmax import ChoiceLikelihood, softmax, softmax_and_normaliser

# From Davidson's four scores to those of a win, a loss and a draw.
_TO_OUTCOMES = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0.5, 0.5, 1, -1]])


class ShareLikelihood(ChoiceLikelihood):
    """Label k has the share q_k of a row's win; `shares` is (K, n). A draw is half a win each.

    loss = log sum_j exp(s_j) - sum_j q_j s_j, and its gradient is p - q.
    """

    _by_row = ("shares",)

    def __init__(self, shares: Floats, weights: Floats | None = None) -> None:
        super().__init__(shares.shape[1], len(shares), weights)
        self.shares = as_doubles(shares)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        gradient, losses = softmax_and_normaliser(scores)
        losses -= np.einsum("ki,ki->i", self.shares, scores)
        gradient -= self.shares
        gradient *= self.weights
        return losses * self.weights, gradient


class DavidsonLikelihood(Likelihood):
    """Davidson (1970): a win, a loss and a draw have chances as v_1 : v_2 : nu sqrt(v_1 v_2).

    `shares`, (3, n), divide each row among these outcomes. The scores are log v_1, log v_2, and two
    whose difference is log nu, so that here too only differences count. Some c_kl are negative.
    """

    _by_row = ("shares",)

    def __init__(self, shares: Floats, weights: Floats | None = None) -> None:
        super().__init__(shares.shape[1], 4, weights)
        self.shares = shares

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        losses, gradient = ShareLikelihood(self.shares, self.weights).evaluate(
            _TO_OUTCOMES @ scores
        )
        return losses, _TO_OUTCOMES.T @ gradient

    def pair_curvature(self, scores: Floats) -> Floats:
        return -self._hessian_entries(scores, *np.triu_indices(4, 1))

    def label_curvature(self, scores: Floats) -> Floats:
        return self._hessian_entries(scores, *np.diag_indices(4))

    def _hessian_entries(self, scores: Floats, first: np.ndarray, second: np.ndarray) -> Floats:
        win, loss, draw = self.weights**0.5 * softmax(_TO_OUTCOMES @ scores)
        contrasts = _TO_OUTCOMES[[0, 0, 1]] - _TO_OUTCOMES[[1, 2, 2]]
        products = contrasts[:, first] * contrasts[:, second]
        return products.T @ np.array([win * loss, win * draw, loss * draw])
