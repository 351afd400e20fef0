import pytest

from pelara.errors import InputError


def test_spellings_of_a_word_merge_and_the_summary_says_so(read_column):
    dataset = read_column(["Paris", "Paris", "PARIS", "Paris.", "Bern", "\uff22ern"])
    assert dataset.features["x"].tolist() == ["Paris"] * 4 + ["Bern"] * 2
    assert "'PARIS', 'Paris.' are read as 'Paris'" in dataset.summary["read_as"][-1]


def test_letter_case_may_be_the_meaning_of_a_short_code(read_column):
    genotypes = ["AA", "Aa", "aa", "AA"]
    with pytest.raises(InputError, match="'Aa' in row 3, column 'x' and 'AA' differ only"):
        read_column(genotypes)
    assert read_column(genotypes, categorical=["x"]).features["x"].tolist() == genotypes


def test_numbers_as_categories(read_column):
    column = read_column(["10", "2.0", "2", "5more"], categorical=["X"]).features["x"]
    assert column.cat.categories.tolist() == ["2", "5more", "10"]


def test_columns_that_teach_nothing_or_leak_are_left_out(read):
    rows = [f"{n},{n + 100},name {n},,same,{n},{'ab'[n > 5]}" for n in range(12)]
    dataset = read("\n".join([",patient_id,name,blank,site,age,y", *rows]))
    assert dataset.features.columns.tolist() == ["age"]
    named = [note.split("'")[1] for note in dataset.summary["left_out"]]
    assert named == ["unnamed 1", "patient_id", "name", "blank", "site"]


def test_columns_of_one_name_are_all_kept(read):
    features = read("x,x,y\n1,2,a\n3,4,b\n5,6,a\n7,8,b\n").features
    assert features.iloc[0].to_dict() == {"x": 1, "x (2)": 2}


@pytest.mark.parametrize("name", ["id", "ID_patient", "Sample Number", "case no."])
def test_an_id_with_a_gap_cannot_give_sorted_classes_away(read, name):
    rows = [f"{row or ''},{row % 7},{'ab'[row > 14]}" for row in range(30)]
    assert list(read("\n".join([f"{name},x,y", *rows])).features) == ["x"]


@pytest.mark.parametrize(
    "name", ["id_score", "case number", "number of rooms", "No. of children", "fluid"]
)
def test_a_measurement_stays_though_its_name_recalls_an_id(read, name):
    rows = [f"{row * 37 % 101},{row % 7},{'ab'[row > 14]}" for row in range(30)]
    assert list(read("\n".join([f"{name},x,y", *rows])).features) == [name, "x"]
