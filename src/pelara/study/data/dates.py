"""Reading a column of dates as days, counted as spreadsheets count them."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pelara.arrays import Floats
from pelara.errors import InputError
from pelara.study.data.numbers import without_absent
from pelara.study.data.table import Column

_SAMPLE_ROWS = 100
_DAY_ZERO = pd.Timestamp("1899-12-30", tz="UTC")
_LOOKS_LIKE_DATE = (
    r"^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})($|[ T]\d\d?:)"
)
_DAYS = (
    *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_FORMATS = ("ISO8601", *(day + time for day in _DAYS for time in _TIMES))


def read_dates(column: Column) -> Floats | None:
    """Return days, NaN where a cell has none, or None if the column is not mostly dates."""
    text = without_absent(pc.utf8_trim_whitespace(column.cells))
    sample = text.drop_null()[:_SAMPLE_ROWS]
    dates = sample.filter(pc.match_substring_regex(sample, _LOOKS_LIKE_DATE)).to_pandas()
    if 2 * len(dates) <= len(sample):
        return None
    fits = {form: np.isfinite(_days(dates, form)).sum() for form in _FORMATS}
    cells = text.to_pandas()
    readings = [_days(cells, form) for form, count in fits.items() if count == max(fits.values())]
    complete = [days for days in readings if np.array_equal(np.isnan(days), cells.isna())]
    if not complete:
        unread = min((np.isnan(days) & cells.notna().to_numpy() for days in readings), key=np.sum)
        raise InputError(
            f"{column.quote(unread.argmax())} is not a date in a known form like the rest of that "
            "column. Write dates as 2024-01-31, or list the column under `categorical` or `drop`."
        )
    if np.any(differ := np.abs(complete[0] - complete[-1]) > 0):
        raise InputError(
            f"{column.quote(differ.argmax())} may give the day or the month first. "
            "Write dates as 2024-01-31, or list the column under `categorical` or `drop`."
        )
    return complete[0]


def _days(cells: pd.Series, form: str) -> Floats:
    moments = pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.as_unit("ms")
    return ((moments - _DAY_ZERO) / pd.Timedelta(days=1)).to_numpy(np.float64)
