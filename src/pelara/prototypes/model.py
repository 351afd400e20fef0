"""Prototypes, and the data that they are learned from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.prototypes.mixture import exp_below_top, to_shares


class Examples(NamedTuple):
    """Training rows in float32: features with mean 0 and mean square 1, positions and weights."""

    features: Floats
    positions: Floats
    weights: Floats

    def take(self, rows: Ints) -> "Examples":
        return Examples(*(column.take(rows, axis=0) for column in self))


class FreeWidths(NamedTuple):
    """Which of the two widths are learned, rather than given by the user."""

    precision: bool
    theta: bool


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

    def assignments(self, X: Floats) -> Floats:
        """Return P(k | x) of Eq. 5 as (M, n)."""
        return to_shares(self.odds(X))

    def odds(self, X: Floats) -> Floats:
        """Return P(k | x) up to a factor for each row of X."""
        # The |x|^2 in |x - center|^2 cancels, which leaves one matrix product.
        slopes = self.precision * self.centers
        offsets = self.log_priors - np.einsum("ij,ij->i", slopes, self.centers) / 2
        ones = np.ones((len(X), 1), np.float32)
        return exp_below_top(np.hstack([slopes, offsets[:, None]]) @ np.hstack([X, ones]).T)
