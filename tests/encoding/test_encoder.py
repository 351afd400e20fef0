from datetime import date, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pelara.encoding import encoder
from pelara.encoding.encoder import TableEncoder
from pelara.errors import InputError


@pytest.fixture
def mixed():
    colours = ["red", "red", "blue", "blue", "rare", None, None, "new", "red", None]
    sizes = [1, 3, 1, 3, np.nan, np.nan, np.nan, 5, np.nan, 2]
    return pd.DataFrame({"colour": pd.Categorical(colours), "size": sizes})


def test_numbers_agree_with_standard_scaler(rng):
    X = rng.normal(size=(50_000, 4)) * [1e-9, 1, 1e6, 1e-2] + [0, 0, 0, 1e6]
    ours = TableEncoder().fit(pd.DataFrame(X[100:])).transform(pd.DataFrame(X[:100]))
    np.testing.assert_allclose(ours, StandardScaler().fit(X[100:]).transform(X[:100]), atol=1e-4)
    assert ours.flags.c_contiguous


def test_constant_and_empty_training_columns_become_zero():
    train = np.tile([0.1, 0, np.nan], (30, 1))
    assert TableEncoder().fit(train).transform([[5, 5, 5]]).tolist() == [[0, 0, 0, 0]]


@pytest.mark.parametrize("dense_cells", [10**6, 0])
def test_empty_cells_and_categories(mixed, monkeypatch, dense_cells):
    monkeypatch.setattr(encoder, "MAX_DENSE_INDICATORS", dense_cells)
    result = TableEncoder().fit(mixed[:7]).transform(mixed[7:])
    assert sparse.issparse(result) == (dense_cells == 0)
    # size, size is empty, blue, red, colour is empty
    expected = [[3, 0, 0, 0, 0], [0, 1, 0, 1, 0], [0, 0, 0, 0, 1]]
    np.testing.assert_allclose(sparse.csr_array(result).toarray(), expected, atol=1e-12)


def test_only_the_most_frequent_levels_get_columns():
    codes = np.r_[np.repeat(np.arange(5000), 2), [4999] * 3]
    result = TableEncoder().fit_transform(pd.DataFrame({"zip": pd.Categorical(codes)}))
    assert result.shape[1] == encoder.MAX_LEVELS
    assert result.sum(axis=0).max() == 5


def test_sparse_input_stays_sparse_and_unchanged(rng):
    X = sparse.random_array((60, 500), density=0.02, format="csr", rng=rng) * -7
    expected = MaxAbsScaler().fit(X[:40]).transform(X).toarray()
    before = X.data.copy()
    np.testing.assert_allclose(
        TableEncoder().fit(X[:40]).transform(X).toarray(), expected, atol=1e-12
    )
    np.testing.assert_array_equal(X.data, before)


