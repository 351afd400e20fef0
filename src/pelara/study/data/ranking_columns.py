"""Reading rankings from one column of text, or from one column per label or place."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.rankings import dense_positions, from_orderings, from_scores, from_strings
from pelara.study.data.categories import canonical, read_names
from pelara.study.data.entries import Entry, names_under
from pelara.study.data.numbers import Notation, read_numbers
from pelara.study.data.table import Column, check_label_count
from pelara.study.data.targets import known_names, lacks_target


def read_rankings(
    columns: list[Column], entry: Entry, notation: Notation, notes: list[str]
) -> tuple[Floats, list[str]]:
    """Return positions and the names of their columns."""
    check_label_count(max(len(columns), len(entry.get("labels", ()))))
    if len(columns) == 1 and "encoding" in entry and not _any_match(columns[0], ">"):
        columns = _split_lists(columns[0])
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
    check_label_count(len(labels))
    if np.any(empty := np.isnan(positions).all(axis=1)):
        raise InputError(f"The ranking in {columns[0].place(empty.argmax())} has no labels.")
    if entry.get("unranked") == "last":
        positions = dense_positions(np.nan_to_num(positions, nan=len(labels) + 1))
    if not np.any(positions > 1):
        raise InputError(f"No row puts one label before another: see {columns[0].quote(0)}.")
    return positions, labels


def _any_match(column: Column, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column.cells.cast(pa.string()), pattern)).as_py())


def _split_lists(column: Column) -> list[Column]:
    """Spread cells such as `tea;coffee;juice` or `[2, 3, 1]` over one column per entry."""
    separator = next((mark for mark in (";", r"\|", ",") if _any_match(column, mark)), " +")
    text = pc.utf8_trim(column.cells.cast(pa.string()), "[]() ")
    lists = pc.split_pattern_regex(text, separator)
    width = pc.max(pc.list_value_length(lists)).as_py()
    check_label_count(width)
    entries = (pc.list_slice(lists, i, i + 1, return_fixed_size_list=True) for i in range(width))
    return [
        Column(f"{column.name} {number}", pc.list_flatten(cells), column.rows)
        for number, cells in enumerate(entries, 1)
    ]


def _from_text(column: Column, entry: Entry, notes: list[str]) -> tuple[Floats, list[str]]:
    """One cell per row, such as `tea > coffee = juice`."""
    is_list = _any_match(column, "[,;|<]") or entry.get("unranked") != "last"
    if is_list and not _any_match(column, ">"):
        raise InputError(
            f"{column.quote(0)} is not a ranking such as a>b>c. If the cells are lists, state "
            "their `encoding`: orderings (labels, best first), positions or scores. "
            "A column of classes is a `target`."
        )
    texts = read_names(column.cells)
    rows = column.rows[np.unique(texts.codes, return_index=True)[1]]
    # Labels and signs alternate. The labels of all texts are respelled together, then put back.
    pieces = [re.split(r"\s*([>=])\s*", text) for text in texts.names]
    lengths = [len(parts[::2]) for parts in pieces]
    words = pa.chunked_array([[word for parts in pieces for word in parts[::2]]], pa.string())
    spelled = Column(column.name, words, np.repeat(rows, lengths))
    names = read_names(words)
    stated = [canonical(label) for label in names_under(entry, "labels")]
    # Where labels are letters, a word may be several of them, tied.
    if not (stated and all(len(label) == 1 and label.isalpha() for label in stated)):
        check_label_count(len(names.names))
        weights = np.repeat(texts.counts, lengths)
        names = known_names(names, spelled, entry, notes, weights)
    respelled = iter(np.array([*names.names, ""], dtype=object)[names.codes])
    for parts in pieces:
        parts[::2] = [next(respelled) for _ in parts[::2]]
    with _rows_of_file(column.name, rows):
        positions = from_strings(["".join(parts) for parts in pieces], stated or None)
    if not stated:
        distinct = Column(column.name, pa.chunked_array([texts.names]), rows)
        _check_found_labels(positions, distinct, texts.counts, entry)
    return positions.to_numpy()[texts.codes], positions.columns.tolist()


def _check_found_labels(positions: pd.DataFrame, texts: Column, counts: Ints, entry: Entry) -> None:
    """Refuse "labels" that are or hold a remark, or that are several labels run together."""
    observed = positions.notna().to_numpy()
    compared = observed[observed.sum(axis=1) > 1].any(axis=0) | (entry.get("unranked") == "last")
    labels, n_rows = set(positions.columns), counts @ observed
    is_usual = 2 * n_rows > counts.sum()
    for index, label in enumerate(positions.columns):
        parts = re.split(r"\s*[,;|~<≻/]\s*|\s+", label)
        is_joined = len(parts) > 1 and labels.issuperset(filter(None, parts))
        # "tea (if hot)" stands in for the usual "tea". Ranked beside it, it is another label.
        first = observed[:, index].argmax()
        lacking = set(positions.columns[is_usual & ~observed[first]])
        has_remark = n_rows[index] == 1 and not lacking.isdisjoint(re.findall(r"\w+", label))
        if is_joined or has_remark or not compared[index]:
            raise InputError(
                f"{texts.quote(first)} would make {label!r} a label. Write "
                "rankings as a>b=c, list remarks under `missing_values`, or state the `labels`."
            )


def _from_ordering_columns(
    columns: list[Column], entry: Entry, notes: list[str]
) -> tuple[Floats, list[str]]:
    """One column per place, best first."""
    parts = [pc.if_else(lacks_target(c, entry), None, c.cells.cast(pa.string())) for c in columns]
    cells = pa.chunked_array([chunk for part in parts for chunk in part.chunks], pa.string())
    rows = columns[0].rows
    joined = Column(f"{columns[0].name} to {columns[-1].name}", cells, np.tile(rows, len(columns)))
    check_label_count(pc.count_distinct(cells).as_py())
    names = known_names(read_names(cells), joined, entry, notes)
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
    zeros_mostly_repeat = np.mean(zeros > 1) > 0.5
    odd = values <= 0 if counts_from_one or zeros_mostly_repeat else values < 0
    if odd.any():
        row, index = np.argwhere(odd)[0]
        raise InputError(
            f'{columns[index].quote(row)} is not a position. If it means "not ranked", empty it '
            "or list it under `missing_values`. If higher is better, set `encoding: scores`."
        )


@contextmanager
def _rows_of_file(name: str, rows: Ints) -> Iterator[None]:
    """The converters count rows from 0. Give their errors the numbers that the user sees."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"^Row (\d+)", lambda match: f"Row {rows[int(match[1])]}", str(error))
        raise InputError(f"Column {name!r}: {message}") from error
