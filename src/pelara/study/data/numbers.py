"""Reading a column of text as numbers, however its author's country writes them."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Bools, Floats, Ints
from pelara.errors import InputError, listing
from pelara.study.data.gaps import gaps_as_null
from pelara.study.data.notes import Notes
from pelara.study.data.table import Column, Notation, emptied, matches

# What looks like a number in any notation, before that of the file is known.
NUMBER = re.compile(r"\s*[-+]?[.,]?\d+([.,]\d+|[\s']\d{3})*\.?(e[-+]?\d+)?\s*", re.I)
_SAMPLE_CELLS, _SAMPLE_ROWS, _SAMPLE_COLUMNS = 20_000, 1_000, 200  # that tell mark and unit
_FIRST_CELLS = 50  # are tried first, since Arrow goes through all words before it gives up
_FEWEST_WITH_UNIT = 4  # distinct values; fewer, such as 1a and 2a, are taken for categories
_MOST_ANSWERS = 20  # distinct numbers in a column of answers such as 0, 1, 2 and "5+"
_FEWEST_CODES = 3  # distinct ones such as "PC 17599", which make the numbers beside them codes
_OTHER = {".": ",", ",": "."}
_THOUSANDS = " '\u2019"  # beside the point or comma that is not the decimal mark
# Not any three letters, since "ICD 250.01" is a code.
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪₱฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr\.?|Rs\.?)"
_NEGATIVE = rf"^\(({_CURRENCY}?[\d., ]+(?:%|{_CURRENCY})?)\)$|^([\d., ]+)-$"  # as in accounts
_WITH_UNIT = re.compile(
    rf"({_CURRENCY} ?)?[-+]?[\d.,]*\d[\d.,{_THOUSANDS}]*?"
    rf"( ?(?:%|{_CURRENCY}|°?[^\W\d][\w/^]{{0,7}}|°))?"
)


def _pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{_THOUSANDS}{_OTHER[mark]}]\d{{3}})+"
    whole += r"|[1-9]\d?(,\d\d)+,\d{3}" * (mark == ".")  # India's 12,34,567
    return rf"(?i)^[-+]?((({whole})(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?|inf|infinity)$"


def decimal_marks(columns: list[Column]) -> frozenset[str]:
    """The marks that some cell uses beyond doubt, in a column that mostly holds numbers."""
    texts = [c if c.stored is None else c.emptied(~np.isnan(c.stored)) for c in columns]
    texts = [column for column in texts if column.is_text]
    if not (texts := texts[:: 1 + len(texts) // _SAMPLE_COLUMNS]):
        return frozenset()
    n_rows = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(texts))
    chunks = [chunk for column in texts for chunk in column.cells[:n_rows].chunks]
    sample = pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string()).combine_chunks())
    fits = {mark: matches(sample, _pattern(mark)).reshape(len(texts), -1) for mark in _OTHER}
    n_filled = matches(sample, ".").reshape(len(texts), -1).sum(axis=1)
    numeric = 2 * np.sum(fits["."] | fits[","], axis=1) > n_filled
    return frozenset(mark for mark in fits if np.any((fits[mark] & ~fits[_OTHER[mark]])[numeric]))


def require_numbers(column: Column, notation: Notation) -> Floats:
    """Read a column that must hold finite numbers."""
    numbers = read_numbers(column, notation, Notes(), required=True)
    assert numbers is not None
    column.refuse(np.isinf(numbers[0]), "is infinite.")
    return numbers[0]


def read_numbers(
    column: Column, notation: Notation, notes: Notes, required: bool = False
) -> tuple[Floats, Notation] | None:
    """Return the numbers and the column's own notation, or None for words, answers or codes.

    Cells may omit a unit that the notation knows already.
    """
    if column.is_declared and not required:
        return None
    if (plain := _plain_numbers(column, notation)) is not None:
        return plain, notation
    codes, text = column.distinct()
    bare = text = _normalised(text)
    if any(unit := notation.unit or _shared_unit(text)):
        pattern = r"^(-?){} *(.*?) *{}$".format(*map(re.escape, unit))
        bare = text if notation.unit else emptied(text, ~matches(text, pattern))
        bare = pc.replace_substring_regex(bare, pattern, r"\1\2")
    readings = {mark: _parse(bare, mark) for mark in _OTHER}
    if column.stored is not None:
        typed = ~np.isnan(column.stored) & ~column.is_empty
        readings["."][codes[typed]] = readings[","][codes[typed]] = column.stored[typed]

    is_number = ~np.isnan(readings["."]) | ~np.isnan(readings[","])
    is_word, counts = np.asarray(text.is_valid()) & ~is_number, np.bincount(codes)
    if not required:
        if is_number.sum() <= is_word.sum() and counts[is_number].sum() <= counts[is_word].sum():
            return None
        if is_word.any() and _are_answers_or_codes(text, is_number, is_word, counts):
            words = listing(text.filter(is_word)[:3].to_pylist())
            notes.read_as(f"categories, since the numbers mix with {words}", column.name)
            return None
    kind = f"a number with {''.join(unit)!r}" if any(unit) else "a number"
    count = f" ({n_words:,} such cells)" if (n_words := counts[is_word].sum()) > 1 else ""
    further = "" if required else " Or list the column under `categorical` or `drop`."
    column.refuse(
        is_word[codes],
        f"is not {kind}{count}. Correct it, or list it under `missing_values`.{further}",
    )
    if any(unit):
        notes.read_as(f"numbers, without their {''.join(unit)!r}", column.name)
    values, marks = _choose_reading(column, readings, codes, notation)
    return values[codes], notation._replace(marks=marks or notation.marks, unit=unit)


def _are_answers_or_codes(text: pa.Array, is_number: Bools, is_word: Bools, counts: Ints) -> bool:
    n_codes = matches(text.filter(is_word), r"^[A-Z].*\d|^\d{4,}[A-Z]").sum()
    if n_codes >= _FEWEST_CODES and 2 * n_codes > is_word.sum():
        return True
    recur = min(counts[is_word].mean(), counts[is_number].mean()) >= 2
    are_whole = not matches(text.filter(is_number), "[.,]").any()
    return recur and are_whole and bool(is_number.sum() <= _MOST_ANSWERS)


def _choose_reading(
    column: Column, readings: dict[str, Floats], codes: Ints, notation: Notation
) -> tuple[Floats, frozenset[str]]:
    """Go by the stated mark, then by the column itself, then by the rest of the file."""
    only = {m: (~np.isnan(readings[m]) & np.isnan(readings[_OTHER[m]]))[codes] for m in _OTHER}
    marks = frozenset(mark for mark in only if only[mark].any())
    if notation.stated and (wrong := marks - notation.marks):
        column.refuse(only[min(wrong)], "is not a number with the stated `decimal` mark.")
    if len(marks) == 2:
        one, other = map(column.quote, only.values())
        raise InputError(f"{one} has a decimal point, but {other} has a decimal comma.")
    if len(marks := marks or notation.marks) == 1:
        return readings[min(marks)], marks

    point, comma = readings["."], readings[","]
    has_point, has_comma = np.abs(point) < np.abs(comma), np.abs(point) > np.abs(comma)
    # Beside 987, 1.234 looks like the next larger number. Among its like, only the scale is open,
    # which matters once there is a training file.
    is_new = notation.unit is not None
    matters = is_new or np.any((point == comma) & (np.abs(point) >= 100))
    advice = 'State the decimal mark, as `decimal: "."` or `decimal: ","`.'
    column.refuse(
        (has_comma | (has_point & notation.may_group_with_points & matters))[codes],
        f"may have three decimals or a thousands separator. {advice}"
        + " If the training file has the other, save both files alike." * is_new,
    )
    return point, frozenset("." if has_point.any() else "")


def _plain_numbers(column: Column, notation: Notation) -> Floats | None:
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
    with suppress(pa.ArrowInvalid):
        _cast(text[:_FIRST_CELLS])
        if not np.isnan(values := _cast(text)).all():  # or "none" and "-" may be its two levels
            return values
    return None


def _cast(text: pa.ChunkedArray) -> Floats:
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64()).to_numpy()
    return gaps_as_null(pc.ascii_trim_whitespace(text)).cast(pa.float64()).to_numpy()


def _normalised(text: pa.Array) -> pa.Array:
    """ASCII digits and spaces, a minus sign in front, and null for "no value"."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        marked = pc.replace_substring_regex(text, r"(\p{No})", r"^\1")  # 10² must not become 102
        text = pc.replace_substring(pc.utf8_normalize(marked, "NFKC"), "\u2212", "-")
    text = pc.utf8_trim(text, " \t\r\n\0\u200b\ufeff\"'=")  # '12 and ="12" keep Excel off
    if matches(text, r"[-)]$").any():
        text = pc.replace_substring_regex(text, _NEGATIVE, r"-\1\2")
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
