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
