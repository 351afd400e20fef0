import numpy as np
import pytest
from numpy import nan

from pelara.errors import InputError

THREE = ["tea", "coffee", "juice"]


def one_column(*cells):
    return "x\tr\n" + "".join(f"{index}\t{cell}\n" for index, cell in enumerate(cells))


def three_columns(*rows):
    return "x,tea,coffee,juice\n" + "".join(f"{index},{row}\n" for index, row in enumerate(rows))


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("positions", [2, 3, 1]), ("orderings", [3, 1, 2]), ("scores", [2, 1, 3])],
)
def test_the_same_cells_mean_what_the_user_states(read, encoding, expected):
    spread = read(three_columns("2,3,1", "1,2,3"), ranking=THREE, encoding=encoding)
    listed = read(one_column("[2, 3, 1]", "1,2,3"), ranking="r", encoding=encoding)
    assert spread.target[0].tolist() == listed.target[0].tolist() == expected


def test_the_encoding_is_never_guessed(read):
    with pytest.raises(InputError, match="needs an `encoding`"):
        read(three_columns("2,3,1"), ranking=THREE)
    with pytest.raises(InputError, match="state their `encoding`"):
        read(one_column("2,3,1", "1,2,3"), ranking="r", unranked="last")


def test_text_with_ties_gaps_and_another_spelling(read):
    cells = ("tea > coffee = juice", "", "juice>Tea", "coffee>tea>juice")
    dataset = read(one_column(*cells), ranking="r")
    assert dataset.labels == ["coffee", "juice", "tea"]
    np.testing.assert_array_equal(dataset.target, [[2, 2, 1], [nan, 1, 2], [1, 3, 2]])
    assert dataset.summary["rankings"] == {"incomplete": 1, "tied": 1}
    assert dataset.summary["left_out"] == ["Row 3: no ranking."]


@pytest.mark.parametrize("labels", [None, list("abcd")])
def test_adjacent_letters_are_tied(read, labels):
    dataset = read(one_column("d>abc", "ab>c>d", "a>b>c>d"), ranking="r", labels=labels)
    assert dataset.target.tolist() == [[2, 2, 2, 1], [1, 1, 2, 3], [1, 2, 3, 4]]


def test_unranked_labels_are_unobserved_unless_they_are_last(read):
    content = one_column("tea;juice;", "coffee;")
    entry = {"ranking": "r", "encoding": "orderings", "labels": THREE}
    np.testing.assert_array_equal(read(content, **entry).target, [[1, nan, 2], [nan, 1, nan]])
    assert read(content, **entry, unranked="last").target.tolist() == [[1, 3, 2], [2, 1, 2]]


def test_positions_may_have_gaps_halves_and_empty_cells(read):
    content = three_columns("1.5,1.5,3", "10,NA,20")
    dataset = read(content, ranking=THREE, encoding="positions")
    np.testing.assert_array_equal(dataset.target, [[1, 1, 2], [1, nan, 2]])


def test_zero_is_a_position_only_if_all_rows_count_from_it(read):
    entry = {"ranking": THREE, "encoding": "positions"}
    assert read(three_columns("0,1,2", "2,0,1"), **entry).target[1].tolist() == [3, 1, 2]
    for first in ("1,2,3", "0,1,0"):
        with pytest.raises(InputError, match=r"'0' in row .* is not a position.*unranked_values"):
            read(three_columns(first, "2,1,0"), **entry)


@pytest.mark.parametrize("encoding", ["positions", "orderings"])
def test_zero_may_be_declared_unranked_while_features_keep_theirs(read, encoding):
    content, entry = three_columns("1,2,3", "2,1,0"), {"ranking": THREE, "encoding": encoding}
    with pytest.raises(InputError, match="unranked_values"):
        read(content, **entry)
    dataset = read(content, **entry, unranked_values=[0])
    np.testing.assert_array_equal(dataset.target, [[1, 2, 3], [2, 1, nan]])
    assert dataset.features["x"].tolist() == [0, 1]


def test_costs_are_kept_beside_their_ranking(read):
    dataset = read(three_columns("0,600,600", "2.5,,0.1"), ranking=THREE, encoding="costs")
    np.testing.assert_array_equal(dataset.target, [[1, 2, 2], [2, nan, 1]])
    np.testing.assert_array_equal(dataset.costs, [[0, 600, 600], [2.5, nan, 0.1]])


