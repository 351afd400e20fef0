"""Long tables for `ItemRanker`: a row for each item on offer in a case.

Each converter returns X and y. X is a DataFrame with the columns `case`, the number of the row in
the input, and `item`, followed by any features. `weights[X["case"]]` spreads one value per case.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.rankings.labels import as_pandas, label_index
from pelara.rankings.positions import with_labels
from pelara.rankings.strings import read_strings


def from_matches(
    left: Any, right: Any, outcome: Any, features: Mapping[str, tuple[Any, Any]] | None = None
) -> tuple[pd.DataFrame, Floats]:
    """Convert n matches to 2n rows, the left side first, and their positions.

    Args:
        left, right: (n,) names of the two sides.
        outcome: (n,) results of the left side: 1 for a win, 0.5 for a draw and 0 for a loss.
        features: For each name, the values of the left and of the right side: (n,) or a number.

    >>> X, y = from_matches(["a", "b"], ["b", "c"], [0, 0.5], {"home": (1, 0)})
    >>> X.assign(y=y)
       case item  home    y
    0     0    a     1  2.0
    1     0    b     0  1.0
    2     1    b     1  1.0
    3     1    c     0  1.0
    """
    results = _results(outcome)
    n_matches = len(results)
    (lefts, left_names), (rights, right_names) = _item_codes(left), _item_codes(right)
    if not len(lefts) == len(rights) == n_matches:
        raise InputError(
            f"There are {len(lefts)} left sides, {len(rights)} right ones and {n_matches} outcomes."
        )
    merged, items = pd.factorize(np.concatenate([left_names, right_names]), sort=True)
    is_mixed = pd.api.types.infer_dtype(items).startswith("mixed")
    if is_mixed and (twins := set(items) & {_ending(i) for i in items if not isinstance(i, str)}):
        raise InputError(f"The item {min(twins)} is both a number and text. Give all one type.")
    lefts, rights = merged[lefts], merged[len(left_names) :][rights]
    if (lefts == rights).any():
        row = (lefts == rights).argmax()
        raise InputError(f"In row {row}, {items[lefts[row]]!r} is on both sides.")
    columns = {name: _sides(name, pair, n_matches) for name, pair in (features or {}).items()}
    cases = np.arange(2 * n_matches) >> 1
    X = _long_table(cases, _alternate(lefts, rights), pd.Index(items.tolist()), columns)
    return X, 1.0 + _alternate(results == 0, results == 1)


def from_rankings(Y: Any, X: Any = None, labels: Any = None) -> tuple[pd.DataFrame, Floats]:
    """Convert n rankings to a row for each observed label, and its position.

    Args:
        Y: (n, K) positions, or n texts such as `a>b=c`, which may name thousands of labels.
        X: Optional (n, d) features of the cases, which are repeated for each item.
        labels: The K names, as in the other converters.

    >>> X, y = from_rankings(["tea > coffee", "juice > tea"])
    >>> X["item"].tolist(), y.tolist()
    (['tea', 'coffee', 'juice', 'tea'], [1.0, 2.0, 1.0, 2.0])
    """
    Y = as_pandas(Y)
    if not isinstance(Y, pd.DataFrame) and any(isinstance(entry, str) for entry in Y):
        cases, codes, ranks, items = read_strings(Y, labels)
        places: Floats = ranks.astype(np.float64)
    else:
        positions, items = with_labels(Y, labels)
        cases, codes = np.nonzero(~np.isnan(positions))
        places = positions[cases, codes]
    shared = pd.DataFrame(as_pandas(X))
    if X is not None and len(shared) != len(Y):
        raise InputError(f"There are {len(Y)} rankings, but X has {len(shared)} rows.")
    return _long_table(cases, codes, items, _repeated(shared, cases)), places


def from_wide(
    table: Any,
    target: str,
    items: Sequence[Any] | None = None,
    sep: str = ".",
    available: str | None = None,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Convert a frame with a row per case and columns such as `price.bus` and `price.car`.

    Those become the feature `price`, with NaN for an item that lacks its column. All other columns
    describe the case, and are repeated for each item.

    Args:
        table: A data frame of n cases.
        target: The column that names the chosen item, which gives a boolean y. Or the stem of
            one column per item that holds positions, or 1 for the chosen item and else 0.
        items: The endings of the columns. By default they are found from the target. List them
            if another column begins like theirs, as `time_of_day` does beside `time_bus`.
        sep: What stands between a stem and an item. It is "" for `price1` and `price2`.
        available: The stem of one column per item that is 0 where the item was not on offer.

    >>> trips = pd.DataFrame({"mode": ["car"], "price.bus": [2], "price.car": [5], "age": [40]})
    >>> X, y = from_wide(trips, "mode", items=["bus", "car"])
    >>> X.assign(y=y)
       case item  price  age      y
    0     0  bus      2   40  False
    1     0  car      5   40   True
    """
    table = pd.DataFrame(as_pandas(table)).rename(columns=str)
    choices = None
    if target in table:
        choices, distinct = _item_codes(table.pop(target))
        chosen = [_ending(name) for name in distinct]
    if items is None:
        stems = [target] if choices is None else _stems(table, chosen, sep, len(chosen))
        if not (items := _endings(table, stems, sep)):
            raise InputError(
                f"Found no column per item for the target {target!r}, named like "
                f"'{target if choices is None else 'price'}{sep}ITEM'. Check `target` and `sep`, "
                "or list the `items`."
            )
    names, endings = label_index(items), [_ending(item) for item in items]
    by_item = {}
    for stem in _stems(table, endings, sep, 2):
        columns = [stem + sep + ending for ending in endings]
        values = table.reindex(columns=columns).to_numpy().ravel()
        if values.dtype == object:  # as for numbers in columns of different or nullable types
            values = pd.Series(np.where(pd.isna(values), np.nan, values)).infer_objects().to_numpy()
        by_item[stem], table = values, table.drop(columns=columns, errors="ignore")
    if twice := set(by_item) & set(table):
        raise InputError(f"{min(twice)!r} is both a column and the stem of others. Rename one.")

    cases, codes = np.divmod(np.arange(len(table) * len(names)), len(names))
    if choices is None:
        y = _pop_stem(by_item, target, sep)
    else:
        if unknown := [name for name in chosen if name not in endings]:
            raise InputError(f"{target!r} names {unknown[0]!r}, which is not among {endings}.")
        y = pd.Index(endings).get_indexer(chosen)[choices][cases] == codes
    X = _long_table(cases, codes, names, by_item | _repeated(table, cases))
    if available is None:
        return X, y
    flags = pd.Series(_pop_stem(by_item, available, sep)).fillna(1)
    numbers = pd.to_numeric(flags, errors="coerce")
    if numbers.isna().any():
        wrong = flags[numbers.isna()].iloc[0]
        raise InputError(f"{available!r} must hold 1 or 0, or True or False, and not {wrong!r}.")
    on_offer = (numbers != 0).to_numpy()
    if (is_lost := (y == 1) & ~on_offer).any():
        raise InputError(f"The item chosen in row {cases[is_lost][0]} was not available.")
    return X[on_offer].drop(columns=available).reset_index(drop=True), y[on_offer]


