"""The linear models' optima as release 0.2.0 found them. A change of the solver must keep them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.stats import rankdata
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine

from pelara import (
    OneVsRestLogisticClassifier,
    PairwiseCouplingClassifier,
    PairwiseRanker,
    PlackettLuceClassifier,
    PlackettLuceRanker,
)


def sparse_digits():
    X, y = load_digits(return_X_y=True)
    return csr_array(X[:600]), y[:600]


def wine_candidates():
    X, y = load_wine(return_X_y=True)
    return X, np.eye(3, dtype=bool)[y] | (np.arange(len(y))[:, None] % 7 == np.arange(3))


def blood_values():
    """Rankings with ties and gaps."""
    X = load_diabetes().data * 20
    positions = rankdata(-X[:, 4:9].round(), axis=1)
    positions[::3, 1] = np.nan
    return X[:, :4], positions


DATA = {
    "wine": lambda: load_wine(return_X_y=True),
    "cancer": lambda: load_breast_cancer(return_X_y=True),
    "digits": sparse_digits,
    "candidates": wine_candidates,
    "blood": blood_values,
}
# The length of `coef_`, and the mean over the rows of the largest probability.
GOLDEN = [
    (PlackettLuceClassifier, "wine", 1, (3.964817, 0.978792)),
    (PlackettLuceClassifier, "cancer", 100, (42.50797, 0.9760343)),
    (PlackettLuceClassifier, "digits", 0.01, (1.240756, 0.9583742)),
    (PlackettLuceClassifier, "candidates", 1, (3.847162, 0.9791174)),
    (OneVsRestLogisticClassifier, "wine", 1, (6.209354, 0.9659503)),
    (OneVsRestLogisticClassifier, "digits", 0.01, (1.857922, 0.9287163)),
    (PairwiseCouplingClassifier, "wine", 1, (4.75819, 0.9682852)),
    (PairwiseCouplingClassifier, "digits", 0.01, (2.234297, 0.8950494)),
    (PlackettLuceRanker, "blood", 0.1, (1.408043, 0.3574974)),
    (PlackettLuceRanker, "blood", np.inf, (1.487602, 0.3648857)),
    (PairwiseRanker, "blood", 1, (3.742632, 0.4010322)),
]


def fingerprint(kind, data, C):
    X, y = DATA[data]()
    model = kind(C=C, tol=1e-11).fit(X, y, sample_weight=1 + np.arange(len(y)) % 3)
    return np.linalg.norm(model.coef_), model.predict_proba(X).max(axis=1).mean()


@pytest.mark.parametrize(("kind", "data", "C", "expected"), GOLDEN)
def test_the_optimum_is_unchanged(kind, data, C, expected):
    assert_allclose(fingerprint(kind, data, C), expected, rtol=2e-5)