def test_a_label_may_contain_a_sign(read):
    content = one_column("knn(k=1) > svm = knn(k=5)", "svm>knn(k=5)>knn(k=1)")
    assert read(content, ranking="r").labels == ["knn(k=1)", "knn(k=5)", "svm"]
    content = one_column("k=1 > k=5 > >50", "k=5=>50>k=1")
    dataset = read(content, ranking="r", labels=["k=1", "k=5", ">50"])
    assert dataset.target.tolist() == [[1, 2, 3], [2, 1, 1]]
    with pytest.raises(InputError, match=r"'C=O' in row .* one label or a tie"):
        read(one_column("C=O > CCN", "CCN > C=O"), ranking="r")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("tea>coffee>tea", "Column 'r': Row 7 names a label twice"),
        ("tea>>coffee", "Row 7 lacks a label"),
        ("tea>cofee", "'cofee' in row 7.*misspelling"),
        ("no idea", "row 7.*would make 'no idea' a label"),
        ("juice>tea, coffee", "[Rr]ow 7.*would make 'tea, coffee' a label"),
    ],
)
def test_a_cell_that_is_no_ranking_is_named(read, cell, message):
    with pytest.raises(InputError, match=message):
        read(one_column(*["tea>coffee>juice"] * 5, cell), ranking="r")


def test_a_repeated_label_in_an_ordering_is_named(read):
    with pytest.raises(InputError, match="Row 3 lists a label twice"):
        read(three_columns("a,b,c", "a,b,a"), ranking=THREE, encoding="orderings")


def test_too_many_labels(read):
    with pytest.raises(InputError, match="1,001 labels, and the limit is 1,000"):
        read(one_column(">".join(f"L{n}" for n in range(1001))), ranking="r")


def test_a_remark_on_a_label_makes_no_new_label(read):
    rankings = ["tea>juice", "juice>tea", "juice=tea", "juice>tea (if hot)"]
    content = "x,r\n" + "".join(f"{x},{text}\n" for x, text in enumerate(rankings))
    with pytest.raises(InputError, match=r"row 5.* would make 'tea \(if hot\)' a label"):
        read(content, ranking="r")
    assert len(read(content, ranking="r", labels=["tea", "juice", "tea (if hot)"]).labels) == 3


@pytest.mark.parametrize("rare", [["juice>tea (green)"] * 2, ["tea>juice>tea (green)"]])
def test_a_longer_name_is_a_label_if_it_recurs_or_meets_the_shorter(read, rare):
    rankings = ["tea>juice", "juice>tea", "juice=tea", *rare]
    content = "x,r\n" + "".join(f"{x},{text}\n" for x, text in enumerate(rankings))
    assert set(read(content, ranking="r").labels) == {"tea", "juice", "tea (green)"}


@pytest.mark.parametrize(
    ("form", "encoding"),
    [
        *((form, "orderings") for form in ("{};{}", "{{{},{}}}", 'c("{}", "{}")', "('{}', '{}')")),
        ('"{}\n{}"', "orderings"),
        ("{} / {}", "orderings"),
        ("{} -> {}", None),
    ],
)
def test_brackets_and_arrows_are_no_part_of_a_label(read, form, encoding):
    labels = ["juice", "tea (hot)"]
    content = one_column(form.format(*labels), form.format(*labels[::-1]))
    dataset = read(content, ranking="r", encoding=encoding)
    assert (dataset.labels, dataset.target.tolist()) == (labels, [[1, 2], [2, 1]])


def test_a_label_may_end_in_a_minus(read):
    assert read(one_column("A->B+", "B+>A-"), ranking="r").labels == ["A-", "B+"]


@pytest.mark.parametrize("cell", ["1;2=3", "1;{2;3}"])
def test_a_tie_in_a_list_makes_no_label(read, cell):
    with pytest.raises(InputError, match=r"in row 4 would make .* a label"):
        read(one_column("1;2;3", "3;2;1", cell, cell), ranking="r", encoding="orderings")


@pytest.mark.parametrize("cells", [("{1,2},3", "3,{1,2}"), ("[x];[y]", "[y];[x]")])
def test_a_list_is_never_split_inside_brackets(read, cells):
    with pytest.raises(InputError, match=r"would make '[\[{].' a label"):
        read(one_column(*cells), ranking="r", encoding="orderings")


def test_a_label_that_meets_its_words_is_no_tie_of_them(read):
    content = one_column("milk tea;tea;milk", "tea;milk;milk tea")
    assert read(content, ranking="r", encoding="orderings").labels == ["milk", "milk tea", "tea"]
