"""What each column of a training table holds, and reading later tables in the same way."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import check_array

from pelara.arrays import Floats, Ints
from pelara.errors import InputError

UNSEEN = -1  # The code of a level that the training table lacks.
_FEW_ROWS = 16  # Up to here, one array of objects is quicker than pandas' access to each column.
_ISO_DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"
_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean"}


class Cells(NamedTuple):
    """A table's numbers, (n, p), with NaN for a gap, and its categories' codes, (n, c)."""

    numbers: Floats
    codes: Ints

    def take(self, rows: Ints | slice) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])


class Columns:
    """The columns of a table from `as_table`.

    Attributes:
        names: The columns' labels; None for an array.
        readers: By position, the function that turns a column into numbers.
        levels: By position, the code of each level of a category. A gap is the level None.
    """

    def __init__(self, table: pd.DataFrame | Floats) -> None:
        self.width = table.shape[1]
        self.names = table.columns.tolist() if isinstance(table, pd.DataFrame) else None
        self.readers: dict[int, Callable[[Any], Floats]] = dict.fromkeys(range(self.width), _number)
        self.levels: dict[int, dict[str | None, int]] = {}
        if self.names and len(set(self.names)) < self.width:
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"X has two columns named {twice!r}.")
        for place, column in enumerate([] if holds_numbers(table) else _columns(table)):
            if reader := _reader(column):
                self.readers[place] = reader
            else:
                del self.readers[place]
                levels = sorted(set(map(_spelling, _distinct(column)[1])) - {None})  # type: ignore[type-var]
                self.levels[place] = {level: code for code, level in enumerate([*levels, None])}
        self.all_numbers = not self.levels and set(self.readers.values()) == {_number}

    def describe(self, estimator: Any) -> None:
        """Set scikit-learn's `n_features_in_` and `feature_names_in_`."""
        estimator.n_features_in_ = self.width
        vars(estimator).pop("feature_names_in_", None)
        if _are_text(self.names):
            estimator.feature_names_in_ = np.array(self.names, object)

    def select(self, X: Any, user: str) -> pd.DataFrame | Floats:
        """Return the training columns of X, in their order. `user` names the model in errors."""
        table = as_table(X)
        names = table.columns.tolist() if isinstance(table, pd.DataFrame) else None
        if self.names and names and names != self.names:
            present = set(names)
            missing = [name for name in self.names if name not in present]
            if not missing:
                table = table.loc[:, self.names]  # type: ignore[union-attr]
            elif _are_text(names) and _are_text(self.names):
                listed = ", ".join(map(repr, missing))
                raise InputError(f"X lacks these feature names, which fit was given: {listed}.")
        if table.shape[1] != self.width:
            raise InputError(
                f"X has {table.shape[1]} features, but {user} is expecting {self.width} features "
                "as input."
            )
        if self.names and names is None:
            return pd.DataFrame(table, columns=self.names, copy=False)
        return table

    def read(self, table: pd.DataFrame | Floats) -> Cells:
        """Return the cells of the training table, or of one from `select`."""
        if self.all_numbers and holds_numbers(table):
            cells = Cells(np.asarray(table, np.float64), np.empty((len(table), 0), np.intp))
        else:
            columns = _columns(table) if len(table) > _FEW_ROWS else _as_objects(table).T
            numbers = [self._numbers(columns[place], place) for place in self.readers]
            codes = [_codes(columns[place], levels) for place, levels in self.levels.items()]
            cells = Cells(
                np.concatenate([np.empty((0, len(table))), *numbers]).T,
                np.array(codes, np.intp).reshape(-1, len(table)).T,
            )
        if np.isinf(cells.numbers).any():
            row, column = np.argwhere(np.isinf(cells.numbers))[0]
            name = self.number_names([self._name(place) for place in range(self.width)])[column]
            raise InputError(f"X contains infinity at row {row}, column {name}.")
        return cells

    def number_names(self, names: list[str]) -> list[str]:
        """Return a name for each column of `Cells.numbers`, given one for each of the table's."""
        parts = ["", "_day_of_year", "_weekday", "_hour"]
        return [
            names[place] + part
            for place, reader in self.readers.items()
            for part in (parts if reader is _date else parts[:1])
        ]

    def _numbers(self, column: Any, place: int) -> Floats:
        reader = self.readers[place]
        try:
            return reader(column)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Column {self._name(place)} of X must hold a {reader.__name__[1:]} in each cell "
                f"that is not empty: {str(error).splitlines()[0]}"
            ) from error

    def _name(self, place: int) -> str:
        return repr(self.names[place]) if self.names else str(place)


