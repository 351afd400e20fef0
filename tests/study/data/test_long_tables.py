import numpy as np
import pytest

from pelara.errors import InputError
from pelara.study.data.contests import read_contests
from pelara.study.data.dataset import Dataset

LONG = """trip,mode,price,who,y
t2,car,9,5,{}
t1,bus,2,7,{}
t2,bus,3,5,{}
t1,car,8,7,{}
t1,van,7,7,{}
"""
KEYS = {"case": "trip", "item": "mode"}
VOTES = "l,r,w,field\nAda,Bo,{},no\nBo,Cy,{},yes\nCy,Ada,{},no\n"
SIDES = {"left": "l", "right": "r", "winner": "w"}
PREFLIB = """# DATA TYPE: toi
# NUMBER VOTERS: 6
# ALTERNATIVE NAME 1: Red: dark
# ALTERNATIVE NAME 2: red
# ALTERNATIVE NAME 3: NA
3: 2, {1, 3}
2: 3,1
1: 2
"""


@pytest.fixture
def contests(tmp_path):
    def contests(text, name="data.csv", **entry):
        (tmp_path / name).write_text(text)
        return read_contests({"path": str(tmp_path / name), **entry})

    return contests


@pytest.mark.parametrize(
    ("cells", "encoding", "positions"),
    [
        ("1,0,0,1,0", None, [1, 2, 2, 1, 2]),
        ("TRUE,no,FALSE,Yes,no", None, [1, 2, 2, 1, 2]),
        ("x,,,x,", None, [1, 2, 2, 1, 2]),
        ("1,5,2,,3", None, [1, 2, 2, np.nan, 1]),
        ("0,4,7,4,1", "scores", [2, 1, 1, 1, 2]),
        ("0,4,7,4,1", "costs", [1, 2, 2, 2, 1]),
    ],
)
def test_a_long_table_gives_positions_within_cases(read, tmp_path, cells, encoding, positions):
    read(LONG.format(*cells.split(",")), **KEYS, encoding=encoding).save(tmp_path / "stored")
    dataset = Dataset.load(tmp_path / "stored")
    np.testing.assert_array_equal(dataset.target, positions)
    assert dataset.cases.tolist() == dataset.groups.tolist() == [1, 0, 1, 0, 0]
    assert [dataset.labels[item] for item in dataset.items] == ["car", "bus", "bus", "car", "van"]
    assert (dataset.task, list(dataset.features)) == ("items", ["price", "who"])


def test_a_long_table_needs_no_features(read, tmp_path):
    read(LONG.format(*"10010"), **KEYS, group="who", drop=["price"]).save(tmp_path / "stored")
    dataset = Dataset.load(tmp_path / "stored")
    assert (dataset.features.shape, dataset.groups.tolist()) == ((5, 0), [0, 1, 0, 1, 1])


@pytest.mark.parametrize(
    ("content", "entry", "message"),
    [
        (LONG.format(*"10000"), {}, "case 't1' in row 3.* no chosen item"),
        (LONG.format(*"10010").replace("van", "bus"), {}, "'bus' in row 6.* second time"),
        (LONG.format(*"12021"), {}, "'0' in row 4.*unranked_values"),
        (LONG.format(*"10010"), {"group": "price"}, "row 4, column 'price' differs"),
        (LONG.format(*"10010"), {"item": None}, "`case` needs `item`"),
    ],
)
def test_a_faulty_case_is_named(read, content, entry, message):
    with pytest.raises(InputError, match=message):
        read(content, **KEYS | entry)


@pytest.mark.parametrize(
    "cells",
    ["left,right,tie", "Ada,cy,draw", "model_a,model_b,tie (bothbad)", "H,A,D", "1,0,0.5", "1,2,X"],
)
def test_votes_in_the_usual_words(contests, cells):
    votes = contests(VOTES.format(*cells.split(",")), **SIDES)
    assert votes.X.to_dict("list") == {
        "case": [0, 0, 1, 1, 2, 2],
        "item": ["Ada", "Bo", "Bo", "Cy", "Cy", "Ada"],
    }
    assert (votes.y.tolist(), votes.weights) == ([1, 2, 2, 1, 1, 1], None)


