"""The feature columns of a long table, as numbers."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pelara.arrays import MAX_MAGNITUDE, Floats
from pelara.encoding.kinds import NUMBERS, UNSEEN, Category, Number
from pelara.errors import InputError

# A frame's columns, taken out once: on small tables, `X[name]` would be much of a fit.
SeriesByName: TypeAlias = dict[Hashable, pd.Series]

_MOST_LEVELS, _MOST_INDICATORS = 1000, 10**8  # Of one text feature; the latter counts cells.


class FeatureCoder:
    """Numbers stay as they are. Text gets an indicator for each level but the first."""

    def __init__(self, X: SeriesByName, columns: Sequence[Hashable]) -> None:
        self.columns, self.names, self.sources = list(columns), [], []
        self.indicators: dict[Hashable, _Indicators] = {}
        for column in columns:
            names, values = [str(column)], X[column]
            if values.dtype.kind in "mM":
                raise InputError(
                    f"The column {column!r} holds times. Drop it, or make it a number."
                )
            if infer_dtype(values) not in NUMBERS:
                self.indicators[column] = _Indicators(values)
                names = [f"{column}={level}" for level in self.indicators[column].levels[1:]]
            self.names += names
            self.sources += [column] * len(names)

    def __call__(self, X: SeriesByName) -> Floats:
        """Return (features, rows)."""
        features, place = np.empty((len(self.names), len(next(iter(X.values()))))), 0
        for column in self.columns:
            values = self.indicators.get(column, _finite_numbers)(X[column])
            features[place : place + len(values)] = values
            place += len(values)
        return features


class _Indicators:
    """The levels that occur in a column. One that did not gets the average of the others."""

    def __init__(self, column: pd.Series) -> None:
        self.category = Category(column)
        levels = [*self.category.levels[:-1], "(empty)"]
        counts, order = np.bincount(self.category(column), minlength=len(levels)), []
        if isinstance(column.dtype, pd.CategoricalDtype):  # Its declared order comes first.
            order = [code for code in self.category(column.dtype.categories) if code != UNSEEN]
        self.codes = [code for code in dict.fromkeys([*order, *range(len(levels))]) if counts[code]]
        self.levels = [levels[code] for code in self.codes]
        self.shares = counts[self.codes] / len(column)
        if len(self.codes) > (most := min(_MOST_LEVELS, _MOST_INDICATORS // len(column))):
            raise InputError(
                f"The column {column.name!r} has {len(self.codes)} different values, and a text "
                f"feature of this table may have {most}. Every column but the case and the item "
                "is a feature."
            )

    def __call__(self, column: pd.Series) -> Floats:
        matches = np.equal.outer(self.codes, self.category(column))
        if (is_seen := matches.any(axis=0)).all():
            return matches[1:]
        return np.where(is_seen, matches[1:], self.shares[1:, None])


def _finite_numbers(column: pd.Series) -> Floats:
    try:
        values = Number()(column.values)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column.name!r} must hold numbers: {error}.") from None
    if not -MAX_MAGNITUDE < values.min() <= values.max() < MAX_MAGNITUDE:
        row = (np.abs(values) < MAX_MAGNITUDE).argmin()
        value = "NaN" if np.isnan(values[0, row]) else values[0, row]
        raise InputError(f"X contains {value} at row {row}, column {column.name!r}.")
    return values
