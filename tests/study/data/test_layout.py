import pytest

from pelara.errors import InputError

BARE = "5.1,7,fir\n4.9,2,yew\n4.7,?,fir\n4.6,8,yew\n4.4,7,fir\n4.5,8,box\n4.3,1,yew\n"
FORMS = {
    "commas": BARE,
    "commas and spaces": BARE.replace(",", ", "),
    "semicolons and decimal commas": BARE.replace(",", ";").replace(".", ","),
    "spaces": BARE.replace(",", "   ").replace("\n4", "\n  4"),
    "spaces and decimal commas": BARE.replace(",", " ").replace(".", ","),
    "spaces, then a tab": BARE.replace(",f", "\tf").replace(",y", "\ty").replace(",", " "),
    "title": "Trees\n\n" + BARE,
    "delimiter ends every row": BARE.replace("\n", ",\n"),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_without_a_header_columns_are_numbered_and_no_row_is_lost(read, content):
    dataset = read(content, header=False, target=3)
    assert dataset.features["1"].tolist() == [5.1, 4.9, 4.7, 4.6, 4.4, 4.5, 4.3]
    assert (list(dataset.features), dataset.labels) == (["1", "2"], ["box", "fir", "yew"])


@pytest.mark.parametrize("target", ["fir", "yew", "box", "class", 2, 3])
def test_a_row_of_data_is_not_taken_for_the_header(read, target):
    with pytest.raises(InputError, match=r"Row 1 looks like data.*--no-header"):
        read(BARE, target=target)


def test_positions_without_a_header_keep_their_labels(read):
    content = "0.5,3,1,2\n0.7,1,2,3\n0.2,2,1,3\n"
    with pytest.raises(InputError, match="looks like data"):
        read(content, ranking=[1, 2, 3], encoding="positions")
    dataset = read(content, ranking=[2, 3, 4], encoding="positions", header=False)
    assert dataset.target.tolist() == [[3, 1, 2], [1, 2, 3], [2, 1, 3]]


@pytest.mark.parametrize(
    ("header", "entry"),
    [
        ("0,1,2", {"target": 2}),
        ("400.5,401,kind", {"target": "kind"}),
        ("height,age,fir", {"target": "fir"}),
        ("2019,2020,fir", {"target": "fir", "header": True}),
    ],
)
def test_a_header_may_hold_numbers_or_the_name_of_a_class(read, header, entry):
    assert read(f"{header}\n{BARE}", **entry).features.shape == (7, 2)


@pytest.mark.parametrize("mark", " ,\t")
def test_the_row_names_of_r_shift_no_column(read, mark):
    rows = [f'"{n}"{mark}{n % 3}{mark}"{"ab"[n % 2]} c"\n' for n in range(1, 7)]
    dataset = read(f'"x"{mark}"y"\n' + "".join(rows))
    assert dataset.features.to_dict("list") == {"x": [1, 2, 0, 1, 2, 0]}
    assert dataset.labels == ["a c", "b c"]


def test_data_that_equals_a_header_of_numbers_stays(read):
    assert len(read("0,1,2\n" + "1,1,0\n0,1,2\n" * 3, target=2)) == 6


def test_a_first_row_of_words_is_data_though_its_class_is_rare(read):
    with pytest.raises(InputError, match="looks like data"):
        read("t,mild,rare\n" + "t,mild,usual\nf,severe,other\n" * 3, target="rare")


def test_names_of_only_some_columns_are_no_data(read):
    dataset = read("HEIGHT,AGE\n" + BARE, header=False, target=3)
    assert (len(dataset), len(dataset.summary["changes"])) == (7, 1)
    with pytest.raises(InputError, match="Row 1 has 2 cells"):
        read("5.1,7\n" + BARE, header=False, target=3)


@pytest.mark.parametrize("content", ["# y,x\na,1\nb,2\n", "'y','x'\n'a',1\n'b',2\n"])
def test_the_headers_of_numpy_and_weka(read, content):
    assert read(content + content.partition("\n")[2]).labels == ["a", "b"]


def test_one_column_of_decimal_commas_does_not_make_commas_the_delimiter(read):
    dataset = read("1,5;Bern;a\n2,5;Rome;b\n" * 3, header=False, target=3)
    assert dataset.features["1"].tolist() == [1.5, 2.5] * 3


@pytest.mark.parametrize("below", ["Age?,Where?,Kind?\n{a},{b},{c}", "---,-----,---"])
@pytest.mark.parametrize("first", ["5", "old"])
def test_the_questions_below_a_header_are_no_class(read, below, first):
    dataset = read(f"q1,q2,y\n{below}\n" + f"{first},Bern,a\n{first},Rome,b\n" * 10)
    assert (len(dataset), dataset.labels) == (20, ["a", "b"])
    assert dataset.summary["changes"][0].endswith("more of the header.")


def test_a_first_row_of_rare_answers_is_data(read):
    assert len(read("q1,q2,y\nyoung,Oslo,a\n" + "old,Bern,a\nold,Rome,b\n" * 10)) == 21


def test_thousands_do_not_make_commas_the_delimiter(read):
    dataset = read("1\u00a0234,5;7;a\n2\u00a0000,5;8;b\n" * 3, header=False, target=3)
    assert dataset.features["1"].tolist() == [1234.5, 2000.5] * 3
