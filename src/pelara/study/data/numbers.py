"""Reading a column of text as numbers, however its author's country writes them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Bools, Floats
from pelara.errors import InputError
from pelara.study.data.table import Column

# Ways to write an empty cell, in any letter case. Among names, "-" or "None" may be one of them.
DASHES = ["-", "--", "\u2013", "\u2014", "."]
NO_VALUE = ["", "?", "n/a", "nan", "null", "<na>"]
NO_VALUE += ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
NO_NUMBER = [*NO_VALUE, *DASHES, "na", "n.a.", "none"]

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 1_000, 200  # that tell the decimal mark and the unit
_FEWEST_WITH_UNIT = 4  # distinct values; fewer, such as 1a and 2a, are taken for categories
_OTHER = {".": ",", ",": "."}
_THOUSANDS = " '\u2019"  # beside the point or comma that is not the decimal mark
_WITH_UNIT = re.compile(r"([$€£¥] ?)?[-+]?[\d.,]*\d[\d., ]*?( ?(?:[%$€£¥]|°?[^\W\d][\w/]{0,7}|°))?")


def _pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{_THOUSANDS}{_OTHER[mark]}]\d{{3}})+"
    return rf"(?i)^[-+]?((({whole})(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?|inf|infinity)$"


@dataclass(frozen=True)
class Notation:
    """What a file shows of its decimal mark.

    marks: those that some cell uses beyond doubt.
    stated: the user has named the mark, and no other is accepted.
    may_group_with_points: 1.234 may be a thousand and more.
    """

    marks: frozenset[str]
    stated: bool = False
    may_group_with_points: bool = False


def notation_of(
    columns: Iterable[pa.ChunkedArray], stated: str | None, may_group_with_points: bool
) -> Notation:
    if stated:
        return Notation(frozenset(stated), stated=True)
    texts = [cells for cells in columns if pa.types.is_string(cells.type)]
    marks = set()
    for cells in texts[:: 1 + len(texts) // _SAMPLE_COLUMNS]:
        sample = pc.utf8_trim_whitespace(cells[:_SAMPLE_ROWS])
        fits = {mark: _matches(sample, _pattern(mark)) for mark in _OTHER}
        if 2 * np.sum(fits["."] | fits[","]) > len(sample) - sample.null_count:
            marks |= {mark for mark in fits if np.any(fits[mark] & ~fits[_OTHER[mark]])}
    return Notation(frozenset(marks), may_group_with_points=may_group_with_points or "," in marks)


def read_numbers(
    column: Column, notation: Notation, notes: list[str], *, required: bool = False
) -> Floats | None:
    """Return the numbers, NaN where a cell has none, or None if the column is one of words.

    A column that is mostly numbers, or is `required` to be, must be nothing else.
    """
    if not pa.types.is_string(column.cells.type):
        return column.cells.cast(pa.float64(), safe=False).to_numpy()
    if (plain := _plain_numbers(column.cells, notation)) is not None:
        return plain

    # Distinct texts only, since categories repeat.
    encoded = column.cells.fill_null("").combine_chunks().dictionary_encode()
    codes = encoded.indices.to_numpy()
    text, unit = _without_unit(_normalised(encoded.dictionary))
    filled = text.is_valid().to_numpy(zero_copy_only=False)
    readings = {mark: _parse(text, mark) for mark in _OTHER}
    is_number = ~np.isnan(readings["."]) | ~np.isnan(readings[","])
    most_texts = 2 * is_number.sum() > filled.sum()
    if not (required or most_texts or 2 * is_number[codes].sum() > filled[codes].sum()):
        return None
    if np.any(stray := filled & ~is_number):
        raise _not_a_number(column, stray[codes], unit, required)
    values = _choose_reading(column, readings, codes, notation)
    if unit:
        notes.append(f"Column {column.name!r} is read as numbers without their {unit!r}.")
    return values[codes]


def _not_a_number(column: Column, stray: Bools, unit: str, required: bool) -> InputError:
    count = f" ({stray.sum():,} such cells)" if stray.sum() > 1 else ""
    kind = f"a number with {unit!r}" if unit else "a number"
    if required:
        return InputError(f"{column.quote(stray.argmax())} is not {kind}{count}.")
    return InputError(
        f"{column.quote(stray.argmax())} is not {kind}, unlike most of that column{count}. Correct "
        "it, list it under `missing_values`, or list the column under `categorical` or `drop`."
    )


def _choose_reading(
    column: Column, readings: dict[str, Floats], codes: np.ndarray, notation: Notation
) -> Floats:
    """Go by the stated mark, then by the column itself, then by the rest of the file."""
    only = {m: ~np.isnan(readings[m]) & np.isnan(readings[_OTHER[m]]) for m in _OTHER}
    marks = {mark for mark in only if only[mark].any()}
    if notation.stated and (wrong := marks - notation.marks):
        cell = column.quote(only[wrong.pop()][codes].argmax())
        raise InputError(f"{cell} is not a number with the stated `decimal` mark.")
    if len(marks) == 2:
        one, other = (column.quote(only[mark][codes].argmax()) for mark in _OTHER)
        raise InputError(f"{one} has a decimal point, but {other} has a decimal comma.")
    marks = marks or set(notation.marks)
    if len(marks) == 1:
        return readings[marks.pop()]

    point, comma = readings["."], readings[","]
    has_point, has_comma = np.abs(point) < np.abs(comma), np.abs(point) > np.abs(comma)
    # Beside 987, 1.234 looks like the next larger number. Among its like, only the scale is open.
    among_integers = np.any((point == comma) & (np.abs(point) >= 100))
    doubtful = has_comma | (has_point & notation.may_group_with_points & among_integers)
    if doubtful.any():
        raise InputError(
            f"{column.quote(doubtful[codes].argmax())} may have three decimals or a thousands "
            'separator. State the decimal mark, as `decimal: "."` or `decimal: ","`.'
        )
    return point


def _plain_numbers(text: pa.ChunkedArray, notation: Notation) -> Floats | None:
    """The fast way, for a column that holds bare numbers and leaves no doubt about the mark."""
    if notation.marks != {"."} and (notation.stated or notation.may_group_with_points):
        if notation.marks != {","} or pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        _cast(text[:50])  # Arrow would go through a whole column of words before it gives up
        return _cast(text)
    except pa.ArrowInvalid:
        return None


def _cast(text: pa.ChunkedArray) -> Floats:
    try:
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return without_absent(pc.ascii_trim_whitespace(text)).cast(pa.float64()).to_numpy()


def without_absent(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Turn the ways to write "no number" into null."""
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(NO_NUMBER)), None, text)


