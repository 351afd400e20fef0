"""The feature columns of a long table, as numbers."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.errors import InputError

# A frame's columns, taken out once: on small tables, `X[name]` would be much of a fit.
Table: TypeAlias = dict[Hashable, pd.Series]

_MOST_LEVELS, _MOST_INDICATORS = 1000, 10**8  # Of one text feature; the latter counts cells.
_LARGEST_VALUE = np.float64(1e150)  # Its square is finite.


class FeatureCoder:
    """Numbers stay as they are. Text gets an indicator for each level but the first."""

    def __init__(self, X: Table, columns: Sequence[Hashable]) -> None:
        self.columns, self.names, self.sources = list(columns), [], []
        self.shares: dict[Hashable, pd.Series] = {}  # Of the levels of each text column.
        for column in columns:
            names, values = [str(column)], X[column]
            if values.dtype.kind in "mM":
                raise InputError(
                    f"The column {column!r} holds times. Drop it, or make it a number."
                )
            if not _holds_numbers(values):
                self.shares[column] = shares = _level_shares(values)
                names = [f"{column}={level}" for level in shares.index[1:]]
            self.names += names
            self.sources += [column] * len(names)

    def __call__(self, X: Table) -> Floats:
        """Return (features, rows). A level that was not seen gets the average of the others."""
        features, place = np.empty((len(self.names), len(next(iter(X.values()))))), 0
        for column in self.columns:
            if (shares := self.shares.get(column)) is None:
                _read_numbers(X[column], features[place])
                place += 1
                continue
            codes, levels = _levels(X[column])
            codes = shares.index.get_indexer(levels)[codes]
            indicators = features[place : place + len(shares) - 1]
            indicators[:] = codes == np.arange(1, len(shares))[:, None]
            indicators[:, codes < 0] = shares.to_numpy()[1:, None]
            place += len(indicators)
        return features


def _holds_numbers(column: pd.Series) -> bool:
    numeric = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in numeric
    return column.dtype.kind in "biuf" or pd.api.types.is_numeric_dtype(column.dtype)


def _levels(column: pd.Series) -> tuple[Ints, list[str]]:
    """Return each row's code, and the levels as text. One empty cell turns 1 into 1.0."""
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        raise InputError(
            f"The column {column.name!r} must hold numbers or text: {error}."
        ) from None
    whole = (
        int(value) if isinstance(value, float) and value % 1 == 0 else value for value in values
    )
    return codes, [*map(str, whole), "(empty)"]


def _level_shares(column: pd.Series) -> pd.Series:
    codes, levels = _levels(column)
    shares = pd.Series(np.bincount(codes % len(levels), minlength=len(levels)) / len(codes), levels)
    shares = shares[shares > 0].groupby(level=0).sum()
    if isinstance(column.dtype, pd.CategoricalDtype):  # Its declared order names the first level.
        declared = _levels(column.dtype.categories.to_series())[1]
        shares = shares.reindex(list(dict.fromkeys(declared))).dropna()
    if len(shares) > (most := min(_MOST_LEVELS, _MOST_INDICATORS // len(column))):
        raise InputError(
            f"The column {column.name!r} has {len(shares)} different values, and a text feature of "
            f"this table may have {most}. Every column but the case and the item is a feature."
        )
    return shares


def _read_numbers(column: pd.Series, out: Floats) -> None:
    try:
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        out[:] = column.values if is_plain else column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column.name!r} must hold numbers: {error}.") from None
    if not -_LARGEST_VALUE < out.min() <= out.max() < _LARGEST_VALUE:
        row = (np.abs(out) < _LARGEST_VALUE).argmin()
        value = "NaN" if np.isnan(out[row]) else out[row]
        raise InputError(f"X contains {value} at row {row}, column {column.name!r}.")
