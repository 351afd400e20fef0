import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from pelara.errors import InputError
from pelara.rankings import from_matches, from_rankings, from_strings, from_wide

TRIPS = pd.DataFrame(
    {
        "mode": ["car", "bus", "car"],
        "price.bus": [1, 2, 3],
        "price.car": [4, 5, 6],
        "price.ferry": [7, 8, 9],
        "age": [30, 40, 50],
    },
    index=[7, 7, 2],
)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize("names", [["b", "c", "a"], [20, 30, 10]])
def test_matches_from_any_container(form, names):
    b, c, a = names
    X, y = from_matches(form([b, c, b]), form([a, b, c]), form([1.0, 0.5, 0.0]))
    assert X["case"].tolist() == [0, 0, 1, 1, 2, 2]
    assert X["item"].tolist() == [b, a, c, b, b, c]
    assert y.tolist() == [1, 2, 1, 1, 2, 1]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_a_wide_table_keeps_an_item_that_nobody_chose(form):
    X, y = from_wide(form(TRIPS), "mode")
    assert list(X) == ["case", "item", "price", "age"]
    assert X["item"].tolist() == ["bus", "car", "ferry"] * 3
    assert X["price"].tolist() == [1, 4, 7, 2, 5, 8, 3, 6, 9]
    assert X[y].to_numpy().tolist() == [[0, "car", 4, 30], [1, "bus", 2, 40], [2, "car", 6, 50]]
    assert "mode" in TRIPS


def test_numbered_offers_beyond_nine_and_choices_as_floats():
    table = pd.DataFrame({f"p{i}": [i] * 12 for i in range(1, 13)}).assign(y=np.arange(1.0, 13))
    for rows in (table, table[:2]):
        X, y = from_wide(rows, "y", sep="")
        assert list(X) == ["case", "item", "p"]
        assert_array_equal(X["p"][y], rows["y"])


def test_positions_per_item_and_items_not_on_offer():
    table = pd.DataFrame({"r_a": [2, 1], "r_b": [1, 2], "r_c": [3, 3], "av_b": 1, "av_c": [1, 0]})
    X, y = from_wide(table, "r", sep="_", available="av")
    assert X.to_dict("list") == {"case": [0, 0, 0, 1, 1], "item": list("abcab")}
    assert y.tolist() == [2, 1, 3, 1, 2]


def test_texts_and_positions_give_the_same_rows():
    texts, ages = ["tea>soup=pie", None, "pie>tea"], pd.DataFrame({"age": [5, 6, 7]})
    expected = [[0, "pie", 5, 2], [0, "soup", 5, 2], [0, "tea", 5, 1], [2, "pie", 7, 1]]
    for Y in (texts, from_strings(texts), pl.from_pandas(from_strings(texts))):
        X, y = from_rankings(Y, ages)
        assert sorted(X.assign(y=y).to_numpy().tolist()) == [*expected, [2, "tea", 7, 2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_matches(["a", "b"], ["b", "b"], [1, 1]), "row 1, 'b' is on both sides"),
        (lambda: from_matches(["a", None], ["b", "b"], [1, 1]), "Row 1 lacks"),
        (lambda: from_matches(["a", "a"], ["b", "b"], [1, 2]), "row 1 is 2"),
        (lambda: from_matches(["a"], ["b"], ["left"]), "row 0 is 'left'"),
        (lambda: from_matches(["a"], ["b"], [1, 0]), "2 outcomes"),
        (lambda: from_wide(TRIPS, "mode", sep="_"), "price_ITEM"),
        (lambda: from_wide(TRIPS, "choice"), "choice.ITEM"),
        (lambda: from_wide(TRIPS, "mode", ["bus", "ferry"]), "names 'car'"),
        (lambda: from_wide(TRIPS.assign(case=1), "mode"), "Rename"),
        (
            lambda: from_wide(TRIPS.assign(**{"av.bus": 0, "av.car": 1}), "mode", available="av"),
            "row 1 was not available",
        ),
        (lambda: from_rankings(["a>b", "b>a>b"]), "Row 1 names a label twice"),
        (lambda: from_rankings(["a>b"], [[1], [2]]), "2 rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_real_wide_tables_equal_their_long_forms(mirror):
    for name, target, sep, feature in (
        ("fishing", "mode", ".", "price"),
        ("electricity", "choice", "", "pf"),
    ):
        X, y = from_wide(pd.read_csv(mirror / f"preferences/{name}.csv"), target, sep=sep)
        long = pd.read_csv(mirror / f"preferences/{name}_long.csv")
        assert len(X) == len(long)
        assert X[feature][y].to_numpy() == pytest.approx(long[feature][long["choice"] == 1])


@pytest.mark.parametrize(
    ("left", "right", "features", "message"),
    [
        ([1, 2], ["2", "3"], None, "item 2 is both a number and text"),
        (["a", ""], ["b", "c"], None, "Row 1 lacks the name"),
        (pd.DataFrame({"side": ["a", "b"]}), ["b", "c"], None, "one column of item names"),
        (["a", "b"], ["b", "c"], {"home": pd.Series([1, 0])}, "'home' needs a pair"),
        (["a", "b"], ["b", "c"], {"home": ([1, 2, 3], 0)}, "each of the 2 matches"),
    ],
)
def test_matches_that_could_be_misread_are_refused(left, right, features, message):
    with pytest.raises(InputError, match=message):
        from_matches(left, right, [1, 0], features)


def test_availability_as_text_is_read_or_refused():
    def offered(ferry):
        flags = {"on.bus": 1, "on.car": True, "on.ferry": ferry}
        return from_wide(TRIPS.assign(**flags), "mode", available="on")[0]

    assert offered(["0", "1", "0"]).query("item == 'ferry'")["case"].tolist() == [1]
    with pytest.raises(InputError, match="and not 'no'"):
        offered("no")


def test_wide_columns_are_neither_overwritten_nor_turned_into_objects():
    with pytest.raises(InputError, match="'price' is both a column and the stem"):
        from_wide(TRIPS.assign(price=0), "mode")
    X, _ = from_wide(TRIPS.assign(**{"price.bus": pd.array([1, None, 3])}), "mode")
    assert X["price"].dtype == float
    assert_array_equal(X["price"][:4], [1, 4, 7, np.nan])


def test_a_flagged_choice_must_be_available():
    table = pd.DataFrame({"took.a": [1], "took.b": [0], "on.a": [0], "on.b": [1]})
    with pytest.raises(InputError, match="row 0 was not available"):
        from_wide(table, "took", available="on")
