"""CSV and TSV. Arrow splits the file into text cells; what they mean is decided later."""

import codecs
import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pelara.arrays import Ints
from pelara.errors import InputError
from pelara.study.data import layout, limits
from pelara.study.data.entries import Entry
from pelara.study.data.table import Table, check_shape, describe_rows
from pelara.study.data.text import text_lines

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


def read_delimited(file: IO[bytes], entry: Entry) -> Table:
    charset = entry["text_encoding"]
    delimiter, head, header = _find_dialect(file, entry)
    widths = Counter(len(row) for row in head[header:] if len(row) > 1)
    width = max(widths, key=widths.__getitem__, default=1)
    check_shape(1, width)
    columns, rows, odd = _split(file, charset, delimiter, width)
    if _spans_lines(columns, odd):
        _check_quotes(file, charset, delimiter)

    start = np.searchsorted(rows, header + 1, side="right")
    columns, rows = [column[start:] for column in columns], rows[start:]
    odd = {number: cells for number, cells in odd.items() if number > header + 1}
    notes = [number for number, cells in odd.items() if _is_note(cells)]
    data = {n: cells for n, cells in odd.items() if layout.n_filled(cells) and not _is_note(cells)}
    rows = _insert_rows(columns, rows, data, head[header])

    table = layout.table_below(head, header, columns, rows)
    table.read_as.append(f"Cells are separated by {_DELIMITERS[delimiter]}.")
    if notes:
        table.left_out.append(f"{describe_rows(np.array(notes))}: comments or notes.")
    table.may_group_with_points = delimiter == ";"
    return table


def _find_dialect(file: IO[bytes], entry: Entry) -> tuple[str, layout.Rows, int]:
    """Choose the delimiter under which a row names the target."""
    with text_lines(file, entry["text_encoding"]) as lines:
        start = list(islice(lines, layout.HEAD_ROWS))
    heads = {mark: list(_parse(start, mark)) for mark in _DELIMITERS}
    by_width = sorted(heads, key=lambda mark: -sum(len(row) for row in heads[mark]))
    found = {mark: layout.find_header(heads[mark], entry) for mark in by_width}
    headers = {mark: index for mark, index in found.items() if index is not None}
    if not headers:
        raise layout.missing_header(heads[by_width[0]], entry)
    delimiter = max(headers, key=lambda mark: len(heads[mark][headers[mark]]))
    return delimiter, heads[delimiter], headers[delimiter]


def _parse(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    """Python's parser is slower than Arrow's, but takes rows of any length."""
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(
    file: IO[bytes], charset: str, delimiter: str, width: int
) -> tuple[list[pa.ChunkedArray], Ints, dict[int, list[str]]]:
    """Return the rows of `width` cells as columns, their numbers, and the other rows by number."""
    odd = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    names = [str(index) for index in range(width)]
    is_utf8 = codecs.lookup(charset).name in ("utf-8", "ascii")
    file.seek(0)
    try:
        columns = pa.csv.read_csv(
            file,
            # Rows have numbers only on a single thread.
            pa.csv.ReadOptions(
                use_threads=False,
                block_size=limits.MAX_LINE,
                column_names=names,
                encoding="utf8" if is_utf8 else charset,
            ),
            pa.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).columns
    except pa.ArrowInvalid as error:
        _check_quotes(file, charset, delimiter)
        raise InputError(f"This is not a readable table: {error}") from error
    rows = np.arange(1, len(columns[0]) + len(odd) + 1)
    cells = {number: next(_parse([text], delimiter), []) for number, text in odd.items()}
    return columns, np.delete(rows, [number - 1 for number in odd]), cells


def _spans_lines(columns: list[pa.ChunkedArray], odd: dict[int, list[str]]) -> bool:
    """Whether a cell may have swallowed rows, which takes a character or more per column."""
    return any("\n" in cell for cells in odd.values() for cell in cells) or any(
        (pc.max(pc.binary_length(column)).as_py() or 0) >= len(columns)
        and pc.any(pc.match_substring_regex(column, "[\r\n]")).as_py()
        for column in columns
    )


def _check_quotes(file: IO[bytes], charset: str, delimiter: str) -> None:
    """Arrow lets a stray quotation mark swallow the rows after it without a word."""
    complete = 0
    with text_lines(file, charset) as lines:
        try:
            for _ in _parse(lines, delimiter, strict=True):
                complete += 1
        except csv.Error as error:
            raise InputError(
                f"A cell in row {complete + 1} opens with a quotation mark, but does not end with "
                'one. Remove it, or quote the whole cell and write the mark as "".'
            ) from error


def _is_note(cells: list[str]) -> bool:
    is_lone = len(cells) == 1 and bool(cells[0].strip())
    return is_lone or (len(cells) > 1 and cells[0].lstrip().startswith("# "))


def _insert_rows(
    columns: list[pa.ChunkedArray], rows: Ints, odd: dict[int, list[str]], header: Sequence[str]
) -> Ints:
    """Put back the rows that differ from the header only in empty cells at their end."""
    width = len(header)
    named = max(index for index, name in enumerate(header, 1) if name.strip())
    for number, cells in odd.items():
        if len(cells) < named or layout.n_filled(cells[named:]):
            raise _wrong_length(number, len(cells), named)
    if len(rows) and len(columns) < named:
        raise _wrong_length(rows[0], len(columns), named)
    for beyond in columns[width:]:
        if not (blank := layout.is_blank(beyond)).all():
            raise _wrong_length(rows[blank.argmin()], len(columns), named)
    columns[width:] = []
    columns += [pa.chunked_array([pa.nulls(len(rows), pa.string())])] * (width - len(columns))
    if not odd:
        return rows
    rows = np.concatenate([rows, list(odd)])
    order = np.argsort(rows, kind="stable")
    for index, column in enumerate(columns):
        added = pa.array(
            [cells[index] if index < len(cells) else None for cells in odd.values()], pa.string()
        )
        columns[index] = pa.chunked_array([*column.chunks, added]).take(order)
    return rows[order]


def _wrong_length(row: int, n_cells: int, n_names: int) -> InputError:
    advice = (
        "Quote cells that contain the delimiter, and give every column a name."
        if n_cells > n_names
        else "Which are missing is unknown: write an empty cell for each, or remove the row."
    )
    return InputError(f"Row {row} has {n_cells} cells, but the header has {n_names}. {advice}")
