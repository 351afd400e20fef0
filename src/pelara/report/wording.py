"""Numbers, names and lists as a reader sees them."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

Format = Callable[[Any], str]


def as_text(values: pd.DataFrame, formats: Format | Mapping[str, Format]) -> pd.DataFrame:
    """Each value in its column's format, by default `str`. An absent one is a dash."""
    cells = np.full(values.shape, "\N{EN DASH}", object)
    shows = [formats if callable(formats) else formats.get(column, str) for column in values]
    given = values.to_numpy(object)
    for row, column in np.argwhere(pd.notna(given)).tolist():
        cells[row, column] = shows[column](given[row, column])
    return pd.DataFrame(cells, values.index, values.columns, object)


def score(value: float) -> str:
    """Three decimals, or as many as a small score needs to show two digits."""
    return f"{value:z.{score_decimals(value)}f}"


def score_decimals(value: float) -> int:
    return min(6, 1 - math.floor(math.log10(abs(value)))) if 0 < abs(value) < 0.01 else 3


def signed(value: float, decimals: int = 3) -> str:
    return f"{value:+z.{decimals}f}"


def two_decimals(value: float) -> str:
    return f"{value:z.2f}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def p_equals(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def times(ratio: float, decimals: int = 2) -> str:
    decimals = score_decimals(ratio) if 0 < ratio < 0.01 else decimals
    return f"{ratio:.{decimals}f}\N{MULTIPLICATION SIGN}"


def fine_times(ratio: float) -> str:
    """For scores, which often differ by less than 1%."""
    return times(ratio, decimals=3)


def duration(seconds: float) -> str:
    return f"{_three_digits(seconds * 1000)} ms" if seconds < 1 else f"{_three_digits(seconds)} s"


def size(n_bytes: float) -> str:
    scale, unit = (1e3, "kB") if n_bytes < 1e6 else (1e6, "MB")
    return f"{_three_digits(n_bytes / scale)} {unit}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def joined(names: Iterable[object], most: int = 30) -> str:
    """Names joined as in a sentence: a, b and c. A long list is cut short."""
    *others, last = [str(name) for name in names] or ["none"]
    if len(others) > most:
        others, last = others[:most], f"{len(others) + 1 - most:,} more"
    return f"{', '.join(others)} and {last}" if others else last


def each_with(values: pd.Series, show: Format) -> list[str]:
    """Each name with its value in brackets."""
    return [f"{name} ({show(value)})" for name, value in values.items()]


def one_line(text: str) -> str:
    """Line breaks and control codes become spaces."""
    return "".join(char if char.isprintable() else " " for char in text).strip()


def short(text: str, letters: int, head: int) -> str:
    """At most so many letters: the first `head` of them, an ellipsis, and the text's end."""
    excess = len(text) - letters
    return f"{text[:head]}…{text[head + excess + 1 :]}" if excess > 0 else text


def naming(lead: str, names: Iterable[object]) -> str:
    """A sentence to append, such as " Lost: a and b.", or nothing if there are no names."""
    names = list(names)
    return f" {lead} {joined(names)}." if names else ""


def _three_digits(value: float) -> str:
    decimals = 0 if value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:,.{decimals}f}"
