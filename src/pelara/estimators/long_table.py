"""Reading a long table: one row for each item on offer in a case."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pelara.arrays import Bools, Floats, Ints
from pelara.compiled import kernel
from pelara.errors import InputError, listing
from pelara.estimators.item_features import FeatureCoder, SeriesByName
from pelara.estimators.validation import check_weights
from pelara.rankings.labels import as_pandas


class Roles(NamedTuple):
    """The roles of a table's columns, and its items."""

    case: Hashable
    item: Hashable | None
    items: np.ndarray
    shared: FeatureCoder
    own: FeatureCoder

    @classmethod
    def learn(
        cls, X: Any, case: Hashable, item: Hashable | None, per_item: Any
    ) -> tuple["Roles", SeriesByName, Ints]:
        """Return the roles, the table, and each row's item."""
        own = [] if per_item is None else [per_item] if isinstance(per_item, str) else [*per_item]
        if own and item is None:
            raise InputError("per_item needs a column of items, but item is None.")
        named = [case, *own] if item is None else [case, item, *own]
        if not all(isinstance(name, Hashable) for name in named) or len(set(named)) < len(named):
            raise InputError(f"case, item and per_item must name one column each, not {named}.")
        X = _as_table(X, named)
        shared = FeatureCoder(X, [column for column in X if column not in named])
        if item is None and not shared.names:
            raise InputError("With item=None, X needs a feature besides the case.")
        codes: Ints = np.zeros(len(X[case]), np.intp)
        items = np.arange(0)
        if item is not None:
            codes, names = _number(X[item])
            items = np.asarray(names)
            if not isinstance(X[item].dtype, pd.CategoricalDtype):
                places, items = pd.factorize(items, sort=True)
                codes = places.take(codes)
        return cls(case, item, items, shared, FeatureCoder(X, own)), X, codes

    def match(self, X: Any) -> tuple[SeriesByName, Ints]:
        """Return another table's columns, and each row's place in `items`, or -1."""
        needed = [self.case, *self.shared.columns, *self.own.columns]
        if self.item is None:
            return (X := _as_table(X, needed)), np.zeros(len(X[self.case]), np.intp)
        X = _as_table(X, [*needed, self.item])
        codes, names = _number(X[self.item])
        places = {name: place for place, name in enumerate(self.items.tolist())}
        return X, np.array([places.get(name, -1) for name in np.asarray(names).tolist()])[codes]


def _as_table(X: Any, needed: Sequence[Hashable]) -> SeriesByName:
    """Return the columns of any library's data frame, which must include the `needed` ones."""
    if not isinstance(X := as_pandas(X), pd.DataFrame):
        raise InputError(f"X must be a data frame with named columns, not {type(X).__name__}.")
    table = dict(X.items())
    if missing := [name for name in needed if name not in table]:
        raise InputError(f"X has no column {listing(missing)}; it has {listing(X.columns)}.")
    if len(table) < X.shape[1]:
        raise InputError(f"X has two columns named {X.columns[X.columns.duplicated()][0]!r}.")
    if not len(X):
        raise InputError("X has no rows.")
    return table


def _number(column: pd.Series) -> tuple[Ints, Any]:
    """Number the values of the case or item column from 0. Categories keep their order."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, names = column.array.codes.astype(np.intp), column.dtype.categories
        if codes.min() >= 0 and not (used := np.bincount(codes, minlength=len(names)) > 0).all():
            codes, names = (used.cumsum() - 1)[codes], names[used]
    else:
        codes, names = column.array.factorize()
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
        keys = column.values if is_numeric else _number(column)[0]
        if (keys[1:] < keys[:-1]).any():
            rows = np.argsort(keys, kind="stable")
            keys = keys[rows]
        is_start = np.ones(len(keys) + 1, bool)
        np.not_equal(keys[1:], keys[:-1], out=is_start[1:-1])
        return cls(column, rows, np.flatnonzero(is_start))

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def name(self, case: Any) -> str:
        return listing([self.column.iloc[self.rows].iloc[self.starts[case]]])

    def all_tie(self, positions: Floats) -> Bools:
        """Say which cases are draws, given the sorted rows' positions."""
        starts = self.starts[:-1]
        return np.fmax.reduceat(positions, starts) == np.fmin.reduceat(positions, starts)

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

    def refuse_repeats(self, items: Ints, names: np.ndarray) -> None:
        case, item = _first_repeat(items[self.rows], self.starts, len(names))
        if case >= 0:
            raise InputError(f"Case {self.name(case)} has the item {listing([names[item]])} twice.")


def read_outcomes(
    y: Any, sample_weight: Any, grouping: Grouping, draws: str
) -> tuple[Floats, Grouping, Floats]:
    """Return the positions and grouping of the rows that count, and their cases' weights."""
    positions = _read_positions(y, grouping)
    ordered = positions[grouping.rows]
    kept = ~np.isnan(ordered)
    if sample_weight is not None:
        sample_weight = check_weights(sample_weight, len(positions))
        kept &= (grouping.per_case(sample_weight, "sample_weight") > 0).repeat(grouping.sizes)
    if draws == "ignore":
        kept &= ~grouping.all_tie(ordered).repeat(grouping.sizes)
    if grouping.sizes.max() < 2:
        raise InputError(
            f"No case compares two items. Is {grouping.column.name!r} the column of cases?"
        )
    if not kept.all() or grouping.sizes.min() < 2:
        grouping = grouping.only(kept)
    if len(grouping.starts) == 1:
        raise InputError("No case is left without the unobserved, weightless and ignored ones.")
    weights = np.ones(len(grouping.starts) - 1)
    if sample_weight is not None:
        weights = sample_weight[grouping.rows][grouping.starts[:-1]]
    return positions[grouping.rows], grouping, weights


def _read_positions(y: Any, grouping: Grouping) -> Floats:
    """Return each row's position in its case, from positions or from "was chosen"."""
    if y is None:
        raise InputError("ItemRanker requires y to be passed, but the target y is None.")
    values = y.to_numpy() if isinstance(y, pd.Series) else np.asarray(y)  # The former is quicker.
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
        _refuse_other_codes(values, lowest, highest, grouping)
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


def _refuse_other_codes(values: Floats, lowest: float, highest: float, grouping: Grouping) -> None:
    """As positions, counts of choices, -1 for a loss or 0 for "unranked" would be backwards."""
    if lowest > 0:
        return
    ordered, starts = values[grouping.rows], grouping.starts[:-1]
    like_choices = np.fmax.reduceat(ordered, starts) == 1
    like_choices |= np.add.reduceat(ordered == 0, starts, dtype=np.intp) > 1
    if like_choices.mean() > 0.5:
        raise InputError(
            f"y runs from {lowest:g} to {highest:g}, so it is neither choices (0 or 1) nor "
            "positions (1 is best, NaN is unranked). Give counts as sample_weight."
        )


@kernel
def _first_repeat(items: Ints, starts: Ints, n_items: int) -> tuple[int, int]:
    """With a sort in its place, a million votes take 1.3 times as long to fit."""
    last_case = np.full(n_items, -1)
    for case in range(len(starts) - 1):
        for row in range(starts[case], starts[case + 1]):
            if last_case[items[row]] == case:
                return case, items[row]
            last_case[items[row]] = case
    return -1, -1
