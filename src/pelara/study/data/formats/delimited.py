"""CSV and its kin. Arrow splits the file into text cells; what they mean is decided later."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pelara.arrays import Ints
from pelara.errors import InputError
from pelara.study.data import layout, limits
from pelara.study.data.entries import Entry, is_new
from pelara.study.data.layout import n_filled
from pelara.study.data.notes import with_noun
from pelara.study.data.numbers import NUMBER
from pelara.study.data.table import Column, Notation, Table, equals, matches
from pelara.study.data.text import text_lines

# Where several fit equally well, the first is taken.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_WORD = re.compile(r'^# +\S+|"(?:[^"\n]|"")*"(?!\S)|\S+')  # a comment keeps its "# "
_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN = 2**20, 2**10  # Arrow makes a chunk of each column per block
_SAMPLE = 25  # rows and columns that tell the delimiter


def read_delimited(data: bytes, entry: Entry) -> Table:
    data = data.rstrip(b"\r\n") + b"\n" if is_new(entry) else data
    start = list(islice(text_lines(data), layout.HEAD_ROWS))
    given, head, header = _find_dialect(start, entry)
    delimiter = given.replace(" ", "\t")
    if given == " ":
        data = "\n".join(map(_with_tabs, text_lines(data))).encode()
    names = layout.header_names(head, header, entry)
    width = layout.usual_width([names, *head[header + 1 :]])
    limits.check_shape(1, width)
    columns, rows, odd = _split(data, delimiter, width)
    if b'"' in data and _spans_lines(columns, odd):
        _check_quotes(data, delimiter)

    first = np.searchsorted(rows, header + 1, side="right")
    columns, rows = [column[first:] for column in columns], rows[first:]
    is_quoted = start[-1].startswith('"')
    if len(names) == width - 1 and (given != "," or is_quoted) and _are_row_names(columns):
        names.insert(0, "")
    odd = {number: cells for number, cells in odd.items() if number > header + 1}
    notes = [number for number, cells in odd.items() if _is_note(cells)]
    uneven = {n: row for n, row in odd.items() if n_filled(row) and not _is_note(row)}
    _check_lengths(columns, rows, uneven, names)
    rows = _insert_rows(columns, rows, uneven)

    table = Table.of([Column(*pair, rows) for pair in zip(names, columns, strict=False)], rows)
    columns.clear()  # so that each column's memory is freed as soon as the table lets go of it
    # Arrow gives a blank line as a row of empty cells, which it is only in a single column.
    has_blank_lines = is_new(entry) and width > 1 and re.search(rb"(\n|\r\r)[ \r]*\n", data)
    layout.keep_data_rows(table, head, header, entry, bool(has_blank_lines))
    table.notes.read_as(f"Cells are separated by {_DELIMITERS[given]}", expected=True)
    if notes:
        table.notes.left_out(f"{with_noun('Row', notes)}: comments or notes")
    table.notation = Notation(delimiter=delimiter)
    return table


def _find_dialect(start: list[str], entry: Entry) -> tuple[str, layout.Rows, int]:
    """Choose the delimiter under which a row names the target, or else the one that fits best."""
    heads = {mark: list(_parse(start, mark)) for mark in _DELIMITERS if mark != " "}
    heads[" "] = list(_parse(map(_with_tabs, start), "\t"))
    best = max(heads, key=lambda mark: _fit(heads[mark], mark))
    # Spaces also stand inside names, and a delimiter that never occurs leaves a single column.
    others = [mark for mark in heads if mark != " " and any(mark in line for line in start)]
    marks = [best] if entry.get("header") is False else dict.fromkeys([best, *others, ","])
    found = {mark: layout.find_header(heads[mark], entry) for mark in marks}
    headers = {mark: index for mark, index in found.items() if index is not None}
    if not headers:
        raise layout.missing_header(heads[best], entry)
    mark = max(headers, key=lambda mark: (mark != " ", len(heads[mark][headers[mark]])))
    return mark, heads[mark], headers[mark]


def _fit(head: layout.Rows, mark: str) -> float:
    """The right delimiter gives rows of equal length, and leaves numbers whole."""
    rows = [row for row in head if any(row)]
    width = layout.usual_width(rows)
    even = [row for row in rows if len(row) == width > 1]
    cells = [cell for row in even[:_SAMPLE] for cell in row[:_SAMPLE]]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)
    if mark == ";" and any("," in cell and NUMBER.fullmatch(cell) for cell in cells):
        numbers = 1  # among words, commas would seem to leave more numbers, by halving them
    return len(even) / max(len(rows), 1) * (1 + numbers * (numbers >= 0.5))


def _with_tabs(line: str) -> str:
    return "\t".join(_WORD.findall(line) if '"' in line or "#" in line else line.split())


def _parse(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    """Python's parser is slower than Arrow's, but takes rows of any length."""
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(
    data: bytes, delimiter: str, width: int
) -> tuple[list[pa.ChunkedArray], Ints, dict[int, list[str]]]:
    """Return the rows of `width` cells as columns, their numbers, and the other rows by number."""
    names = [str(index) for index in range(width)]
    parse = pa.csv.ParseOptions(
        delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
    )
    convert = pa.csv.ConvertOptions(
        check_utf8=False,
        column_types=dict.fromkeys(names, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
    )
    odd = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    def read(**options: object) -> list[pa.ChunkedArray]:
        reading = pa.csv.ReadOptions(column_names=names, **options)
        return pa.csv.read_csv(pa.BufferReader(data), reading, parse, convert).columns

    block_size = max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * width)
    try:
        columns = read(use_threads=pa.cpu_count() > 1, block_size=block_size)
    except pa.ArrowInvalid:
        parse.invalid_row_handler = set_aside  # rows have numbers only on a single thread
        try:
            columns = read(use_threads=False, block_size=limits.MAX_LINE)
        except pa.ArrowInvalid as error:
            _check_quotes(data, delimiter)
            raise InputError(f"This is not a readable table: {error}") from error
    rows = np.arange(1, len(columns[0]) + len(odd) + 1)
    cells = {number: next(_parse([text], delimiter), []) for number, text in odd.items()}
    return columns, np.delete(rows, [number - 1 for number in odd]), cells


def _spans_lines(columns: list[pa.ChunkedArray], odd: dict[int, list[str]]) -> bool:
    """Whether a cell may have swallowed rows, which takes a character or more per column."""
    return any("\n" in cell for cells in odd.values() for cell in cells) or any(
        (pc.max(pc.binary_length(column)).as_py() or 0) >= len(columns)
        and matches(column, "[\r\n]").any()
        for column in columns
    )


def _check_quotes(data: bytes, delimiter: str) -> None:
    """Arrow lets a stray quotation mark swallow the rows after it without a word."""
    complete = 0
    try:
        for _ in _parse(text_lines(data), delimiter, strict=True):
            complete += 1
    except csv.Error as error:
        raise InputError(
            f"A cell in row {complete + 1} opens with a quotation mark, but does not end with "
            'one. Remove it, or quote the whole cell and write the mark as "".'
        ) from error


def _are_row_names(columns: list[pa.ChunkedArray]) -> bool:
    """R's write.table starts each row with a name of its own, and gives that column no header."""
    names = columns[0].drop_null()
    is_key = pc.count_distinct(names).as_py() == len(names)
    has_fractions = matches(names, r"^[-+]?\d*[.,]\d+$").any()
    return is_key and not has_fractions and not equals(columns[-1], "").all()


