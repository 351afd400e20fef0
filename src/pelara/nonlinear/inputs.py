"""The members' features: tamed and standardised numbers, 0/1 columns, and the effects of levels."""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.encoding.coding import Coding
from pelara.encoding.columns import Cells
from pelara.encoding.wild_values import typical_values
from pelara.nonlinear.levels import LevelEffects

_SAMPLE_ROWS = 10_000
_WILD_RANGE = 1e5  # In typical deviations. Beyond it, float32 begins to merge the ordinary values.
_FARTHEST = 1e30  # Likewise. It only keeps the quotient finite.
_LARGEST = 1e300  # Sums and differences of a few such numbers are finite.
_SOFT_LIMIT = 4.0  # In standard deviations.
_MOST_INDICATORS = 16  # Of one category. One with more levels also gets their effects.


class Inputs:
    """Turns cells into float32 features. It is learned from all training rows and their votes."""

    def __init__(self, cells: Cells, votes: Floats, weights: Floats) -> None:
        self.tame = Tamer(cells.numbers)
        self.coding = Coding(Cells(self.tame(cells.numbers), cells.codes), _MOST_INDICATORS)
        self.effects = {
            place: LevelEffects(codes, votes, weights)
            for place, codes in enumerate(cells.codes.T)
            if len(np.unique(codes)) > _MOST_INDICATORS
        }
        self.tables = self.effect_tables(cells, votes, weights)

    def __call__(self, cells: Cells, tables: dict[int, Floats] | None = None) -> Floats:
        """Return the features of rows that had no part in the tables, by default those of all."""
        effects = [
            table[np.minimum(cells.codes[:, place], len(table) - 1)]
            for place, table in (self.tables if tables is None else tables).items()
        ]
        return self._with_effects(cells, effects)

    def effect_tables(self, cells: Cells, votes: Floats, weights: Floats) -> dict[int, Floats]:
        return {
            place: effects.table(cells.codes[:, place], votes, weights)
            for place, effects in self.effects.items()
        }

    def for_training(
        self, cells: Cells, votes: Floats, weights: Floats, groups: Ints, rng: np.random.Generator
    ) -> Floats:
        """Return the features of rows that are to be learned from, with cross-fitted effects."""
        effects = [
            effects.cross_fitted(cells.codes[:, place], votes, weights, groups, rng)
            for place, effects in self.effects.items()
        ]
        return self._with_effects(cells, effects)

    def _with_effects(self, cells: Cells, effects: list[Floats]) -> Floats:
        coded = self.coding.dense(Cells(self.tame(cells.numbers), cells.codes))
        X = np.concatenate([coded, *effects], axis=1, dtype=np.float32)
        return X if X.shape[1] else np.zeros((len(X), 1), np.float32)  # No level occurs twice.


class Tamer:
    """Maps each column's training range to [0, 1], and holds queries within [-1, 2]. Keeps NaN.

    A column with wild values, such as 1e20 for "unknown", is first put on a logarithmic scale.
    """

    def __init__(self, X: Floats) -> None:
        X = X.clip(-_LARGEST, _LARGEST)
        centres, deviations = typical_values(X[:: len(X) // _SAMPLE_ROWS + 1])
        low, high = _range(X)
        reach = np.maximum(high - centres, centres - low)
        self.wild: Ints = np.flatnonzero((deviations > 0) & (reach / _WILD_RANGE > deviations))
        self.centres, self.deviations = centres[self.wild], deviations[self.wild]
        low, high = _range(self._on_log_scale(X))
        self.origin, self.low, self.high = low, 2 * low - high, 2 * high - low
        self.width = np.where(high > low, high - low, 1.0)

    def __call__(self, X: Floats) -> Floats:
        held = np.minimum(np.maximum(self._on_log_scale(X), self.low), self.high)
        return (held - self.origin) / self.width

    def _on_log_scale(self, X: Floats) -> Floats:
        if not len(self.wild):
            return X
        X, limit = X.copy(), _FARTHEST * self.deviations
        offsets = np.clip(X[:, self.wild] - self.centres, -limit, limit)
        X[:, self.wild] = np.arcsinh(offsets / self.deviations)
        return X


def _range(X: Floats) -> tuple[Floats, Floats]:
    return np.nan_to_num(np.fmin.reduce(X)), np.nan_to_num(np.fmax.reduce(X))


def squash(X: Floats) -> Floats:
    """Pull in the tails of standardised features, smoothly."""
    return X / np.sqrt(1 + (X / _SOFT_LIMIT) ** 2)
