"""Finding the table among what people put around it: titles, notes, totals and empty rows."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Bools, Ints
from pelara.errors import InputError
from pelara.study.data.entries import Entry, names_under
from pelara.study.data.table import Table, check_shape, name_key, no_such_column, tidy

HEAD_ROWS = 200  # in which the header is sought
_TAIL_ROWS = 20  # in which totals and notes are sought

Rows = Sequence[Sequence[str]]

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median):?")
_BESIDE_TOTAL = re.compile(r"(min|max|count|n|sd|std|stdev):?")  # alone, "Max" is a person


def find_header(head: Rows, entry: Entry) -> int | None:
    """The index of the row that names the target. A title that does so is narrower."""
    wanted = {name_key(name) for name in names_under(entry, "target", "ranking")}
    widths = {
        index: n_filled(row)
        for index, row in enumerate(head)
        if wanted and _holds(row, wanted) and not _may_be_data(head, index, wanted)
    }
    widest = max(widths.values(), default=0)
    return next((index for index, width in widths.items() if 2 * width > widest), None)


def missing_header(head: Rows, entry: Entry) -> InputError:
    """Explain why `find_header` found nothing, going by the first row of about full width."""
    widest = max(map(n_filled, head), default=0)
    if not widest:
        return InputError("There is no table in the file.")
    header = [tidy(name) for name in next(row for row in head if 2 * n_filled(row) > widest)]
    key = "ranking" if "ranking" in entry else "target"
    for name in names_under(entry, key):
        if name_key(name) not in map(name_key, header):
            return no_such_column(name, key, header)
    return InputError("Name the column of classes as `target`, or that of rankings as `ranking`.")


def _may_be_data(head: Rows, index: int, wanted: set[str]) -> bool:
    """In a file without a header, a target named by a number is found in some row of data."""
    if not all(map(str.isdigit, wanted)):
        return False
    cells = [cell for cell in head[index] if cell.strip()]
    return len(set(cells)) < len(cells) or any(n_filled(row) >= len(cells) for row in head[:index])


def _holds(row: Sequence[str], keys: set[str]) -> bool:
    # Searching the joined row first spares a call for each cell of a wide table.
    return min(keys) in name_key(" ".join(row)) and keys <= set(map(name_key, row))


def n_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def named_table(header: Sequence[str], columns: Sequence[pa.ChunkedArray], rows: Ints) -> Table:
    """Give each column a name of its own. Columns without name or content vanish."""
    check_shape(len(rows), len(columns))
    table = Table({}, rows)
    counts: Counter[str] = Counter()
    names = [tidy(name) for name in header] + [""] * (len(columns) - len(header))
    for number, (name, cells) in enumerate(zip(names, columns, strict=True), 1):
        if not name and is_blank(cells).all():
            continue
        name = unique = name or f"unnamed {number}"
        while unique in table.cells:
            counts[name] += 1
            unique = f"{name} ({counts[name] + 1})"
        table.cells[unique] = cells
    table.repeated_names = set(counts)
    return table


def table_below(head: Rows, header: int, columns: list[pa.ChunkedArray], rows: Ints) -> Table:
    """Make a table of the text cells that follow `head[header]`, less the rows that are no data."""
    table = named_table(head[header], columns, rows)
    columns.clear()  # so that each column's memory is freed as soon as the table lets go of it
    if above := sum(n_filled(row) > 0 for row in head[:header]):
        table.left_out.append(f"{above} row{'s' * (above > 1)} of text above the header.")
    table.leave_out(_rows_equal_to(table, dict.fromkeys(table.cells, "")), None)
    names = {tidy(name) for name in head[header]}
    repeats = _rows_equal_to(table, {name: name for name in table.cells if name in names})
    table.leave_out(repeats, "the header again")
    table.leave_out(_summary_rows(table), "totals or notes below the table")
    return table


def is_blank(cells: pa.ChunkedArray) -> Bools:
    if pa.types.is_string(cells.type):
        return _equals(cells, "")
    return cells.is_null(nan_is_null=True).to_numpy()


def _equals(cells: pa.ChunkedArray, text: str) -> Bools:
    return pc.equal(pc.utf8_trim_whitespace(cells), text).fill_null(not text).to_numpy()


def _rows_equal_to(table: Table, texts: dict[str, str]) -> Bools:
    equal = np.ones(len(table.rows), dtype=bool)
    for name, text in texts.items():
        equal &= _equals(table.cells[name], text)
        if not equal.any():
            break
    return equal


def _summary_rows(table: Table) -> Bools:
    """The last rows, while they start with a word such as "Total" or hold one cell of many."""
    summary = np.zeros(len(table.rows), dtype=bool)
    for index in range(len(summary) - 1, max(len(summary) - _TAIL_ROWS, 0), -1):
        cells = [(column, column[index].as_py() or "") for column in table.cells.values()]
        filled = [(column, text) for column, text in cells if text.strip()]
        column, text = (filled or cells)[0]
        is_note = len(filled) == 1 and len(cells) > 2
        is_total = _TOTAL.fullmatch(name_key(text))
        may_go = is_note or is_total or _BESIDE_TOTAL.fullmatch(name_key(text))
        if not may_go or _equals(column, text.strip()).sum() > 1:
            break
        if is_note or is_total:
            summary[index:] = True
    return summary