@pytest.mark.parametrize("cells", ["Ada,Ada,Cy", "a,a,a", "1,2,0"])
def test_a_result_that_names_no_side_is_refused(contests, cells):
    with pytest.raises(InputError, match="names neither side"):
        contests(VOTES.format(*cells.split(",")), **SIDES)


def test_matches_with_scores_get_a_home_side(read):
    content = VOTES.replace(",w,", ",a,b,").format("2,1", "0,10", "3,3") + "Bo,Cy,NA,NA,no\n"
    dataset = read(content, target=None, left="l", right="r", winner=["a", "b"], neutral="field")
    assert dataset.target.tolist() == [1, 2, 2, 1, 1, 1]
    assert dataset.features.to_dict("list") == {"is_left": [1, 0, 0, 0, 1, 0]}
    assert dataset.summary["changes"] == ["Left out row 5: no result."]


def test_the_side_is_no_feature_where_winners_come_first(read):
    dataset = read("l,r\nAda,Bo\nCy,Ada\n", target=None, **SIDES | {"winner": "l"})
    assert (dataset.target.tolist(), list(dataset.features)) == ([1, 2, 1, 2], [])


def test_rankings_without_features_are_for_the_leaderboard(read, contests):
    with pytest.raises(InputError, match="pelara leaderboard"):
        read("r\na>b\nb>c>a\n", ranking="r")
    result = contests("r,n,remark\nb>a,4,1\nb>c=a,2,oops\n", ranking="r", count="n")
    assert (result.X["item"].tolist(), result.y.tolist()) == (list("ababc"), [2, 1, 2, 1, 2])
    assert result.weights.tolist() == [4, 4, 2, 2, 2]
    with pytest.raises(InputError, match="Say what the file holds"):
        contests("r\nb>a\n")


def test_preflib_orders_keep_their_counts(read, contests):
    result = contests(PREFLIB, "vote.toi")
    assert result.X["item"].tolist() == ["red", "Red: dark", "NA", "NA", "Red: dark"]
    assert (result.y.tolist(), result.weights.tolist()) == ([1, 2, 2, 1, 2], [3, 3, 3, 2, 2])
    assert contests(PREFLIB, "vote.toi", unranked="last").y.tolist() == [1, 2, 2, 1, 2, 3, 1, 2, 2]
    assert np.bincount(read(PREFLIB, "vote.toi", target=None).cases).tolist() == [3, 3, 3, 2, 2, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1: 2\n", "", "6 voters, but the orders 5"),
        ("3,1", "4,1", "Row 7 has the alternative 4"),
        ("3,1", "3,3", "row 7.* second time"),
        ("3}", "3", "Row 6 is no order"),
    ],
)
def test_a_faulty_preflib_file_is_refused(contests, old, new, message):
    with pytest.raises(InputError, match=message):
        contests(PREFLIB.replace(old, new), "vote.toi")


def test_a_leaderboard_gets_groups_and_the_home_side(contests):
    content = VOTES.format("left", "right", "tie")
    assert contests(content, **SIDES, group="field").groups.tolist() == [0, 0, 1, 1, 0, 0]
    assert contests(content, **SIDES, neutral="field").X["is_left"].tolist() == [1, 0, 0, 0, 1, 0]


def test_votes_that_nobody_cast_bring_in_no_item(tmp_path):
    (path := tmp_path / "votes.csv").write_text("a,b,w,n\nx,y,x,70\nx,y,y,30\nx,z,z,0\n")
    entry = {"path": str(path), "left": "a", "right": "b", "winner": "w", "count": "n"}
    assert read_contests(entry).X["item"].cat.categories.tolist() == ["x", "y"]

    path.write_text("a,b,w,n\nx,y,x,70\nx,,x,30\ny,x,y,5\n")
    with pytest.raises(InputError, match="column 'b'"):
        read_contests(entry)


def test_the_weights_of_an_arff_file_count_on_a_leaderboard(read, contests):
    content = "".join(f"@attribute {name} {{x,y}}\n" for name in "lrw") + "@data\n"
    content += "x,y,x,{2.5}\nx,y,y\n"
    assert contests(content, **SIDES).weights.tolist() == [2.5, 2.5, 1, 1]
    with pytest.raises(InputError, match="as `count`"):
        read(content, target=None, **SIDES)
