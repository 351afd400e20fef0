import pytest

from pelara.errors import InputError


def test_spellings_of_a_word_merge_and_the_summary_says_so(read_column):
    dataset = read_column(["Paris", "Paris", "PARIS", "Paris.", "Bern", "\uff22ern"])
    assert dataset.features["x"].tolist() == ["Paris"] * 4 + ["Bern"] * 2
    assert "'PARIS', 'Paris.' read as 'Paris'" in dataset.summary["changes"][0]


@pytest.mark.parametrize("codes", ["AA Aa aa AA", "had hAd hed HED", "c1ccoc1 C1CCOC1 O O"])
def test_letter_case_may_be_the_meaning_of_a_code(read_column, codes):
    dataset = read_column(codes.split())
    assert dataset.features["x"].tolist() == codes.split()
    assert "kept apart" in dataset.summary["changes"][0]


def test_declared_categories_are_neither_merged_nor_emptied(read_column):
    cells = ["Paris", "PARIS", "Paris.", "NA", "?", "1", "1.0"]
    dataset = read_column(cells, categorical=["x"])
    assert (dataset.features["x"].tolist(), dataset.summary["changes"]) == (cells, [])


def test_a_question_mark_and_the_na_of_r_are_empty_cells(read_column):
    dataset = read_column(["Na", "?", "NA", "None", "Na"])
    assert dataset.features["x"].cat.codes.tolist() == [0, -1, -1, 1, 0]
    assert dataset.summary["changes"] == ["Column 'x': '?', 'NA' read as empty."]


@pytest.mark.parametrize("name", ["", "rownames", "Unnamed: 0", "index", "X"])
def test_a_saved_index_is_no_feature_even_where_it_repeats(read, name):
    rows = [f"{row % 20},{row % 7},{'ab'[row % 20 > 9]}" for row in range(60)]
    dataset = read("\n".join([f"{name},x,y", *rows]))
    assert list(dataset.features) == ["x"]
    assert dataset.summary["changes"][0].startswith("Left out column")


def test_a_refusal_lists_all_its_causes(read):
    with pytest.raises(InputError, match=r"one class.*\n'oops' in row 2.*\n'1.5' in row 2"):
        read("a;b;y\noops;1.5;k\n2.5;2,5;k\n3.5;3;k\n")


def test_numbers_as_categories(read_column):
    column = read_column(["10", "2", "2", "5more"], categorical=["X"]).features["x"]
    assert column.cat.categories.tolist() == ["2", "5more", "10"]


def test_columns_that_teach_nothing_or_leak_are_left_out(read):
    rows = [f"{n},{n + 100},name {n},,{n},{'ab'[n > 5]}" for n in range(12)]
    dataset = read("\n".join([",patient_id,name,blank,age,y", *rows]))
    assert dataset.features.columns.tolist() == ["age"]
    named = [note.split("'")[1] for note in dataset.summary["left_out"]]
    assert named == ["unnamed 1", "patient_id", "name", "blank"]


def test_columns_of_one_name_are_all_kept(read):
    features = read("x,x,y\n1,2,a\n3,4,b\n5,6,a\n7,8,b\n").features
    assert features.iloc[0].to_dict() == {"x": 1, "x (2)": 2}


@pytest.mark.parametrize("name", ["amount_paid", "bid", "URIC_ACID"])
def test_a_sorted_measurement_that_ends_in_id_is_kept(read, name):
    rows = [f"{row**2 + 5},{row % 7},{'ab'[row > 14]}" for row in range(30)]
    assert list(read("\n".join([f"{name},x,y", *rows])).features) == [name, "x"]


@pytest.mark.parametrize(
    "name", ["id", "ID_patient", "Sample Number", "sl_no", "instant", "X.1", "CASEID", "Respondent"]
)
def test_an_id_with_a_gap_cannot_give_sorted_classes_away(read, name):
    rows = [f"{row or ''},{row % 7},{'ab'[row > 14]}" for row in range(30)]
    assert list(read("\n".join([f"{name},x,y", *rows])).features) == ["x"]


@pytest.mark.parametrize(
    "name",
    [
        "NO",
        "index",
        "key",
        "id_score",
        "case number",
        "number of rooms",
        "No. of children",
        "fluid",
    ],
)
def test_a_measurement_stays_though_its_name_recalls_an_id(read, name):
    rows = [f"{row % 7},{row * 37 % 101},{'ab'[row > 14]}" for row in range(30)]
    assert list(read("\n".join([f"x,{name},y", *rows])).features) == ["x", name]


@pytest.mark.parametrize(("name", "n_rows"), [("index", 31), ("index", 200), ("X", 31), ("V1", 31)])
def test_an_index_is_no_feature_after_its_rows_were_shuffled_or_sampled(read, name, n_rows):
    rows = [f"{row * 17 % n_rows},{row % 7},{'ab'[row % 2]}" for row in range(30)]
    assert list(read("\n".join([f"{name},x,y", *rows])).features) == ["x"]


def test_of_a_column_that_is_left_out_nothing_else_is_said(read_column):
    cells = [f"{'PC ' * (n % 3 == 0)}{n * 37}" for n in range(12)]
    (change,) = read_column(cells).summary["changes"]
    assert change.startswith("Left out column 'x'")
