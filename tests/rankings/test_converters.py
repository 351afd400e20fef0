import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import rankdata

from pelara import rankings as r
from pelara.errors import InputError

nan = np.nan
ROUND_TRIPS = {
    "orderings": lambda Y: r.from_orderings(r.to_orderings(Y), getattr(Y, "columns", None)),
    "strings": lambda Y: r.from_strings(r.to_strings(Y), getattr(Y, "columns", None)),
    "scores": lambda Y: r.from_scores(r.to_scores(Y)),
    "comparisons": lambda Y: r.from_comparisons(r.to_comparisons(Y), getattr(Y, "columns", None)),
    "top-k": lambda Y: r.from_top_k(r.to_top_k(Y, 2), getattr(Y, "columns", 3)),
}


@pytest.mark.parametrize("form", ROUND_TRIPS)
def test_a_ranking_that_is_not_its_own_inverse_survives(form):
    assert_array_equal(ROUND_TRIPS[form]([[2, 3, 1]]), [[2, 3, 1]])
    named = pd.DataFrame([[2.0, 3.0, 1.0]], columns=["tea", "coffee", "juice"])
    pd.testing.assert_frame_equal(ROUND_TRIPS[form](named), named)


def test_orderings_are_not_positions():
    assert_array_equal(r.to_orderings([[2, 3, 1]]), [[2, 0, 1]])
    assert_array_equal(r.from_orderings([[2, 3, 1]]), [[3, 1, 2]])
    assert_array_equal(r.to_orderings(r.from_orderings([[2, 3, 1]])), [[2, 3, 1]])


@pytest.mark.parametrize("form", ["strings", "scores", "comparisons"])
def test_ties_and_unobserved_labels_survive(form, rng):
    Y = np.where(rng.random((200, 6)) < 0.3, nan, rng.integers(4, size=(200, 6)))
    Y = r.dense_positions(pd.DataFrame(Y, columns=list("uvwxyz")))
    Y = Y[Y.max(axis=1) > 1].reset_index(drop=True)
    pd.testing.assert_frame_equal(ROUND_TRIPS[form](Y), Y)


@pytest.mark.parametrize("n_labels", [2, 7, 300])
def test_ranking_agrees_with_scipy(n_labels, rng):
    values = np.where(rng.random((50, n_labels)) < 0.2, nan, rng.integers(9, size=(50, n_labels)))
    values[0] = 1
    dense = rankdata(values, "dense", axis=1, nan_policy="omit")
    assert_array_equal(r.dense_positions(values), dense)
    assert_array_equal(r.from_scores(-values), dense)
    ordinal = rankdata(values, "ordinal", axis=1, nan_policy="omit")
    assert_array_equal(r.from_scores(-values, break_ties=True), ordinal)


def test_only_the_order_of_positions_matters():
    Y = [[20, 30, -1], [0.5, nan, 0.25], [1, 3, nan], [nan, nan, nan]]
    assert r.to_orderings(Y).tolist() == [[2, 0, 1], [2, 0, None], [0, 1, None], [None] * 3]


def test_unlisted_labels_are_unobserved_in_orderings_and_last_in_top_k_lists():
    lists = [["b", "a"], ["d"], []]
    unobserved = [[2, 1, nan, nan], [nan, nan, nan, 1], [nan] * 4]
    assert_array_equal(r.from_orderings(lists, "abcd"), unobserved)
    assert_array_equal(r.from_top_k(lists, "abcd"), [[2, 1, 3, 3], [2, 2, 2, 1], [nan] * 4])


def test_classes_keep_their_names_and_rows():
    y = pd.Series(["dog", "cat", "emu"], index=[7, 8, 9])
    Y = r.from_classes(y)
    assert Y.loc[7].to_dict() == {"cat": 2, "dog": 1, "emu": 2}
    assert r.to_classes(Y).tolist() == y.tolist()


def test_nullable_columns_are_read():
    Y = pd.DataFrame({"a": [1, None], "b": [2, 1]}, dtype="Int64")
    assert_array_equal(r.check_rankings(Y), [[1, 2], [nan, 1]])


@pytest.mark.parametrize(
    ("texts", "labels", "columns", "positions"),
    [
        ([" tea > milk = juice"], None, ["juice", "milk", "tea"], [[2, 2, 1]]),
        (["c>ab", "a>b>c"], None, list("abc"), [[2, 2, 1], [1, 2, 3]]),
        (["ab>c"], list("cbad"), list("cbad"), [[2, 1, 1, nan]]),
        (["cat>dog", "dog>cat"], None, ["cat", "dog"], [[1, 2], [2, 1]]),
        (["A>B", "AB>A"], ["A", "B", "AB"], ["A", "B", "AB"], [[1, 2, nan], [2, nan, 1]]),
        (["Bath, UK>Rome"], None, ["Bath, UK", "Rome"], [[1, 2]]),
        (["L10>L2", None], None, ["L2", "L10"], [[2, 1], [nan, nan]]),
    ],
)
def test_strings(texts, labels, columns, positions):
    Y = r.from_strings(texts, labels)
    assert list(Y.columns) == columns
    assert_array_equal(Y, positions)


def test_comparisons_imply_what_follows_from_them():
    rows = [[("b", "c"), ("a", "b")], ("c", "a"), [("a", "b"), ("a", "c")], []]
    assert_array_equal(r.from_comparisons(rows), [[1, 2, 3], [2, nan, 1], [1, 2, 2], [nan] * 3])
    assert_array_equal(r.from_comparisons(np.array([[2, 0]]), 3), [[2, nan, 1]])


