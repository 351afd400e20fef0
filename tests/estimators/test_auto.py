"""The rules that all rankers share are in test_ranker_contract.py."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from pelara import AutoClassifier, AutoRanker, PlackettLuceClassifier, TableEncoder
from pelara.errors import InputError
from pelara.estimators.auto_parts import KernelClassifier, NetworkClassifier
from pelara.estimators.blended import _lift_to_top
from pelara.metrics import brier_score, calibration_error
from pelara.nonlinear import boosting, forest, network
from pelara.rankings import from_scores


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(network, "_FEWEST_STEPS", 10)
    monkeypatch.setattr(network, "_NARROW", 16)
    monkeypatch.setattr(network, "_CLASS_EPOCHS", 1)
    monkeypatch.setattr(boosting, "_MOST_TREES", 30)
    monkeypatch.setattr(forest, "_MOST_TREES", 10)


def curved(rng, n_rows):
    X = rng.normal(size=(n_rows, 4))
    scores = 3 * np.column_stack([X[:, 0] * X[:, 1], np.sin(2 * X[:, 0]), np.zeros(n_rows)])
    return X, scores + rng.gumbel(size=scores.shape), softmax(scores, axis=1)


@parametrize_with_checks(
    [AutoClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the order of the rows sets their folds"
    },
)
def test_scikit_learns_checks(estimator, check, hasty):
    check(estimator)


@pytest.mark.parametrize("model", [AutoClassifier, NetworkClassifier, KernelClassifier])
def test_it_approaches_the_true_probabilities_of_a_curved_problem(rng, model):
    X, utilities, truth = curved(rng, 4500)
    y = utilities.argmax(axis=1)
    proba = model().fit(X[:500], y[:500]).predict_proba(X[500:])
    linear = PlackettLuceClassifier().fit(X[:500], y[:500]).predict_proba(X[500:])
    assert np.mean((proba - truth[500:]) ** 2) < np.mean((linear - truth[500:]) ** 2) / 4
    assert calibration_error(y[500:], proba) < 0.06


def test_it_learns_from_candidate_sets_that_never_name_the_class(rng):
    X, utilities, truth = curved(rng, 1600)
    y = utilities.argmax(axis=1)[:600]
    sets = [{label, (label + rng.integers(1, 3)) % 3} for label in y]
    proba = AutoClassifier().fit(X[:600], sets).predict_proba(X[600:])
    assert (proba.argmax(axis=1) == truth[600:].argmax(axis=1)).mean() > 0.75


def test_many_features_of_pure_noise_give_no_confidence(rng):
    X, y = rng.normal(size=(1100, 300)), rng.integers(2, size=1100)
    assert (
        brier_score(y[100:], AutoClassifier().fit(X[:100], y[:100]).predict_proba(X[100:])) < 0.54
    )


def test_weights_shift_the_probabilities(rng):
    X, y = rng.normal(size=(200, 2)), np.arange(200) % 2
    proba = AutoClassifier().fit(X, y, np.where(y, 4, 1)).predict_proba(rng.normal(size=(500, 2)))
    assert_allclose(proba[:, 1].mean(), 0.8, atol=0.05)


def test_units_of_features_and_weights_do_not_matter(rng, hasty):
    X, utilities, _ = curved(rng, 100)
    y, units = utilities.argmax(axis=1), 2.0 ** np.array([-40, 0, 20, 600])
    expected = AutoClassifier().fit(X, y).predict_proba(X)
    model = AutoClassifier().fit(X * units, y, sample_weight=np.full(100, 1024))
    assert_allclose(model.predict_proba(X * units), expected, atol=1e-6)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("code", [1e12, np.finfo(np.float64).min])
def test_a_huge_code_for_unknown_does_not_hide_the_other_values(rng, hasty, code):
    X = rng.normal(size=(400, 1))
    y = X[:, 0] > 0
    X[:40] = code
    assert AutoClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


def test_a_class_of_one_row_does_not_spoil_the_blend(rng, hasty):
    X = rng.normal(size=(200, 10))
    y = (1.5 * X @ rng.normal(size=(10, 3)) + rng.gumbel(size=(200, 3))).argmax(axis=1)
    assert AutoClassifier().fit(X, np.r_[3, y[1:]]).member_weights_["linear"] > 0.3


@pytest.mark.parametrize(("model", "y"), [(AutoClassifier, [0, 1]), (AutoRanker, [[1, 2], [2, 1]])])
def test_sparse_features_are_refused_without_being_densified(model, y):
    with pytest.raises((TypeError, ValueError), match="dense"):
        model().fit(csr_array((2, 10**12)), y)


def test_a_fit_does_not_depend_on_the_number_of_threads(rng, hasty):
    X, utilities, _ = curved(rng, 400)
    results = []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            model = AutoRanker(n_jobs=n_threads).fit(X, np.minimum(from_scores(utilities), 2))
        results.append(model.predict_pairwise(X))
    assert_array_equal(*results)


def test_counts_show_the_effect_that_their_rows_would(hasty):
    model = AutoClassifier().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [600, 400, 400, 600])
    assert_allclose(model.predict_proba([[0], [1]])[:, 1], [0.4, 0.6], atol=0.02)


def test_copies_and_whole_weights_give_one_model(rng, hasty):
    X, utilities, _ = curved(rng, 150)
    y, counts = utilities.argmax(axis=1), rng.integers(1, 5, 150)
    copied = AutoClassifier().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(copied.predict_proba(X), AutoClassifier().fit(X, y, counts).predict_proba(X))


def test_one_huge_weight_does_not_drown_the_other_rows(rng, hasty):
    X = rng.normal(size=(800, 3))
    y = (2 * X + rng.gumbel(size=X.shape)).argmax(axis=1)
    model = AutoClassifier().fit(X[:200], y[:200], np.r_[1e6, np.ones(199)])
    assert log_loss(y[200:], model.predict_proba(X[200:])) < 0.8 * np.log(3)


def test_text_dates_and_gaps_are_learned_from_and_found_by_name(rng, hasty):
    days, ages = pd.date_range("2024-01-01", periods=600), rng.normal(size=600)
    X = pd.DataFrame({"job": rng.choice(["cook", "vet"], 600), "on": days, "age": ages})
    X.loc[::5, "age"] = None
    y = np.select([X.age.isna(), days.day_of_week > 4], ["gap", "weekend"], X.job)
    model = AutoClassifier().fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.95
    other = pl.from_pandas(X[["age", "on", "job"]].assign(id=range(600)))
    assert_array_equal(model.predict_proba(other), model.predict_proba(X))
    assert model.predict(X[:1].assign(job="unseen")) == ["gap"]


@pytest.mark.parametrize("effect", [0, 1.5])
def test_thousands_of_levels_give_their_effects_and_no_more(rng, hasty, effect):
    codes, skills = rng.integers(1500, size=9000), effect * rng.normal(size=1500)
    X, y = pd.DataFrame({"shop": codes.astype(str)}), skills[codes] > rng.logistic(size=9000)
    proba = AutoClassifier().fit(X[:6000], y[:6000]).predict_proba(X[6000:])
    assert log_loss(y[6000:], proba) < (0.63 if effect else 0.696)


def test_many_categories_of_middling_size_are_learned_jointly(rng, hasty):
    codes, effects = rng.integers(50, size=(6000, 8)), rng.normal(size=(8, 50))
    X, skills = pd.DataFrame(codes.astype(str)), effects[np.arange(8), codes].sum(axis=1)
    y = skills > rng.logistic(size=6000)
    X.iloc[-20:, 0] = "unseen"
    ours, one_hot = (
        log_loss(y[3000:], model.fit(X[:3000], y[:3000]).predict_proba(X[3000:]))
        for model in [AutoClassifier(), make_pipeline(TableEncoder(), LogisticRegression())]
    )
    assert ours < 1.01 * one_hot


def test_identifiers_alone_give_the_class_shares(rng, hasty):
    X, y = pd.DataFrame({"id": [f"row {i}" for i in range(200)]}), rng.random(200) < 0.3
    assert_allclose(AutoClassifier().fit(X, y).predict_proba(X)[:, 1], y.mean(), atol=0.03)


def test_a_member_that_knows_more_takes_over(rng, hasty):
    X = pd.DataFrame({"note": rng.integers(10**6, size=300).astype(str), "x": rng.random(300)})
    y = np.where(X.note.str.contains("7"), "lucky", "plain")
    sevens = FunctionTransformer(lambda notes: notes.str.contains("7").to_frame())
    expert = make_pipeline(make_column_transformer((sevens, "note")), LogisticRegression())
    model = AutoClassifier(members=[("expert", expert), KNeighborsClassifier(), RidgeClassifier()])
    model.fit(X[:200], y[:200], rng.uniform(1, 2, 200))
    assert max(model.member_weights_, key=model.member_weights_.get) == "expert"
    assert model.score(X[200:][["x", "note"]], y[200:]) == 1
    with pytest.raises(InputError, match="predict_proba"):
        AutoClassifier(members=[sevens]).fit(X, y)


@pytest.mark.parametrize("wrap", [lambda m: GridSearchCV(m, {}, cv=2), FrozenEstimator])
def test_a_wrapped_member_that_reads_tables_gets_them(rng, hasty, wrap):
    X = pd.DataFrame({"shop": rng.choice(list("abcd"), 120)})
    y = X.shop < "c"
    reader = make_pipeline(OneHotEncoder(categories=[list("abcd")]), LogisticRegression())
    model = AutoClassifier(members={"own": wrap(reader.fit(X[:60], y[:60]))}).fit(X[60:], y[60:])
    assert model.member_weights_["own"] > 0


def test_a_member_survives_a_later_gap_and_is_named_if_it_fails(rng, hasty):
    X = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "b"])
    y = np.sin(20 * X.a) > 0
    expert = make_pipeline(FunctionTransformer(lambda X: np.sin(20 * X)), LogisticRegression())
    model = AutoClassifier(members=[expert]).fit(X, y)
    assert model.score(X.assign(b=None), y) > 0.9
    with pytest.raises(InputError, match=r"'far' failed .* n_neighbors"):
        AutoClassifier(members={"far": KNeighborsClassifier(500)}).fit(X, y)


def test_a_member_may_see_only_one_label_on_top(rng, hasty):
    X, Y = rng.normal(size=(30, 2)), [[1, 2, 3], [1, 3, 2]] * 15
    assert (AutoRanker(members=[LogisticRegression()]).fit(X, Y).predict(X)[:, 0] == 1).all()


def test_identifiers_do_not_hide_copies(rng, hasty):
    X = pd.DataFrame(rng.normal(size=(100, 3)).repeat(3, axis=0))
    X["id"], noise = [f"row {i}" for i in range(300)], rng.integers(2, size=100).repeat(3)
    assert AutoClassifier().fit(X, noise).predict_proba(X).max() < 0.8


AWKWARD = {
    "the largest floats": lambda X, y: (np.sign(X) * np.finfo(float).max, y),
    "two rows": lambda X, y: (X[:2], [0, 1]),
    "a class with one row": lambda X, y: (X, np.r_[7, y[1:]]),
    "one row against the rest": lambda X, y: (X, np.arange(len(y)) == 0),
    "a class for each row": lambda X, y: (X, np.arange(len(y))),
    "constant features": lambda X, y: (np.ones_like(X), y),
    "an outlier": lambda X, y: (np.vstack([1e12 * X[0], X[1:]]), y),
    "every class is a candidate": lambda X, y: (X, np.ones((len(y), 3), bool)),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_give_probabilities(rng, hasty, case):
    X, utilities, _ = curved(rng, 40)
    model = AutoClassifier().fit(*AWKWARD[case](X, utilities.argmax(axis=1)))
    proba = model.predict_proba(np.vstack([X, 1e300 * X]))
    assert proba.min() >= 0
    assert_allclose(proba.sum(axis=1), 1)


def test_a_large_set_of_few_distinct_rows_gives_their_frequencies(rng, hasty):
    X = rng.integers(2, size=(3200, 1))
    y = rng.random(3200) < np.where(X[:, 0], 0.9, 0.3)
    assert_allclose(
        AutoClassifier().fit(X, y).predict_proba([[0], [1]])[:, 1], [0.3, 0.9], atol=0.04
    )


def test_a_network_keeps_no_training_rows(rng, hasty):
    sizes = []
    for n_rows in (100, 1000):
        X, utilities, _ = curved(rng, n_rows)
        sizes.append(len(pickle.dumps(NetworkClassifier().fit(X, utilities.argmax(axis=1)))))
    assert sizes[1] < 1.01 * sizes[0]


def test_pairs_follow_the_larger_of_two_camps(rng):
    Y = np.where(rng.random((300, 1)) < 0.65, [1, 2, 3, 4], [4, 1, 2, 3])
    X = rng.normal(size=(400, 2))
    model = AutoRanker().fit(X[:300], Y)
    assert (model.predict(X[300:]) == [1, 2, 3, 4]).all(axis=1).mean() > 0.9
    assert_allclose(model.predict_proba(X[300:]).mean(axis=0), [0.65, 0.35, 0, 0], atol=0.07)
    assert model.predict_pairwise(X[300:])[:, 1, 2].mean() > 0.97


@pytest.mark.parametrize("n_labels", [6, 30])
def test_it_learns_from_a_mixture_of_observations(rng, n_labels):
    X = rng.normal(size=(500, 2))
    Y = from_scores(np.abs(X) @ rng.normal(size=(2, n_labels)))
    seen = Y[:300].copy()
    seen[:100] = np.minimum(seen[:100], 3)
    seen[100:][rng.random((200, n_labels)) < 0.6] = np.nan
    assert AutoRanker().fit(X[:300], seen).score(X[300:], Y[300:]) > 0.85


def test_lifting_a_label_changes_only_those_above_their_common_level():
    proba = np.array([[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.5, 0.45, 0.05]])
    lifted = _lift_to_top(proba, np.eye(3, dtype=bool))
    assert_allclose(lifted, [[0.5, 0.3, 0.2], [0.4, 0.4, 0.2], [1 / 3] * 3])
    assert_array_equal(lifted.argmax(axis=1), [0, 1, 2])
