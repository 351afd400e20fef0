"""Reading a column of classes, and the names of classes and labels."""

import difflib
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Bools, Ints
from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.categories import Names, canonical, merge_spellings, read_names, spelling_key
from pelara.study.data.entries import Entry, names_under
from pelara.study.data.numbers import DASHES, NO_NUMBER, NO_VALUE
from pelara.study.data.table import Column, listing

_LIST_THEM = "list all valid names under `labels`"
_FEWEST_TO_DOUBT = 10  # classes; a few may well have one row each
# A name that occurs once is a misspelling if it is this similar to one that is this frequent.
_SIMILARITY, _FREQUENT = 0.85, 5


def lacks_target(column: Column, entry: Entry) -> Bools:
    """The cells of a target column that are empty, or say so."""
    if not pa.types.is_string(column.cells.type):
        return column.cells.is_null(nan_is_null=True).to_numpy()
    text = pc.utf8_lower(pc.utf8_trim_whitespace(column.cells.fill_null("")))
    if "ranking" not in entry:
        words = NO_VALUE
    else:
        words = NO_VALUE + DASHES if entry.get("encoding") == "orderings" else NO_NUMBER
        words = [*words, "[]"]
    stated = {label.lower() for label in names_under(entry, "labels")}
    words = [word for word in words if word not in stated]
    return pc.is_in(text, pa.array(words)).to_numpy()


def read_classes(column: Column, entry: Entry, notes: list[str]) -> tuple[Ints, list[str]]:
    n_distinct = pc.count_distinct(column.cells).as_py()
    n_rows = len(column.cells)
    hardly_recur = 2 * n_distinct > n_rows and n_distinct >= min(_FEWEST_TO_DOUBT, n_rows)
    too_many = max(n_distinct, len(entry.get("labels", ()))) > limits.MAX_CLASSES
    if too_many or (hardly_recur and "labels" not in entry):
        raise InputError(
            f"Column {column.name!r} has {n_distinct:,} different values in {n_rows:,} "
            "rows, like an id or a measurement. A `target` needs classes that recur, and at most "
            f"{limits.MAX_CLASSES:,} of them."
        )
    classes = known_names(read_names(column.cells), column, entry, notes)
    if np.count_nonzero(classes.counts) < 2:
        raise InputError(f"Column {column.name!r} holds only one class. At least two are needed.")
    return classes.codes.astype(np.int64), classes.names


def known_names(
    names: Names, column: Column, entry: Entry, notes: list[str], weights: Ints | None = None
) -> Names:
    """Match names to the stated labels, or else make sure that none is a slip of the pen."""
    if stated := [canonical(label) for label in names_under(entry, "labels")]:
        if len(set(stated)) < len(stated):
            raise InputError("`labels` lists a name twice.")
        lookup = {spelling_key(label): label for label in stated}
        new = [n if n in stated else lookup.get(spelling_key(n), "") for n in names.names]
        if "" in new:
            index = names.first(names.names[new.index("")])
            raise InputError(f"{column.quote(index)} is not among the labels {listing(stated)}.")
        return names.renamed(new, stated)

    names = merge_spellings(names, column, notes, _LIST_THEM).in_order()
    counts = np.bincount(names.codes + 1, weights, minlength=len(names.names) + 1)[1:]
    for name, doubt in _doubts(dict(zip(names.names, counts.tolist(), strict=True))):
        raise InputError(f"{column.quote(names.first(name))} {doubt}, or {_LIST_THEM}.")
    return names


def _doubts(counts: dict[str, float]) -> Iterator[tuple[str, str]]:
    """The names that may be none, each with the reason and a remedy."""
    words = [name for name in counts if not re.fullmatch(r"[-+]?[\d.,]+", name)]
    among_numbers = len(counts) - len(words) > len(words)
    frequent = [name for name, count in counts.items() if count >= _FREQUENT]
    # Where labels are letters, a word may be a tie of several, and resemble another tie.
    has_letters = any(len(word) == 1 for word in words)
    for word in words:
        if word == "NA" or (among_numbers and word.lower() in NO_NUMBER):
            yield word, 'may be a name or mean "no value". List it under `missing_values`'
        elif counts[word] == 1 and among_numbers:
            yield word, "occurs once, and the other names are numbers. Correct it"
        elif counts[word] == 1 and not has_letters and (meant := _misspelled(word, frequent)):
            yield word, f"occurs once and looks like a misspelling of {meant!r}. Correct it"


def _misspelled(name: str, frequent: list[str]) -> str | None:
    """A frequent name that is nearly the same. Names that differ in a number are meant to."""
    digits = re.findall(r"\d+", name)
    alike = [other for other in frequent if re.findall(r"\d+", other) == digits]
    close = difflib.get_close_matches(name, alike, n=1, cutoff=_SIMILARITY) if len(name) > 3 else []
    return close[0] if close else None
