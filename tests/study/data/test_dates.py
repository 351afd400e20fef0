from datetime import date

import pandas as pd
import pytest

from pelara.errors import InputError
from pelara.study.config.methods import Method
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.features import with_dates

DAYS = [date(2024, 1, 2), date(2024, 1, 31), date(2024, 3, 1), date(2023, 12, 31)]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d %b %Y",
        "%d-%b-%y",
        "%F 00:00",
        "%F 00:00:00 UTC",
        "%Y/%m/%d 12:00 AM",
        "%A, %B %d, %Y",
        "%B %d %Y",
        "%d%b%Y",
    ],
)
def test_dates_become_days(read_column, form):
    column = read_column([day.strftime(form) for day in DAYS]).features["x"]
    assert column.tolist() == [45293, 45322, 45352, 45291]


def test_day_and_month_are_never_guessed(read_column):
    with pytest.raises(InputError, match=r"'01/02/2024' in row 3.*day or the month first"):
        read_column(["01/01/2024", "01/02/2024", "03/04/2024", "05/06/2024"])


@pytest.mark.parametrize("cell", ["2024-02-30", "soon"])
def test_a_cell_that_is_no_date_is_named(read_column, cell):
    with pytest.raises(InputError, match=f"'{cell}' in row 6"):
        read_column([*DAYS, cell])


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["2020-01", "2020-02"], [43831, 43862]),
        (["Jan-20", "Feb-20"], [43831, 43862]),
        (["06:00", "18:00"], [0.25, 0.75]),
        (["2018-19", "2011-12"], ["2018-19", "2011-12"]),
    ],
)
def test_months_and_times_of_day_but_not_seasons(read_column, cells, days):
    assert read_column(cells * 2).features["x"].tolist() == days * 2


def test_only_the_auto_models_get_dates_as_such(read, tmp_path):
    read("day,clock,y\n" + "2024-01-31 18:30:01,06:00,a\n,12:00,b\n" * 2).save(tmp_path / "stored")
    dataset = Dataset.load(tmp_path / "stored")

    def first_rows(estimator):
        method = Method("m", {"estimator": estimator, "features": "raw"}, tmp_path)
        return with_dates(method, dataset).features[:2].to_dict("list")

    moment = pd.Timestamp("2024-01-31 18:30:01")
    assert first_rows("pelara.AutoRanker") == {"day": [moment, pd.NaT], "clock": [0.25, 0.5]}
    assert first_rows("lightgbm.LGBMClassifier")["day"][0] == pytest.approx(45322.7708449, abs=1e-7)
