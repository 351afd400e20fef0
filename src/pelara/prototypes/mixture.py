"""Mixtures of Mallows models that share one theta, with their own weights in each of n rows.

P(ranking) = sum_k  weights[k] exp(-theta D(ranking, centers[k])) / phi(theta)
"""

from functools import cached_property
from itertools import permutations

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows
from pelara.distributions.consensus import consensus, label_pairs, pair_signs
from pelara.evidence import equal_rows
from pelara.rankings.positions import from_scores

_MAX_LABELS_TO_ENUMERATE = 5
_MAX_SHIFTS = 10
# Smaller weights would give subnormal products, on which many processors crawl.
_LEAST_EXPONENT = np.float32(-36)


def exp_below_top(logits: Floats) -> Floats:
    """Overwrite float32 (M, n) logits by their softmax along M, up to a factor for each column."""
    logits -= logits.max(axis=0)
    return np.exp(np.maximum(logits, _LEAST_EXPONENT, out=logits), out=logits)


def to_shares(weights: Floats) -> Floats:
    weights *= 1 / weights.sum(axis=0)
    return weights


def responsibilities(weights: Floats, agreement: Floats, theta: float) -> Floats:
    """Return P(component | ranking) as (M, n).

    `agreement` is concordant minus discordant pairs, which is a constant minus 2 D.
    """
    posterior = exp_below_top(agreement * np.float32(theta / 2))
    posterior *= weights
    return to_shares(posterior)


class MallowsMixture:
    """M `centers`. The methods take float32 (M, n) weights, up to a factor for each column."""

    def __init__(self, centers: Floats, theta: float) -> None:
        self.centers, self.theta = centers, theta

    def probability(self, weights: Floats, positions: Floats) -> Floats:
        """Return the probability of each row's ranking."""
        _, first, kind = np.unique(equal_rows(self.centers), return_index=True, return_inverse=True)
        parts = [mallows.probability(positions, self.centers[k], self.theta) for k in first]
        return np.einsum("ik,ki->i", _by_row(weights), np.take(parts, kind, axis=0))

    def top_label_probabilities(self, weights: Floats) -> Floats:
        """Return each label's probability of being first."""
        return _by_row(self._tops @ weights)

    def pairwise_probabilities(self, weights: Floats) -> Floats:
        """Return the probability that label i precedes label j at [row, i, j]."""
        precedes = mallows.pairwise_probabilities(self.centers, self.theta)
        return np.tensordot(_by_row(weights), precedes, 1)

    def margins(self, weights: Floats) -> Floats:
        """Return P(i precedes j) - P(j precedes i) for the pairs i < j."""
        return _by_row(weights) @ self._margins

    def consensus(self, weights: Floats) -> Floats:
        """Return the ranking of highest expected tau that starts with the likeliest top label."""
        return consensus(weights.T @ self._margins, self.centers.shape[1], self._first(weights))

    def mode(self, weights: Floats) -> Floats:
        """Return the most probable ranking that starts with the likeliest top label.

        It is exact for up to five labels. Beyond, it is the higher end of two climbs: from the
        centers' consensus, and from the heaviest center with that top label.
        """
        n_labels, first = self.centers.shape[1], self._first(weights)
        if n_labels <= _MAX_LABELS_TO_ENUMERATE:
            rankings = 1.0 + np.array(list(permutations(range(n_labels))))
            kernels = np.exp(np.maximum(self._log_kernels(rankings), _LEAST_EXPONENT))
            return rankings[((weights.T @ kernels) * (rankings.T == 1)[first]).argmax(axis=1)]
        signs = pair_signs(self.centers)
        starts = weights.T @ signs, signs[(weights * (self.centers == 1)[:, first]).argmax(axis=0)]
        (ours, height), (theirs, rival) = (self._climb(weights, start, first) for start in starts)
        return np.where((height >= rival)[:, None], ours, theirs)

    def _climb(self, weights: Floats, margins: Floats, first: Ints) -> tuple[Floats, Floats]:
        """Mean shift: move to the consensus of the centers, weighted by their responsibilities."""
        n_rows, n_labels = len(margins), self.centers.shape[1]
        best, heights = np.empty((n_rows, n_labels)), np.full(n_rows, -np.inf)
        rows, signs = np.arange(n_rows), pair_signs(self.centers)
        for _ in range(_MAX_SHIFTS):
            rankings = consensus(margins, n_labels, first[rows])
            logits = self._log_kernels(rankings)
            top, pulls = logits.max(axis=0), exp_below_top(logits) * weights.take(rows, axis=1)
            reached = top + np.log(pulls.sum(axis=0))
            rose = reached > heights[rows]
            rows, margins = rows[rose], pulls.T[rose] @ signs
            best[rows], heights[rows] = rankings[rose], reached[rose]
            if not rows.size:
                break
        return best, heights

    def _log_kernels(self, rankings: Floats) -> Floats:
        """Return log P(ranking | component) for n complete rankings, as (M, n)."""
        signs = pair_signs(self.centers)
        shortfall = np.abs(signs).sum(axis=1, keepdims=True) - signs @ pair_signs(rankings).T
        return self._log_peaks[:, None] - np.float32(self.theta / 2) * shortfall

    def _first(self, weights: Floats) -> Ints:
        return (self._tops @ weights).argmax(axis=0)

    @cached_property
    def _log_peaks(self) -> Floats:
        """A center with ties spreads its peak over the ways to break them."""
        modes = from_scores(-self.centers, break_ties=True)
        peaks = mallows.log_probability(modes, self.centers, self.theta)
        return (peaks - peaks.max()).astype(np.float32)

    @cached_property
    def _tops(self) -> Floats:
        """The probability that each label is first in each component, (K, M)."""
        tops = mallows.top_label_probabilities(self.centers, self.theta)
        return np.maximum(tops.T, np.exp(_LEAST_EXPONENT), dtype=np.float32)

    @cached_property
    def _margins(self) -> Floats:
        first, second = label_pairs(self.centers.shape[1])
        precedes = mallows.pairwise_probabilities(self.centers, self.theta)
        return (2 * precedes[:, first, second] - 1).astype(np.float32)


def _by_row(weights: Floats) -> Floats:
    """Turn columns of weights into rows that sum to 1 in double precision."""
    return to_shares(weights.astype(np.float64)).T
