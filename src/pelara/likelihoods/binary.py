"""Many two-label problems side by side: the Bradley-Terry model of Eq. 3 on a score difference.

With the margin m = sign * s, loss = log(1 + exp(-m)), its derivative is -sign / (1 + exp(m)), and
its curvature is p (1 - p).
"""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.likelihoods.base import as_doubles
from pelara.likelihoods.elementary import exp_in_place, log_in_place


class BinaryLikelihood:
    """`signs[b, i]` is 1 or -1 for row i's side in problem b, and 0 where it takes no part."""

    exact_curvature = True

    def __init__(self, signs: Ints, weights: Floats) -> None:
        self.signs, self.weights = np.ascontiguousarray(signs, np.int8), weights

    def only(self, problems: Ints) -> "BinaryLikelihood":
        """Return the likelihood that takes scores for just these problems."""
        return BinaryLikelihood(self.signs.take(problems, axis=0), self.weights)

    def side_weights(self) -> tuple[Floats, Floats]:
        """Return each problem's total weight on the positive and on the negative side."""
        signs = self.signs.astype(np.float64)
        balance, total = signs @ self.weights, np.abs(signs) @ self.weights
        return np.maximum(total + balance, 0) / 2, np.maximum(total - balance, 0) / 2

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each problem's summed loss, and the gradient in its scores."""
        ratios = _odds_of_the_less_likely(scores)
        softplus = ratios + 1.0
        log_in_place(softplus)
        return _losses_and_gradient(scores, ratios, softplus, self.signs, self.weights), ratios

    def label_curvature(self, scores: Floats) -> Floats:
        ratios = _odds_of_the_less_likely(scores)
        _to_curvature(ratios, self.signs, self.weights)
        return ratios

    pair_curvature = label_curvature  # A score is the lead within the only pair of labels.


def logistic(scores: Floats) -> Floats:
    """Return 1 / (1 + exp(-s)) for a matrix. `predict_proba` gains 1.4x over `expit`."""
    scores = as_doubles(scores)
    ratios = _odds_of_the_less_likely(scores)
    _to_probability(scores, ratios)
    return ratios


def _odds_of_the_less_likely(scores: Floats) -> Floats:
    ratios = np.copysign(scores, -1.0)
    exp_in_place(ratios)
    return ratios


@kernel(nogil=True, error_model="numpy")
def _to_probability(scores: Floats, ratios: Floats) -> None:
    """Overwrite the ratios by the probabilities; part of the 1.4x that `logistic` gains."""
    for b in range(len(scores)):
        for i in range(scores.shape[1]):
            ratios[b, i] = (ratios[b, i] if scores[b, i] < 0 else 1.0) / (1.0 + ratios[b, i])


@kernel(nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
def _losses_and_gradient(
    scores: Floats, ratios: Floats, softplus: Floats, signs: Ints, weights: Floats
) -> Floats:
    """Sum the losses, and overwrite the ratios by the gradient. Fits gain 1.15 to 1.4 times."""
    losses = np.empty(len(signs))
    for b in range(len(signs)):
        loss = 0.0
        for i in range(len(weights)):
            sign, ratio = float(signs[b, i]), ratios[b, i]
            margin, weight = sign * scores[b, i], sign * weights[i]
            loss += abs(weight) * (softplus[b, i] - (margin if margin < 0 else 0.0))
            ratios[b, i] = -weight * (1.0 if margin < 0 else ratio) / (1.0 + ratio)
        losses[b] = loss
    return losses


@kernel(nogil=True, error_model="numpy")
def _to_curvature(ratios: Floats, signs: Ints, weights: Floats) -> None:
    """Overwrite the ratios by the curvature. With the kernel above, fits gain 1.2 to 1.5 times."""
    for b in range(len(signs)):
        for i in range(len(weights)):
            ratio = ratios[b, i]
            ratios[b, i] = abs(float(signs[b, i])) * weights[i] * ratio / (1.0 + ratio) ** 2
