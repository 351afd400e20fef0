import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from pelara import OneVsRestLogisticClassifier, PairwiseCouplingClassifier, PlackettLuceClassifier

CLASSIFIERS = [PlackettLuceClassifier, PairwiseCouplingClassifier, OneVsRestLogisticClassifier]
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def exact_peer(C):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12, max_iter=500)


def sample(n_classes=4, n=300, d=8):
    return make_classification(
        n, d, n_informative=5, n_classes=n_classes, flip_y=0.1, random_state=0
    )


@parametrize_with_checks(
    [
        *(kind() for kind in CLASSIFIERS),
        PlackettLuceClassifier(C=1.0),
        PairwiseCouplingClassifier(C=1.0, coupling="hastie-tibshirani"),
        PairwiseCouplingClassifier(C=1.0, coupling="wu-lin-weng-quadratic"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_pelara_finds_scikit_learns_optimum(C, n_classes, rng):
    X, y = sample(n_classes)
    weights = rng.random(len(y))
    ours, peer = PlackettLuceClassifier(C).fit(X, y, weights), exact_peer(C).fit(X, y, weights)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-4)
    assert_allclose(ours.intercept_, peer.intercept_, atol=1e-4)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-5)


def test_one_vs_rest_equals_scikit_learns():
    X, y = load_wine(return_X_y=True)
    expected = OneVsRestClassifier(exact_peer(10)).fit(X, y).predict_proba(X)
    assert_allclose(OneVsRestLogisticClassifier(10).fit(X, y).predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize("coupling", ["wu-lin-weng", "hastie-tibshirani"])
def test_batched_pairs_equal_one_scikit_learn_fit_per_pair(coupling, rng):
    X, y = sample(5)
    weights = rng.random(len(y))
    ours = PairwiseCouplingClassifier(C=10, coupling=coupling).fit(X, y, weights)
    peer = PairwiseCouplingClassifier(exact_peer(10), coupling=coupling).fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("base", [DecisionTreeClassifier(random_state=0), LinearSVC()])
def test_any_classifier_can_be_coupled(base):
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.mask(y.index == 0, 3)
    model = PairwiseCouplingClassifier(base).fit(X, y)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X, y) > 0.9


HARD_CASES = {
    "separable": lambda X, y: (X + 100 * np.eye(8)[y], y),
    "constant and duplicated": lambda X, y: (np.c_[X, X, np.full(len(X), 7.1)], y),
    "only constants": lambda X, y: (np.ones_like(X), y),
    "scales apart": lambda X, y: (X * np.logspace(-6, 6, 8), y),
    "large offset": lambda X, y: (X + 1e9, y),
    "huge": lambda X, y: (X * 1e9, y),
    "two classes": lambda X, y: (X, y > 1),
    "class with one row": lambda X, y: (X, np.r_[9, y[1:]]),
    "two rows": lambda X, y: (X[:2], [0, 1]),
    "float32": lambda X, y: (X.astype(np.float32), y),
}
SEPARATED = {"separable", "class with one row", "two rows"}


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("C", ["auto", 100, np.inf])
@pytest.mark.parametrize("case", HARD_CASES)
def test_hard_data_converges_to_probabilities(kind, C, case):
    X, y = HARD_CASES[case](*sample())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = kind(C=C).fit(X, y)
    separated = np.isinf(model.C_) and case in SEPARATED
    assert [("separation" in str(each.message)) for each in caught] == [True] * int(separated)
    queries = np.r_[X, X * 1e9]
    proba = model.predict_proba(queries)
    assert model.converged_ != separated
    assert (proba >= 0).all()
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(model.predict(queries), model.classes_[proba.argmax(axis=1)])


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_without_a_penalty_units_do_not_matter(kind):
    X, y = sample()
    rescaled = (X + 1e4) * np.logspace(-6, 6, 8)
    expected = kind(C=np.inf).fit(X, y).predict_proba(X)
    assert_allclose(kind(C=np.inf).fit(rescaled, y).predict_proba(rescaled), expected, atol=1e-4)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_sparse_features_give_the_same_model(kind):
    X, y = sample()
    X[X < 0.5] = 0
    expected = kind(C=1).fit(X, y).predict_proba(X)
    assert_allclose(kind(C=1).fit(csr_array(X), y).predict_proba(csr_array(X)), expected, atol=1e-6)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_an_unfinished_fit_says_so(kind):
    with pytest.warns(ConvergenceWarning, match="did not converge in 2"):
        assert not kind(C=100, max_iter=2).fit(*sample()).converged_


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_bad_input_names_the_place(kind):
    X, y = sample()
    with pytest.raises(ValueError, match="C must be"):
        kind(C=0).fit(X, y)
    with pytest.raises(ValueError, match=r"y contains NaN.* row 1"):
        kind().fit(X[:3], ["a", None, "b"])
    X[17, 2] = np.inf
    for spoiled in X, csr_array(X):
        with pytest.raises(ValueError, match="infinity at row 17, column 2"):
            kind().fit(spoiled, y)
    with pytest.raises(ValueError, match="row 17, column 'c'"):
        kind().fit(pd.DataFrame(X, columns=list("abcdefgh")), y)


def test_candidate_sets_recover_the_weights(rng):
    X, W = rng.normal(size=(8000, 3)), rng.normal(size=(4, 3))
    y = (X @ W.T + rng.gumbel(size=(8000, 4))).argmax(axis=1)
    mask = (rng.random((8000, 4)) < 0.4) | np.eye(4, dtype=bool)[y]
    assert_allclose(PlackettLuceClassifier(100).fit(X, mask).coef_, W - W.mean(axis=0), atol=0.12)


def test_automatic_penalty_learns_from_few_candidate_sets(rng):
    X = rng.normal(size=(1100, 10))
    y = (1.5 * X[:, :6] + rng.gumbel(size=(1100, 6))).argmax(axis=1)
    mask = (rng.random((1100, 6)) < 0.3) | np.eye(6, dtype=bool)[y]
    automatic, flat = (PlackettLuceClassifier(C).fit(X[:150], mask[:150]) for C in ("auto", 1e-3))
    assert automatic.score(X[150:], y[150:]) > flat.score(X[150:], y[150:]) + 0.1


def test_candidate_sets_may_be_sets_or_named_columns(rng):
    X, sets = rng.normal(size=(40, 2)), [{"a"}, {"b", "c"}, "c", ["a", "b"]] * 10
    frame = pd.DataFrame([{label: label in cell for label in "abc"} for cell in sets])
    first, second = (PlackettLuceClassifier(C=1).fit(X, y) for y in (sets, frame))
    assert list(first.classes_) == list(second.classes_) == ["a", "b", "c"]
    assert_allclose(first.coef_, second.coef_)
    with pytest.raises(ValueError, match="no candidate class at row 1"):
        PlackettLuceClassifier().fit(X[:3], [{"a"}, set(), {"b"}])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("n", "d"), [(150, 60), (1000, 10), (150, 1500)])
