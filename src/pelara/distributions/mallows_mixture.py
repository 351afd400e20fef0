"""Mixtures of Mallows models that share one theta, with their own weights in each of n rows.

P(ranking) = sum_k  weights[k] exp(-theta D(ranking, centers[k])) / phi(theta)
"""

from itertools import permutations

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows
from pelara.distributions.columns import argmax_columns, softmax_columns
from pelara.distributions.consensus import consensus, pair_signs

_MAX_LABELS_TO_ENUMERATE = 5
_MAX_CLIMBS = 10
_NEGLIGIBLE = 1e-3  # The search ignores components that are this much lighter than the heaviest.


def responsibilities(weights: Floats, agreement: Floats, theta: float) -> Floats:
    """Return P(component | ranking) as (M, n).

    `agreement` is concordant minus discordant pairs, which is a constant minus 2 D.
    """
    posterior = agreement * np.float32(theta / 2)
    softmax_columns(posterior, weights)
    return posterior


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
        totals = (self._tops.T @ weights.astype(np.float64)).T
        return totals / totals.sum(axis=1, keepdims=True)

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
            rankings[rows] = self._climb(weights.take(rows, axis=1), heaviest[rows], lead[rows])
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

    def _climb(self, weights: Floats, heaviest: Ints, lead: Floats) -> Floats:
        """Mean shift: move to the consensus of the centers, weighted by their responsibilities.

        It starts from the consensus of all centers or the heaviest one, whichever is likelier.
        """
        n_labels, signs = self.centers.shape[1], pair_signs(self.centers)
        components = _significant(weights, _NEGLIGIBLE * lead)
        first = self.top_label_probabilities(weights).argmax(axis=1)
        rows = np.arange(len(first))
        rankings = consensus(weights.T @ signs, n_labels, first)
        margins, height = _assess(*components, signs, self.theta, rows, pair_signs(rankings))

        peaks = self.centers.take(heaviest, axis=0)
        rivals = np.flatnonzero((peaks[rows, first] == 1) & (peaks != rankings).any(axis=1))
        at_peak, reached = _assess(*components, signs, self.theta, rivals, signs[heaviest[rivals]])
        rose = reached > height[rivals]
        rivals = rivals[rose]
        rankings[rivals], margins[rivals], height[rivals] = (
            peaks[rivals],
            at_peak[rose],
            reached[rose],
        )

        for _ in range(_MAX_CLIMBS):
            shifted = consensus(margins, n_labels, first[rows])
            moved = (shifted != rankings[rows]).any(axis=1)
            if not moved.any():
                break
            rows, shifted = rows[moved], shifted[moved]
            margins, reached = _assess(*components, signs, self.theta, rows, pair_signs(shifted))
            rose = reached > height[rows]
            rows, margins = rows[rose], margins[rose]
            rankings[rows], height[rows] = shifted[rose], reached[rose]
        return rankings


@njit(cache=True)
def _significant(weights: Floats, least: Floats) -> tuple[Ints, Ints, Floats]:
    """List each row's components above its least weight: their count, numbers and weights."""
    n_components, n_rows = weights.shape
    counts = np.zeros(n_rows, np.int64)
    numbers = np.empty((n_rows, n_components), np.uint32)
    kept = np.empty((n_rows, n_components), np.float32)
    for row in range(n_rows):
        count = 0
        for k in range(n_components):
            numbers[row, count], kept[row, count] = k, weights[k, row]
            count += weights[k, row] >= least[row]
        counts[row] = count
    return counts, numbers, kept


@njit(cache=True, fastmath={"reassoc", "contract"})
def _assess(
    counts: Ints,
    numbers: Ints,
    weights: Floats,
    signs: Floats,
    theta: float,
    rows: Ints,
    at: Floats,
) -> tuple[Floats, Floats]:
    """Return the centers' margins, weighted by responsibility for the rankings `at`, and log P."""
    n_pairs = signs.shape[1]
    margins, height = np.zeros(at.shape, np.float32), np.empty(len(rows))
    distance, kernel = np.zeros(len(signs), np.int64), np.exp(-theta * np.arange(n_pairs + 1))
    for i, row in enumerate(rows):
        nearest, total = n_pairs, 0.0
        for slot in range(counts[row]):
            k, agreement = numbers[row, slot], np.float32(0)
            for pair in range(n_pairs):
                agreement += signs[k, pair] * at[i, pair]
            distance[slot] = (n_pairs - int(agreement)) // 2
            nearest = min(nearest, distance[slot])
        for slot in range(counts[row]):
            k = numbers[row, slot]
            term = np.float32(weights[row, slot] * kernel[distance[slot] - nearest])
            total += float(term)
            if term > 1e-12:
                for pair in range(n_pairs):
                    margins[i, pair] += term * signs[k, pair]
        height[i] = np.log(total) - theta * nearest
    return margins, height


def _by_row(weights: Floats) -> Floats:
    """Return (n, M) weights that sum to 1 in double precision."""
    doubles = weights.astype(np.float64)
    doubles /= doubles.sum(axis=0)
    return doubles.T
