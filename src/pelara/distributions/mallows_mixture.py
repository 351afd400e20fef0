"""Mixtures of Mallows models that share one theta, with their own weights in each of n rows.

P(ranking) = sum_k  weights[k] exp(-theta D(ranking, centers[k])) / phi(theta)
"""

from dataclasses import dataclass

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.distributions import mallows
from pelara.distributions.consensus import consensus, pair_signs

# Smaller exponents would give subnormal float32 numbers, on which many processors crawl.
_LEAST_EXPONENT = -40.0
_MAX_CLIMBS = 10


def relative_exp(exponents: Floats) -> Floats:
    """Overwrite each column by its exponentials, scaled so that the largest is 1."""
    exponents -= exponents.max(axis=0)
    return np.exp(np.maximum(exponents, _LEAST_EXPONENT, out=exponents), out=exponents)


def responsibilities(weights: Floats, agreement: Floats, theta: float) -> Floats:
    """Return P(component | ranking), (M, n), from concordant minus discordant pairs."""
    posterior = relative_exp(agreement * (theta / 2))
    posterior *= weights
    posterior /= posterior.sum(axis=0)
    return posterior


@dataclass(frozen=True)
class MallowsMixture:
    """`centers` is (M, K) positions, and `weights` is (M, n) with columns that sum to 1."""

    centers: Floats
    theta: float
    weights: Floats

    def probability(self, positions: Floats) -> Floats:
        """Return the probability of each row's ranking."""
        return np.sum(
            [
                weights * mallows.probability(positions, center, self.theta)
                for center, weights in zip(self.centers, self.weights, strict=True)
            ],
            axis=0,
        )

    def top_label_probabilities(self) -> Floats:
        """Return each label's probability of being first."""
        return self.weights.T @ mallows.top_label_probabilities(self.centers, self.theta)

    def pairwise_probabilities(self) -> Floats:
        """Return the probability that label i precedes label j at [row, i, j]."""
        return np.tensordot(
            self.weights.T, mallows.pairwise_probabilities(self.centers, self.theta), 1
        )

    def margins(self) -> Floats:
        """Return P(i precedes j) - P(j precedes i) for the pairs i < j."""
        first, second = np.triu_indices(self.centers.shape[1], 1)
        precedes = mallows.pairwise_probabilities(self.centers, self.theta)[:, first, second]
        return self.weights.T @ (2 * precedes - 1)

    def consensus(self) -> Floats:
        """Return the ranking of highest expected tau that starts with the likeliest top label."""
        first = self.top_label_probabilities().argmax(axis=1)
        return consensus(self.margins(), self.centers.shape[1], first)

    def mode(self) -> Floats:
        """Return the most probable ranking that starts with the likeliest top label."""
        heaviest = self.weights.argmax(axis=0)
        rankings = self.centers[heaviest]
        # Leaving a center costs its component a factor exp(-theta). If that loss is more than the
        # weight of all other components, the center is the mode.
        lead = self.weights[heaviest, np.arange(len(heaviest))]
        rows = np.flatnonzero(lead * (2 - np.exp(-self.theta)) <= 1)
        if rows.size:
            rankings[rows] = self._climb(self.weights.take(rows, axis=1), heaviest[rows])
        return rankings

    def _climb(self, weights: Floats, heaviest: Ints) -> Floats:
        """Mean shift: move to the consensus of the centers, weighted by their responsibilities.

        It starts from the consensus of all centers or the heaviest one, whichever is likelier.
        """
        n_labels, signs = self.centers.shape[1], pair_signs(self.centers)
        first = (weights.T @ np.exp(self.theta * (1 - self.centers))).argmax(axis=1)
        rankings = consensus(weights.T @ signs, n_labels, first)
        terms, height = self._terms(signs, weights, pair_signs(rankings))
        peak_terms, peak_height = self._terms(signs, weights, signs[heaviest])
        from_peak = (peak_height > height) & (self.centers[heaviest, first] == 1)
        rankings[from_peak] = self.centers[heaviest[from_peak]]
        terms, rows = np.where(from_peak, peak_terms, terms), np.arange(len(rankings))
        height = np.where(from_peak, peak_height, height)
        for _ in range(_MAX_CLIMBS):
            shifted = consensus(terms.T @ signs, n_labels, first[rows])
            moved = (shifted != rankings[rows]).any(axis=1)
            rows, shifted = rows[moved], shifted[moved]
            terms, reached = self._terms(signs, weights.take(rows, axis=1), pair_signs(shifted))
            rose = reached > height[rows]
            rows, terms = rows[rose], terms[:, rose]
            if not rows.size:
                break
            rankings[rows], height[rows] = shifted[rose], reached[rose]
        return rankings

    def _terms(self, signs: Floats, weights: Floats, at: Floats) -> tuple[Floats, Floats]:
        """Return the mixture's terms at the rankings, rescaled, and log P up to a constant."""
        exponents = (signs * (self.theta / 2)) @ at.T
        scale = exponents.max(axis=0)
        terms = relative_exp(exponents)
        terms *= weights
        return terms, scale + np.log(terms.sum(axis=0))
