"""Class labels: rankings of which only the top is known (Eq. 14 and 15).

loss = log sum_j exp(s_j) - s_y, and its gradient is p - e_y.
"""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.likelihoods.base import as_doubles, inverse_frequency
from pelara.likelihoods.softmax import ChoiceLikelihood, softmax_and_normaliser


class ClassLikelihood(ChoiceLikelihood):
    """One class per row, coded 0 to K - 1."""

    _by_row = ("codes",)

    def __init__(self, codes: Ints, n_labels: int, weights: Floats | None = None) -> None:
        super().__init__(len(codes), n_labels, weights)
        self.codes = np.require(codes, np.intp, ["C", "W"])

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        scores = as_doubles(scores)
        gradient, losses = softmax_and_normaliser(scores)
        _subtract_observed(scores, self.codes, self.weights, losses, gradient)
        return losses, gradient

    def importance(self) -> Floats:
        return self.weights * (1 + inverse_frequency(self.codes, self.weights))

    def base_scores(self) -> Floats:
        return self._log_frequencies(np.bincount(self.codes, self.weights, self.n_labels))


@kernel(nogil=True)
def _subtract_observed(
    scores: Floats, codes: Ints, weights: Floats, losses: Floats, gradient: Floats
) -> None:
    """Turn the normalisers into weighted losses, and the probabilities into the gradient.

    One of the small kernels whose joint gain `pelara.solver` gives.
    """
    for k in range(len(scores)):
        for i in range(len(codes)):
            gradient[k, i] = weights[i] * (gradient[k, i] - (codes[i] == k))
    for i in range(len(codes)):
        losses[i] = weights[i] * (losses[i] - scores[codes[i], i])