def test_automatic_penalty_keeps_up_with_cross_validation(n, d, rng):
    X = rng.normal(size=(n + 2000, d))
    y = (X[:, :10] @ rng.normal(size=(10, 3)) + rng.gumbel(size=(len(X), 3))).argmax(axis=1)
    models = PlackettLuceClassifier(), LogisticRegressionCV(scoring="neg_log_loss")
    ours, peer = (log_loss(y[n:], m.fit(X[:n], y[:n]).predict_proba(X[n:])) for m in models)
    assert ours < 1.05 * peer


@pytest.mark.parametrize(("n", "d"), [(60, 30), (300, 3000)])
@pytest.mark.parametrize("oddity", ["rounding noise", "tiny", "huge", 0.001, 1000])
def test_automatic_penalty_shrugs_off_an_odd_column_or_scale_of_weights(n, d, oddity, rng):
    X = rng.normal(size=(n + 500, d)) * np.where(np.arange(d) < 30, 1, 0.1)
    y = (2 * X[:, :3] + rng.gumbel(size=(len(X), 3))).argmax(axis=1)

    def loss_after_fit(weight=None):
        return log_loss(
            y[n:], PlackettLuceClassifier().fit(X[:n], y[:n], weight).predict_proba(X[n:])
        )

    plain = loss_after_fit()
    noise = X[:, -1]
    columns = {"rounding noise": (noise + 0.3) - noise, "tiny": noise * 1e-12, "huge": noise * 1e5}
    X[:, -1] = columns.get(oddity, noise)
    assert loss_after_fit(None if oddity in columns else oddity) < 1.1 * plain


def test_pairs_fit_alike_in_one_group_and_by_class(rng, monkeypatch):
    X, y, weights = rng.normal(size=(90, 3)), rng.integers(4, size=90), rng.random(90)
    together = PairwiseCouplingClassifier(C=1).fit(X, y, weights)
    monkeypatch.setattr("pelara.estimators.pairwise_coupling._SMALL", 0)
    by_class = PairwiseCouplingClassifier(C=1).fit(X, y, weights)
    np.testing.assert_allclose(together.coef_, by_class.coef_, atol=1e-5)