@parametrize_with_checks([TableEncoder()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


EVERY_KIND = {
    "job": ["cook", "vet", None, "cook"] * 10,
    "visits": [1, None, 3, 7] * 10,
    "member": [True, False, None, True] * 10,
    "joined": [date(2024, 1, 1), date(2024, 3, 3), date(2025, 1, 2), None] * 10,
    "rose": [time(6, 30), None, time(9), time(7, 0, 1)] * 10,
    "waited": [timedelta(hours=hours) for hours in (1, 30, 2, 9)] * 10,
}
CONTAINERS = {
    "pandas": pd.DataFrame,
    "nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "arrow": lambda cells: pl.DataFrame(cells).to_pandas(use_pyarrow_extension_array=True),
    "objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "typed": lambda cells: pd.DataFrame(cells).astype({"job": "category", "joined": "M8[s]"}),
    "periods": lambda cells: pd.DataFrame(cells).astype({"joined": "period[D]"}),
    "dates as text": lambda cells: pl.DataFrame(cells).cast({"joined": pl.String}),
    "polars": lambda cells: pl.DataFrame(cells).cast({"job": pl.Categorical}),
    "text with blanks": lambda cells: pd.DataFrame(cells).assign(
        visits=["1.0", " ", "3", "7e0"] * 10, joined=[str(day or "") for day in cells["joined"]]
    ),
    "tuples": lambda cells: tuple(zip(*cells.values(), strict=True)),
    "rows": lambda cells: list(map(list, zip(*cells.values(), strict=True))),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_and_any_number_of_rows_give_the_same_numbers(container):
    reference = TableEncoder().fit(pd.DataFrame(EVERY_KIND))
    expected, table = (
        reference.transform(pd.DataFrame(EVERY_KIND)),
        CONTAINERS[container](EVERY_KIND),
    )
    np.testing.assert_allclose(TableEncoder().fit_transform(table), expected)
    np.testing.assert_allclose(reference.transform(table), expected)
    for row in range(4):
        np.testing.assert_allclose(reference.transform(table[row : row + 1])[0], expected[row])


def test_a_date_gives_its_place_in_the_year_and_the_week():
    days = pd.Series(pd.date_range("2023-12-25", periods=30, freq="31h"))
    result = TableEncoder().set_output(transform="pandas").fit_transform(days.to_frame("on"))
    parts = {"on_day_of_year": "day_of_year", "on_weekday": "day_of_week", "on_hour": "hour"}
    for name, part in parts.items():
        assert result[name].corr(getattr(days.dt, part)) == pytest.approx(1)


def test_columns_are_found_by_name_and_levels_by_their_spelling():
    model = TableEncoder().fit(pd.DataFrame({"days": ["3", "3", "5+", "5+"], "age": [1, 1, 3, 3]}))
    new = pd.DataFrame({"id": [7, 8], "age": [3, 1], "days": [3.0, np.nan]})
    assert model.transform(new).tolist() == [[1, 1, 0], [-1, 0, 0]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"job": ["a"]}, "lacks .* 'age'"),
        ({"job": ["a"], "age": ["old"]}, "'age' .* number.*old"),
        ({"job": ["a"] * 20, "age": pd.date_range("2024", periods=20)}, "'age' .* number"),
        ({"job": ["a", "b"], "age": [1, np.inf]}, "infinity at row 1, column 'age'"),
    ],
)
def test_a_column_that_does_not_fit_is_named(cells, message):
    model = TableEncoder().fit(pd.DataFrame({"job": ["a", "b"], "age": [1, 2]}))
    with pytest.raises(InputError, match=message):
        model.transform(pd.DataFrame(cells))


@pytest.mark.parametrize("n_rows", [2, 20])
@pytest.mark.parametrize(
    ("trained", "later", "meant"),
    [
        (["01", "2.50", "x"], 2.5, "2.50"),
        (["01", "2.50", "x"], 1, "01"),
        (["TRUE", "FALSE", "?"], True, "TRUE"),
        ([1.0, 2.0, np.nan], pd.NaT, np.nan),
        ([np.nan] * 3, "a remark", 5.0),
    ],
)
def test_a_column_may_come_back_with_another_type(trained, later, meant, n_rows):
    model = TableEncoder().fit(pd.DataFrame({"c": trained * 2}))
    got, expected = (model.transform(pd.DataFrame({"c": [v] * n_rows})) for v in (later, meant))
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(
    ("values", "written", "mark"),
    [
        (np.arange(9) / 4, str, "?"),
        (np.arange(9) / 4, str, "nan"),
        (np.arange(9) / 4, float, "N/A"),
        (np.arange(99) / 4, str, "<0.1"),
        (np.arange(9), str, " NA"),
        (np.arange(9), int, ""),
        (pd.date_range("2024", periods=9), str, "0000-00-00"),
    ],
)
def test_a_mark_for_a_gap_does_not_erase_its_column(values, written, mark):
    clean = pd.DataFrame({"c": [*values, None]})
    marked = pd.DataFrame({"c": [*map(written, values), mark]})
    model, expected = TableEncoder().fit(marked), TableEncoder().fit_transform(clean)
    np.testing.assert_allclose(model.transform(marked), expected)
    np.testing.assert_allclose(model.transform(clean), expected)


@pytest.mark.parametrize("codes", [["10", "20", ""], ["01", "20", "?"], ["250.1", "V45", "8"]])
def test_codes_stay_levels(codes):
    encoded = TableEncoder().fit_transform(pd.DataFrame({"c": codes * 2}))
    assert (encoded[:3] @ encoded[3:].T).tolist() == np.eye(3).tolist()


