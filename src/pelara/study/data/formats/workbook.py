"""Workbooks of Excel and LibreOffice. Cells that are stored as numbers stay numbers."""

import io
import re
import zipfile
from contextlib import suppress
from datetime import timedelta

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pelara.arrays import Ints
from pelara.errors import InputError, listing
from pelara.study.data import layout, limits
from pelara.study.data.entries import Entry, is_new
from pelara.study.data.table import Column, Table, name_key


def read_workbook(data: bytes, entry: Entry) -> Table:
    try:
        is_ods = data.startswith(b"PK") and _check_archive(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, head, header = _find_sheet(book, entry, with_merges=not is_ods)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"This is not a readable xlsx, xls or ods workbook: {error}.") from error
    limits.check_shape(sheet.total_height, sheet.total_width)
    grid = sheet.to_python(skip_empty_area=False)
    # A cell merged over several rows shows its value in all of them, but stores it once.
    for (top, left), (bottom, _) in () if is_ods else sheet.merged_cell_ranges or ():
        if top > header:
            for row in grid[top + 1 : bottom + 1]:
                row[left : left + 1] = grid[top][left : left + 1]
    body, names = grid[header + 1 :], layout.header_names(head, header, entry)
    rows = np.arange(len(body)) + header + 2
    table = Table.of(
        [_column(n, [row[i] for row in body], rows) for i, n in enumerate(names)], rows
    )
    layout.keep_data_rows(table, head, header, entry)
    table.notes.read_as(f"The data is on the sheet {sheet.name!r}", expected=True)
    return table


def _check_archive(archive: zipfile.ZipFile) -> bool:
    """Refuse what is too large or would be misread. Return whether it is an ods file."""
    n_bytes = sum(part.file_size for part in archive.infolist())
    limits.check_size(n_bytes, limits.MAX_WORKBOOK_BYTES)
    is_ods = "content.xml" in archive.namelist()
    if is_ods and re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
        raise InputError("This ods file has cells merged over several rows. Save it as xlsx.")
    return is_ods


def _find_sheet(
    book: CalamineWorkbook, entry: Entry, with_merges: bool
) -> tuple[CalamineSheet, layout.Rows, int]:
    """Choose the one sheet that names the target."""
    found, heads = [], []
    for name in _candidates(book, entry.get("sheet")):
        sheet = book.get_sheet_by_name(name, load_merged_cells=with_merges)
        rows = sheet.to_python(skip_empty_area=False, nrows=layout.HEAD_ROWS)
        head = [[_text(cell) for cell in row] for row in rows]
        heads.append(head)
        if (header := layout.find_header(head, entry)) is not None:
            found.append((sheet, head, header))
    if not found:
        fullest = max(heads, key=lambda head: sum(map(layout.n_filled, head)), default=[])
        raise layout.missing_header(fullest, entry)
    if len(found) > 1:
        names = listing([sheet.name for sheet, _, _ in found])
        key = "--new-sheet" if is_new(entry) else "sheet"
        raise InputError(f"The sheets {names} may all hold the table. Choose one with `{key}`.")
    return found[0]


def _candidates(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is None:
        return visible
    if chosen := [sheet.name for sheet in sheets if name_key(sheet.name) == name_key(str(wanted))]:
        return chosen
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(visible):
        return [visible[int(wanted) - 1]]
    raise InputError(
        f"There is no sheet {wanted!r}. Name one of {listing(visible)}, or count from 1."
    )


def _column(name: str, cells: list[object], rows: Ints) -> Column:
    numbers = np.array(list(map(_number, cells)), dtype=float)
    if (n_others := np.isnan(numbers).sum()) > cells.count(""):
        text = pa.chunked_array([[_text(cell) or None for cell in cells]], pa.string())
        return Column(name, text, rows, numbers if n_others < len(cells) else None)
    typed = pa.chunked_array([pa.array(numbers, from_pandas=True)])
    with suppress(pa.ArrowInvalid):  # so that the id 7 is written back as 7, not as 7.0
        typed = typed.cast(pa.int64())
    return Column(name, typed, rows)


def _number(cell: object) -> object:
    if type(cell) in (float, int):
        return cell
    return cell / timedelta(days=1) if isinstance(cell, timedelta) else np.nan


def _text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
