import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from pelara.study.fitting import preprocessing
from pelara.study.fitting.preprocessing import Preprocessor


@pytest.fixture
def mixed():
    colours = ["red", "red", "blue", "blue", "rare", None, None, "new", "red", None]
    sizes = [1, 3, 1, 3, np.nan, np.nan, np.nan, 5, np.nan, 2]
    return pd.DataFrame({"colour": pd.Categorical(colours), "size": sizes})


def test_numbers_agree_with_standard_scaler(rng):
    X = rng.normal(size=(50_000, 4)) * [1e-9, 1, 1e6, 1e-2] + [0, 0, 0, 1e6]
    ours = Preprocessor().fit(pd.DataFrame(X[100:])).transform(pd.DataFrame(X[:100]))
    np.testing.assert_allclose(ours, StandardScaler().fit(X[100:]).transform(X[:100]), atol=1e-4)
    assert ours.flags.c_contiguous


def test_constant_and_empty_training_columns_become_zero():
    train = np.tile([0.1, 0, np.nan], (30, 1))
    assert Preprocessor().fit(train).transform([[5, 5, 5]]).tolist() == [[0, 0, 0, 0]]


@pytest.mark.parametrize("dense_cells", [10**6, 0])
def test_empty_cells_and_categories(mixed, monkeypatch, dense_cells):
    monkeypatch.setattr(preprocessing, "MAX_DENSE_INDICATORS", dense_cells)
    result = Preprocessor().fit(mixed[:7]).transform(mixed[7:])
    assert sparse.issparse(result) == (dense_cells == 0)
    # size, size is empty, blue, red, colour is empty
    expected = [[3, 0, 0, 0, 0], [0, 1, 0, 1, 0], [0, 0, 0, 0, 1]]
    assert sparse.csr_array(result).toarray().tolist() == expected


def test_only_the_most_frequent_levels_get_columns():
    codes = np.r_[np.repeat(np.arange(5000), 2), [4999] * 3]
    result = Preprocessor().fit_transform(pd.DataFrame({"zip": pd.Categorical(codes)}))
    assert result.shape[1] == preprocessing.MAX_LEVELS
    assert result.sum(axis=0).max() == 5


def test_sparse_input_stays_sparse_and_unchanged(rng):
    X = sparse.random_array((60, 500), density=0.02, format="csr", rng=rng) * -7
    expected = MaxAbsScaler().fit(X[:40]).transform(X).toarray()
    before = X.data.copy()
    np.testing.assert_allclose(Preprocessor().fit(X[:40]).transform(X).toarray(), expected)
    np.testing.assert_array_equal(X.data, before)