def _matches(text: pa.Array | pa.ChunkedArray, pattern: str) -> Bools:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _normalised(text: pa.Array) -> pa.Array:
    """ASCII digits and spaces, a minus sign in front, and null for "no value"."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        plain = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
        text = pc.if_else(_matches(text, r"\p{No}"), text, plain)  # 10² must not become 102
    text = pc.utf8_trim(text, ' \t\r\n"\0\u200b\ufeff')
    if _matches(text, r"[-)]$").any():
        text = pc.replace_substring_regex(text, r"^\(([\d., ]+)\)$|^([\d., ]+)-$", r"-\1\2")
    return without_absent(text)


def _without_unit(text: pa.Array) -> tuple[pa.Array, str]:
    """Strip a unit that most distinct values share. A value without it becomes no number."""
    sample = text.drop_null()[:_SAMPLE_ROWS].to_pylist()
    units = Counter(match.groups("") for match in map(_WITH_UNIT.fullmatch, sample) if match)
    (prefix, suffix), count = units.most_common(1)[0] if units else (("", ""), 0)
    if not (prefix or suffix) or count < _FEWEST_WITH_UNIT or 2 * count <= len(sample):
        return text, ""
    prefix, suffix = prefix.strip(), suffix.strip()
    pattern = rf"^(-?){re.escape(prefix)} *(.*?) *{re.escape(suffix)}$"
    stripped = pc.replace_substring_regex(text, pattern, r"\1\2")
    return pc.if_else(pc.match_substring_regex(text, pattern), stripped, "x"), prefix + suffix


def _parse(text: pa.Array, mark: str) -> Floats:
    """The numbers under this decimal mark, and NaN for other text."""
    numbers = pc.if_else(pc.match_substring_regex(text, _pattern(mark)), text, None)
    for separator in _THOUSANDS + _OTHER[mark]:
        numbers = pc.replace_substring(numbers, separator, "")
    return (
        pc.replace_substring(numbers, mark, ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    )
