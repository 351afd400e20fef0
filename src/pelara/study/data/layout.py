"""Finding the table among what people put around it: titles, notes, totals and empty rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal

import numpy as np

from pelara.arrays import Bools
from pelara.encoding.kinds import NO_NUMBER
from pelara.errors import InputError
from pelara.study.data.entries import TARGET_KEYS, Entry, is_new, names_under
from pelara.study.data.numbers import NUMBER
from pelara.study.data.table import Table, equals, name_key, no_such_column, tidy

HEAD_ROWS = 200  # in which the header is sought
_HEAD_COLUMNS = 200  # that tell a header from data
_MOST_SOUGHT = 30  # names; each is searched for in each of those rows
_MOST_SUBHEADERS = 3
_RECURRING = 5  # cells for each distinct text, in a column of answers
_TAIL_ROWS = 20  # in which totals and notes are sought

Rows = Sequence[Sequence[str]]

NO_TARGET = "Name the column of classes as `target`, or that of rankings as `ranking`."
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median):?")
_BESIDE_TOTAL = re.compile(r"(min|max|count|n|sd|std|stdev):?")  # alone, "Max" is a person


def find_header(head: Rows, entry: Entry) -> int | None:
    """The index of the row that names the sought columns. A title that does so is narrower.

    With `header: false` it is that of the row before the data, which may be -1.
    """
    width = usual_width(head)
    if entry.get("header") is False:
        return next((i - 1 for i in range(len(head)) if _starts_data(head, i, width)), None)
    keys = _sought(entry)
    fits = {i: (_n_named(row, keys), len(row) == width) for i, row in enumerate(head)}
    best = max(fits.values(), default=(0, False))
    if not best[0]:
        return None
    header = _first_wide(head, [index for index, fit in fits.items() if fit == best])
    first = _first_wide(head, range(len(head)))
    # Without a target, a header of wavelengths or years has no word to show what it is.
    names_all = is_new(entry) and header == first and best[0] == len(keys)
    if entry.get("header") or names_all or (kind := _kind_of_row(head, header, keys)) == "header":
        return header
    return None if "data" in (kind, _kind_of_row(head, first, keys)) else header


def _starts_data(head: Rows, index: int, width: int) -> bool:
    """A row of another length is faulty data, unless it is a title or names some of the columns."""
    row = head[index]
    is_title = n_filled(row) < min(2, width) and not any(map(NUMBER.fullmatch, row))
    if is_title or 2 * len(row) <= width:
        return False
    return len(row) == width or _kind_of_row(head, index, set()) != "header"


def missing_header(head: Rows, entry: Entry) -> InputError:
    """Explain why `find_header` found nothing."""
    if not any(map(n_filled, head)):
        return InputError("There is no table in the file.")
    first = _first_wide(head, range(len(head)))
    if not entry.get("header") and _kind_of_row(head, first, set()) == "data":
        return InputError(
            f"Row {first + 1} looks like data, so the header seems to be missing. If the file has "
            "none, set `header: false` (--no-header) and name columns by their numbers, from 1. "
            "If that row is the header, set `header: true` (--header)."
        )
    names = [tidy(name) for name in head[first]]
    if is_new(entry):
        return InputError(f"No row names any of the columns, such as {entry['needed'][0]!r}.")
    errors = (no_such_column(n, key, names) for key in TARGET_KEYS for n in names_under(entry, key))
    return next(errors, InputError(NO_TARGET))


def _sought(entry: Entry) -> set[str]:
    """The names by which the header is known."""
    names = entry.get("needed") or names_under(entry, *TARGET_KEYS)
    return set(map(name_key, names[:_MOST_SOUGHT]))


def _n_named(row: Sequence[str], keys: set[str]) -> int:
    # Searching the joined row first spares a call for each cell of a wide table.
    joined = name_key(" ".join(row))
    return len(keys & set(map(name_key, row))) if any(key in joined for key in keys) else 0


def _first_wide(head: Rows, indices: Sequence[int]) -> int:
    widest = max(n_filled(head[index]) for index in indices)
    return next(index for index in indices if 2 * n_filled(head[index]) > widest)


def _kind_of_row(head: Rows, index: int, keys: set[str]) -> Literal["header", "data", "unknown"]:
    """A word above numbers shows a header. Data has numbers above numbers, and words that recur."""
    fits, n_recurring = [], 0
    for cell, column, has_numbers in _columns_below(head, index, keys):
        if has_numbers and cell not in column and not NUMBER.fullmatch(cell):
            return "header"
        fits.append((name_key(cell) in keys, has_numbers or cell in column))
        n_recurring += cell in column
    names = list(filter(None, map(str.strip, head[index])))
    by_pandas = names == [str(number) for number in range(len(names))]
    all_fit = all(fit for sought, fit in fits if sought)  # a rare class does not, but its row does
    n_fitting = sum(fit for _, fit in fits) if all_fit else n_recurring
    return "data" if 2 * n_fitting > len(fits) and not by_pandas else "unknown"


def _is_subheader(head: Rows, index: int, entry: Entry) -> bool:
    """Survey tools put the questions below the names: words alone, which never come again.

    They show above numbers, or above a few answers. There, a new row may just have new levels.
    """
    markers, n_misfits = [marker.lower() for marker in names_under(entry, "missing_values")], 0
    for cell, column, has_numbers in _columns_below(head, index, _sought(entry)):
        if NUMBER.fullmatch(cell) or cell in column or cell.lower() in markers:
            return False
        has_answers = len(column) >= _RECURRING * len(set(column)) > 0
        n_misfits += has_numbers or (has_answers and not is_new(entry))
    return n_misfits > 1


def _columns_below(head: Rows, index: int, keys: set[str]) -> Iterator[tuple[str, list[str], bool]]:
    """Each cell of a row that has a value, the values below it, and whether most are numbers."""
    below = [other for other in head[index + 1 :] if other != head[index]]
    for place, cell in enumerate(map(str.strip, head[index])):
        if cell.lower() in NO_NUMBER or (place >= _HEAD_COLUMNS and name_key(cell) not in keys):
            continue
        column = [other[place].strip() for other in below if len(other) > place]
        column = [text for text in column if text.lower() not in NO_NUMBER]
        yield cell, column, 2 * sum(bool(NUMBER.fullmatch(text)) for text in column) > len(column)


def n_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: Rows) -> int:
    """The most frequent number of cells, not counting lines of a single one."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=widths.__getitem__, default=1)