def test_comparisons_are_a_ranking_exactly_if_their_closure_is(rng):
    for _ in range(300):
        pairs = rng.integers(4, size=(rng.integers(1, 6), 2))
        beats = np.zeros((4, 4), bool)
        beats[tuple(pairs.T)] = True
        for _ in range(2):
            beats |= beats @ beats
        wins = np.where(np.isin(range(4), pairs), beats.sum(axis=1), nan)
        if (beats == (wins[:, None] > wins)).all():
            assert_array_equal(r.from_comparisons([pairs.tolist()], 4), r.from_scores([wins]))
        else:
            with pytest.raises(InputError, match="cycle" if beats.trace() else "not one ranking"):
                r.from_comparisons([pairs.tolist()], 4)


@pytest.mark.parametrize("convert", [r.from_orderings, r.from_top_k, r.from_comparisons])
def test_no_rows_give_no_rankings(convert):
    assert convert([], 3).shape == (0, 3)


def test_pairwise_preferences():
    expected = [[0, -1, 0, 0], [1, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 0]]
    assert_array_equal(r.pairwise_preferences([[2, 1, 2, nan]]), [expected])


@pytest.mark.parametrize(
    ("convert", "value", "message"),
    [
        (r.check_rankings, [[1, 2], [1, np.inf]], "row 1 has an infinite"),
        (r.check_rankings, [[1, 2], [1, "two"]], "row 1 has 'two'"),
        (r.check_rankings, [[1, 2], [1, 2, 3]], "row 1 has 3 entries"),
        (r.check_rankings, [[True, False]], "bool"),
        (r.check_rankings, [0, 1, 2], "from_classes"),
        (r.from_orderings, [[0, 1], [1, 1]], "Row 1 lists a label twice"),
        (r.from_orderings, ["a>b"], "Row 0 .* not a list"),
        (lambda rows: r.from_orderings(rows, 2), [[0, 1], [1, 2]], "Row 1 lists 2"),
        (r.to_orderings, [[1, 2, 3], [1, 2, 2]], "Row 1 has tied"),
        (r.to_classes, [[1, 2, 2], [1, 1, 2]], "Row 1 has tied"),
        (r.to_classes, [[1, 2, 2], [1, 2, nan]], "row 1 is unknown"),
        (r.from_strings, ["a>b", "a>b", "a>b>a"], "Row 2 names a label twice: 'a>b>a'"),
        (r.from_strings, ["a>b", "a>>b"], "Row 1 lacks a label"),
        (r.from_strings, ["a,b,c", "b,a,c"], "Row 0 would make 'a,b,c' a label"),
        (r.from_strings, ["a>b", "b < a"], "Row 1 would make 'b < a' a label"),
        (r.from_strings, ["A>B", "AB>O"], "'AB' may be one label or a tie"),
        (r.to_strings, pd.DataFrame([[1, 2]], columns=["a>b", "c"]), "could not be read back"),
        (r.from_comparisons, [[(0, 1)], [(0, 1), (1, 2), (2, 0)]], "row 1 form a cycle"),
        (lambda rows: r.from_comparisons(rows, 2), [(0, 1), [], (1, 5)], "Row 2 names 5"),
        (r.from_comparisons, [[(0, 1), (2, 3)]], "row 0 are not one ranking"),
    ],
)
def test_errors_name_the_row_and_cause(convert, value, message):
    with pytest.raises(InputError, match=message):
        convert(value)


def test_blank_and_masked_cells_are_unobserved():
    expected = [[1, 2, nan], [2, 1, 3]]
    assert_array_equal(r.from_orderings(np.array([["a", "b", ""], ["b", "a", "c"]])), expected)
    assert_array_equal(r.check_rankings(np.ma.masked_equal([[1, 2, 0], [2, 1, 3]], 0)), expected)


@pytest.mark.parametrize("convert", [r.to_orderings, r.to_strings, r.to_comparisons])
def test_labels_in_another_order_do_not_rename_a_frames_columns(convert):
    Y = pd.DataFrame({"b": [1], "a": [2]})
    assert_array_equal(convert(Y, labels=["a", "b"]), convert(Y))
    assert_array_equal(convert(Y, labels=["x", "y"]), convert([[1, 2]], labels=["x", "y"]))


def test_sparse_rankings_of_many_labels_give_just_their_pairs():
    Y = np.full((2, 50_000), np.nan)
    Y[0, [7, 9, 49_999]] = 2, 2, 1
    assert r.to_comparisons(Y) == [[(49_999, 7), (49_999, 9)], []]


@pytest.mark.parametrize(
    "texts",
    [
        ["a≻b≻c", "b≻a≻c"],
        ["茶\uff1e水", "水\uff1e茶"],
        ["a>b~c", "c>a>b"],
        ["tea -> pie", "pie -> tea"],
        ["tea->pie->soup", "pie->tea"],
    ],
)
def test_other_signs_of_order_do_not_become_parts_of_labels(texts):
    with pytest.raises(InputError, match="Write rankings as"):
        r.from_strings(texts)


def test_a_label_may_end_in_a_hyphen():
    assert list(r.from_strings(["O->A+>B-", "A+>O-"])) == ["A+", "B-", "O-"]
