"""Reading a long table: one row for each item on offer in a case."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd

from pelara.arrays import Bools, Floats, Ints
from pelara.compiled import kernel
from pelara.errors import InputError
from pelara.estimators.no_optimum import listed

_MOST_LEVELS, _MOST_INDICATORS = 1000, 10**8  # Of one text feature; the latter counts cells.
_LARGEST_VALUE = np.float64(1e150)  # Its square is finite.


def as_frame(X: Any, needed: Sequence[Hashable]) -> pd.DataFrame:
    """Return any library's data frame as one of pandas, with the `needed` columns."""
    if not isinstance(X, pd.DataFrame):
        if not nw.dependencies.is_into_dataframe(X):
            raise InputError(f"X must be a data frame with named columns, not {type(X).__name__}.")
        X = nw.from_native(X, eager_only=True).to_pandas()
    columns = set(X.columns.tolist())
    if missing := [name for name in needed if name not in columns]:
        raise InputError(f"X has no column {listed(missing)}; it has {listed(X.columns)}.")
    if len(columns) < X.shape[1]:
        raise InputError(f"X has two columns named {X.columns[X.columns.duplicated()][0]!r}.")
    if not len(X):
        raise InputError("X has no rows.")
    return X


def number(column: pd.Series, sort: bool) -> tuple[Ints, pd.Index]:
    """Number the values of the case or item column from 0."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, names = column.array.codes.astype(np.intp), column.dtype.categories
        if codes.min() >= 0 and not (used := np.bincount(codes, minlength=len(names)) > 0).all():
            codes, names = (used.cumsum() - 1)[codes], names[used]
    else:
        codes, names = pd.factorize(column, sort=sort)
    if codes.min() < 0:
        raise InputError(f"The column {column.name!r} is empty at row {codes.argmin()}.")
    return codes, names


class Grouping(NamedTuple):
    """The rows of a table sorted by case: case c has those of `rows[starts[c]:starts[c + 1]]`."""

    column: pd.Series
    rows: Ints | slice
    starts: Ints

    @classmethod
    def of(cls, column: pd.Series) -> "Grouping":
        rows: Ints | slice = slice(None)
        is_numeric = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu"
        keys = column.to_numpy() if is_numeric else number(column, sort=False)[0]
        if (keys[1:] < keys[:-1]).any():
            rows = np.argsort(keys, kind="stable")
            keys = keys[rows]
        is_start = np.ones(len(keys) + 1, bool)
        np.not_equal(keys[1:], keys[:-1], out=is_start[1:-1])
        return cls(column, rows, np.flatnonzero(is_start))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def name(self, case: Any) -> str:
        return listed([self.column.iloc[self.rows].iloc[self.starts[case]]])

    def only(self, kept: Bools) -> "Grouping":
        """Keep some of the sorted rows, of the cases that then still have two."""
        counts = np.add.reduceat(kept, self.starts[:-1], dtype=np.intp)
        kept = kept & np.repeat(counts > 1, self.sizes)
        rows = np.arange(len(self.column))[self.rows][kept]
        return Grouping(self.column, rows, np.append(0, counts[counts > 1].cumsum()))

    def per_case(self, values: np.ndarray, name: str) -> np.ndarray:
        """Return one of the values, given for each row of the table, for each case."""
        values = values[self.rows]
        firsts = values[self.starts[:-1]]
        if (differs := values != firsts.repeat(self.sizes)).any():
            case = self.name(np.searchsorted(self.starts, differs.argmax(), "right") - 1)
            raise InputError(f"{name} must be equal within a case, but differs in case {case}.")
        return firsts

    def refuse_repeats(self, items: Ints, names: pd.Index) -> None:
        case, item = _first_repeat(items[self.rows], self.starts, len(names))
        if case >= 0:
            raise InputError(f"Case {self.name(case)} has the item {listed([names[item]])} twice.")


def read_positions(y: Any, grouping: Grouping) -> Floats:
    """Return each row's position in its case, from positions or from "was chosen"."""
    if y is None:
        raise InputError("ItemRanker requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.shape not in [(len(grouping.column),), (len(grouping.column), 1)]:
        raise InputError(f"X has {len(grouping.column)} rows, but y has the shape {values.shape}.")
    try:
        values = np.where(pd.isna(values), np.nan, values) if values.dtype == object else values
        values = values.astype(np.float64, copy=False).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"y must be booleans or 0 and 1 for the chosen rows, or else positions: {error}."
        ) from None
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isinf([lowest, highest]).any():
        raise InputError(f"y is infinite at row {np.isinf(values).argmax()}; NaN is unobserved.")
    if lowest < 0 or highest > 1:
        return values
    if (between := (values > 0) & (values < 1)).any():
        raise InputError(
            f"y is {values[between.argmax()]} at row {between.argmax()}, which is neither a choice "
            "(0 or 1) nor a position (1 is best). pelara.rankings.from_matches converts results."
        )
    best = np.fmax.reduceat(values[grouping.rows], grouping.starts[:-1])
    if (without := best == 0).any():
        raise InputError(
            f"Case {grouping.name(without.argmax())} has no chosen item ({without.sum()} such "
            "cases in all). Leave it out, or give each case a row for choosing nothing."
        )
    return 2 - values


