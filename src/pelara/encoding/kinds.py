"""The kinds of column, each of which reads its cells: numbers, durations, dates and categories."""

import re
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pelara.arrays import Floats, Ints
from pelara.errors import InputError

UNSEEN = -1  # The code of a level that the training table lacks.
FEW_ROWS = 16  # Up to here, plain Python objects are quicker than pandas' columns.
# The ways to write an empty cell, in lower case. Among names, only the first set is sure to be one.
NO_VALUE = {"", "?", "n/a", "nan", "null", "<na>", "<null>", r"\n"}
NO_VALUE |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv", "#wert!"}
DASHES = {"-", "--", "\u2013", "\u2014", "."}
NO_NUMBER = {*NO_VALUE, *DASHES, "na", "n.a.", "none"}
_GAPS = {*NO_NUMBER, "nat", "0000-00-00", "0000-00-00 00:00:00"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_DECIMAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_MOST_REMARKS = 0.02  # Of a column's distinct texts. Codes such as 250.1 and V45 have more.
NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean"}


class Number:
    """Reads a column as rows of floats, (parts, n), with NaN for a gap."""

    parts: tuple[str, ...] = ("",)

    def __call__(self, column: Any) -> Floats:
        values = np.asarray(column)
        if values.dtype.kind not in "mM":  # NumPy would count the ticks of times.
            try:
                return values.astype(np.float64)[None]
            except (TypeError, ValueError):
                pass
        return _with_nan_for_gaps(np.asarray(column, object)).astype(np.float64)[None]


class Measurement(Number):
    """Text that spells numbers but for a few remarks, such as "<0.5", which count as gaps."""

    def __call__(self, column: Any) -> Floats:
        return pd.to_numeric(np.asarray(column, object), errors="coerce").astype(np.float64)[None]


class Empty(Number):
    """A column that pandas took for numbers since it held nothing. Later it may hold anything."""

    def __call__(self, column: Any) -> Floats:
        return np.where(pd.isna(column), np.nan, 0.0)[None]


class Duration(Number):
    def __call__(self, column: Any) -> Floats:
        return np.asarray(pd.to_timedelta(_times(column)) / pd.Timedelta(days=1), np.float64)[None]


class Time(Duration):
    """The time of day, as the duration since midnight."""

    def __call__(self, column: Any) -> Floats:
        return super().__call__(np.array([str(time)[: len("hh:mm:ss")] for time in column], object))


class Date(Number):
    """The days since 1970 and their parts, on the clock of the training column's time zone."""

    parts = ("", "_day_of_year", "_weekday", "_hour")

    def __init__(self, column: Any) -> None:
        self.zone = _zone(_times(column))

    def __call__(self, column: Any) -> Floats:
        values = _times(column)
        moments = pd.DatetimeIndex(pd.to_datetime(values, format="ISO8601", utc=True))
        if self.zone and _zone(values):
            moments = moments.tz_convert(self.zone)
        moments = moments.tz_localize(None).to_numpy("datetime64[ms]")
        day = np.timedelta64(1, "D")
        days = (moments - np.datetime64(0, "D")) / day
        in_year = (moments - moments.astype("datetime64[Y]")) / day
        return np.array([days, np.floor(in_year), np.floor(days + 3) % 7, days % 1 * 24])


class Category:
    """Reads a column as places among `levels`, of which the last, None, is a gap.

    Whether a reader of files gives "03" or 3, and "true" or True, depends on the other rows. So
    a number or boolean also finds the level that spells its value.
    """

    def __init__(self, column: Any) -> None:
        spellings = set(map(_spelling, _distinct(column)[1]))
        self.levels = [*sorted(level for level in spellings if level is not None), None]
        self.codes: dict[Any, int] = {level: code for code, level in enumerate(self.levels)}
        for code, level in enumerate(self.levels[:-1]):
            with suppress(ValueError):
                text = str(level).lower()
                self.codes[text == "true" if text in ("true", "false") else float(text)] = code

    def __call__(self, column: Any) -> Any:
        if len(column) <= FEW_ROWS:
            return [self._code(value) for value in column]
        places, values = _distinct(column)
        return np.array([self._code(value) for value in values.tolist()])[places]

    def _code(self, value: Any) -> int:
        if (spelling := _spelling(value)) in self.codes:
            return self.codes[spelling]
        return self.codes.get(value, UNSEEN) if isinstance(value, Hashable) else UNSEEN


def kind_of(column: pd.Series) -> Number | Category:
    kind = infer_dtype(column)
    if kind in NUMBERS:
        return Empty() if pd.isna(column.array).all() else Number()
    if kind in ("timedelta64", "timedelta"):
        return Duration()
    if kind == "time":
        return Time()
    if kind in ("datetime64", "datetime", "date", "period"):
        return Date(column)
    is_text = kind in ("string", "mixed", "mixed-integer")
    return (is_text and _spelled_kind(column, kind == "string")) or Category(column)


def _spelled_kind(column: pd.Series, is_all_text: bool) -> Number | None:
    """Return the kind of a column whose text spells numbers or dates, apart from its gaps."""
    distinct = _distinct(column)[1].dropna().tolist()
    filled = [text for cell in distinct if (text := str(cell).strip())]
    if not (texts := [text for text in filled if text.lower() not in _GAPS]):
        return None
    numerals = list(filter(_DECIMAL.fullmatch, texts))
    if not all(map(str.isdigit, numerals)):
        if len(numerals) >= (1 - _MOST_REMARKS) * len(texts):
            return Number() if len(numerals) == len(texts) else Measurement()
    elif len(numerals) == len(texts):
        # Whole numbers are text by design, as codes are, unless a mark such as "?" made them so.
        by_design = is_all_text and len(texts) == len(filled)
        are_padded = any(len(text) > 1 and text.startswith("0") for text in texts)
        return None if by_design or are_padded else Number()
    elif all(map(_ISO_DATE.fullmatch, texts)):
        with suppress(ValueError):  # There may be no such day.
            (date := Date(column))(column)
            return date
    return None


def _with_nan_for_gaps(values: np.ndarray) -> np.ndarray:
    """Return the objects among which numbers or times are expected, with NaN for every gap."""
    marked = [isinstance(value, str) and value.strip().lower() in _GAPS for value in values]
    return np.where(pd.isna(values) | marked, np.nan, values)


def _times(column: Any) -> pd.Index:
    is_typed = column.dtype.kind in "mM"
    values = pd.Index(column if is_typed else _with_nan_for_gaps(np.asarray(column, object)))
    if values.inferred_type == "period":
        return pd.PeriodIndex(values).to_timestamp()
    if values.inferred_type in NUMBERS:  # All are empty, or 0, with which MAPIE probes a model.
        if np.nan_to_num(Number()(values)).any():
            raise ValueError("it holds numbers")
        return pd.Index([None] * len(values))
    return values


def _zone(times: pd.Index) -> Any:
    return next((pd.Timestamp(time).tz for time in times.dropna()[:1]), None)


def _distinct(column: Any) -> tuple[Ints, Any]:
    try:
        return pd.factorize(column, use_na_sentinel=False)
    except TypeError as error:
        name = getattr(column, "name", "")
        raise InputError(f"Column {name!r} of X holds several values in a cell: {error}") from error


def _spelling(value: Any) -> str | None:
    """Spell 3, 3.0 and "3" alike."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return None
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if is_whole else value)
