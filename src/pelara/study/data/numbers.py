"""Reading a column of text as numbers, however its author's country writes them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Bools, Floats, Ints
from pelara.errors import InputError
from pelara.study.data.notes import Notes, listing
from pelara.study.data.table import Column, emptied

# Ways to write an empty cell, in any letter case. Among names, "-" or "None" may be one of them.
DASHES = ["-", "--", "\u2013", "\u2014", "."]
NO_VALUE = ["", "?", "n/a", "nan", "null", "<na>", "<null>"]
NO_VALUE += ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
NO_NUMBER = [*NO_VALUE, *DASHES, "na", "n.a.", "none"]

_SAMPLE_CELLS, _SAMPLE_ROWS, _SAMPLE_COLUMNS = 20_000, 1_000, 200  # that tell mark and unit
_FEWEST_WITH_UNIT = 4  # distinct values; fewer, such as 1a and 2a, are taken for categories
_MOST_ANSWERS = 20  # distinct numbers in a column of answers such as 0, 1, 2 and "5+"
_FEWEST_CODES = 3  # distinct ones such as "PC 17599", which make the numbers beside them codes
_OTHER = {".": ",", ",": "."}
_THOUSANDS = " '\u2019"  # beside the point or comma that is not the decimal mark
_WITH_UNIT = re.compile(
    r"([$€£¥] ?)?[-+]?[\d.,]*\d[\d., ]*?( ?(?:[%$€£¥]|°?[^\W\d][\w/^]{0,7}|°))?"
)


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


class Numbers(NamedTuple):
    """Values, NaN where a cell has none, with their unit and, if it is known, their mark."""

    values: Floats
    unit: tuple[str, str] = ("", "")
    marks: frozenset[str] = frozenset()


def notation_of(
    columns: Iterable[Column], stated: str | None, may_group_with_points: bool
) -> Notation:
    if stated:
        return Notation(frozenset(stated), stated=True)
    texts = [
        column if column.stored is None else column.emptied(~np.isnan(column.stored))
        for column in columns
        if column.is_text
    ]
    texts = texts[:: 1 + len(texts) // _SAMPLE_COLUMNS]
    marks = set()
    if texts:
        n_rows = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(texts))
        chunks = [chunk for column in texts for chunk in column.cells[:n_rows].chunks]
        sample = pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string()).combine_chunks())
        fits = {mark: matches(sample, _pattern(mark)).reshape(len(texts), -1) for mark in _OTHER}
        n_filled = matches(sample, ".").reshape(len(texts), -1).sum(axis=1)
        numeric = 2 * np.sum(fits["."] | fits[","], axis=1) > n_filled
        marks = {mark for mark in fits if np.any((fits[mark] & ~fits[_OTHER[mark]])[numeric])}
    return Notation(frozenset(marks), may_group_with_points=may_group_with_points or "," in marks)


def read_numbers(column: Column, notation: Notation, notes: Notes) -> Numbers | None:
    """Return the numbers, or None if the column is one of words, answers or codes."""
    if column.is_declared:
        return None
    if (plain := plain_numbers(column, notation)) is not None:
        return Numbers(plain)
    codes, text, unit, readings = _read_distinct(column, None)
    is_number = ~np.isnan(readings["."]) | ~np.isnan(readings[","])
    is_word = text.is_valid().to_numpy(zero_copy_only=False) & ~is_number
    counts = np.bincount(codes)
    if is_number.sum() <= is_word.sum() and counts[is_number].sum() <= counts[is_word].sum():
        return None
    if is_word.any():
        words, n_distinct = text.filter(pa.array(is_word)), is_number.sum()
        recur = min(counts[is_word].mean(), counts[is_number].mean()) >= 2
        n_codes = matches(words, r"^[A-Z].*\d|^\d{4,}[A-Z]").sum()
        are_codes = n_codes >= _FEWEST_CODES and 2 * n_codes > len(words)
        is_whole = not matches(text.filter(pa.array(is_number)), "[.,]").any()
        if are_codes or (recur and is_whole and n_distinct <= _MOST_ANSWERS):
            shown = listing(words[:3].to_pylist())
            notes.read_as(f"categories, since the numbers mix with {shown}", column.name)
            return None
        raise _not_a_number(
            column,
            is_word[codes],
            unit,
            ", unlike most of that column{}. Correct it, list it under `missing_values`, or list "
            "the column under `categorical` or `drop`.",
        )
    if any(unit):
        notes.read_as(f"numbers, without their {''.join(unit)!r}", column.name)
    values, marks = _choose_reading(column, readings, codes, notation)
    return Numbers(values[codes], unit, marks)


def require_numbers(
    column: Column, notation: Notation, unit: tuple[str, str] | None = None
) -> Floats:
    """Read a column that must hold numbers. If their `unit` is known, cells may omit it."""
    column = column.as_text() if column.is_declared else column
    if (plain := plain_numbers(column, notation)) is not None:
        return plain
    codes, text, unit, readings = _read_distinct(column, unit)
    filled = text.is_valid().to_numpy(zero_copy_only=False)
    if np.any(stray := filled & np.isnan(readings["."]) & np.isnan(readings[","])):
        raise _not_a_number(column, stray[codes], unit, "{}.")
    return _choose_reading(column, readings, codes, notation)[0][codes]


def _read_distinct(
    column: Column, known: tuple[str, str] | None
) -> tuple[Ints, pa.Array, tuple[str, str], dict[str, Floats]]:
    """Return the cells' codes, the distinct texts, their unit, and their values under each mark."""
    codes, text = column.distinct()
    bare = text = _normalised(text)
    if any(unit := known or _shared_unit(text)):
        pattern = r"^(-?){} *(.*?) *{}$".format(*map(re.escape, unit))
        bare = text if known else emptied(text, ~matches(text, pattern))
        bare = pc.replace_substring_regex(bare, pattern, r"\1\2")
    readings = {mark: _parse(bare, mark) for mark in _OTHER}
    if column.stored is not None:
        typed = ~np.isnan(column.stored) & ~column.is_empty
        for values in readings.values():
            values[codes[typed]] = column.stored[typed]
    return codes, text, unit, readings


