"""The features as a method gets them. All is learned from the training rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import pandas as pd
from scipy.sparse import issparse

from pelara.encoding.encoder import TableEncoder
from pelara.encoding.kinds import Date
from pelara.errors import InputError
from pelara.study.config.methods import Method
from pelara.study.data.dataset import DAY_ZERO, Dataset

MAX_SPARSE_CELLS = 200_000_000


def with_dates(method: Method, dataset: Dataset) -> Dataset:
    """Among raw features, follow each date's days by its day of the year, weekday and hour."""
    if not (dataset.dates and method.is_raw):
        return dataset
    table = pd.DataFrame(dataset.features).copy(deep=False)
    for name in dataset.dates:
        moments = DAY_ZERO + (table[name].to_numpy() * 86_400_000).round().astype("timedelta64[ms]")
        names = free_names([name + part for part in Date.parts[1:]], table.columns)
        for part, values in reversed([*zip(names, Date(moments)(moments)[1:], strict=True)]):
            table.insert(table.columns.get_loc(name) + 1, part, values)
    return replace(dataset, features=table)


def features_for(raw: bool, train: Any, test: Any, keys: Sequence[str] = ()) -> tuple[Any, Any]:
    """Finite numbers, or the `raw` frames. With `keys`, both are frames that start with those."""
    return frames_for(raw, train, test, keys) if keys else _prepared(raw, train, test)[0]


def _prepared(raw: bool, train: Any, test: Any) -> tuple[tuple[Any, Any], TableEncoder | None]:
    if not raw and train.shape[1]:
        encoder = TableEncoder().fit(train)
        return (encoder.transform(train), encoder.transform(test)), encoder
    if isinstance(train, pd.DataFrame):
        # Row numbers can give the class away, and so can a level that only test rows have.
        train, test = train.reset_index(drop=True), test.reset_index(drop=True)
        for name in train.select_dtypes("category"):
            train[name] = train[name].cat.remove_unused_categories()
            test[name] = test[name].cat.set_categories(train[name].cat.categories)
    return (train, test), None


def frames_for(
    raw: bool, train: Any, test: Any, keys: Sequence[str] = (), taken: Iterable[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The same as frames, whose features avoid the names that are `taken`."""
    heads = [part[list(keys)].reset_index(drop=True) if keys else None for part in (train, test)]
    if keys:
        train, test = train.drop(columns=list(keys)), test.drop(columns=list(keys))
    parts, encoder = _prepared(raw, train, test)
    names = getattr(train, "columns", [f"x{place}" for place in range(train.shape[1])])
    names = encoder.get_feature_names_out() if encoder else names
    if issparse(parts[0]):
        if train.shape[0] * len(names) > MAX_SPARSE_CELLS:
            raise InputError(
                f"Sparse data of {train.shape[0]:,} rows and {len(names):,} columns is too large "
                f"to be written in full. The limit is {MAX_SPARSE_CELLS:,} cells."
            )
        parts = parts[0].toarray(), parts[1].toarray()
    names = free_names(names, [*keys, *taken])
    train, test = (
        pd.concat([head, pd.DataFrame(part).set_axis(names, axis=1)], axis=1)
        for head, part in zip(heads, parts, strict=True)
    )
    return train, test


def free_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Add underscores to each name until it is not taken."""
    free, used = [], set(taken)
    for name in names:
        free.append(next(each for n in count() if (each := name + "_" * n) not in used))
        used.add(free[-1])
    return free
