"""Prototypes, and the data that they are learned from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.distributions.mallows_mixture import relative_exp


class Rows(NamedTuple):
    """Training rows in float32: features with mean 0 and mean square 1, positions and weights."""

    features: Floats
    positions: Floats
    weights: Floats

    def take(self, rows: Ints) -> "Rows":
        return Rows(*(column.take(rows, axis=0) for column in self))


@dataclass(frozen=True)
class Prototypes:
    """M prototypes and their two shared widths.

    Attributes:
        centers: (M, d) places in feature space.
        rankings: (M, K) center rankings as positions.
        log_priors: (M,), up to a constant.
        precision: 1 / sigma_1^2.
        theta: 1 / (2 sigma_2^2), the concentration of the Mallows models.
    """

    centers: Floats
    rankings: Floats
    log_priors: Floats
    precision: float
    theta: float

    def odds(self, X: Floats) -> Floats:
        """Return the numerators of Eq. 5 as (M, n), scaled so that each column's largest is 1."""
        # The |x|^2 in |x - center|^2 cancels, which leaves one matrix product.
        offsets = self.log_priors - self.precision / 2 * (self.centers**2).sum(axis=1)
        slopes = np.column_stack([self.precision * self.centers, offsets])
        return relative_exp(slopes @ np.column_stack([X, np.ones(len(X), X.dtype)]).T)

    def assignments(self, X: Floats) -> Floats:
        """Return P(k | x) of Eq. 5 as (M, n)."""
        odds = self.odds(X)
        odds /= odds.sum(axis=0)
        return odds
