import numpy as np
import pytest

from pelara.errors import InputError
from pelara.study.data.new_rows import read_new_rows

TRAIN = """mass;cost;day;ward;city;y
1,5;1 kg;31/01/2024;1;Bern;a
2,5;2 kg;01/02/2024;2;Rome;b
3,5;3 kg;02/02/2024;1;Bern;a
4,5;4 kg;03/02/2024;2;Rome;b
"""


@pytest.fixture
def read_new(tmp_path):
    def read_new(train, new, **entry):
        (tmp_path / "train").write_text(train)
        (tmp_path / "new").write_text(new)
        return read_new_rows({"path": str(tmp_path / "train"), **entry}, tmp_path / "new")

    return read_new


def test_new_rows_follow_the_rules_of_the_training_file(read_new):
    new = "City;note;ward;day;cost;mass\nROME;007;2.0;03/02/2024;7 kg;1,234\n;;;;;\nOslo;;?;;8;-9\n"
    dataset, rows = read_new(TRAIN, new, target="y", categorical=["ward"], missing_values=[-9])
    assert list(rows.features) == list(dataset.features)
    np.testing.assert_array_equal(
        rows.features[["mass", "cost", "day"]],
        [[1.234, 7, dataset.features["day"][3]], [np.nan] * 3, [np.nan, 8, np.nan]],
    )
    assert rows.features["ward"].cat.codes.tolist() == [1, -1, -1]
    assert rows.features["city"].cat.categories.tolist() == ["Bern", "Rome", "Oslo"]
    assert rows.features["city"].cat.codes.tolist() == [1, -1, 2]
    assert rows.cells.to_csv(sep=";", index=False, lineterminator="\n") == new
    assert rows.changes == ["Column 'city': 'Oslo' did not occur in training."]


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("mass,cost,ward\n1,1,1\n", "^new: .*columns 'day', 'city', but this one has not"),
        ("mass,cost,day,ward,city\nbig,1,01/31/2024,1,Bern\n", "'big' in row 2.*\n'01/31/2024'"),
        ("a,b\n1,2\n", "No row names any of the columns"),
    ],
)
def test_what_does_not_fit_is_named(read_new, new, message):
    with pytest.raises(InputError, match=message):
        read_new(TRAIN, new, target="y")


@pytest.mark.parametrize("new", ["5,6\n", "?,5,6\n", "?,5,6,\n"])
def test_without_a_header_the_target_may_be_absent(read_new, new):
    _, rows = read_new("a,1,2\nb,3,4\na,5,7\nb,1,1\n", new, target=1, header=False)
    assert rows.features.to_dict("list") == {"2": [5], "3": [6]}


def test_without_a_header_an_empty_last_column_shifts_no_other(read_new):
    _, rows = read_new("1,2,a\n3,4,b\n5,7,a\n1,1,b\n", "5,\n", target=3, header=False)
    np.testing.assert_array_equal(rows.features, [[5, np.nan]])
    with pytest.raises(InputError, match="filled up to column 2"):
        read_new("0,1,2\n1,3,4\n0,5,7\n1,1,1\n", "0,5,\n", target=1, header=False)


@pytest.mark.parametrize("width", [4, 2000])
def test_sparse_features_are_matched_by_index(read_new, width):
    rest = " ".join(f"{index}:1" for index in range(3, width))
    _, rows = read_new(f"1 1:1 2:1\n2 {rest}\n1 1:2\n2 2:3\n", "0 2:5\n0 0:9 1:4\n")
    features = rows.features.toarray()[:, :3] if width > 4 else rows.features
    np.testing.assert_array_equal(features, [[0, 5, 0], [4, 0, 0]])


def test_a_new_long_table_has_its_own_cases_and_may_have_new_items(read_new):
    train = "c,i,x,y\n1,bus,1,1\n1,car,2,0\n2,bus,3,0\n2,car,1,1\n"
    _, rows = read_new(train, "i,c,x\nvan,9,1\ncar,9,2\ncar,8,3\n", case="c", item="i", target="y")
    assert (rows.cases.tolist(), rows.items.codes.tolist()) == ([1, 1, 0], [2, 1, 1])