def _long_table(cases: Ints, codes: Ints, items: pd.Index, features: dict) -> pd.DataFrame:
    if taken := {"case", "item"} & set(features):
        raise InputError(f"The long table needs the name {min(taken)!r}. Rename that column.")
    item = pd.Categorical.from_codes(codes, items, validate=False)
    return pd.DataFrame({"case": cases, "item": item, **features}, copy=False)


def _repeated(table: pd.DataFrame, cases: Ints) -> dict[Any, Any]:
    return {name: column.array.take(cases) for name, column in table.items()}


def _sides(name: str, pair: Any, n_matches: int) -> np.ndarray:
    is_pair = isinstance(pair, tuple | list) and len(pair) == 2
    if not is_pair or any(np.shape(side) not in [(), (n_matches,)] for side in pair):
        raise InputError(
            f"The feature {name!r} needs a pair (left, right). "
            f"Each is one number, or one value for each of the {n_matches} matches."
        )
    return _alternate(*(np.broadcast_to(side, n_matches) for side in pair))


def _alternate(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.column_stack([left, right]).ravel()


def _results(outcome: Any) -> Floats:
    outcome = np.asarray(outcome)
    if outcome.ndim != 1:
        raise InputError(f"outcome needs one result for each match, not the shape {outcome.shape}.")
    results = outcome if outcome.dtype.kind in "biuf" else pd.to_numeric(outcome, errors="coerce")
    if (wrong := np.flatnonzero((results != 0) & (results != 0.5) & (results != 1))).size:
        raise InputError(
            f"The outcome in row {wrong[0]} is {outcome[wrong].tolist()[0]!r}. "
            "It must be the left side's result: 1 for a win, 0.5 for a draw or 0 for a loss."
        )
    return results


def _item_codes(names: Any) -> tuple[Ints, np.ndarray]:
    names = as_pandas(names)
    names = names if hasattr(names, "dtype") else np.array(names, object)
    if names.ndim != 1:
        raise InputError(f"Expected one column of item names, not the shape {names.shape}.")
    codes, distinct = pd.factorize(names)
    distinct = np.asarray(distinct, object)
    is_empty = np.append(distinct == "", True)  # The code of a missing value is -1.
    if (codes < 0).any() or is_empty[:-1].any():
        raise InputError(f"Row {is_empty[codes].argmax()} lacks the name of an item.")
    return codes, distinct


def _ending(item: Any) -> str:
    """A column of choices often holds 2.0 for the item of `price2`."""
    return str(item).removesuffix(".0") if isinstance(item, float) else str(item)


def _stems(table: pd.DataFrame, endings: list[str], sep: str, least: int) -> list[str]:
    """Return the beginnings of column names that go on with at least so many of the endings."""
    tails = sorted((sep + ending for ending in endings), key=len, reverse=True)
    # The longest ending counts: `price11` is the price of 11, and not the `price1` of 1.
    stems = Counter(
        next((name.removesuffix(tail) for tail in tails if name.endswith(tail)), "")
        for name in table
    )
    return [stem for stem, count in stems.items() if stem and count >= least]


def _endings(table: pd.DataFrame, stems: list[str], sep: str) -> list[str]:
    """Return the stems' endings, which include items that nobody chose.

    Without a separator any name may begin like a stem, so all stems must have the ending.
    """
    stems = [stem for stem in stems if sep or stem not in table]
    found = Counter(
        name.removeprefix(stem + sep)
        for stem in stems
        for name in table
        if name.startswith(stem + sep)
    )
    return [ending for ending, count in found.items() if ending and (sep or count == len(stems))]


def _pop_stem(by_item: dict[str, np.ndarray], stem: str, sep: str) -> np.ndarray:
    if stem not in by_item:
        raise InputError(f"There are no columns named like '{stem}{sep}ITEM'.")
    return by_item.pop(stem)
