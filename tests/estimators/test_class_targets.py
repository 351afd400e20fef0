import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV

from pelara import PlackettLuceClassifier
from pelara.errors import InputError
from pelara.estimators.class_targets import encode_classes

MASK = np.array([[True, False, False], [False, True, True], [False, False, True]])


@pytest.mark.parametrize("dtype", [object, "Int64", "category", float])
def test_numbers_in_any_column_type_are_classes(dtype):
    classes, codes = encode_classes(pd.Series([7, 2, 7], dtype=dtype), 3)
    assert (classes.tolist(), codes.tolist()) == ([2, 7], [1, 0, 1])


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame(MASK, columns=list("abc"), dtype="boolean"),
        pd.Series([np.array(["a"]), np.array(["c", "b"]), np.array(["c"])]),
    ],
)
def test_candidates_may_be_nullable_columns_or_arrays(y):
    classes, mask = encode_classes(y, 3)
    assert classes.tolist() == ["a", "b", "c"]
    assert_array_equal(mask, MASK)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", np.nan, "b"], "NaN.* row 1"),
        ([{"a", "b"}, np.nan, {"b"}], "NaN.* row 1"),
        (pd.DataFrame([[1, 0], [None, 1], [1, 1]], dtype="boolean"), "NaN.* row 1"),
        (pd.Series(["a", 1, "b"]), "mixes text.* 'a' and 1"),
        (pd.DataFrame(MASK, columns=list("abb")), "two columns for one class"),
        (csr_array(MASK), "dense"),
    ],
)
def test_bad_targets_name_the_cause(y, message):
    with pytest.raises(InputError, match=message):
        encode_classes(y, 3)


def test_score_is_accuracy_and_accepts_any_candidate(rng):
    X, weights = rng.normal(size=(60, 3)), rng.random(60)
    y = np.array(list("abc"))[X.argmax(axis=1)]
    model = PlackettLuceClassifier(C=1).fit(X, y)
    shuffled = rng.permutation(y)
    expected = accuracy_score(shuffled, model.predict(X), sample_weight=weights)
    assert model.score(X, shuffled, weights) == pytest.approx(expected)
    assert model.score(np.eye(3), [{"a", "b"}, {"a", "c"}, {"c"}]) == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="the model has"):
        model.score(np.eye(3), [0, 1, 2])

    sets = [{label, other} for label, other in zip(y, shuffled, strict=True)]
    search = GridSearchCV(model, {"C": [1e-6, 1]}, cv=2, error_score="raise").fit(X, sets)
    assert search.best_params_ == {"C": 1}
