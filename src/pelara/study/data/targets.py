"""Reading the classes or the rankings."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Bools, Floats, Ints
from pelara.errors import InputError
from pelara.rankings import dense_positions, from_orderings, from_scores, from_strings
from pelara.study.data import limits
from pelara.study.data.categories import Names, canonical, merge_spellings, read_names, spelling_key
from pelara.study.data.entries import Entry, names_under
from pelara.study.data.numbers import NO_NUMBER, SPREADSHEET_ERRORS, Notation, read_numbers
from pelara.study.data.table import Column, listing

# "None" and "-" are common names of classes, and "NA" is asked about.
_NO_NAME = ["", "?", "n/a", "nan", "null", *SPREADSHEET_ERRORS]
_LIST_THEM = "list all valid names under `labels`"


def lacks_target(column: Column, entry: Entry) -> Bools:
    """The cells of a target column that are empty, or say so."""
    if not pa.types.is_string(column.cells.type):
        return column.cells.is_null(nan_is_null=True).to_numpy()
    text = pc.utf8_lower(pc.utf8_trim_whitespace(column.cells.fill_null("")))
    numeric = entry.get("encoding") in ("positions", "scores")
    stated = {label.lower() for label in names_under(entry, "labels")}
    words = [word for word in _NO_NAME + NO_NUMBER * numeric if word not in stated]
    if "ranking" in entry and "encoding" not in entry:
        words += NO_NUMBER
    return pc.is_in(text, pa.array(words)).to_numpy()


def read_classes(column: Column, entry: Entry, notes: list[str]) -> tuple[Ints, list[str]]:
    n_distinct = pc.count_distinct(column.cells).as_py()
    is_sparse = 2 * n_distinct > len(column.cells) and n_distinct >= min(10, len(column.cells))
    if n_distinct > limits.MAX_CLASSES or (is_sparse and "labels" not in entry):
        raise InputError(
            f"Column {column.name!r} has {n_distinct:,} different values in {len(column.cells):,} "
            "rows, like an id or a measurement. A `target` needs classes that recur, and at most "
            f"{limits.MAX_CLASSES:,} of them."
        )
    classes = _known_names(read_names(column.cells), column, entry, notes)
    if np.count_nonzero(classes.counts) < 2:
        raise InputError(f"Column {column.name!r} holds only one class. At least two are needed.")
    return classes.codes.astype(np.int64), classes.names


def read_rankings(
    columns: list[Column], entry: Entry, notation: Notation, notes: list[str]
) -> tuple[Floats, list[str]]:
    """Return positions and the names of their columns."""
    _check_label_count(len(columns))
    if len(columns) == 1:
        positions, labels = _from_text(columns[0], entry, notes)
    elif entry["encoding"] == "orderings":
        positions, labels = _from_ordering_columns(columns, entry, notes)
    else:
        labels = names_under(entry, "labels") or [column.name for column in columns]
        if len(set(labels)) != len(columns):
            raise InputError(f"`labels` must give one name for each of the {len(columns)} columns.")
        values = np.column_stack([_values(column, notation, notes) for column in columns])
        if entry["encoding"] == "positions":
            _check_positions(values, columns)
        positions = from_scores(values if entry["encoding"] == "scores" else -values)
    if not np.any(positions > 1) and entry.get("unranked") != "last":
        raise InputError(
            f"No row puts one label before another: see {columns[0].quote(0)}. "
            "Write a ranking as a>b>c, or give a column of classes as `target`."
        )
    if entry.get("unranked") == "last":
        positions = dense_positions(np.nan_to_num(positions, nan=len(labels) + 1))
    return positions, labels


def _from_text(column: Column, entry: Entry, notes: list[str]) -> tuple[Floats, list[str]]:
    """One cell per row, such as `tea > coffee = juice`."""
    texts = read_names(column.cells)
    rows = column.rows[np.unique(texts.codes, return_index=True)[1]]
    pieces = [re.split(r"\s*([>=])\s*", text) for text in texts.names]
    lengths = [len(parts[::2]) for parts in pieces]
    words = pa.chunked_array([[word for parts in pieces for word in parts[::2]]], pa.string())
    spelled = Column(column.name, words, np.repeat(rows, lengths))
    names = read_names(words)
    stated = [canonical(label) for label in names_under(entry, "labels")]
    # Where labels are letters, a word may be several of them, tied.
    if not (stated and all(len(label) == 1 and label.isalpha() for label in stated)):
        _check_label_count(len(names.names))
        weights = np.repeat(texts.counts, lengths)
        names = _known_names(names, spelled, entry, notes, weights)
    respelled = iter(np.array([*names.names, ""], dtype=object)[names.codes])
    for parts in pieces:
        parts[::2] = [next(respelled) for _ in parts[::2]]
    with _rows_of_file(column.name, rows):
        positions = from_strings(["".join(parts) for parts in pieces], stated or None)
    _check_label_count(positions.shape[1], column)
    return positions.to_numpy()[texts.codes], positions.columns.tolist()


def _from_ordering_columns(
    columns: list[Column], entry: Entry, notes: list[str]
) -> tuple[Floats, list[str]]:
    """One column per place, best first."""
    parts = [pc.if_else(lacks_target(c, entry), None, c.cells.cast(pa.string())) for c in columns]
    cells = pa.chunked_array([chunk for part in parts for chunk in part.chunks], pa.string())
    rows = columns[0].rows
    joined = Column(f"{columns[0].name} to {columns[-1].name}", cells, np.tile(rows, len(columns)))
    _check_label_count(pc.count_distinct(cells).as_py(), joined)
    names = _known_names(read_names(cells), joined, entry, notes)
    orderings = np.array([*names.names, None], dtype=object)[names.codes]
    with _rows_of_file(joined.name, rows):
        positions = from_orderings(orderings.reshape(len(columns), -1).T, names.names)
    return positions.to_numpy(), names.names


def _values(column: Column, notation: Notation, notes: list[str]) -> Floats:
    values = read_numbers(column, notation, notes, required=True)
    assert values is not None
    if np.any(infinite := np.isinf(values)):
        raise InputError(f"{column.quote(infinite.argmax())} is infinite.")
    return values


def _check_positions(values: Floats, columns: list[Column]) -> None:
    """Counting from 0 is fine. A 0 or -1 for "not ranked" would be taken for first place."""
    zeros = np.sum(values == 0, axis=1)
    counts_from_one = np.any((zeros == 0) & ~np.isnan(values).any(axis=1))
    odd = (values < 0) | ((values == 0) & (counts_from_one or 2 * np.sum(zeros > 1) > len(zeros)))
    if odd.any():
        row, index = np.argwhere(odd)[0]
        raise InputError(
            f'{columns[index].quote(row)} is not a position. If it means "not ranked", empty it '
            "or list it under `missing_values`. If higher is better, set `encoding: scores`."
        )


def _known_names(
    names: Names, column: Column, entry: Entry, notes: list[str], weights: Ints | None = None
) -> Names:
    """Match names to the stated labels, or else make sure that none is a slip of the pen."""
    if stated := [canonical(label) for label in names_under(entry, "labels")]:
        if len(set(stated)) < len(stated):
            raise InputError("`labels` lists a name twice.")
        _check_label_count(len(stated))
        lookup = {spelling_key(label): label for label in stated}
        new = [n if n in stated else lookup.get(spelling_key(n), "") for n in names.names]
        if "" in new:
            index = names.first(names.names[new.index("")])
            raise InputError(f"{column.quote(index)} is not among the labels {listing(stated)}.")
        return names.renamed(new, stated)

    names = merge_spellings(names, column, notes, _LIST_THEM).in_order()
    words = [name for name in names.names if not re.fullmatch(r"[-+]?[\d.,]+", name)]
    lone_word = len(words) == 1 and len(names.names) > 2 and words[0].lower() in NO_NUMBER
    if doubtful := [word for word in words if word == "NA" or lone_word]:
        raise InputError(
            f'{column.quote(names.first(doubtful[0]))} may be a name or mean "no value". '
            f"List it under `missing_values`, or {_LIST_THEM}."
        )
    counts = np.bincount(names.codes + 1, weights, minlength=len(names.names) + 1)[1:]
    frequent = [name for name, count in zip(names.names, counts, strict=True) if count >= 5]
    for name in (name for name, count in zip(names.names, counts, strict=True) if count == 1):
        if original := _misspelled(name, frequent):
            raise InputError(
                f"{column.quote(names.first(name))} occurs once and looks like a misspelling of "
                f"{original!r}. Correct it, or {_LIST_THEM}."
            )
    return names


def _misspelled(name: str, frequent: list[str]) -> str | None:
    """A frequent name that is nearly the same. Names that differ in a number are meant to."""
    digits = re.findall(r"\d+", name)
    alike = [other for other in frequent if re.findall(r"\d+", other) == digits]
    close = difflib.get_close_matches(name, alike, n=1, cutoff=0.85) if len(name) > 3 else []
    return close[0] if close else None


def _check_label_count(count: int, column: Column | None = None) -> None:
    if count > limits.MAX_LABELS:
        raise InputError(f"There are {count:,} labels, and the limit is {limits.MAX_LABELS:,}.")
    if count < 2 and column:
        raise InputError(f"Column {column.name!r} names fewer than two labels.")


@contextmanager
def _rows_of_file(name: str, rows: Ints) -> Iterator[None]:
    """The converters count rows from 0. Give their errors the numbers that the user sees."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"^Row (\d+)", lambda match: f"Row {rows[int(match[1])]}", str(error))
        raise InputError(f"Column {name!r}: {message}") from error
