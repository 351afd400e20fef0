"""The quick ways in must agree with scikit-learn's checks, and refuse what those refuse."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pelara import OneVsRestLogisticClassifier, PlackettLuceClassifier
from pelara.errors import InputError

COLUMNS = list("abc")
FORMS = {
    "list": np.ndarray.tolist,
    "int": lambda X: X.astype(int),
    "float16": np.float16,
    "float32": np.float32,
    "fortran": np.asfortranarray,
    "csr matrix": sparse.csr_matrix,
    "csr of int": lambda X: sparse.csr_array(X.astype(int)),
    "csc": sparse.csc_array,
    "frame": lambda X: pd.DataFrame(X, columns=COLUMNS),
    "mixed frame": lambda X: pd.DataFrame(X, columns=COLUMNS).astype({"a": int, "b": "Float64"}),
}


@pytest.mark.parametrize("n_classes", [2, 3, 6])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_features_gives_the_same_predictions(form, n_classes, rng):
    X, y = rng.integers(-3, 4, (61, 3)).astype(float), np.arange(61) % n_classes
    expected = PlackettLuceClassifier(C=1).fit(X, y).predict_proba(X)
    model = PlackettLuceClassifier(C=1).fit(form(X), y)
    proba = model.predict_proba(form(X))
    assert_allclose(proba, expected, atol=1e-7)
    assert_allclose(model.predict_proba(form(X[:1])), expected[:1], atol=1e-7)
    assert_array_equal(model.predict(form(X)), proba.argmax(axis=1))


def test_columns_in_another_order_are_refused(rng):
    X = pd.DataFrame(rng.normal(size=(20, 3)), columns=COLUMNS)
    model = PlackettLuceClassifier(C=1).fit(X, np.arange(20) % 2)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[COLUMNS[::-1]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [PlackettLuceClassifier, OneVsRestLogisticClassifier])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_gap_in_a_late_block_is_named_even_in_an_unused_column(kind, form, value, rng):
    X = rng.normal(size=(50_000, 3)) * [1, 1, 0]
    model = kind(C=1).fit(X[:30], np.arange(30) % 3)
    X[49_000, 2] = value
    with pytest.raises(InputError, match="row 49000, column 2"):
        model.predict_proba(form(X))
