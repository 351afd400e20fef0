"""Users' names in paths, spreadsheets and messages."""

import difflib
import hashlib
import re
from collections.abc import Iterable


def path_name(name: str) -> str:
    """The name itself if it is safe in a path and in a shell, else a unique stand-in for it."""
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}", name):
        return name
    words = re.findall(r"[A-Za-z0-9]+", name)
    return "-".join([*words, ""])[:60] + hashlib.sha256(name.encode()).hexdigest()[:8]


def inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> [inert(cell) for cell in ("=1+1", " -A1", "-1+1", "-0.5", "++")]
    ["'=1+1", "' -A1", "'-1+1", '-0.5', '++']
    """
    is_formula = isinstance(cell, str) and re.match(r"\s*([=@]|[-+](?![\d.]*$|[-+]*$))", cell)
    return f"'{cell}" if is_formula else cell


def nearest(name: object, valid: Iterable[object]) -> str:
    """A sentence that suggests the valid name closest to a wrong one."""
    choices = {str(choice).lower(): str(choice) for choice in valid}
    if match := difflib.get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5):
        return f"Did you mean {choices[match[0]]!r}?"
    return f"Choose from: {', '.join(choices.values())}." if choices else "There are none."