class FeatureCoder:
    """Numbers stay as they are. Text gets an indicator for each level but the first."""

    def __init__(self, X: pd.DataFrame, columns: Sequence[Hashable]) -> None:
        self.columns, self.names, self.sources = list(columns), [], []
        self.shares: dict[Hashable, pd.Series] = {}  # Of the levels of each text column.
        for column in columns:
            names, values = [str(column)], X[column]
            if values.dtype.kind in "mM":
                raise InputError(
                    f"The column {column!r} holds times. Drop it, or make it a number."
                )
            if values.dtype.kind not in "biuf" and not _holds_numbers(values):
                self.shares[column] = shares = _level_shares(values)
                names = [f"{column}={level}" for level in shares.index[1:]]
            self.names += names
            self.sources += [column] * len(names)

    def __call__(self, X: pd.DataFrame) -> Floats:
        """Return (features, rows). A level that was not seen gets the average of the others."""
        features, place = np.empty((len(self.names), len(X))), 0
        for column in self.columns:
            if (shares := self.shares.get(column)) is None:
                features[place] = _finite_numbers(X[column])
                place += 1
                continue
            codes = shares.index.get_indexer(_as_text(X[column]))
            indicators = features[place : place + len(shares) - 1]
            indicators[:] = codes == np.arange(1, len(shares))[:, None]
            indicators[:, codes < 0] = shares.to_numpy()[1:, None]
            place += len(indicators)
        return features


def _holds_numbers(column: pd.Series) -> bool:
    numeric = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
    return column.dtype == object and pd.api.types.infer_dtype(column) in numeric


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("(empty)")


def _level_shares(column: pd.Series) -> pd.Series:
    shares = _as_text(column).value_counts(normalize=True).astype(float).sort_index()
    if isinstance(column.dtype, pd.CategoricalDtype):  # Its declared order names the first level.
        declared = column.dtype.categories.astype("string").append(shares.index).unique()
        shares = shares.reindex(declared).dropna()
    if len(shares) > (most := min(_MOST_LEVELS, _MOST_INDICATORS // len(column))):
        raise InputError(
            f"The column {column.name!r} has {len(shares)} different values, and a text feature of "
            f"this table may have {most}. Every column but the case and the item is a feature."
        )
    return shares


def _finite_numbers(column: pd.Series) -> Floats:
    try:
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype != object
        values = (
            1.0 * column.to_numpy() if is_plain else column.to_numpy(np.float64, na_value=np.nan)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column.name!r} must hold numbers: {error}.") from None
    if not (usable := np.abs(values) < _LARGEST_VALUE).all():
        row = usable.argmin()
        value = "NaN" if np.isnan(values[row]) else values[row]
        raise InputError(f"X contains {value} at row {row}, column {column.name!r}.")
    return values


@kernel
def _first_repeat(items: Ints, starts: Ints, n_items: int) -> tuple[int, int]:
    last_case = np.full(n_items, -1)
    for case in range(len(starts) - 1):
        for row in range(starts[case], starts[case + 1]):
            if last_case[items[row]] == case:
                return case, items[row]
            last_case[items[row]] = case
    return -1, -1
