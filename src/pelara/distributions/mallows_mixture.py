"""Mixtures of Mallows models that share one theta, with their own weights in each of n rows.

P(ranking) = sum_k  weights[k] exp(-theta D(ranking, centers[k])) / phi(theta)
"""

from itertools import permutations

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows
from pelara.distributions.columns import argmax_columns, softmax_columns
from pelara.distributions.consensus import consensus, pair_signs

_MAX_LABELS_TO_ENUMERATE = 5
_MAX_CLIMBS = 10


def responsibilities(weights: Floats, agreement: Floats, theta: float) -> tuple[Floats, Floats]:
    """Return P(component | ranking) as (M, n), and log P(ranking) up to a constant.

    `agreement` is concordant minus discordant pairs, which is a constant minus 2 D.
    """
    posterior = agreement * np.float32(theta / 2)
    return posterior, softmax_columns(posterior, weights)


class MallowsMixture:
    """Components with (M, K) `centers`. The methods take float32 weights of shape (M, n)."""

    def __init__(self, centers: Floats, theta: float) -> None:
        self.centers, self.theta = centers, theta
        self._tops = mallows.top_label_probabilities(centers, theta)

    def probability(self, weights: Floats, positions: Floats) -> Floats:
        """Return the probability of each row's ranking."""
        parts = [mallows.probability(positions, center, self.theta) for center in self.centers]
        return np.einsum("ik,ki->i", _by_row(weights), parts)

    def top_label_probabilities(self, weights: Floats) -> Floats:
        """Return each label's probability of being first."""
        return _by_row(weights) @ self._tops

    def pairwise_probabilities(self, weights: Floats) -> Floats:
        """Return the probability that label i precedes label j at [row, i, j]."""
        precedes = mallows.pairwise_probabilities(self.centers, self.theta)
        return np.tensordot(_by_row(weights), precedes, 1)

    def margins(self, weights: Floats) -> Floats:
        """Return P(i precedes j) - P(j precedes i) for the pairs i < j."""
        first, second = np.triu_indices(self.centers.shape[1], 1)
        return 2 * self.pairwise_probabilities(weights)[:, first, second] - 1

    def consensus(self, weights: Floats) -> Floats:
        """Return the ranking of highest expected tau that starts with the likeliest top label."""
        first = self.top_label_probabilities(weights).argmax(axis=1)
        return consensus(self.margins(weights), self.centers.shape[1], first)

    def mode(self, weights: Floats) -> Floats:
        """Return the most probable ranking that starts with the likeliest top label.

        It is exact for up to five labels, and found by local search beyond.
        """
        if self.centers.shape[1] <= _MAX_LABELS_TO_ENUMERATE:
            return self._enumerate(weights)
        heaviest, lead = argmax_columns(weights)
        rankings = self.centers.take(heaviest, axis=0)
        # Leaving a center costs its component a factor exp(-theta). If that loss is more than the
        # weight of all other components, the center is the mode.
        rows = np.flatnonzero(lead * (2 - np.exp(-self.theta)) <= 1 + 1e-5)
        if rows.size:
            rankings[rows] = self._climb(weights.take(rows, axis=1), heaviest[rows])
        return rankings

    def _enumerate(self, weights: Floats) -> Floats:
        n_labels, n_rows = self.centers.shape[1], weights.shape[1]
        # Orderings come sorted, so those with the same first label form one block.
        rankings = np.argsort(list(permutations(range(n_labels)))) + 1.0
        signs = pair_signs(rankings)
        distances = (signs.shape[1] - pair_signs(self.centers) @ signs.T) / 2
        heights = weights.T @ np.exp(np.maximum(-self.theta * distances, -40))
        first = self.top_label_probabilities(weights).argmax(axis=1)
        best = heights.reshape(n_rows, n_labels, -1)[np.arange(n_rows), first].argmax(axis=1)
        return rankings.reshape(n_labels, -1, n_labels)[first, best]

    def _climb(self, weights: Floats, heaviest: Ints) -> Floats:
        """Mean shift: move to the consensus of the centers, weighted by their responsibilities.

        It starts from the consensus of all centers or the heaviest one, whichever is likelier.
        """
        n_labels, signs = self.centers.shape[1], pair_signs(self.centers)

        def assess(weights: Floats, at: Floats) -> tuple[Floats, Floats]:
            posterior, height = responsibilities(weights, signs @ at.T, self.theta)
            return posterior.T @ signs, height

        first = self.top_label_probabilities(weights).argmax(axis=1)
        rankings = consensus(weights.T @ signs, n_labels, first)
        margins, height = assess(weights, pair_signs(rankings))
        peak_margins, peak_height = assess(weights, signs[heaviest])
        from_peak = np.flatnonzero((peak_height > height) & (self.centers[heaviest, first] == 1))
        rankings[from_peak] = self.centers[heaviest[from_peak]]
        margins[from_peak], height[from_peak] = peak_margins[from_peak], peak_height[from_peak]

        rows = np.arange(len(rankings))
        for _ in range(_MAX_CLIMBS):
            shifted = consensus(margins, n_labels, first[rows])
            moved = (shifted != rankings[rows]).any(axis=1)
            if not moved.any():
                break
            rows, shifted = rows[moved], shifted[moved]
            margins, reached = assess(weights.take(rows, axis=1), pair_signs(shifted))
            rose = reached > height[rows]
            rows, margins = rows[rose], margins[rose]
            rankings[rows], height[rows] = shifted[rose], reached[rose]
        return rankings


def _by_row(weights: Floats) -> Floats:
    """Return (n, M) weights that sum to 1 in double precision."""
    doubles = weights.astype(np.float64)
    doubles /= doubles.sum(axis=0)
    return doubles.T
