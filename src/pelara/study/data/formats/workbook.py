"""Excel workbooks. Cells become the text that a CSV file would hold."""

import zipfile
from datetime import timedelta
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pelara.errors import InputError
from pelara.study.data import layout, limits
from pelara.study.data.entries import Entry
from pelara.study.data.table import Table, check_shape, listing, name_key
from pelara.study.data.unpack import check_size


def read_workbook(file: IO[bytes], entry: Entry) -> Table:
    try:
        _check_xml_size(file)
        sheet, head, header = _find_sheet(CalamineWorkbook.from_filelike(file), entry)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"This is not a readable xlsx or xls workbook: {error}.") from error
    check_shape(sheet.total_height, sheet.total_width)
    grid = sheet.to_python(skip_empty_area=False)
    # A cell merged over several rows shows its value in all of them, but stores it once.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top > header:
            for row in grid[top + 1 : bottom + 1]:
                row[left : left + 1] = grid[top][left : left + 1]
    body = grid[header + 1 :]
    columns = [
        pa.chunked_array([[_text(row[index]) or None for row in body]], pa.string())
        for index in range(len(head[header]))
    ]
    table = layout.table_below(head, header, columns, np.arange(len(body)) + header + 2)
    table.read_as.append(f"The data is on the sheet {sheet.name!r}.")
    return table


def _check_xml_size(file: IO[bytes]) -> None:
    if file.read(2) == b"PK":  # the older xls is not compressed
        parts = zipfile.ZipFile(file).infolist()
        check_size(sum(part.file_size for part in parts), limits.MAX_WORKBOOK_BYTES)
    file.seek(0)


def _find_sheet(book: CalamineWorkbook, entry: Entry) -> tuple[CalamineSheet, layout.Rows, int]:
    """Choose the one sheet that names the target."""
    found, heads = [], []
    for name in _candidates(book, entry.get("sheet")):
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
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
        raise InputError(f"The sheets {names} all name the target. Choose one with `sheet`.")
    return found[0]


def _candidates(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is None:
        return visible
    if named := [sheet.name for sheet in sheets if name_key(sheet.name) == name_key(str(wanted))]:
        return named
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(visible):
        return [visible[int(wanted) - 1]]
    raise InputError(
        f"There is no sheet {wanted!r}. Name one of {listing(visible)}, or count from 1."
    )


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A fourth decimal keeps 1.234 from being taken for a thousand and more.
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text
