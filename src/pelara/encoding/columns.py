"""What each column of a training table holds, and reading later tables in the same way."""

from datetime import date, time, timedelta
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array

from pelara.arrays import Floats, Ints
from pelara.encoding.kinds import FEW_ROWS, Category, Number, kind_of
from pelara.errors import InputError
from pelara.rankings.labels import as_pandas

_NO_FLOATS = (str, date, time, timedelta, type(pd.NA))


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
        numbers, categories: By position, the columns that give `Cells.numbers` and `Cells.codes`.
    """

    def __init__(self, table: pd.DataFrame | Floats) -> None:
        self.width = table.shape[1]
        self.names = table.columns.tolist() if isinstance(table, pd.DataFrame) else None
        _places(self.names or [], among=self.names or [])
        kinds = map(kind_of, _columns(table)) if self.names else [Number()] * self.width
        self.numbers: dict[int, Number] = {}
        self.categories: dict[int, Category] = {}
        for place, kind in enumerate(kinds):
            if isinstance(kind, Category):
                self.categories[place] = kind
            else:
                self.numbers[place] = kind
        self.all_numbers = not self.categories and {*map(type, self.numbers.values())} == {Number}

    def describe(self, estimator: Any) -> None:
        """Set scikit-learn's `n_features_in_` and `feature_names_in_`."""
        estimator.n_features_in_ = self.width
        vars(estimator).pop("feature_names_in_", None)
        if self.names and all(isinstance(name, str) for name in self.names):
            estimator.feature_names_in_ = np.array(self.names, object)

    def select(self, X: Any, user: str) -> pd.DataFrame | Floats:
        """Return the training columns of X, in their order. `user` names the model in errors."""
        table = as_table(X)
        names = table.columns.tolist() if isinstance(table, pd.DataFrame) else None
        if self.names and names and names != self.names:
            places = _places(names, among=self.names)
            missing = [name for name in self.names if str(name) not in places]
            if not missing:
                table = table.iloc[:, [places[str(name)] for name in self.names]]  # type: ignore[union-attr]
            # Columns that are only numbered are taken in their order.
            elif not (_are_numbered(names) or (_are_numbered(self.names) and not places)):
                listed = ", ".join(map(repr, missing))
                raise InputError(f"X lacks these feature names, which fit was given: {listed}.")
        if table.shape[1] != self.width:
            raise InputError(
                f"X has {table.shape[1]} features, but {user} is expecting {self.width} features "
                "as input."
            )
        if self.names and names != self.names:
            return pd.DataFrame(table, copy=False).set_axis(self.names, axis=1)
        return table

    def read(self, table: pd.DataFrame | Floats) -> Cells:
        """Return the cells of the training table, or of one from `select`."""
        if self.all_numbers and holds_numbers(table):
            cells = Cells(np.asarray(table, np.float64), np.empty((len(table), 0), np.intp))
        else:
            columns = _columns(table) if len(table) > FEW_ROWS else _as_objects(table).T
            numbers = [self._numbers(columns[place], place) for place in self.numbers]
            codes = [read(columns[place]) for place, read in self.categories.items()]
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
        return [names[place] + part for place, kind in self.numbers.items() for part in kind.parts]

    def _numbers(self, column: Any, place: int) -> Floats:
        reader = self.numbers[place]
        try:
            return reader(column)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Column {self._name(place)} of X must hold a {type(reader).__name__.lower()} in "
                f"each cell that is not empty: {str(error).splitlines()[0]}"
            ) from error

    def _name(self, place: int) -> str:
        return repr(self.names[place]) if self.names else str(place)


def as_table(X: Any) -> pd.DataFrame | Floats:
    """Return any frame, or rows with text or dates, as a pandas frame, and all else as floats."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype == np.float64:
        return X
    kind = X.dtype.kind if isinstance(X, np.ndarray) and X.ndim == 2 else None
    if kind in ("U", "M", "m") or (kind and np.ma.is_masked(X)):
        X = pd.DataFrame(X)
    if kind == "U":  # NumPy has turned any numbers into text.
        X = X.apply(lambda texts: pd.to_numeric(texts) if texts.str.isdecimal().all() else texts)
    if kind == "O" or isinstance(X, list | tuple):
        cells = np.asarray(X, object)
        if cells.ndim == 2 and any(issubclass(t, _NO_FLOATS) for t in set(map(type, cells.flat))):
            return pd.DataFrame(cells)
    if nw.dependencies.is_polars_lazyframe(X):
        raise InputError("X is a lazy frame; collect it first.")
    if not isinstance(X := as_pandas(X), pd.DataFrame):
        return check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")
    if 0 in X.shape:
        raise InputError(f"X has the shape {X.shape}, but needs at least one row and one column.")
    return X


def take_rows(table: pd.DataFrame | Floats, rows: Ints | slice) -> pd.DataFrame | Floats:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def _as_objects(table: pd.DataFrame | Floats) -> np.ndarray:
    return table.to_numpy(object) if isinstance(table, pd.DataFrame) else table


def _places(names: list[Any], among: list[Any]) -> dict[str, int]:
    """Return where some of the names stand. They count as text, which a saved file makes them."""
    wanted, places = set(map(str, among)), dict[str, int]()
    for place, name in enumerate(map(str, names)):
        if name in wanted and places.setdefault(name, place) != place:
            raise InputError(f"X has two columns named {name!r}.")
    return places


def _are_numbered(names: list[Any]) -> bool:
    return names == list(range(len(names)))


def holds_numbers(table: pd.DataFrame | Floats) -> bool:
    return isinstance(table, np.ndarray) or all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(table.dtypes)
    )


def _columns(table: pd.DataFrame | Floats) -> list[Any]:
    return list(table.T) if isinstance(table, np.ndarray) else [c for _, c in table.items()]
