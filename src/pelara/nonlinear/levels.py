"""Categories with many levels as a few numbers: each level's effect on the votes, and its size.

An effect is the level's mean vote, centred and shrunk as a random effect is:
sum of w (vote - mean) / (sum of w + within / between), with the variances within and between
levels from an analysis of variance. A row's own vote never enters the effect that it is given.
scikit-learn's `TargetEncoder` takes neither weights, groups nor the votes of rankings.
"""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.dealing import deal

_MOST_DIRECTIONS = 8  # Wider votes are reduced to their principal components.
# Leaving out single rows would leak: within a level, the effect falls as the vote rises.
_PARTS = 10


class LevelEffects:
    """Learns from one category's codes. Codes from `n_levels` on, and -1, have no effect."""

    def __init__(self, codes: Ints, votes: Floats, weights: Floats) -> None:
        self.n_levels, self.mean = int(codes.max()) + 1, np.average(votes, axis=0, weights=weights)
        centred = votes - self.mean
        variances, axes = np.linalg.eigh(centred.T @ (weights[:, None] * centred))
        self.axes = axes[:, variances > 1e-9 * variances[-1]][:, -_MOST_DIRECTIONS:]
        sums, sizes = self._totals(codes, self.n_levels, votes, weights)
        self.shrinkage = _shrinkage(sums, sizes, weights @ (centred @ self.axes) ** 2, weights)
        spread = np.sqrt(np.sum(sizes * (sums / (sizes + self.shrinkage)) ** 2) / weights.sum())
        self.scale = 1 / max(spread, 1e-3)

    def table(self, codes: Ints, votes: Floats, weights: Floats) -> Floats:
        """Return the features that these rows give each level, and last those of any other."""
        sums, sizes = self._totals(codes, self.n_levels + 1, votes, weights)
        return self._features(sums, sizes, np.bincount(codes, minlength=len(sums)))

    def cross_fitted(
        self, codes: Ints, votes: Floats, weights: Floats, groups: Ints, rng: np.random.Generator
    ) -> Floats:
        """Return each row's features, from the votes in the other parts of these rows."""
        cells = codes * _PARTS + deal(np.zeros_like(codes), _PARTS, rng, groups)
        sums, sizes = (
            own.reshape(self.n_levels, _PARTS, -1).sum(axis=1)[codes] - own[cells]
            for own in self._totals(cells, self.n_levels * _PARTS, votes, weights)
        )
        return self._features(sums, sizes, np.bincount(codes)[codes] - 1)

    def _totals(self, codes: Ints, n: int, votes: Floats, weights: Floats) -> tuple[Floats, Floats]:
        sums = np.zeros((n, self.axes.shape[1]))
        np.add.at(sums, codes, weights[:, None] * ((votes - self.mean) @ self.axes))
        return sums, np.bincount(codes, weights, n).astype(float)[:, None]

    def _features(self, sums: Floats, sizes: Floats, counts: Ints) -> Floats:
        effects = self.scale * sums / (sizes + self.shrinkage)
        return np.column_stack([effects, np.log1p(counts) / 2]).astype(np.float32)


def _shrinkage(sums: Floats, sizes: Floats, squares: Floats, weights: Floats) -> Floats:
    """Return within / between for each direction, by the method of moments."""
    used, total = sizes[:, 0] > 0, weights.sum()
    explained, n_levels = (sums[used] ** 2 / sizes[used]).sum(axis=0), used.sum()
    # Levels of one row each explain everything, so one more degree of freedom holds all variance.
    within = (squares - explained + squares / len(weights)) / (len(weights) - n_levels + 1)
    between = (explained - (n_levels - 1) * within) / max(total - (sizes**2).sum() / total, 1e-9)
    return np.maximum(within / np.maximum(between, 1e-3 * within), 0.5)
