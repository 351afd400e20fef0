"""Reading dates and times of day as days, counted as spreadsheets count them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Floats
from pelara.study.data.dataset import DAY_ZERO
from pelara.study.data.gaps import gaps_as_null
from pelara.study.data.table import Column, matches

_SAMPLE = 100  # distinct cells
# A column that is mostly like this must be dates. Any other may as well hold codes.
_WHOLE_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?|[A-Za-z]{3,9} \d\d?,? \d{4})($|[ T]\d\d?:)"
)
_MONTH = (  # of which the first three letters are read
    r"(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:t?ember|r?uary|ober|ust|ch|il|[eyt])?)"
)
_AROUND_MONTH = rf"[-/ ]?{_MONTH}[-/. ]*|,? +"
_MAY_BE_DATE = (  # Jan-20 is a month as spreadsheets write it, but March 12 has no year.
    r"\d:\d\d|\d{4}[-/.年]\d|\d/\d{4}|\d/\d\d?/\d\d|\d\d\.\d\d\.\d\d|\d\.\d\d?\.\d{4}"
    rf"|\d.?{_MONTH}.*\d\d|{_MONTH}(-\d\d|.*\d{{4}})"
)
_DAY_AND_CLOCK = (
    r"^(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?P<day>.*?)"
    r"(?:(?:^|,? |[T:])(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[AaPp])[Mm])?(?P<zone>(?: ?Z| [A-Z]{3,4})?"
    r"(?: ?(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?))?$"
)
_TIME_SLOT = r" \d\d?:\d\d ?- ?\d\d?:\d\d$"  # whose end would pass for an offset
_TURN_OF_MONTH = r"^(0?1|2[89]|3[01])\b"
_ISO, _ONLY_CLOCK = "ISO8601", "clock"
_DAY_FORMS = (
    *(_ISO, "%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%m/%Y", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y", "%b %y"),
)
_YEAR_FIRST = {"%d/%m/%y": "%y/%m/%d", "%d.%m.%y": "%y.%m.%d"}
_YEAR = 365.25  # days
_LAST_SHORT_YEAR = 2049  # so 50 is 1950, as Windows has it
_WIDEST_SHORT_YEARS = 90  # A wider span shows that the century turns in the wrong place.
_LAST_USUAL_DAY = 200 * _YEAR  # Beyond it, as before day 0, 2345-06 is rather a code.
_ADVICE = "Write dates as 2024-01-31, or use `missing_values`, `categorical` or `drop`."


def read_dates(column: Column, known: str | None = None) -> tuple[Floats, str] | None:
    """Return days, NaN where a cell has none, and their form, or None if the column has no dates.

    If the form is `known`, the cells must have it, or that of ISO 8601, which in turn allows all.
    """
    codes, text = column.distinct()
    text = gaps_as_null(pc.utf8_trim_whitespace(text))
    sample = text.drop_null()[:_SAMPLE]
    must_be = known or 2 * matches(sample, _WHOLE_DATE).sum() > len(sample)
    if not (must_be or (len(sample) and matches(sample, _MAY_BE_DATE).all())):
        return None
    fits = {form: np.isfinite(days).sum() for form, days in _readings(sample, _forms(known))}
    best = [form for form, n_read in fits.items() if n_read == max(fits.values())]
    if not (must_be or fits[best[0]] == len(sample)):
        return None
    readings = dict(_readings(text, [_ISO] if _ISO in best else best))
    unread = {form: np.isnan(days) & np.asarray(text.is_valid()) for form, days in readings.items()}
    form = min(readings, key=lambda form: unread[form].sum())
    days = readings[form]
    if not must_be and np.any(unread[form] | (days < 0) | (days > _LAST_USUAL_DAY)):
        return None
    column.refuse(unread[form][codes], f"is not a date in a known form like the others. {_ADVICE}")
    for other in (readings[each] for each in readings if not unread[each].any()):
        differ = np.abs(days - other) > 0
        column.refuse(differ[codes], f"may give the day or the month first. {_ADVICE}")
    if "%y" in form:
        is_late = days > np.nanmin(days) + _WIDEST_SHORT_YEARS * _YEAR
        column.refuse(is_late[codes], f"may lie in this century or the last. {_ADVICE}")
    if form in _YEAR_FIRST and known is None:
        # Nearly all such dates can be read both ways, but days taken for years scatter widely.
        other = _readings(text, [_YEAR_FIRST[form]])[0][1][is_read := ~np.isnan(days)]
        if 2 * np.ptp(other) < np.ptp(days[is_read]):
            is_doubtful = is_read & ~matches(text, _TURN_OF_MONTH)  # as monthly data have it
            column.refuse(is_doubtful[codes], f"may give the day or the year first. {_ADVICE}")
    return days[codes], form


def has_days(form: str | None) -> bool:
    return form not in (None, _ONLY_CLOCK)


def _forms(known: str | None) -> Sequence[str]:
    if known is None:
        return (*_DAY_FORMS, _ONLY_CLOCK)
    if known == _ISO:  # which a spreadsheet turns into the local form when it saves the file
        return _DAY_FORMS
    return (_ISO, known) if has_days(known) else (known,)


def _readings(text: pa.Array, forms: Sequence[str]) -> list[tuple[str, Floats]]:
    """The days under each form of the day, whatever the form of the clock behind it."""
    readings = [(_ISO, _days(text, _ISO))] if _ISO in forms else []
    if others := [form for form in forms if form != _ISO]:
        day, clock = _day_and_clock(text)
        # Many moments share a day. A month's name gets spaces around it, as the forms have it.
        distinct = pc.replace_substring_regex(day.dictionary, _AROUND_MONTH, r" \1 ")
        distinct, codes = pc.utf8_trim_whitespace(distinct), day.indices.to_numpy()
        readings += [(form, _days(distinct, form)[codes] + clock) for form in others]
    is_slot = matches(text, _TIME_SLOT)
    return [(form, np.where(is_slot, np.nan, days)) for form, days in readings]


def _day_and_clock(text: pa.Array) -> tuple[pa.DictionaryArray, Floats]:
    """Split off the time in UTC, as a fraction of a day."""
    text = pc.replace_substring_regex(text, r" (\d\d)\.(\d\d)\.(\d\d)", r" \1:\2:\3")  # Oracle's
    found = pc.extract_regex(text, _DAY_AND_CLOCK)
    part = dict(zip((field.name for field in found.type), found.flatten(), strict=True))
    hour, minute, second, zone_hour, zone_minute = (
        np.asarray(pc.utf8_lpad(part[name], 1, "0").cast(pa.float64()))
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    is_am, is_pm = matches(part["half"], "[Aa]"), matches(part["half"], "[Pp]")
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    offset = (60 * zone_hour + zone_minute) * np.where(matches(part["sign"], "-"), -1, 1)
    clock = (60 * (60 * hour + minute - offset) + second) / 86_400
    # Without a day, 10:00-12:00 is a span. And beside 1:02:10, 59:30 may be minutes and seconds.
    has_second = matches(part["second"], ".")
    is_doubtful = matches(part["zone"], ".") | (has_second.any() & ~has_second)
    has_day = matches(part["day"], ".")
    clock[~has_day & is_doubtful] = np.nan
    clock[(hour > 24) & (has_day | ~has_second)] = np.nan  # 70:30:00 is a duration, 70:30 a ratio.
    return part["day"].dictionary_encode("encode"), clock


def _days(text: pa.Array, form: str) -> Floats:
    if form == _ONLY_CLOCK:
        return np.where(matches(text, "^$"), 0, np.nan)
    moments = pd.to_datetime(text.to_pandas(), format=form, errors="coerce", utc=True)
    if "%y" in form:
        moments[moments.dt.year > _LAST_SHORT_YEAR] -= pd.DateOffset(years=100)
    moments = moments.dt.tz_localize(None).to_numpy("datetime64[ms]")
    return (moments - DAY_ZERO) / np.timedelta64(1, "D")
