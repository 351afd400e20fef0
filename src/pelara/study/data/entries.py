"""What a data set's config entry says by itself, before any file is opened."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias
from urllib.parse import urlsplit

from pelara.errors import InputError

Entry: TypeAlias = Mapping[str, Any]

COLUMN_KEYS = ("target", "ranking", "group", "fold_column", "drop", "categorical")
_SOURCES = ("path", "url", "embedded", "synthetic")
_FOR_ANY_SOURCE = {*_SOURCES, "title", "citation"}


def check_entry(entry: Entry) -> None:
    """Refuse keys that contradict each other."""
    if sum(key in entry for key in _SOURCES) != 1:
        raise InputError("Give exactly one of `path`, `url`, `embedded` and `synthetic`.")
    if ("embedded" in entry or "synthetic" in entry) and (extra := entry.keys() - _FOR_ANY_SOURCE):
        raise InputError(f"`{min(extra)}` applies only to data from a `path` or `url`.")
    if "target" in entry and "ranking" in entry:
        raise InputError("Give `target` for class labels or `ranking` for rankings, not both.")
    if "group" in entry and "fold_column" in entry:
        raise InputError("Give `group` or `fold_column`, not both: your folds are used as given.")
    several = len(names_under(entry, "ranking")) > 1
    if several and "encoding" not in entry:
        raise InputError(
            "A `ranking` of several columns needs an `encoding`: `positions` (each column is a "
            "label and holds its place), `orderings` (each column is a place and holds its label) "
            "or `scores` (each column is a label, and higher is better). The cells cannot tell."
        )
    if "encoding" in entry and "ranking" not in entry:
        raise InputError("`encoding` applies to a `ranking`. A character set is `text_encoding`.")
    try:
        "".encode(entry.get("text_encoding", "utf-8"))
    except LookupError:
        raise InputError(
            f"`text_encoding` is {entry['text_encoding']!r}, not a name such as cp1251."
        ) from None
    if "unranked" in entry and task_of(entry) != "ranking":
        raise InputError("`unranked` applies only to rankings.")


def task_of(entry: Entry) -> Literal["classification", "ranking"]:
    """Tell which methods suit the data set."""
    name = str(entry.get("path") or urlsplit(entry.get("url", "")).path).lower()
    is_xarff = entry.get("format") == "xarff" or "xarff" in name.split(".")[-2:]
    ranks = (
        "ranking" in entry
        or "synthetic" in entry
        or entry.get("embedded", "").endswith("-ranking")
        or (is_xarff and "target" not in entry)
    )
    return "ranking" if ranks else "classification"


def names_under(entry: Entry, *keys: str) -> list[str]:
    """The names given under these keys, each of which holds one name or a list."""
    values = [entry[key] for key in keys if key in entry]
    lists = [value if isinstance(value, list | tuple) else [value] for value in values]
    return [str(name) for names in lists for name in names]