def as_table(X: Any) -> pd.DataFrame | Floats:
    """Return any frame, or rows with text or dates, as a pandas frame, and all else as floats."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype == np.float64:
        return X
    if isinstance(X, list) or getattr(X, "dtype", None) == np.dtype(object):
        cells = np.asarray(X, object)
        kinds = set(map(type, cells.flat))
        if cells.ndim == 2 and any(issubclass(kind, str | date | timedelta) for kind in kinds):
            return pd.DataFrame(cells)
    if not isinstance(X, pd.DataFrame):
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise InputError("X is a lazy frame; collect it first.")
        if not isinstance(frame, nw.DataFrame):
            return check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")
        X = frame.to_pandas()
    if 0 in X.shape:
        raise InputError(f"X has the shape {X.shape}, but needs at least one row and one column.")
    return X


def take_rows(table: pd.DataFrame | Floats, rows: Ints | slice) -> pd.DataFrame | Floats:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def _as_objects(table: pd.DataFrame | Floats) -> np.ndarray:
    return table.to_numpy(object) if isinstance(table, pd.DataFrame) else table


def _are_text(names: list[Any] | None) -> bool:
    return names is not None and all(isinstance(name, str) for name in names)


def holds_numbers(table: pd.DataFrame | Floats) -> bool:
    return isinstance(table, np.ndarray) or all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(table.dtypes)
    )


def _columns(table: pd.DataFrame | Floats) -> list[Any]:
    return list(table.T) if isinstance(table, np.ndarray) else [c for _, c in table.items()]


def _reader(column: pd.Series) -> Callable[[Any], Floats] | None:
    """Return None for a category. Text is one, unless all of it spells dates as 2024-01-31."""
    kind = infer_dtype(column)
    if kind in _NUMBERS:
        return _number
    if kind in ("timedelta64", "timedelta"):
        return _duration
    if kind in ("datetime64", "datetime", "date", "period"):
        return _date
    if kind == "string":
        texts = pd.Series(column.dropna().unique(), dtype=str)
        if len(texts) and texts.str.fullmatch(_ISO_DATE).all():
            moments = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
            return _date if moments.notna().all() else None
    return None


def _number(column: Any) -> Floats:
    values = np.asarray(column)
    try:
        return values.astype(np.float64)[None]
    except TypeError:  # pandas' NA is no float.
        return np.where(pd.isna(values), np.nan, values).astype(np.float64)[None]


def _duration(column: Any) -> Floats:
    return np.asarray(pd.to_timedelta(column) / pd.Timedelta(days=1), np.float64)[None]


def _date(column: Any) -> Floats:
    """Return the days since 1970, the day of the year, the weekday and the hour, all in UTC."""
    values = pd.Index(column)
    if isinstance(values, pd.PeriodIndex):
        values = values.to_timestamp()
    if values.inferred_type in _NUMBERS:  # All are empty, or 0, with which MAPIE probes a model.
        if np.nan_to_num(_number(values)).any():
            raise ValueError("it holds numbers")
        return np.full((4, len(values)), np.nan)
    moments = pd.DatetimeIndex(pd.to_datetime(values, format="ISO8601", utc=True))
    moments = moments.tz_localize(None).to_numpy("datetime64[ms]")
    day = np.timedelta64(1, "D")
    days = (moments - np.datetime64(0, "D")) / day
    in_year = (moments - moments.astype("datetime64[Y]")) / day
    return np.array([days, np.floor(in_year), np.floor(days + 3) % 7, days % 1 * 24])


def _distinct(column: Any) -> tuple[Ints, Any]:
    try:
        return pd.factorize(column, use_na_sentinel=False)
    except TypeError as error:
        name = getattr(column, "name", "")
        raise InputError(f"Column {name!r} of X holds several values in a cell: {error}") from error


def _codes(column: Any, levels: dict[str | None, int]) -> Any:
    if len(column) <= _FEW_ROWS:
        return [levels.get(_spelling(value), UNSEEN) for value in column]
    places, values = _distinct(column)
    return np.array([levels.get(_spelling(value), UNSEEN) for value in values.tolist()])[places]


def _spelling(value: Any) -> str | None:
    """Spell 3, 3.0 and "3" alike: which of them a reader of files gives depends on other rows."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return None
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if is_whole else value)