def header_names(head: Rows, header: int, entry: Entry) -> list[str]:
    if entry.get("header") is not False:
        return list(head[header])
    width = usual_width(head[header + 1 :])
    body = [row for row in head[header + 1 :] if len(row) == width]
    last = max((i for row in body for i, cell in enumerate(row, 1) if cell.strip()), default=1)
    last = width if is_new(entry) else last  # a feature may be empty in all new rows
    return [str(number) if number <= last else "" for number in range(1, width + 1)]


def keep_data_rows(
    table: Table, head: Rows, header: int, entry: Entry, has_blank_lines: bool = False
) -> None:
    """Leave out the rows that are no data, of a table that starts below the `header`."""
    above, has_header = head[: header + 1], entry.get("header") is not False
    if n_above := sum(n_filled(row) > 0 for row in above) - has_header:
        where = "header" if has_header else "data"
        table.notes.left_out(f"{n_above} row{'s' * (n_above > 1)} of text above the {where}")
    # A new row gets its prediction though all its cells are empty, unless it has to name an item.
    if not is_new(entry) or has_blank_lines or entry.keys() & {"case", "left"}:
        empty = _rows_equal_to(table, dict.fromkeys(table.columns, ""))
        table.leave_out(empty, "empty" if is_new(entry) else None)
    if has_header and not all(map(NUMBER.fullmatch, filter(None, above[-1]))):  # data may be 0,1,2
        names = {tidy(name) for name in above[-1]}
        repeats = _rows_equal_to(table, {name: name for name in table.columns if name in names})
        table.leave_out(repeats, "the header again")
    below = range(header + 1, len(head))[: _MOST_SUBHEADERS * has_header]
    numbers = [index + 1 for index in takewhile(lambda i: _is_subheader(head, i, entry), below)]
    table.leave_out(np.isin(table.rows, numbers), "more of the header")
    table.leave_out(_summary_rows(table, is_new(entry)), "totals or notes below the table")


def _rows_equal_to(table: Table, texts: dict[str, str]) -> Bools:
    equal = np.ones(len(table.rows), dtype=bool)
    for name, text in texts.items():
        equal &= equals(table.columns[name].cells, text)
        if not equal.any():
            break
    return equal


def _summary_rows(table: Table, are_new: bool) -> Bools:
    """The last rows, while they start with a word such as "Total" or hold one cell of many.

    A row that shares a word with others is data. So is a new one that holds one cell, or all.
    """
    summary, columns = np.zeros(len(table.rows), dtype=bool), table.columns.values()
    for index in range(len(summary) - 1, max(len(summary) - _TAIL_ROWS, 0), -1):
        cells = [(column, column.cells[index].as_py()) for column in columns]
        filled = [
            (c, text) for c, cell in cells if cell is not None and (text := str(cell).strip())
        ]
        first = name_key(filled[0][1]) if filled else ""
        is_note = not are_new and len(filled) == 1 and len(cells) > 2
        is_total = _TOTAL.fullmatch(first)
        if not (is_note or is_total or _BESIDE_TOTAL.fullmatch(first)):
            break
        words = filled[:1] + [(c, text) for c, text in filled[1:] if _is_name(text)]
        is_full = are_new and len(filled) == sum(not column.is_empty.all() for column in columns)
        if is_full or any(equals(column.cells[:index], text).any() for column, text in words):
            break
        if is_note or is_total:
            summary[index:] = True
    return summary


def _is_name(text: str) -> bool:
    return text[0].isalpha() and text.lower() not in NO_NUMBER
