from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from pelara.errors import InputError

FRAME = pd.DataFrame(
    {
        "x": np.array([0.5, np.nan, 2, 3], dtype=np.float32),
        "count": pd.array([1, None, 3, 4], dtype="Int64"),
        "code": pd.Categorical(["7", "8", "7", "8"]),
        "flag": [True, False, True, True],
        "when": pd.date_range("2024-01-01", periods=4, freq="12h"),
        "y": [2.0, 10.0, 2.0, 10.0],
    }
)


def test_columns_keep_their_types(read):
    dataset = read(FRAME.to_parquet())
    np.testing.assert_array_equal(
        dataset.features[["x", "count", "when"]].T,
        [[0.5, np.nan, 2, 3], [1, np.nan, 3, 4], [45292, 45292.5, 45293, 45293.5]],
    )
    assert dataset.features["code"].tolist() == ["7", "8", "7", "8"]
    assert dataset.summary["column_types"] == {"numeric": 3, "categorical": 2}
    assert dataset.labels == ["2", "10"]


def test_a_nested_column_must_be_dropped(read):
    content = FRAME.assign(nested=[[1], [2], [], [3]]).to_parquet()
    with pytest.raises(InputError, match="'nested' holds list"):
        read(content)
    assert "nested" not in read(content, drop=["nested"]).features


def test_a_cut_off_file_is_refused(read):
    with pytest.raises(InputError, match="not a readable parquet file"):
        read(FRAME.to_parquet()[:-20])


def test_what_pandas_declares_counts(read):
    frame = FRAME.assign(
        code=pd.Categorical(["Red", "red", "NA", "red"], ["red", "Red", "NA"]),
        ward=pd.Categorical([3, 1, 3, 1]),
        clock=[time(6), time(12), None, time(18)],
        wait=pd.to_timedelta([12, 24, 36, 48], "h"),
    )
    features = read(frame.set_index("count").to_parquet()).features
    assert "count" not in features
    assert features["code"].cat.categories.tolist() == ["red", "Red", "NA"]
    assert features["ward"].tolist() == ["3", "1", "3", "1"]
    expected = [[0.25, 0.5, np.nan, 0.75], [0.5, 1, 1.5, 2]]
    np.testing.assert_array_equal(features[["clock", "wait"]].T, expected)


def test_a_marker_matches_at_the_precision_of_its_column(read):
    content = FRAME.assign(x=np.float32([-99.9, 1, -3.4028235e38, 2])).to_parquet()
    values = read(content, missing_values=[-99.9, -3.4028235e38]).features["x"]
    np.testing.assert_array_equal(values, [np.nan, 1, np.nan, 2])


def test_the_decimals_and_further_types_of_a_database(read):
    prices = [Decimal(text) for text in ("2807.20", "99.90", "0.10", "7.00")]
    months = pd.PeriodIndex(["2024-01", "2024-02"] * 2, freq="M")
    dataset = read(FRAME.assign(x=prices, month=months).to_parquet(), group="month")
    assert dataset.features["x"].tolist() == [2807.2, 99.9, 0.1, 7]
    assert dataset.groups.tolist() == [0, 1, 0, 1]
