"""Numbers, names and lists as a reader sees them."""

import math
from collections.abc import Iterable

ABSENT = "\N{EN DASH}"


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
    if 0 < ratio < 0.01:
        decimals = score_decimals(ratio)
    return f"{ratio:.{decimals}f}\N{MULTIPLICATION SIGN}"


def duration(seconds: float) -> str:
    return f"{_three_digits(seconds * 1000)} ms" if seconds < 1 else f"{_three_digits(seconds)} s"


def size(n_bytes: float) -> str:
    scale, unit = (1e3, "kB") if n_bytes < 1e6 else (1e6, "MB")
    return f"{_three_digits(n_bytes / scale)} {unit}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[object]) -> str:
    """Names joined as in a sentence: a, b and c."""
    *others, last = [str(name) for name in names] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def naming(lead: str, names: Iterable[object]) -> str:
    """A sentence to append, such as " Lost: a and b.", or nothing if there are no names."""
    names = list(names)
    return f" {lead} {listing(names)}." if names else ""


def _three_digits(value: float) -> str:
    decimals = 0 if value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:,.{decimals}f}"
