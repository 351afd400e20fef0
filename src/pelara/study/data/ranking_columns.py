"""Reading rankings from one column of text, or from one column per label or place."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.rankings import dense_positions, from_orderings, from_scores, from_strings, to_strings
from pelara.study.data.categories import Names, declared, interleaved, read_names
from pelara.study.data.entries import names_under
from pelara.study.data.gaps import without_markers
from pelara.study.data.limits import check_label_count
from pelara.study.data.notes import Notes, call_all
from pelara.study.data.numbers import require_numbers
from pelara.study.data.table import Column, Table, matches
from pelara.study.data.targets import known_names, stated_labels, without_absent

NO_POSITION = (
    'is not a position. If it means "not ranked", list it under `unranked_values`. If higher is '
    "better, set `encoding: scores`, and if any lower number is better, `encoding: costs`."
)
# Signs that are part of a label pass through the parser as characters for private use.
_HIDE, _SHOW = str.maketrans("=>", "\ue000\ue001"), str.maketrans("\ue000\ue001", "=>")
_IN_BRACKETS = r"\([^()>]*\)|\[[^]>]*\]"
_BETWEEN_LABELS = re.compile(r"[,;|~<≻/=(){}]")
_OPEN_BRACKET = re.compile(r"[(\[{][^)\]}]*$")  # shows that a list was split in the wrong place
_SEPARATORS = (";", r"\|", ",", r"\n", " / ")  # of a list; the first that occurs is taken
_ENCLOSED = r"^\s*(?:c?\(|\[|\{)(.*)[)\]}]\s*$"  # a list as R, Python or SQL writes it


def read_rankings(table: Table) -> dict[str, Any]:
    """Return the `target`, `labels` and `costs` of a `Dataset`."""
    columns, entry, notation = table.roles["ranking"], table.entry, table.notation
    check_label_count(max(len(columns), len(entry.get("labels", ()))))
    encoding, costs = entry.get("encoding"), None
    if len(columns) == 1 and encoding and not matches(columns[0].text, ">").any():
        markers = names_under(entry, "unranked_values")
        columns = [without_markers(c, markers, notation) for c in _split_lists(columns[0])]
        columns = [without_absent(column, entry) for column in columns]
    if len(columns) == 1:
        positions, labels = _from_text(columns[0], table)
    elif encoding == "orderings":
        positions, labels = _from_orderings(columns, table)
    else:
        labels = stated_labels(entry) or [column.name for column in columns]
        if len(labels) != len(columns):
            raise InputError(f"`labels` must give one name for each of the {len(columns)} columns.")
        values = np.column_stack(call_all(partial(require_numbers, c, notation) for c in columns))
        if encoding == "positions":
            _check_positions(values, columns, table.notes)
        positions = from_scores(values if encoding == "scores" else -values)
        costs = values if encoding == "costs" else None
    check_label_count(len(labels))
    columns[0].refuse(np.isnan(np.fmin.reduce(positions, axis=1)), "is a ranking without labels.")
    if "labels" not in entry and (len(columns) == 1 or encoding == "orderings"):
        _check_found_labels(positions, labels, table)
    if entry.get("unranked") == "last":
        positions = dense_positions(np.nan_to_num(positions, nan=len(labels) + 1))
    if not np.any(positions > 1):
        raise InputError(f"No row puts one label before another: see {columns[0].quote(0)}.")
    return {"target": positions, "labels": labels, "costs": costs}


def written_rankings(positions: Floats, labels: list[str]) -> list[str]:
    """Texts such as a>b=c, in which a label may hold a sign."""
    texts = to_strings(positions, [label.translate(_HIDE) for label in labels])
    return [text.translate(_SHOW) for text in texts]


def _split_lists(column: Column) -> list[Column]:
    """Spread cells such as `tea;coffee;juice` or `[2, 3, 1]` over one column per entry."""
    text = pc.replace_substring_regex(column.text, _ENCLOSED, r"\1")
    text = pc.utf8_trim_whitespace(text)
    separator = next((mark for mark in _SEPARATORS if matches(text, mark).any()), " +")
    lists = pc.split_pattern_regex(text, separator)
    width = pc.max(pc.list_value_length(lists)).as_py()
    check_label_count(width)
    entries = (pc.list_slice(lists, i, i + 1, return_fixed_size_list=True) for i in range(width))
    return [
        Column(f"{column.name} {number}", pc.list_flatten(cells), column.rows)
        for number, cells in enumerate(entries, 1)
    ]


def _from_text(column: Column, table: Table) -> tuple[Floats, list[str]]:
    """One cell per row, such as `tea > coffee = juice`."""
    texts, entry = read_names(column), table.entry
    written = "\n".join(texts.names)
    if ">" not in written and (re.search("[,;|<]", written) or entry.get("unranked") != "last"):
        raise InputError(
            f"{column.quote(0)} is not a ranking such as a>b>c. If the cells are lists, state "
            "their `encoding`: orderings (labels, best first), positions or scores. "
            "A column of classes is a `target`."
        )
    stated = stated_labels(entry)
    if not (re.search("(?<!-)>", written) or any(name.endswith("-") for name in stated)):
        texts = texts.renamed([text.replace("->", ">") for text in texts.names])
    texts = _with_hidden_signs(texts, stated)
    rows = column.rows[np.unique(texts.codes, return_index=True)[1]]
    if not stated:
        _check_ties(texts.names, rows)
    # Labels and signs alternate. The labels of all texts are respelled together, then put back.
    pieces = [re.split(r"\s*([>=])\s*", text) for text in texts.names]
    lengths = [len(parts[::2]) for parts in pieces]
    words = pa.chunked_array([[word.translate(_SHOW) for parts in pieces for word in parts[::2]]])
    spelled = Column(column.name, words, np.repeat(rows, lengths))
    spelled = declared(spelled) if column.is_declared else spelled
    names = read_names(spelled)
    # Where labels are letters, a word may be several of them, tied.
    if not (stated and all(len(label) == 1 and label.isalpha() for label in stated)):
        check_label_count(len(names.names))
        names = known_names(names, spelled, table, np.repeat(texts.counts, lengths))
    hidden = [name.translate(_HIDE) for name in (*names.names, "")]
    respelled = iter(np.array(hidden, dtype=object)[names.codes])
    for parts in pieces:
        parts[::2] = [next(respelled) for _ in parts[::2]]
    with _rows_of_file(column.name, rows):
        labels = [label.translate(_HIDE) for label in stated] or None
        positions = from_strings(["".join(parts) for parts in pieces], labels)
    return positions.to_numpy()[texts.codes], [label.translate(_SHOW) for label in positions]


def _with_hidden_signs(texts: Names, stated: list[str]) -> Names:
    """A sign belongs to a label if a stated one has it, or else if it stands in brackets."""
    signed = sorted((label for label in stated if re.search("[>=]", label)), key=len, reverse=True)
    if stated and not signed:
        return texts
    labels = rf"(?<![^\s>=])({'|'.join(map(re.escape, signed))})(?![^\s>=])"
    hide = re.compile(labels if stated else _IN_BRACKETS).sub
    return texts.renamed([hide(lambda m: m[0].translate(_HIDE), text) for text in texts.names])


def _check_ties(texts: list[str], rows: Ints) -> None:
    """`k=1` is no tie if neither side ever stands alone, and one never has another neighbour."""
    places = {place.strip(): row for row, text in enumerate(texts) for place in text.split(">")}
    sides = {place: {side.strip() for side in place.split("=")} for place in places}
    n_places = Counter(side for place in places for side in sides[place])
    for place, row in places.items():
        is_fixed = any(n_places[side] == 1 for side in sides[place])
        if re.search(r"\S=\S", place) and is_fixed and sides[place].isdisjoint(places):
            raise InputError(
                f"{place.translate(_SHOW)!r} in row {rows[row]} may be one label or a tie. "
                "State the `labels`, or write ties with spaces, as a = b."
            )


def _check_found_labels(positions: Floats, labels: list[str], table: Table) -> None:
    """Refuse a remark, and a "label" that stands in for others which its row lacks.

    Those are several labels run together, or once a usual one with a remark: "tea (if hot)".
    """
    observed = ~np.isnan(positions.T, order="C")  # (labels, rows), along which sums are quick
    entry, n_rows = table.entry, np.count_nonzero(observed, axis=1)
    may_be_alone = entry.get("unranked") == "last" or entry.get("encoding") == "orderings"
    compared = np.any(observed & (observed.sum(axis=0) > 1), axis=1) | may_be_alone
    for index, (label, first) in enumerate(zip(labels, observed.argmax(axis=1), strict=True)):
        lacking = set(compress(labels, ~observed[:, first]))
        usual = lacking.intersection(compress(labels, 2 * n_rows > len(positions)))
        is_joined = lacking.issuperset(_BETWEEN_LABELS.sub(" ", label).split() or [label])
        has_remark = n_rows[index] == 1 and usual.intersection(re.findall(r"\w+", label))
        if is_joined or has_remark or _OPEN_BRACKET.search(label) or not compared[index]:
            raise InputError(
                f"The ranking in row {table.rows[first]} would make {label!r} a label. Write "
                "rankings as a>b=c, list remarks under `missing_values`, or state the `labels`."
            )


def _from_orderings(columns: list[Column], table: Table) -> tuple[Floats, list[str]]:
    """One column per place, best first."""
    names = read_names(joined := interleaved(columns))
    check_label_count(len(names.names))
    names = known_names(names, joined, table)
    places = names.codes.reshape(-1, len(columns))
    if "labels" not in table.entry and "0" in names.names:
        is_zero = places == names.names.index("0")
        if not np.any(is_zero[:, :-1] & (places[:, 1:] >= 0) & ~is_zero[:, 1:]):
            raise InputError(
                f"{joined.quote(is_zero)} never precedes a label. If it fills unused places, "
                "list it under `unranked_values`. If not, state the `labels`."
            )
    with _rows_of_file(joined.name, table.rows):
        positions = from_orderings(np.array([*names.names, None])[places], names.names)
    return np.asarray(positions), names.names


def _check_positions(values: Floats, columns: list[Column], notes: Notes) -> None:
    """Rows count from 0 if each has one 0. Any other 0, or -1, may mean "not ranked"."""
    from_zero = np.all(np.sum(values == 0, axis=1) == 1) and np.nanmax(values) < len(columns)
    if np.any(odd := values < 0 if from_zero else values <= 0):
        row, index = np.argwhere(odd)[0]
        raise InputError(f"{columns[index].quote(row)} {NO_POSITION}")
    if from_zero:
        notes.read_as("Each ranking has one 0, read as first place; see `unranked_values`")


@contextmanager
def _rows_of_file(name: str, rows: Ints) -> Iterator[None]:
    """The converters count rows from 0. Give their errors the numbers that the user sees."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"^Row (\d+)", lambda match: f"Row {rows[int(match[1])]}", str(error))
        raise InputError(f"Column {name!r}: {message.translate(_SHOW)}") from error
