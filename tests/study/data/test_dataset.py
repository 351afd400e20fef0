import numpy as np
import pandas as pd
import pytest
from scipy.sparse import random_array

from pelara.errors import InputError
from pelara.study.data.dataset import Dataset


def test_a_table_survives_its_file(tmp_path):
    features = pd.DataFrame(
        {"target": [1.5, np.nan, 3], "<b>": pd.Categorical(["z", None, "a"]), "x0": [0.0, 1, 2]}
    )
    positions = np.array([[2.0, 3, 1], [1, np.nan, 2], [1, 1, 2]])
    arrays = {"groups": np.array([0, 0, 1]), "folds": np.array([1, 0, 1]), "truth": np.eye(3)}
    arrays |= {
        "folds": np.array([[0, -1], [-1, 0], [0, 0]]),
        "time": np.ones(3),
        "weights": np.array([0.5, 1, 2]),
        "costs": positions,
    }
    Dataset("ranking", features, positions, list("abc"), **arrays, summary={"rows": 3}).save(
        tmp_path / "data.parquet"
    )
    loaded = Dataset.load(tmp_path / "data.parquet")
    pd.testing.assert_frame_equal(loaded.features, features, check_column_type=False)
    for name, array in {"target": positions, **arrays}.items():
        np.testing.assert_array_equal(getattr(loaded, name), array)
    assert (loaded.task, loaded.labels, loaded.summary) == ("ranking", list("abc"), {"rows": 3})


def test_a_sparse_matrix_survives_its_file(tmp_path, rng):
    features = random_array((20, 300), density=0.005, format="csr", rng=rng)
    Dataset("classification", features, np.arange(20) % 2, ["a", "b"]).save(tmp_path / "data")
    loaded = Dataset.load(tmp_path / "data")
    rows = np.array([7, 2])
    np.testing.assert_array_equal(loaded.features.toarray(), features.toarray())
    np.testing.assert_array_equal(loaded.feature_rows(rows).toarray(), features.toarray()[rows])
    assert loaded.groups is None


def test_another_format_version_is_refused(tmp_path):
    pd.DataFrame({"x": [1]}).to_parquet(tmp_path / "data")
    with pytest.raises(InputError, match="format version 1"):
        Dataset.load(tmp_path / "data")


def test_the_digest_follows_the_content_and_not_the_summary(tmp_path):
    def digest(x=(1.0, np.nan), y=(0, 1), **more):
        features = pd.DataFrame({"x": x})
        Dataset("classification", features, np.array(y), ["a", "b"], **more).save(tmp_path / "d")
        return Dataset.load(tmp_path / "d").digest

    assert digest() == digest(summary={"source": "elsewhere"})
    assert len({digest(), digest(x=(1.0, 2.0)), digest(y=(1, 0)), digest(time=np.ones(2))}) == 4