def test_a_sparse_arff_file_needs_every_feature_but_no_class(read_new):
    words = [f"@attribute w{index} real\n" for index in range(1200)]
    train = "".join(words) + "@attribute y {a,b}\n@data\n" + "{0 1,1200 b}\n{1199 1}\n" * 2
    _, rows = read_new(train, "".join(words) + "@data\n{1199 5}")
    assert (rows.features.toarray().tolist(), len(rows.cells)) == ([[0, 5]], 1)
    _, rows = read_new(train, train, target="y")
    assert rows.cells["y"].tolist() == list("baba")
    with pytest.raises(InputError, match="has the column 'w1199', but"):
        read_new(train, "".join(words[:-1]) + "@data\n{0 5}")


def test_rows_of_separators_below_a_long_table_are_no_items(read_new):
    train = "c,i,y\n1,bus,1\n1,car,0\n"
    assert len(read_new(train, train + ",,\n", case="c", item="i", target="y")[1].cells) == 2


@pytest.mark.parametrize(
    ("new", "values"),
    [
        ("x\n1\n\n3\n\n", [1, np.nan, 3]),
        ("who,x\nAda,1\n,\nMean,3\n\n", [1, np.nan, 3]),
        ("who,x,y\nGood,1,\nAverage,3,\n", [1, 3]),
        ("who,x,z\nAda,1,u\nBo,2,v\nTotal,3,\n", [1, 2]),
    ],
)
def test_no_new_row_is_taken_for_a_blank_line_or_a_total(read_new, new, values):
    _, rows = read_new("x,y\n1,a\n2,b\n3,a\n", new, target="y")
    np.testing.assert_array_equal(rows.features["x"], values)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("rate,rate\n1%,2%\n", "Several columns are named 'rate'"),
        ("RATE,Rate\n1%,2%\n", "Several columns are named 'rate'"),
        ("rate\n1%\n0.02\n", "'0.02' in row 3.*lacks the %"),
    ],
)
def test_a_doubtful_new_column_is_refused(read_new, new, message):
    with pytest.raises(InputError, match=message):
        read_new("rate,y\n1%,a\n2%,b\n3%,a\n4%,b\n", new, target="y")


def test_levels_are_found_as_another_program_saves_them(read_new):
    train = "zip,member,code,y\n01234,True,01,a\n90210,False,1,b\n01234,False,001,a\n"
    new = "zip,member,code\n1234,1,1\n90210,0.0,0001\n"
    _, rows = read_new(train, new, target="y", categorical=["zip", "code"])
    assert rows.features.to_numpy().tolist() == [["01234", "True", "1"], ["90210", "False", "0001"]]
    assert rows.changes[0] == "Column 'zip': '1234' read as '01234'."


def test_a_first_row_of_new_levels_is_no_part_of_the_header(read_new):
    usual = "cook,Bern,a\npilot,Rome,b\n" * 10
    _, rows = read_new("job,city,y\n" + usual, "job,city,y\npoet,Oslo,\n" + usual, target="y")
    assert len(rows.cells) == 21


def test_a_new_file_has_the_older_character_set_of_the_training_file(tmp_path):
    train = "x,y\n" + "příliš žluťoučký,a\nkůň,b\nvěk,b\n" * 3
    (tmp_path / "train").write_text(train, "cp1250")
    for encoding in ("cp1250", "utf-8"):
        (tmp_path / "new").write_text("x\nvěk\n", encoding)
        _, rows = read_new_rows({"path": str(tmp_path / "train"), "target": "y"}, tmp_path / "new")
        assert rows.features["x"].tolist() == ["věk"]


def test_the_decimal_mark_carries_over_only_to_a_file_of_the_same_kind(read_new):
    commas, points = "x;z;y\n1,5;1;a\n2;1;b\n3;2;a\n", "x,z,y\n1.5,1,a\n2,1,b\n3,2,a\n"
    assert read_new(commas, "x;z\n1.234;1\n", target="y")[1].features["x"][0] == 1234
    assert read_new(commas, "x,z\n1.234,1\n", target="y")[1].features["x"][0] == 1.234
    for cell in ("1,234", "1.234"):
        with pytest.raises(InputError, match="save both files alike"):
            read_new(points, f"x;z\n{cell};1\n", target="y")


def test_a_header_of_numbers_is_known_from_the_training_file(read_new):
    _, rows = read_new("400,410,y\n" + "1,2,a\n3,4,b\n" * 2, "400,410\n5,6\n", target="y")
    assert rows.features.to_dict("list") == {"400": [5], "410": [6]}
