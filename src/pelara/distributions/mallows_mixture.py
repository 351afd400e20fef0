"""Mixtures of Mallows models that share one theta, with their own weights in each of n rows.

P(ranking) = sum_k  weights[k] exp(-theta D(ranking, centers[k])) / phi(theta)
"""

import math
from functools import cached_property
from itertools import permutations

import numpy as np

from pelara.arrays import Bools, Floats, Ints
from pelara.distributions import mallows
from pelara.distributions.columns import heaviest_in_columns, merge_rows, softmax_columns
from pelara.distributions.consensus import consensus, mean_shift, pair_signs

_MAX_LABELS_TO_ENUMERATE = 5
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

    def probability(self, weights: Floats, positions: Floats) -> Floats:
        """Return the probability of each row's ranking."""
        parts = [mallows.probability(positions, center, self.theta) for center in self.centers]
        return np.einsum("ik,ki->i", _by_row(weights), parts)

    def top_label_probabilities(self, weights: Floats) -> Floats:
        """Return each label's probability of being first."""
        return _by_row(self._tops_by_label @ weights)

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
        return consensus(self.margins(weights), self.centers.shape[1], self._first(weights))

    def mode(self, weights: Floats) -> Floats:
        """Return the most probable ranking that starts with the likeliest top label.

        It is exact for up to five labels, and found by local search beyond.
        """
        n_labels, top_labels = self.centers.shape[1], self.centers.argmin(axis=1)
        if n_labels <= _MAX_LABELS_TO_ENUMERATE:
            return self._enumerate(weights)
        heaviest, is_mode = self._clear_winner(weights)
        first, is_first = self._clear_winner(merge_rows(weights, top_labels, n_labels))
        rankings = self.centers.take(heaviest, axis=0)
        rows = np.flatnonzero(~(is_mode & is_first & (top_labels[heaviest] == first)))
        unsure = weights.take(rows, axis=1)
        rankings[rows] = mean_shift(
            unsure, self.centers, self.theta, self._first(unsure), rankings[rows]
        )
        return rankings

    @cached_property
    def _tops_by_label(self) -> Floats:
        """The probability that each label is first in each component, (K, M)."""
        tops = mallows.top_label_probabilities(self.centers, self.theta)
        return np.maximum(tops.T, _LEAST_FACTOR, dtype=np.float32)

    def _clear_winner(self, weights: Floats) -> tuple[Ints, Bools]:
        """Of weights by center or by top label, return the heaviest, and if it is surely likeliest.

        A rival gets at most the runner-up's weight and a share exp(-theta) of the rest.
        """
        heaviest, lead, runner_up = heaviest_in_columns(weights)
        return heaviest, lead > runner_up + math.exp(-self.theta) * (1 - runner_up) + _ROUNDING

    def _first(self, weights: Floats) -> Ints:
        """Return the label that is most likely to be first."""
        return heaviest_in_columns(self._tops_by_label @ weights)[0].astype(np.intp)

    def _enumerate(self, weights: Floats) -> Floats:
        n_labels, n_rows = self.centers.shape[1], weights.shape[1]
        # Orderings come sorted, so those with the same first label form one block.
        rankings = np.argsort(list(permutations(range(n_labels)))) + 1.0
        signs = pair_signs(rankings)
        distances = (signs.shape[1] - pair_signs(self.centers) @ signs.T) / 2
        heights = weights.T @ np.maximum(np.exp(-self.theta * distances), _LEAST_FACTOR)
        first = self._first(weights)
        best = heights.reshape(n_rows, n_labels, -1)[np.arange(n_rows), first].argmax(axis=1)
        return rankings.reshape(n_labels, -1, n_labels)[first, best]


def _by_row(weights: Floats) -> Floats:
    """Turn columns of weights into rows that sum to 1 in double precision."""
    doubles = weights.astype(np.float64)
    doubles /= doubles.sum(axis=0)
    return doubles.T
