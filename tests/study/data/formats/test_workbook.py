import gzip
import io
import zipfile
from datetime import date, time

import pytest
from openpyxl import Workbook

from pelara.errors import InputError
from pelara.study.data import limits

ROWS = [["x", "day", "y"], *([n + 0.125, date(2024, 1, n), n % 2] for n in range(1, 5))]


def workbook(merge=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_the_table_is_found_behind_notes_and_below_a_title(read):
    offset = [["Our survey"], [], *([None, *row] for row in ROWS)]
    dataset = read(workbook(notes=[["Read me"]], data=offset), "book.xlsx")
    assert dataset.features.to_dict("list") == {
        "x": [1.125, 2.125, 3.125, 4.125],
        "day": [45292, 45293, 45294, 45295],
    }
    assert dataset.labels == ["0", "1"]
    assert "The data is on the sheet 'data'." in dataset.summary["read_as"]


def test_a_stored_number_keeps_its_value_beside_text_with_decimal_commas(read):
    rows = [["x", "z", "y"], *([1.234, "0,5", label] for label in "abab")]
    assert read(workbook(data=rows)).features.iloc[0].tolist() == [1.234, 0.5]


def test_a_merged_cell_counts_for_all_its_rows(read):
    rows = [["x", "y"], [1, "a"], [2, None], [3, "b"], [4, "b"]]
    assert read(workbook("B2:B3", data=rows)).target.tolist() == [0, 0, 1, 1]


def test_two_sheets_with_the_target_need_a_choice(read):
    content = workbook(one=ROWS, two=ROWS + ROWS[1:])
    with pytest.raises(InputError, match="'one', 'two' may all hold the table"):
        read(content)
    assert [len(read(content, sheet=sheet)) for sheet in ("ONE", "two", 2)] == [4, 8, 8]
    with pytest.raises(InputError, match="no sheet 'three'"):
        read(content, sheet="three")


def test_a_stray_word_is_located_by_the_sheets_row_number(read):
    with pytest.raises(InputError, match="'high' in row 8, column 'x'"):
        read(workbook(data=[[], [], *ROWS, ["high", date(2024, 2, 1), 1]]))


def test_a_cut_off_workbook_is_refused(read):
    with pytest.raises(InputError, match="damaged"):
        read(workbook(data=ROWS)[:1000])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_on_a_workbook_holds_inside_a_compressed_file_too(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read(pack(workbook(data=ROWS)))


def test_typed_cells_stay_typed_among_text(read):
    rows = [["x", "at", "y"], [1.234, time(6), "a"], ["2,5", time(12), "b"], ["n/a", None, "a"]]
    features = read(workbook(data=rows), decimal=",").features
    assert features[:2].to_dict("list") == {"x": [1.234, 2.5], "at": [0.25, 0.5]}


def test_an_ods_file_reads(read):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        return f'<table:table-cell office:value-type="float" office:value="{value}">'

    end = "</table:table-cell>"
    rows = "".join(
        f"<table:table-row>{end.join(map(cell, row))}{end}</table:table-row>"
        for row in [["x", "y"], [1.234, "a"], [2, "b"], [3, "a"]]
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    assert read(content.getvalue()).features["x"].tolist() == [1.234, 2, 3]
