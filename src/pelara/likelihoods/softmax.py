"""The choice of one label among all: p_k = exp(s_k) / sum_j exp(s_j) (Eq. 8 and 14)."""

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel
from pelara.likelihoods.base import Likelihood, as_doubles
from pelara.likelihoods.elementary import exp_in_place, log_in_place


def softmax(scores: Floats) -> Floats:
    """Return the probabilities, (K, n), of scores of that shape."""
    return _softmax_parts(scores)[0]


def softmax_and_normaliser(scores: Floats) -> tuple[Floats, Floats]:
    """Return the probabilities and log sum_j exp(s_j)."""
    proba, top, total = _softmax_parts(scores)
    log_in_place(total)
    total += top
    return proba, total


class ChoiceLikelihood(Likelihood):
    """Observations of the top label, whose curvature is diag(p) - pp'."""

    def pair_curvature(self, scores: Floats) -> Floats:
        return _pair_products(softmax(scores), self.weights)

    def label_curvature(self, scores: Floats) -> Floats:
        proba = softmax(scores)
        proba *= 1 - proba
        proba *= self.weights
        return proba

    def _log_shares(self, counts: np.ndarray) -> Floats:
        # The floor keeps a label finite that has no weight at all.
        return np.log(np.maximum(counts / counts.sum(), 1e-12))


def _softmax_parts(scores: Floats) -> tuple[Floats, Floats, Floats]:
    skills, top = _subtract_top(as_doubles(scores))
    exp_in_place(skills)
    return skills, top, _normalise(skills)


@kernel
def _subtract_top(scores: Floats) -> tuple[Floats, Floats]:
    n_labels, n_rows = scores.shape
    top, shifted = scores[0].copy(), np.empty((n_labels, n_rows))
    for k in range(1, n_labels):
        for i in range(n_rows):
            top[i] = max(top[i], scores[k, i])
    for k in range(n_labels):
        for i in range(n_rows):
            shifted[k, i] = scores[k, i] - top[i]
    return shifted, top


@kernel(error_model="numpy")
def _normalise(skills: Floats) -> Floats:
    n_labels, n_rows = skills.shape
    total = skills[0].copy()
    for k in range(1, n_labels):
        for i in range(n_rows):
            total[i] += skills[k, i]
    for k in range(n_labels):
        for i in range(n_rows):
            skills[k, i] /= total[i]
    return total


@kernel
def _pair_products(proba: Floats, weights: Floats) -> Floats:
    n_labels, n_rows = proba.shape
    products = np.empty((n_labels * (n_labels - 1) // 2, n_rows))
    pair = 0
    for first in range(n_labels):
        for second in range(first + 1, n_labels):
            for i in range(n_rows):
                products[pair, i] = weights[i] * proba[first, i] * proba[second, i]
            pair += 1
    return products
