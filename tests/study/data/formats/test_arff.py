import numpy as np
import pytest
from scipy.sparse import csr_array

from pelara.errors import InputError

HEADER = """% a comment
@RELATION weather
@attribute 'wind speed' REAL
@attribute code{1, 2, 'it\\'s, odd'}
@Attribute play {no,yes}
@data
"""
DENSE = HEADER + "1.5, 1, yes % fine\n?,'it\\'s, odd',no\n\n0,2,yes\n3,1,no\n"
XARFF = """@relation r
@attribute A1 numeric
@attribute L RANKING {L1,L2,L3}
@data
0.5,'L3>L1>L2'
1.5,L2>L1
"""


def test_the_last_attribute_is_the_target_and_nominal_numbers_are_categories(read):
    dataset = read(DENSE, target=None)
    np.testing.assert_array_equal(dataset.features["wind speed"], [1.5, np.nan, 0, 3])
    assert dataset.features["code"].tolist() == ["1", "it's, odd", "2", "1"]
    assert (dataset.labels, dataset.target.tolist()) == (["no", "yes"], [1, 0, 1, 0])


def test_sparse_rows_omit_zeros_and_first_levels(read):
    dataset = read(HEADER + "{0 1.5, 2 yes}\n{1 'it\\'s, odd'}\n{0 ?,1 2,2 yes}\n{}\n", target=None)
    expected = [[1.5, 0, 0], [0, 0, 1], [np.nan, 1, 0], [0, 0, 0]]
    np.testing.assert_array_equal(dataset.features, expected)
    assert dataset.target.tolist() == [1, 0, 1, 0]


def test_wide_sparse_rows_stay_sparse(read):
    words = "".join(f"@attribute w{index} numeric\n" for index in range(2000))
    rows = "{0 b,5 2}\n{2000 1}\n{0 b,5 1}\n{}\n"
    dataset = read(f"@relation r\n@attribute y {{a,b}}\n{words}@data\n{rows}")
    assert isinstance(dataset.features, csr_array)
    assert dataset.features.toarray().tolist() == [[2, 0], [0, 1], [1, 0], [0, 0]]


def test_xarff_holds_orderings_of_its_declared_labels(read):
    dataset = read(XARFF, "data.xarff", target=None)
    np.testing.assert_array_equal(dataset.target, [[2, 3, 1], [2, 1, np.nan]])
    assert (dataset.task, dataset.labels) == ("ranking", ["L1", "L2", "L3"])
    with pytest.raises(InputError, match="format: xarff"):
        read(XARFF, "data.arff", target=None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DENSE + "1,2\n", "Row 12 has 2 values for 3 attributes"),
        (DENSE + "1,3,no\n", "'3' in row 12, column 'code' is not as declared"),
        (DENSE.replace("REAL", "relational"), "Row 3 is no numeric"),
        (HEADER.replace("@data", ""), "no @data line"),
        (HEADER + "{0 x}\n", "'x' in row 7"),
        (HEADER + "{3 1}\n", "Row 7 has index 3"),
        (HEADER + "{0 1\n", "Row 7 is not a sparse row"),
    ],
)
def test_a_bad_line_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, target=None)


def test_declared_levels_stay_as_they_are(read):
    levels = ["hid", "hId", "HID", "NA", "1", "1.0", "?"]
    cells = [f"'{level}'" for level in levels]
    header = "".join(f"@attribute {name} {{{','.join(cells)}}}\n" for name in "xy")
    dataset = read(f"@relation r\n{header}@data\n" + "".join(f"{c},{c}\n" for c in cells))
    assert dataset.labels == dataset.features["x"].tolist() == levels


def test_tabs_weights_and_trailing_comments(read):
    header = "@relation r\n@attribute\tx\treal % in {cm}\n@attribute y\t{a\t'5% b'} % {c}\n"
    header += "@data % x\n"
    for rows in ("1\ta\n2 '5% b' % it's\n3,a,{2.5}\n", "{0 1}\n{0 2,1 '5% b'}\n{0 3}, {2.5} % x\n"):
        dataset = read(header + rows)
        assert (dataset.features["x"].tolist(), dataset.labels) == ([1, 2, 3], ["a", "5% b"])
        assert "instance weights" in dataset.summary["changes"][0]


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("ddMMyyyy", "02012024"),
        ("\"MM/dd/yy 'at' HH\"", "'01/02/24 at 00'"),
        ("", "2024-01-02T00:00:00"),
    ],
)
def test_a_date_has_its_declared_format(read, form, cell):
    content = f"@relation r\n@attribute x date {form}\n@attribute y {{a,b}}\n@data\n{cell},a\n?,b\n"
    np.testing.assert_array_equal(read(content).features["x"], [45293, np.nan])


def test_keel_names_its_inputs_and_output(read):
    dataset = read(
        "@relation r\n@attribute Kind{a, b}\n@attribute N integer[1,9]\n"
        "@attribute Z real [0.0, 1.0]\n"
        "@inputs N\n@outputs Kind\n@data\na, 1, 0.5\nb, <null>, 0.1\n",
        target=None,
    )
    np.testing.assert_array_equal(dataset.features, [[1], [np.nan]])
    assert dataset.labels == ["a", "b"]


def test_a_stray_note_above_and_the_end_mark_of_dos_do_no_harm(read):
    assert len(read("$ a comment with the wrong sign\n" + DENSE + "\x1a", target=None)) == 4
