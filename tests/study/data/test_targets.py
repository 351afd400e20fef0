import pytest

from pelara.errors import InputError


def table(classes):
    return "x,y\n" + "".join(f"{index % 7},{name}\n" for index, name in enumerate(classes))


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        (["10", "-1", "2.0", "+2"], ["-1", "2", "10"]),
        (["1.1", "1.10", "01", "1"], ["01", "1", "1.1", "1.10"]),
        (["None", "mild", "-", "+"], ["+", "-", "None", "mild"]),
        (["Flu", "Flu", "flu", "cold"], ["Flu", "cold"]),
        (["x²", "x2", "=1+1", "<b>"], ["<b>", "=1+1", "x2", "x²"]),
    ],
)
def test_class_names(read, classes, labels):
    assert sorted(read(table(classes * 3)).labels) == sorted(labels)


def test_numbers_sort_by_value_and_stated_labels_as_stated(read):
    assert read(table([10, -1, 2, -3] * 2)).labels == ["-3", "-1", "2", "10"]
    dataset = read(table(["NA", "a", "A", "eu"]), labels=["NA", "EU", "A", "a"])
    assert dataset.target.tolist() == [0, 3, 2, 1]


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (range(50_000), "50,000 different values in 50,000 rows, like an id"),
        ([n / 7 for n in range(30)], "like an id or a measurement"),
        (list(range(1001)) * 3, "at most 1,000"),
        (["a"] * 4, "only one class"),
        ([""] * 4, "no values"),
        (["EU", "NA", "EU", "NA"], "'NA' in row 3.*missing_values"),
        (["a", "b", "a", "B", "b"], "'B' in row 5.*letter case"),
        ([1, 2, 1, 2, "two"], "'two' in row 6.*numbers"),
        (["healthy", "ill"] * 5 + ["helthy"], "'helthy' in row 12.*misspelling of 'healthy'"),
    ],
)
def test_doubtful_targets_are_refused(read, classes, message):
    with pytest.raises(InputError, match=message):
        read(table(classes))


def test_a_class_outside_the_stated_labels_is_named(read):
    with pytest.raises(InputError, match=r"'c' in row 4.*not among the labels"):
        read(table("abca"), labels=["a", "b"])


def test_the_na_of_r_is_no_class_unless_it_is_declared(read):
    content = table(["ill", "well", "NA"] * 3)
    assert read(content).summary["changes"] == ["Left out rows 4, 7, 10: no class."]
    assert len(read(content, categorical=["y"])) == 9
    assert len(read(content, labels=["ill", "well", "NA"], missing_values=["NA"])) == 9


def test_long_names_that_differ_in_a_word_are_no_misspellings(read):
    classes = ["mixed_cochlear_unk_fixation"] * 6 + ["mixed_cochlear_age_fixation"]
    assert len(read(table(classes)).labels) == 2
