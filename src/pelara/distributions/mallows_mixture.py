"""Mixtures of Mallows models that share one theta, with their own weights in each of n rows.

P(ranking) = sum_k  weights[k] exp(-theta D(ranking, centers[k])) / phi(theta)
"""

import math
from functools import partial
from itertools import permutations

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows
from pelara.distributions.columns import heaviest_in_columns, softmax_columns
from pelara.distributions.consensus import consensus, pair_signs

_MAX_LABELS_TO_ENUMERATE = 5
_MAX_CLIMBS = 10
_NEGLIGIBLE = 1e-3  # The search ignores components that are this much lighter than the heaviest.
_ROUNDING = 1e-5  # of float32 weights that should sum to 1
_LEAST_FACTOR = 1e-18  # A weight times less would be a subnormal number, which is slow.


def responsibilities(weights: Floats, agreement: Floats, theta: float) -> Floats:
    """Return P(component | ranking) as (M, n).

    `agreement` is concordant minus discordant pairs, which is a constant minus 2 D.
    """
    posterior = agreement * np.float32(theta / 2)
    softmax_columns(posterior, weights)
    return posterior


class MallowsMixture:
    """Components with M distinct `centers`. The methods take float32 weights of shape (M, n)."""

    def __init__(self, centers: Floats, theta: float) -> None:
        self.centers, self.theta = centers, theta
        tops = mallows.top_label_probabilities(centers, theta)
        self._tops = np.maximum(tops, _LEAST_FACTOR, dtype=np.float32)

    def probability(self, weights: Floats, positions: Floats) -> Floats:
        """Return the probability of each row's ranking."""
        parts = [mallows.probability(positions, center, self.theta) for center in self.centers]
        return np.einsum("ik,ki->i", _by_row(weights), parts)

    def top_label_probabilities(self, weights: Floats) -> Floats:
        """Return each label's probability of being first."""
        totals = (weights.T @ self._tops).astype(np.float64)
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
        first = self.top_label_probabilities(weights).argmax(axis=1)
        if self.centers.shape[1] <= _MAX_LABELS_TO_ENUMERATE:
            return self._enumerate(weights, first)
        heaviest, lead, runner_up = heaviest_in_columns(weights)
        rankings, q = self.centers.take(heaviest, axis=0), math.exp(-self.theta)
        # Any other ranking gets the full weight of at most one component, and at most a share q of
        # the rest. Where that falls short of the lead, the heaviest center is the mode.
        is_mode = lead > runner_up + q * (1 - runner_up) + _ROUNDING
        rows = np.flatnonzero(~is_mode | (rankings[np.arange(len(first)), first] != 1))
        rankings[rows] = self._climb(weights.take(rows, axis=1), first[rows], rankings[rows])
        return rankings

    def _enumerate(self, weights: Floats, first: Ints) -> Floats:
        n_labels, n_rows = self.centers.shape[1], weights.shape[1]
        # Orderings come sorted, so those with the same first label form one block.
        rankings = np.argsort(list(permutations(range(n_labels)))) + 1.0
        signs = pair_signs(rankings)
        distances = (signs.shape[1] - pair_signs(self.centers) @ signs.T) / 2
        heights = weights.T @ np.maximum(np.exp(-self.theta * distances), _LEAST_FACTOR)
        best = heights.reshape(n_rows, n_labels, -1)[np.arange(n_rows), first].argmax(axis=1)
        return rankings.reshape(n_labels, -1, n_labels)[first, best]

    def _climb(self, weights: Floats, first: Ints, peaks: Floats) -> Floats:
        """Mean shift: move to the consensus of the centers, weighted by their responsibilities.

        It starts from the consensus of all centers or from the heaviest one, the row's peak,
        whichever is likelier. The label `first` stays on top.
        """
        n_labels, rows = self.centers.shape[1], np.arange(len(first))
        signs = pair_signs(self.centers)
        components = _significant(weights, _NEGLIGIBLE * weights.max(axis=0))
        assess = partial(_assess, *components, signs, self.theta)
        rankings = consensus(weights.T @ signs, n_labels, first)
        margins, heights = assess(rows, pair_signs(rankings))

        def move_if_likelier(rows: Ints, proposals: Floats) -> Ints:
            differs = (proposals != rankings[rows]).any(axis=1)
            rows, proposals = rows[differs], proposals[differs]
            pulls, reached = assess(rows, pair_signs(proposals))
            rose = reached > heights[rows]
            rows = rows[rose]
            rankings[rows], margins[rows], heights[rows] = (
                proposals[rose],
                pulls[rose],
                reached[rose],
            )
            return rows

        allowed = peaks[rows, first] == 1
        move_if_likelier(rows[allowed], peaks[allowed])
        for _ in range(_MAX_CLIMBS):
            rows = move_if_likelier(rows, consensus(margins[rows], n_labels, first[rows]))
            if not rows.size:
                break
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
            if term > _LEAST_FACTOR:
                for pair in range(n_pairs):
                    margins[i, pair] += term * signs[k, pair]
        height[i] = np.log(total) - theta * nearest
    return margins, height


def _by_row(weights: Floats) -> Floats:
    """Return (n, M) weights that sum to 1 in double precision."""
    doubles = weights.astype(np.float64)
    doubles /= doubles.sum(axis=0)
    return doubles.T
