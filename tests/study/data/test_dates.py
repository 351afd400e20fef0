from datetime import date

import numpy as np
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
        (["06:00:00", "36:00:00"], [0.25, 1.5]),
        (["59:30", "1:02:10"], ["59:30", "1:02:10"]),
        (["10:00-12:00", "12:00-14:00"], ["10:00-12:00", "12:00-14:00"]),
        (["March 12", "April 15"], ["March 12", "April 15"]),
        (["Junior 2020", "Marketing 2021"], ["Junior 2020", "Marketing 2021"]),
        (["30 Sept 2024", "1 June 2024"], [45565, 45444]),
        (["1234-05", "2345-06"], ["1234-05", "2345-06"]),
        (["2018-19", "2011-12"], ["2018-19", "2011-12"]),
    ],
)
def test_months_and_times_of_day_but_not_seasons(read_column, cells, days):
    assert read_column(cells * 2).features["x"].tolist() == days * 2


@pytest.mark.parametrize(
    "cell",
    [
        "2024/01/31 6:00:00 PM EST",
        "2024/01/31 7:00:00 PM GMT+1",
        "Wed, 31 Jan 2024 12:30:00 -0530",
        "1/31/2024, 6:00pm",
        "31.01.2024, 18:00",
        "31JAN2024:18:00:00",
        "31jan2024 18:00:00",
        "31-JAN-24 06.00.00.000000 PM",
        "31/Jan/24 6:00 PM",
        "January 31, 2024 6:00 PM",
        "2024年1月31日 18:00",
    ],
)
def test_the_timestamps_of_survey_tools_and_databases(read_column, cell):
    assert read_column([cell] * 4).features["x"].tolist() == [45322.75] * 4


def test_any_day_and_clock_are_read_as_python_wrote_them(read_column, rng):
    seconds = rng.integers(50 * 365 * 86_400, size=200)
    moments = (np.datetime64("1980-01-01") + seconds.astype("timedelta64[s]")).tolist()
    for form in ("%m/%d/%y %I:%M:%S %p", "%d %B %Y %T", "%d.%m.%Y %T +0000"):
        days = read_column([moment.strftime(form) for moment in moments]).features["x"]
        np.testing.assert_allclose(days, 29221 + seconds / 86_400, rtol=0, atol=1e-7)


def test_years_of_two_digits_keep_their_order_or_are_refused(read_column):
    born = ["01/31/55", "01/31/75", "01/31/99", "01/31/04"]
    assert read_column(born).features["x"].is_monotonic_increasing
    with pytest.raises(InputError, match=r"'01/31/45' in row 6.*century"):
        read_column([*born, "01/31/45", "01/31/51"])


@pytest.mark.parametrize("mark", "/.")
def test_a_short_year_in_front_is_not_taken_for_the_day(read_column, mark):
    days = np.arange("2023-11-01", "2024-03-01", dtype="datetime64[D]").tolist()
    column = read_column([day.strftime(f"%d{mark}%m{mark}%y") for day in days]).features["x"]
    assert (np.diff(column) == 1).all()
    with pytest.raises(InputError, match="day or the year first"):
        read_column([day.strftime(f"%y{mark}%m{mark}%d") for day in days])


@pytest.mark.parametrize("day", [0, -1])
def test_monthly_dates_with_short_years_are_read(read_column, day):
    months = np.arange("2012-01", "2024-01", dtype="datetime64[M]").astype("datetime64[D]") + day
    column = read_column([each.strftime("%d.%m.%y") for each in months.tolist()]).features["x"]
    assert np.diff(column).tolist() == np.diff(months).astype(int).tolist()


@pytest.mark.parametrize("day", ["31.01.2024", "2024-01-31"])
@pytest.mark.parametrize("clock", ["16:00-18:00", "99:00"])
def test_a_day_with_no_time_of_day_behind_it_is_refused(read_column, day, clock):
    with pytest.raises(InputError, match="not a date"):
        read_column([f"{day} {clock}", f"{day} 08:00"] * 2)


@pytest.mark.parametrize("cells", [["3.8.10", "3.9.18"], ["1.1.01", "1.2.03"], ["70:30", "50:50"]])
def test_versions_and_ratios_are_categories(read_column, cells):
    assert set(read_column(cells * 3).features["x"]) == set(cells)


def test_every_method_with_raw_features_gets_the_calendar(read, tmp_path):
    read("day,clock,y\n" + "2024-01-31 18:00:00,06:00,a\n,12:00,b\n" * 2).save(tmp_path / "stored")
    dataset = Dataset.load(tmp_path / "stored")

    def features(kind):
        return with_dates(Method("m", {"features": kind}, tmp_path), dataset).features

    assert list(features("numeric")) == ["day", "clock"]
    assert list(features("raw")) == ["day", "day_day_of_year", "day_weekday", "day_hour", "clock"]
    np.testing.assert_array_equal(
        features("raw")[:2], [[45322.75, 30, 2, 18, 0.25], [*[np.nan] * 4, 0.5]]
    )
