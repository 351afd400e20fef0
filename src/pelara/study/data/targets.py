"""Reading a column of classes, and the names of classes and labels."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from pelara.arrays import Ints
from pelara.encoding.kinds import DASHES, NO_NUMBER
from pelara.errors import InputError, listing
from pelara.study.data import limits
from pelara.study.data.categories import Names, merge_spellings, read_names
from pelara.study.data.entries import Entry, names_under
from pelara.study.data.gaps import means_empty
from pelara.study.data.numbers import NUMBER
from pelara.study.data.table import Column, Table, tidy

_LIST_THEM = "list all valid names under `labels`"
_NAME_OR_GAP = 'may be a name or mean "no value". List it under `missing_values`'
_FEWEST_TO_DOUBT = 10  # classes; a few may well have one row each
# A name that occurs once is a misspelling if it is this similar to one that is this frequent.
_SIMILARITY, _FREQUENT = 0.85, 5


def stated_labels(entry: Entry) -> list[str]:
    labels = [tidy(label) for label in names_under(entry, "labels")]
    if len(set(labels)) < len(labels):
        raise InputError("`labels` lists a name twice.")
    return labels


def without_absent(column: Column, entry: Entry) -> Column:
    """Empty the cells of a target column that say that they hold no value."""
    if not column.is_text:
        return column
    codes, text = column.distinct()
    names = [(cell or "").strip() for cell in text.to_pylist()]
    stated = stated_labels(entry)
    are_codes = len(names) > 1 and all(re.fullmatch("([A-Z]{2,4})?", name) for name in names)
    if are_codes and "NA" in names and not stated:
        column.refuse(codes == names.index("NA"), f"{_NAME_OR_GAP}, or {_LIST_THEM}.")
    further = [*DASHES, "[]"] if entry.get("encoding") == "orderings" else [*NO_NUMBER, "[]"]
    if not entry.keys() & {"ranking", "winner"}:
        further = []  # "-" and "None" may be classes
    absent = [n not in stated and (means_empty(n) or n.lower() in further) for n in names]
    return column.emptied(np.array(absent, dtype=bool)[codes])


def read_class_column(table: Table) -> dict[str, Any]:
    """Return the `target` and `labels` of a `Dataset`."""
    column, entry, n_rows = table.one("target"), table.entry, len(table.rows)
    names = read_names(column)
    n_distinct = len(names.names)
    hardly_recur = 2 * n_distinct > n_rows and n_distinct >= min(_FEWEST_TO_DOUBT, n_rows)
    too_many = max(n_distinct, len(entry.get("labels", ()))) > limits.MAX_CLASSES
    if too_many or (hardly_recur and "labels" not in entry and not column.is_declared):
        raise InputError(
            f"Column {column.name!r} has {n_distinct:,} different values in {n_rows:,} "
            "rows, like an id or a measurement. A `target` needs classes that recur, and at most "
            f"{limits.MAX_CLASSES:,} of them."
        )
    classes = known_names(names, column, table)
    if np.count_nonzero(classes.counts) < 2:
        raise InputError(f"Column {column.name!r} holds only one class. At least two are needed.")
    return {"target": classes.codes.astype(np.int64), "labels": classes.names}


def known_names(names: Names, column: Column, table: Table, weights: Ints | None = None) -> Names:
    """Match names to the stated labels, or else make sure that none is a slip of the pen."""
    if stated := stated_labels(table.entry):
        new = names.spelled_as(stated)
        for name, label in zip(names.names, new, strict=True):
            if label not in stated:
                column.refuse(names.where(name), f"is not among the labels {listing(stated)}.")
            if name != label:
                table.notes.read_as(f"{name!r} read as the label {label!r}", column.name)
        return names.renamed(new, stated)
    if column.is_declared:
        return names

    names = merge_spellings(names, column, table.notes, strict=True)
    counts = np.bincount(names.codes + 1, weights, minlength=len(names.names) + 1)[1:]
    for name, doubt in _doubts(dict(zip(names.names, counts.tolist(), strict=True))):
        column.refuse(names.where(name), f"{doubt}, or {_LIST_THEM}.")
    return names


def _doubts(counts: dict[str, float]) -> Iterator[tuple[str, str]]:
    """The names that may be none, each with the reason and a remedy."""
    words = [name for name in counts if not NUMBER.fullmatch(name)]
    among_numbers = len(counts) - len(words) > len(words)
    frequent = [name for name, count in counts.items() if count >= _FREQUENT]
    # Where labels are letters, a word may be a tie of several, and resemble another tie.
    has_letters = any(len(word) == 1 for word in words)
    for word in words:
        if among_numbers and word.lower() in NO_NUMBER:
            yield word, _NAME_OR_GAP
        elif counts[word] == 1 and among_numbers:
            yield word, "occurs once, and the other names are numbers. Correct it"
        elif counts[word] == 1 and not has_letters and (meant := _misspelled(word, frequent)):
            yield word, f"occurs once and looks like a misspelling of {meant!r}. Correct it"


def _misspelled(name: str, frequent: list[str]) -> str | None:
    """A frequent name that is nearly the same. Names that differ in a number are meant to."""
    digits = re.findall(r"\d+", name)
    alike = [other for other in frequent if re.findall(r"\d+", other) == digits]
    cutoff = max(_SIMILARITY, 1 - 2 / len(name))  # a slip changes two letters at most
    close = difflib.get_close_matches(name, alike, n=1, cutoff=cutoff) if len(name) > 3 else []
    return close[0] if close else None
