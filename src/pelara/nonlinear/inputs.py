"""The members' features: tamed and standardised numbers, 0/1 columns, and the effects of levels."""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.encoding.coding import Coding
from pelara.encoding.columns import Cells
from pelara.nonlinear.levels import LevelEffects

_SOFT_LIMIT = 4.0  # In standard deviations.
_MOST_INDICATORS = 16  # Of one category. One with more levels also gets their effects.


class Inputs:
    """Turns cells into float32 features. It is learned from all training rows and their votes."""

    def __init__(self, cells: Cells, votes: Floats, weights: Floats) -> None:
        self.coding = Coding(cells, _MOST_INDICATORS)
        numbers = self.coding.dense(cells)[:, : self.coding.n_numbers]
        low, high = numbers.min(axis=0), numbers.max(axis=0)
        # A query may lie beyond the training range by that range's width, and no farther.
        self.limits = 2 * low - high, 2 * high - low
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
        coded = self.coding.dense(cells)
        numbers = coded[:, : self.coding.n_numbers]
        numbers.clip(*self.limits, out=numbers)
        X = np.concatenate([coded, *effects], axis=1, dtype=np.float32)
        return X if X.shape[1] else np.zeros((len(X), 1), np.float32)  # No level occurs twice.


def squash(X: Floats) -> Floats:
    """Pull in the tails of standardised features, smoothly."""
    return X / np.sqrt(1 + (X / _SOFT_LIMIT) ** 2)
