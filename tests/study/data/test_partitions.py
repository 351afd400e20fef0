import pytest

from pelara.errors import InputError

TEXT = (
    "part,day,year,x,y\nTrain,31/01/2024,2020,1,a\ntrain,01/02/2024,2020,2,b\n"
    "TEST,15/01/2024,2021,3,a\ntest,31/01/2024,2022.0,4,b\n"
)


@pytest.mark.parametrize("holdout", [{"part": "test"}, {"Year": [2021, 2022]}])
def test_a_holdout_tests_its_rows_and_is_no_feature(read, holdout):
    dataset = read(TEXT, holdout=holdout, drop=["part", "year", "day"])
    assert (dataset.folds.tolist(), list(dataset.features)) == ([-1, -1, 0, 0], ["x"])


def test_time_is_read_as_dates_or_numbers(read):
    dataset = read(TEXT, time="day")
    assert (dataset.time - dataset.time.min()).tolist() == [16, 17, 0, 16]
    assert "day" not in dataset.features
    both = read(TEXT, time="year", holdout={"year": 2022})
    assert (both.time.tolist(), both.folds.tolist()) == ([2020, 2020, 2021, 2022], [-1, -1, -1, 0])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"fold_column": "part"}, "Set `holdout: {part: TEST}`"),
        ({"holdout": {"part": "valid"}}, "'valid', but no row.*'Train'"),
        ({"holdout": {"part": ["train", "test"]}}, "no row to train on"),
        ({"holdout": "part"}, "names one column and its value"),
        ({"time": "part"}, "needs dates or numbers"),
        ({"time": "year", "missing_values": [2021]}, "row 4, column 'year' is empty"),
        ({"time": "year", "fold_column": "x"}, "not both"),
    ],
)
def test_a_misused_split_is_refused(read, entry, message):
    with pytest.raises(InputError, match=message):
        read(TEXT, **entry)
