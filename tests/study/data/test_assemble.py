import pytest

from pelara.errors import InputError

TEXT = "Patient Name,part,x,note,y\nann,10,1,?,a\nAnn,2,2,oops,b\nbo,2.0,3,7,a\ncy,10,4,8,b\n"


def test_groups_folds_and_dropped_columns_are_no_features(read):
    grouped = read(TEXT, group="patient_name", drop=["note", "part"])
    assert grouped.groups.tolist() == [0, 0, 1, 2]
    assert grouped.features.columns.tolist() == ["x"]
    own = read(TEXT, fold_column="part", drop=["note", "patient name", "part"])
    assert (own.folds.tolist(), own.summary["folds"]) == ([1, 0, 0, 1], 2)
    assert own.features.columns.tolist() == ["x"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"drop": ["notes"]}, "`drop` names 'notes'.*Did you mean 'note'"),
        ({"drop": ["y"]}, "named by `target` and by `drop`"),
        ({"group": "note", "missing_values": ["?"]}, "row 2, column 'note' is empty"),
        ({"group": "part", "fold_column": "x"}, "not both"),
        ({"target": None}, "Name the column of classes"),
        ({"text_encoding": "klingon"}, "`text_encoding` is 'klingon'"),
        ({"encoding": "utf-8"}, "A character set is `text_encoding`"),
        ({"sha256": "0" * 64}, "SHA-256"),
    ],
)
def test_mistakes_in_the_entry(read, entry, message):
    with pytest.raises(InputError, match=message):
        read(TEXT, **entry)


@pytest.mark.parametrize("mark", ".,")
def test_a_marker_with_decimals_is_met_however_the_file_writes_it(read_column, mark):
    cells = [cell.replace(".", mark) for cell in ("99.9", "99.90", "99.95", "9.9")]
    values = read_column(cells, missing_values=[99.9]).features["x"]
    assert values.isna().tolist() == [True, True, False, False]


def test_thousands_are_no_marker(read_column):
    values = read_column(["99", "99,000", "1,250.5", "99.00"], missing_values=[99]).features["x"]
    assert values.dropna().tolist() == [99_000, 1250.5]
