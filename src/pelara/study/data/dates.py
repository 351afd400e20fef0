"""Reading dates and times of day as days, counted as spreadsheets count them."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pelara.arrays import Floats
from pelara.study.data.dataset import DAY_ZERO
from pelara.study.data.gaps import gaps_as_null
from pelara.study.data.table import Column, matches

_SAMPLE = 100  # distinct cells
# A column that is mostly like this must be dates. The shorter forms may as well be codes.
_WHOLE_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?|[A-Za-z]{3,9} \d\d?,? \d{4})($|[ T]\d\d?:)"
)
_SHORT_FORM = (
    r"^(\d{4}-\d\d$|\d\d?/\d{4}$|[A-Za-z]{3,9}[- ]\d\d+$|\d\d\.\d\d\.\d\d($| )|\d\d?:\d\d"
    r"|\d\d[A-Za-z]{3}\d{4}$)"
)
_SAYS_NOTHING = r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*, | (UTC|GMT)$"
_DAYS = (
    *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%Y-%m-%d", "%Y/%m/%d"),
)
_MONTHS = ("%m/%Y", "%b-%y", "%b-%Y", "%b %Y", "%B %Y")
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_ISO = "ISO8601"
_FORMS = (_ISO, *_DAYS, *_MONTHS, *_TIMES, *(f"{day} {time}" for day in _DAYS for time in _TIMES))


def read_dates(column: Column, known: str | None = None) -> tuple[Floats, str] | None:
    """Return days, NaN where a cell has none, and their form, or None if the column has no dates.

    If the form is `known`, the cells must have it, or that of ISO 8601, which in turn allows all.
    """
    codes, text = column.distinct()
    text = gaps_as_null(pc.utf8_trim_whitespace(text))
    text = pc.replace_substring_regex(text, _SAYS_NOTHING, "")
    sample = text.drop_null()[:_SAMPLE]
    must_be = known or 2 * matches(sample, _WHOLE_DATE).sum() > len(sample)
    if not (must_be or (len(sample) and matches(sample, _SHORT_FORM).all())):
        return None
    some, cells = sample.to_pandas(), text.to_pandas()
    forms = _forms(known) if np.isnan(_days(some, _ISO)).any() or known in _TIMES else (_ISO,)
    fits = {form: np.isfinite(_days(some, form)).sum() for form in forms}
    readings = {form: _days(cells, form) for form, n in fits.items() if n == max(fits.values())}
    unread = {form: np.isnan(days) & cells.notna().to_numpy() for form, days in readings.items()}
    complete = [form for form in readings if not unread[form].any()]
    if not complete and not must_be:
        return None
    advice = "Write dates as 2024-01-31, or use `missing_values`, `categorical` or `drop`."
    if not complete:
        stray = min(unread.values(), key=np.sum)
        column.refuse(stray[codes], f"is not a date in a known form like the others. {advice}")
    differ = np.abs(readings[complete[0]] - readings[complete[-1]]) > 0
    column.refuse(differ[codes], f"may give the day or the month first. {advice}")
    return readings[complete[0]][codes], complete[0]


def has_days(form: str | None) -> bool:
    return form not in (None, *_TIMES)


def _forms(known: str | None) -> tuple[str, ...]:
    if known == _ISO:  # which a spreadsheet turns into the local form when it saves the file
        return tuple(filter(has_days, _FORMS))
    return _FORMS if known is None else _TIMES if known in _TIMES else (known, _ISO)


def _days(cells: pd.Series, form: str) -> Floats:
    moments = pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    zero = DAY_ZERO if has_days(form) else np.datetime64("1900-01-01")
    return (moments.to_numpy("datetime64[ms]") - zero) / np.timedelta64(1, "D")