def _is_note(cells: list[str]) -> bool:
    is_lone = len(cells) == 1 and bool(cells[0].strip())
    return is_lone or (len(cells) > 1 and cells[0].lstrip().startswith("# "))


def _check_lengths(
    columns: list[pa.ChunkedArray], rows: Ints, odd: dict[int, list[str]], names: list[str]
) -> None:
    """A row may differ from the header only in empty cells at its end."""
    n_named = max(index for index, name in enumerate(names, 1) if name.strip())
    is_faulty = np.full(len(rows), len(columns) < n_named)
    for beyond in columns[len(names) :]:
        is_faulty |= ~equals(beyond, "")
    lengths = [(n, len(c)) for n, c in odd.items() if len(c) < n_named or n_filled(c[n_named:])]
    for row, n_cells in lengths or [(row, len(columns)) for row in rows[is_faulty][:1]]:
        advice = (
            "Quote cells that contain the delimiter, and give every column a name."
            if n_cells > n_named
            else "Which are missing is unknown: write an empty cell for each, or remove the row."
        )
        raise InputError(f"Row {row} has {n_cells} cells, but the table has {n_named}. {advice}")


def _insert_rows(columns: list[pa.ChunkedArray], rows: Ints, odd: dict[int, list[str]]) -> Ints:
    """Put rows of another length back among the columns, and return the numbers of all rows."""
    if not odd:
        return rows
    rows = np.concatenate([rows, list(odd)])
    order = np.argsort(rows, kind="stable")
    for index, column in enumerate(columns):
        added = [(cells[index] or None) if index < len(cells) else None for cells in odd.values()]
        columns[index] = pa.chunked_array([*column.chunks, pa.array(added, "string")]).take(order)
    return rows[order]
