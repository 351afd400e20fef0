"""What every ranker that pelara exports must do."""

import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import pelara
from pelara.errors import InputError
from pelara.metrics import get_scorer
from pelara.rankings import from_scores

nan = np.nan
RANKERS = {name: (name, {}) for name in pelara.__all__ if name.endswith("Ranker")}
del RANKERS["ItemRanker"]  # Its data is a long table.
RANKERS["NeighborsRanker-mallows"] = "NeighborsRanker", {"model": "mallows", "weights": "distance"}


@pytest.fixture(params=RANKERS, scope="module")
def template(request):
    name, parameters = RANKERS[request.param]
    ranker = getattr(pelara, name)(**parameters)
    return ranker.set_params(random_state=0) if "random_state" in ranker.get_params() else ranker


@pytest.fixture
def ranker(template):
    return clone(template)


def make_data(n_rows=80, n_labels=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    angles = np.linspace(0, 2 * np.pi, n_labels, endpoint=False)
    scores = X @ [np.cos(angles), np.sin(angles)] + 0.1 * rng.normal(size=(n_rows, n_labels))
    return X, from_scores(scores)


@pytest.fixture(scope="module")
def fitted(template):
    return clone(template).fit(*make_data())


def assert_sound(ranker, X):
    positions, proba = np.asarray(ranker.predict(X)), np.asarray(ranker.predict_proba(X))
    assert (np.sort(positions, axis=1) == np.arange(1, ranker.n_labels_ + 1)).all()
    assert proba.min() >= 0
    assert_allclose(proba.sum(axis=1), 1)
    assert_allclose(proba[positions == 1], proba.max(axis=1))
    pairwise = ranker.predict_pairwise(X)
    assert pairwise.min() >= -1e-12
    distinct = ~np.eye(ranker.n_labels_, dtype=bool)
    assert_allclose((pairwise + pairwise.transpose(0, 2, 1))[:, distinct], 1, atol=1e-6)


def test_it_learns(fitted):
    X, Y = make_data(seed=1)
    assert_sound(fitted, X)
    assert fitted.score(X, Y) > 0.7
    assert (fitted.predict_proba(X).argmax(axis=1) == Y.argmin(axis=1)).mean() > 0.7
    ahead = Y[:, :, None] < Y[:, None, :]
    assert fitted.predict_pairwise(X)[ahead].mean() > 0.7


def test_ranking_probabilities_sum_to_one_and_give_the_top_labels(fitted):
    if not hasattr(fitted, "predict_ranking_proba"):
        pytest.skip("this ranker has no distribution over rankings")
    rankings = np.array(list(permutations(range(1, 5))))
    X = np.tile([0.3, -0.2], (24, 1))
    probabilities = fitted.predict_ranking_proba(X, rankings)
    assert_allclose(probabilities.sum(), 1, atol=1e-6)
    assert_allclose(probabilities @ (rankings == 1), fitted.predict_proba(X)[0], atol=1e-6)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_mixin_order,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_scikit_learns_checks_that_need_no_target(ranker, check):
    check(type(ranker).__name__, ranker)


def test_refitting_and_pickling_change_nothing(fitted, ranker):
    X, Y = make_data()
    X.flags.writeable = Y.flags.writeable = False
    parameters = repr(ranker.get_params())
    assert ranker.fit(*make_data(20, 3)).fit(X, Y) is ranker
    assert repr(ranker.get_params()) == parameters
    assert_allclose(pickle.loads(pickle.dumps(ranker)).predict_proba(X), fitted.predict_proba(X))


def test_only_the_order_of_positions_matters(fitted, ranker):
    X, Y = make_data()
    assert_allclose(ranker.fit(X, Y**2 - 3).predict_proba(X), fitted.predict_proba(X))


def test_rows_are_predicted_independently_in_any_container(fitted):
    X = make_data(9, seed=2)[0]
    expected = fitted.predict_proba(X)
    assert_allclose(np.vstack([fitted.predict_proba([x]) for x in X.tolist()]), expected, atol=1e-4)
    assert_allclose(fitted.predict_proba(np.asfortranarray(X, np.float32)), expected, atol=1e-4)


def test_names_survive(ranker):
    X, Y = make_data(40, 3)
    X = pd.DataFrame(X, columns=["age", "size"], index=range(100, 140))
    Y = pd.DataFrame(Y, columns=["tea", "coffee", "juice"], index=X.index)
    ranker.fit(X, Y)
    assert list(ranker.labels_) == list(Y.columns)
    for result in (ranker.predict(X), ranker.predict_proba(X)):
        assert result.columns.equals(Y.columns)
        assert result.index.equals(X.index)
    reordered = Y[["juice", "tea", "coffee"]]
    assert ranker.score(X, reordered) == ranker.score(X, Y)
    if hasattr(ranker, "predict_ranking_proba"):
        expected = ranker.predict_ranking_proba(X, Y.to_numpy())
        assert_allclose(ranker.predict_ranking_proba(X, reordered), expected)
    with pytest.raises(ValueError, match="feature names"):
        ranker.predict(X.rename(columns={"age": "years"}))


def test_grid_search_over_a_pipeline_with_incomplete_rankings(ranker, rng):
    X, Y = make_data()
    Y[rng.random(Y.shape) < 0.3] = nan
    pipeline, grid = make_pipeline(StandardScaler(), ranker), {"standardscaler__with_std": [True]}
    search = GridSearchCV(pipeline, grid, scoring=get_scorer("kendall_tau"), cv=2, refit=False)
    assert search.fit(X, Y).best_score_ > 0.4


def test_rows_of_weight_zero_do_not_count(ranker):
    X, Y = make_data(50)
    ranker.fit(np.vstack([X] * 3), np.vstack([Y, -Y, -Y]), sample_weight=np.repeat([1, 0, 0], 50))
    assert ranker.score(X, Y) > 0.7


def test_unanimous_rankings(ranker):
    X = make_data(30)[0]
    assert_sound(ranker.fit(X, [[2, 3, 1]] * 30), X)
    assert_array_equal(ranker.predict(X), [[2, 3, 1]] * 30)


def hide(Y, *places):
    for place in places:
        Y[place] = nan
    return Y


AWKWARD = {
    "rows with one or no label": lambda X, Y: (X, hide(Y, np.s_[::3], np.s_[1::3, 1:])),
    "no row orders a pair": lambda X, Y: (X, hide(Y, np.s_[:, 1:])),
    "a label is never observed": lambda X, Y: (X, hide(Y, np.s_[:, 2])),
    "a pair is never compared": lambda X, Y: (X, hide(Y, np.s_[::2, 0], np.s_[1::2, 1])),
    "class labels": lambda X, Y: (X, np.minimum(Y, 2)),
    "ties at the top": lambda X, Y: (X, np.maximum(Y, 2)),
    "two labels": lambda X, Y: (X, Y[:, :2]),
    "one row": lambda X, Y: (X[:1], Y[:1]),
    "three rows": lambda X, Y: (X[:3], Y[:3]),
    "constant features": lambda X, Y: (np.ones_like(X), Y),
    "duplicated rows": lambda X, Y: (np.sign(X), Y),
    "badly scaled features": lambda X, Y: (X * [1e-3, 1e6] + [0, 1e9], Y),
    "200 labels": lambda X, Y: make_data(16, 200),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_training_data_give_finite_results(ranker, case):
    X, Y = AWKWARD[case](*make_data(40))
    assert_sound(ranker.fit(X, Y), X[:5])


def test_far_queries_give_finite_results(fitted):
    assert_sound(fitted, np.array([[1e9, -1e9], [0, 1e9]]))


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        ([[1, 2], [1, np.inf], [2, 1]], "row 1"),
        ([[1, 2], [2, 1], ["best", 1]], "row 2"),
        ([[1, 2], [1, 2, 3], [2, 1]], "row 1"),
        ([0, 1, 2], "from_classes"),
        ([[1, 2], [2, 1]], "3 rows"),
    ],
)
def test_a_target_that_is_no_ranking_is_refused(ranker, Y, message):
    with pytest.raises(InputError, match=message):
        ranker.fit(np.eye(3), Y)


def test_bad_features_are_refused(ranker, fitted):
    with pytest.raises(NotFittedError):
        ranker.predict([[0.0, 0.0]])
    with pytest.raises(InputError, match="row 1, column 0"):
        ranker.fit([[0.0], [np.inf]], [[1, 2], [2, 1]])
    with pytest.raises(ValueError, match="3 features"):
        fitted.predict(np.zeros((1, 3)))
