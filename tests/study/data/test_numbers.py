import numpy as np
import pytest

from pelara.errors import InputError

VALUES = [1234.5, -0.25, 12, 7]


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-.25", "+12", "7e0"],
        ["1234,5", "-0,25", "12", "7"],
        ["1,234.5", "-0.25", "12", "7"],
        ["1.234,5", "-0,25", "12,", "7"],
        ["1\u00a0234,5", "\u22120,25", "\uff11\uff12", " 7 "],
        ["1'234.5", "(0.25)", "12", "7"],
        ["1234.5", "0.25-", "12", "7"],
        ["1234.5 kg", "-0.25 kg", "12 kg", "7 kg"],
        ["$1,234.50", "$-0.25", "$12", "$7"],
        ["$1,234.50", "($0.25)", "$12", "$7"],
        ["R$ 1.234,50", "-R$ 0,25", "R$ 12", "R$ 7"],
        ["CHF 1'234.50", "CHF -0.25", "CHF 12", "CHF 7"],
        ['="1234.5"', "'-0.25", "'12", "7"],
        ["1234,5%", "-0,25%", "12%", "7%"],
    ],
)
def test_numbers_in_any_notation(read_column, cells):
    assert read_column(cells).features["x"].tolist() == VALUES


@pytest.mark.parametrize("empty", ["", "NA", "n/a", "?", "#DIV/0!", "NaN", " - ", r"\N"])
@pytest.mark.parametrize("half", ["0.5", "0,5"])
def test_ways_to_write_an_empty_cell(read_column, empty, half):
    column = read_column([half, empty, "2", "3"]).features["x"]
    np.testing.assert_array_equal(column, [0.5, np.nan, 2, 3])


def test_own_markers_of_empty_cells(read_column):
    column = read_column(["-999.0", "Refused", "2", "-9990"], missing_values=[-999, "refused"])
    np.testing.assert_array_equal(column.features["x"], [np.nan, np.nan, 2, -9990])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "about 3", "4"], "'about 3' in row 4, column 'x' is not a number"),
        (["0", "0", "0", "yes"], "'yes' in row 5"),
        (["1", "2", "3", *["<LOD"] * 5], r"'<LOD' in row 5.*\(5 such cells\)"),
        ([*range(30), *range(30), "many", "many"], "'many' in row 62"),
        (["1", "2", "3", "10²"], "'10²' in row 5"),
        (["1 kg", "2 kg", "3 kg", "4 kg", "500 g"], "'500 g' in row 6.*with 'kg'"),
        (["1.5", "2,5", "3", "4"], "'1.5' in row 2.* but '2,5' in row 3"),
        (["987", "1,234", "3", "4"], "'1,234' in row 3.*decimal"),
        (["1", "inf", "3", "4"], "'inf' in row 3.*infinite"),
    ],
)
def test_a_doubtful_cell_is_named(read_column, cells, message):
    with pytest.raises(InputError, match=message):
        read_column(cells)


def test_three_digits_after_a_mark_are_settled_by_the_file_or_the_user(read):
    text = "x;z;y\n987;{};a\n1.234;1;b\n5;1;a\n6;1;b\n"
    assert read(text.format("0,5")).features["x"][1] == 1234
    assert read(text.format("0.5")).features["x"][1] == 1.234
    with pytest.raises(InputError, match=r"'1\.234' in row 3"):
        read(text.format("2"))
    assert read(text.format("2"), decimal=",").features["x"][1] == 1234
    assert read(text.format("2"), decimal=".").features["x"][1] == 1.234
    with pytest.raises(InputError, match=r"'0\.5' in row 2.*stated"):
        read(text.format("0.5"), decimal=",")


@pytest.mark.parametrize("cells", [["1st", "2nd", "3rd", "3rd"], ["10-19", "20-29", "30+", "30+"]])
def test_words_that_start_with_digits_are_categories(read_column, cells):
    assert read_column(cells).features["x"].tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "4+"] * 3,
        ["113", "PC 17", "347", "349", "A/5 21", "330", "W 66"] * 2,
        ["85123A", "71053", "84406B", "22752", "84029G", "21730", "22633", "22633"],
    ],
    ids=["answers", "codes", "stock codes"],
)
def test_numbers_among_answers_or_codes_are_categories(read_column, cells):
    dataset = read_column(cells)
    assert dataset.features["x"].tolist() == cells
    assert "categories, since" in dataset.summary["changes"][0]


def test_the_digit_groups_of_india(read_column):
    cells = ["₹12,34,567.5", "₹1,00,000", "₹2,500", "₹7"]
    assert read_column(cells).features["x"].tolist() == [1_234_567.5, 100_000, 2500, 7]
