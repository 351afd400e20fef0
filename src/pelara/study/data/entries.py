"""What a data set's config entry says by itself, before any file is opened."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias
from urllib.parse import unquote, urlsplit

from pelara.errors import InputError

Entry: TypeAlias = Mapping[str, Any]
Task: TypeAlias = Literal["classification", "ranking", "items"]

VOTE_KEYS = ("left", "right", "winner")
TARGET_KEYS = ("target", "ranking", "winner")
_SPLIT_KEYS = ("group", "fold_column", "holdout", "time")
ROLE_KEYS = ("target", "ranking", "case", "item", *VOTE_KEYS, "neutral", "count", *_SPLIT_KEYS)
COLUMN_KEYS = (*ROLE_KEYS, "drop", "categorical")

_FOR_ANY_SOURCE = ("title", "citation")
_FOR_OPENML = ("official", "drop", "categorical", "missing_values")
# Each source, and the further keys that it takes if it does not take all.
_SOURCES: dict[str, tuple[str, ...] | None] = {
    "path": None,
    "url": None,
    "embedded": (),
    "synthetic": (),
    "openml_task": _FOR_OPENML,
    "openml_suite": _FOR_OPENML,
}
_EXCLUDE_EACH_OTHER = [
    (TARGET_KEYS, "each says what is to be predicted"),
    (("case", "ranking", "winner"), "a long table has a `target`"),
    *(
        ((key, "fold_column"), "your folds are used as given")
        for key in ("group", "holdout", "time")
    ),
]
_NEEDS = {
    "case": ("item", "target"),
    "item": ("case",),
    "neutral": VOTE_KEYS,
    **dict.fromkeys(VOTE_KEYS, VOTE_KEYS),
}
_PREFLIB = {"preflib", "soc", "soi", "toc", "toi"}
_SUFFIXES = re.compile(r"(\.[a-z]\w*)?(\.tar)?(\.(gz|tgz|bz2|xz|zst|zip))?$", re.IGNORECASE)


def check_entry(entry: Entry) -> None:
    """Refuse keys that contradict each other."""
    sources = [key for key in _SOURCES if key in entry]
    if len(sources) != 1:
        raise InputError(f"Give exactly one of `{'`, `'.join(_SOURCES)}`.")
    allowed = _SOURCES[sources[0]]
    if allowed is not None and (extra := entry.keys() - {*sources, *_FOR_ANY_SOURCE, *allowed}):
        raise InputError(f"`{min(extra)}` applies only to data from a `path` or `url`.")
    if len(names_under(entry, "url")) > 1 and "sha256" not in entry:
        raise InputError("Several URLs need a `sha256`, which shows that they hold the same file.")
    for keys, reason in _EXCLUDE_EACH_OTHER:
        if len(given := [key for key in keys if key in entry]) > 1:
            raise InputError(f"Give `{given[0]}` or `{given[1]}`, not both: {reason}.")
    for key, needed in _NEEDS.items():
        if key in entry and (lacking := [other for other in needed if other not in entry]):
            raise InputError(f"`{key}` needs `{'` and `'.join(lacking)}` too.")
    if "holdout" in entry and not (isinstance(held := entry["holdout"], dict) and len(held) == 1):
        raise InputError("`holdout` names one column and its value in test rows: {part: test}.")
    if len(names_under(entry, "winner")) > 2:
        raise InputError("`winner` is one column, or two with the left and the right side's score.")
    _check_ranking_keys(entry)


def _check_ranking_keys(entry: Entry) -> None:
    if len(names_under(entry, "ranking")) > 1 and "encoding" not in entry:
        raise InputError(
            "A `ranking` of several columns needs an `encoding`: `positions` (each column is a "
            "label and holds its place), `orderings` (each column is a place and holds its label), "
            "`scores` (each column is a label, and higher is better) or `costs` (lower is better). "
            "The cells cannot tell."
        )
    if "encoding" in entry and not entry.keys() & {"ranking", "case"}:
        raise InputError("`encoding` applies to a `ranking`. A character set is `text_encoding`.")
    if "case" in entry and entry.get("encoding") == "orderings":
        raise InputError("The `encoding` of a long table is `positions`, `scores` or `costs`.")
    for key in ("unranked", "unranked_values"):
        if key in entry and task_of(entry) == "classification":
            raise InputError(f"`{key}` applies only to rankings.")


def task_of(entry: Entry) -> Task:
    """Tell which methods suit the data set."""
    embedded = entry.get("embedded", "")
    if entry.keys() & {"case", "winner"} or embedded.endswith("-items") or is_preflib(entry):
        return "items"
    ranks = (
        "ranking" in entry
        or "synthetic" in entry
        or embedded.endswith("-ranking")
        or ("xarff" in _kinds(entry) and "target" not in entry)
    )
    return "ranking" if ranks else "classification"


def is_new(entry: Entry) -> bool:
    """Whether the file holds rows to predict. It then has the columns `needed`, and no target."""
    return "needed" in entry


def is_preflib(entry: Entry) -> bool:
    return bool(_kinds(entry) & _PREFLIB) and not entry.keys() & set(TARGET_KEYS)


def _kinds(entry: Entry) -> set[str | None]:
    """The stated format, and the suffixes of the file's name."""
    return {entry.get("format"), *file_name(entry).lower().split(".")[1:][-2:]}


def file_name(entry: Entry) -> str:
    """The last part of the `path`, or of the first `url`."""
    urls = names_under(entry, "url") or [""]
    return Path(entry.get("path") or unquote(urlsplit(urls[0]).path)).name


def is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def public_url(url: str) -> str:
    """The URL without password and query, which may be secret, for messages and reports."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


def source_of(entry: Entry) -> str:
    if "openml_task" in entry:
        return f"OpenML task {entry['openml_task']}"
    return public_url(names_under(entry, "url")[0]) if "url" in entry else file_name(entry)


def names_under(entry: Entry, *keys: str) -> list[str]:
    """The names given under these keys, each of which holds one name, a list or a mapping."""
    values = [entry[key] for key in keys if key in entry]
    lists = [value if isinstance(value, list | tuple | dict) else [value] for value in values]
    return [str(name) for names in lists for name in names]


def expand_entry(name: str, entry: Entry, folder: Path) -> dict[str, dict[str, Any]]:
    """The data sets that an entry stands for: itself, the files of a glob, or OpenML's tasks.

    Relative paths start at `folder`, which also keeps what OpenML has said of its tasks.
    """
    if entry.keys() & {"openml_task", "openml_suite"}:
        from pelara.study.data.openml_tasks import expand_tasks

        return expand_tasks(name, entry, folder)
    pattern = str(Path(entry.get("path", "")).expanduser())
    if not glob.has_magic(pattern) or (folder / pattern).is_file():
        return {name: dict(entry)}
    if extra := entry.keys() & {"sha256", "title"}:
        raise InputError(f"`{min(extra)}` belongs to one file, but `path` is a pattern.")
    found = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
    entries: dict[str, dict[str, Any]] = {}
    for file in filter(Path.is_file, (folder.absolute() / each for each in found)):
        if (stem := stem_of(file.name)) in entries:
            raise InputError(f"{entries[stem]['path']} and {file} would both be named {stem!r}.")
        entries[stem] = {**entry, "path": str(file)}
    if not entries:
        raise InputError(f"No file matches {folder / pattern}.")
    return entries


def stem_of(name: str) -> str:
    """The name without the suffixes of format and compression.

    >>> stem_of("wine.csv.gz")
    'wine'
    """
    return _SUFFIXES.sub("", name, count=1) or "data"