def _not_a_number(column: Column, stray: Bools, unit: tuple[str, str], rest: str) -> InputError:
    kind = f"a number with {''.join(unit)!r}" if any(unit) else "a number"
    count = f" ({stray.sum():,} such cells)" if stray.sum() > 1 else ""
    return InputError(f"{column.quote(stray.argmax())} is not {kind}{rest.format(count)}")


def _choose_reading(
    column: Column, readings: dict[str, Floats], codes: Ints, notation: Notation
) -> tuple[Floats, frozenset[str]]:
    """Go by the stated mark, then by the column itself, then by the rest of the file."""
    only = {m: ~np.isnan(readings[m]) & np.isnan(readings[_OTHER[m]]) for m in _OTHER}
    marks = frozenset(mark for mark in only if only[mark].any())
    if notation.stated and (wrong := marks - notation.marks):
        cell = column.quote(only[min(wrong)][codes].argmax())
        raise InputError(f"{cell} is not a number with the stated `decimal` mark.")
    if len(marks) == 2:
        one, other = (column.quote(only[mark][codes].argmax()) for mark in _OTHER)
        raise InputError(f"{one} has a decimal point, but {other} has a decimal comma.")
    if len(marks := marks or notation.marks) == 1:
        return readings[min(marks)], marks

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
    return point, frozenset("." if has_point.any() else "")


def plain_numbers(column: Column, notation: Notation) -> Floats | None:
    """The fast way, for typed numbers and for bare ones that leave no doubt about the mark."""
    text = column.cells
    if column.is_declared or column.stored is not None:
        return None
    if not column.is_text:
        return text.cast(pa.float64(), safe=False).to_numpy()
    if notation.marks != {"."} and (notation.stated or notation.may_group_with_points):
        if notation.marks != {","} or pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        _cast(text[:50])  # Arrow would go through a whole column of words before it gives up
        values = _cast(text)
    except pa.ArrowInvalid:
        return None
    return None if np.isnan(values).all() else values  # "none" and "-" may be its two levels


def _cast(text: pa.ChunkedArray) -> Floats:
    try:
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return gaps_as_null(pc.ascii_trim_whitespace(text)).cast(pa.float64()).to_numpy()


def gaps_as_null(text: Any) -> Any:
    """Turn the ways to write "no number" into null."""
    return emptied(text, np.asarray(pc.is_in(pc.ascii_lower(text), pa.array(NO_NUMBER))))


def matches(text: pa.Array | pa.ChunkedArray, pattern: str) -> Bools:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _normalised(text: pa.Array) -> pa.Array:
    """ASCII digits and spaces, a minus sign in front, and null for "no value"."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        marked = pc.replace_substring_regex(text, r"(\p{No})", r"^\1")  # 10² must not become 102
        text = pc.replace_substring(pc.utf8_normalize(marked, "NFKC"), "\u2212", "-")
    text = pc.utf8_trim(text, ' \t\r\n"\0\u200b\ufeff')
    if matches(text, r"[-)]$").any():
        text = pc.replace_substring_regex(text, r"^\(([\d., ]+)\)$|^([\d., ]+)-$", r"-\1\2")
    return gaps_as_null(text)


def _shared_unit(text: pa.Array) -> tuple[str, str]:
    """What most distinct values have before and after their number."""
    sample = text.drop_null()[:_SAMPLE_ROWS].to_pylist()
    found = (_WITH_UNIT.fullmatch(cell.removeprefix("-")) for cell in sample)
    units = Counter(match.groups("") for match in found if match)
    (prefix, suffix), count = units.most_common(1)[0] if units else (("", ""), 0)
    is_shared = count >= _FEWEST_WITH_UNIT and 2 * count > len(sample)
    return (prefix.strip(), suffix.strip()) if is_shared else ("", "")


def _parse(text: pa.Array, mark: str) -> Floats:
    """The numbers under this decimal mark, and NaN for other text."""
    numbers = emptied(text, ~matches(text, _pattern(mark)))
    for separator in _THOUSANDS + _OTHER[mark]:
        numbers = pc.replace_substring(numbers, separator, "")
    return np.array(pc.replace_substring(numbers, mark, ".").cast(pa.float64()))