def test_hours_are_those_on_the_training_columns_clock():
    mornings = pd.Series(pd.date_range("2024-03-20 09:00", periods=30))  # Summer time begins.
    clock = pd.DataFrame({"at": mornings + pd.to_timedelta(np.arange(30) % 3, "h")})
    zoned = clock.apply(lambda at: at.dt.tz_localize("Europe/Paris"))
    model, expected = TableEncoder().fit(zoned), TableEncoder().fit_transform(clock)
    for same in zoned, clock, zoned.apply(lambda at: at.dt.tz_convert("UTC")), zoned.astype(str):
        np.testing.assert_allclose(model.transform(same), expected)
        np.testing.assert_allclose(model.transform(same[-2:]), expected[-2:])


def test_numbers_as_names_are_names():
    train = pd.DataFrame({2019: [1, 3], 2020: [30, 10]})
    model = TableEncoder().fit(train)
    assert model.transform(pd.DataFrame({"2020": [10], "2019": [1]})).tolist() == [[-1, -1]]
    with pytest.raises(InputError, match=r"lacks .* 2019"):
        model.transform(train.set_axis([2020, 2021], axis=1))


def test_arrays_of_text_and_masked_arrays_keep_their_numbers():
    texts = np.array([["a", 20], ["a", 40]])
    assert TableEncoder().fit_transform(texts).tolist() == [[-1, 1], [1, 1]]
    masked = np.ma.masked_equal([[1], [3], [-999]], -999)
    assert TableEncoder().fit_transform(masked).tolist() == [[-1, 0], [1, 0], [0, 1]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", [-9999, 1e20, np.finfo(float).max, np.finfo(float).min])
@pytest.mark.parametrize("n_wild", [1, 700])
def test_a_wild_cell_counts_as_empty(code, n_wild, rng):
    X = np.c_[rng.normal(size=1000), rng.integers(2, size=1000), rng.lognormal(size=1000)]
    X[5 : 5 + n_wild] = np.nan
    coded = np.nan_to_num(X, nan=code)
    np.testing.assert_allclose(TableEncoder().fit_transform(coded), TableEncoder().fit_transform(X))
    assert not TableEncoder().fit(X[-200:]).transform(np.full((1, 3), 1e20)).any()
    ours, expected = (TableEncoder().fit_transform(sparse.csr_array(each)) for each in (coded, X))
    np.testing.assert_allclose(ours.toarray(), expected.toarray())


def test_heavy_tails_and_rare_values_are_not_wild(rng):
    X = np.c_[rng.lognormal(0, 2.5, 900), 1e9 * (np.arange(900) == 7), rng.poisson(0.01, 900)]
    expected = StandardScaler().fit_transform(X)
    for unit in 1, 1e-170, 1e170:
        np.testing.assert_allclose(TableEncoder().fit_transform(unit * X), expected)


def test_a_second_cluster_of_measurements_is_not_wild(rng):
    X = np.r_[rng.uniform(0, 1, (600, 1)), rng.uniform(1000, 2000, (400, 1))]
    coded = np.r_[X, [[1e20]]]
    dense = TableEncoder().fit_transform(coded)
    np.testing.assert_allclose(dense[:-1, :1], StandardScaler().fit_transform(X))
    assert dense[:, 1].nonzero()[0].tolist() == [1000]
    scaled = TableEncoder().fit_transform(sparse.csr_array(coded)).toarray()
    np.testing.assert_allclose(scaled, np.r_[X / X.max(), [[0]]])


@pytest.mark.filterwarnings("error")
def test_the_largest_floats_are_standardised():
    X = np.c_[[1.0, 1, 1, -1]]
    largest = TableEncoder().fit_transform(np.finfo(float).max * X)
    np.testing.assert_allclose(largest, StandardScaler().fit_transform(X))


@pytest.mark.parametrize("orders", [40, 300])
def test_many_orders_of_magnitude_stay_apart(orders, rng):
    exponents = rng.uniform(-orders, 0, (2000, 1))
    assert np.corrcoef(TableEncoder().fit_transform(10**exponents).T, exponents.T)[0, 1] > 0.85


@pytest.mark.parametrize(
    "levels",
    [[0, 0.001, 0.01, 10, 100], [0.1, 0.3, 0.1 + 0.2, 0.7 - 0.4, 0.5], [1, 2, 3, 1e9, 1e20]],
)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_measurements_of_several_sizes_keep_their_order(levels, form):
    encoded = TableEncoder().fit_transform(form(np.tile(levels, 10)[:, None]))[: len(levels)]
    encoded = sparse.csr_array(encoded).toarray()
    assert encoded.shape[1] == 1
    assert (np.diff(encoded[:, 0])[np.diff(levels) > 1e-9] > 1e-5).all()
