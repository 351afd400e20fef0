"""Candidate sets: the class is one of those in S (Section 6).

loss = -log sum over j in S of p_j, and its gradient is p - q, where q is p conditioned on S.
The Hessian, [diag(p) - pp'] - [diag(q) - qq'], can be indefinite. The curvature is its first
term alone: the upper bound that expectation-maximisation uses.
"""

import numpy as np

from pelara.arrays import Bools, Floats
from pelara.likelihoods.softmax import ChoiceLikelihood, softmax_and_normaliser


class CandidateLikelihood(ChoiceLikelihood):
    """An (n, K) mask with at least one candidate per row."""

    exact_curvature = False
    _by_row = ("candidates",)

    def __init__(self, mask: Bools, weights: Floats | None = None) -> None:
        super().__init__(len(mask), mask.shape[1], weights)
        self.candidates = np.ascontiguousarray(mask.T, bool)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        proba, everything = softmax_and_normaliser(scores)
        within, candidates = softmax_and_normaliser(np.where(self.candidates, scores, -np.inf))
        return self.weights * (everything - candidates), self.weights * (proba - within)

    def base_scores(self) -> Floats:
        return self._log_frequencies(self.candidates @ (self.weights / self.candidates.sum(axis=0)))
