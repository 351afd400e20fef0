import pickle
import weakref
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pelara.errors import InputError
from pelara.study.config.methods import Method
from pelara.study.data.dataset import Dataset
from pelara.study.fitting import checks
from pelara.study.fitting.run import run_fold
from pelara.study.folds.fold import Fold
from pelara.study.storage import predictions as store
from pelara.study.target_kinds import Classes

LOGISTIC = "sklearn.linear_model.LogisticRegression"


@pytest.fixture
def fit(tmp_path, rng):
    """Runs fold 0, whose test rows are far from the others and hold all of class 1."""
    y = np.tile([0, 2, 3], 20)
    y[:2] = 1
    X = rng.normal(y[:, None], size=(60, 2))
    X[:15] += 2
    np.save(tmp_path / "splits.npy", (np.arange(60) >= 15).astype(int))

    def fit(target=y, fold=None, **entry):
        task = "ranking" if target.ndim == 2 else "classification"
        Dataset(task, pd.DataFrame(X, columns=[*"uv"]), target, [*"abcd"]).save(tmp_path / "data")
        fold, method = fold or Fold("d", 0, 2, 0, 0), Method("m", entry, tmp_path)
        return run_fold(tmp_path / "data", tmp_path / "splits.npy", fold, method)

    fit.X, fit.y = X, y
    return fit


def test_scaling_is_learned_on_training_rows_and_an_absent_class_gets_zero(fit):
    arrays, facts = fit(estimator=LOGISTIC)
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(fit.X[15:], fit.y[15:])
    np.testing.assert_allclose(arrays["proba"][:, [0, 2, 3]], peer.predict_proba(fit.X[:15]))
    assert not arrays["proba"][:, 1].any()
    assert arrays["rows"].tolist() == list(range(15))
    assert (facts["n_train"], facts["n_test"], facts["converged"]) == (45, 15, True)
    assert facts["model_bytes"] == pytest.approx(len(pickle.dumps(peer[-1])), rel=0.2)


def test_a_fit_that_stops_early_says_so(fit):
    assert not fit(estimator=LOGISTIC, params={"max_iter": 1})[1]["converged"]


def test_the_name_of_the_fold_seeds_nested_estimators(fit):
    tree = {"estimator": "sklearn.tree.ExtraTreeClassifier", "params": {"max_depth": 2}}
    entry = {"estimator": "sklearn.multiclass.OneVsRestClassifier", "params": {"estimator": tree}}
    first, again, other = (
        fit(fold=Fold("d", 0, 2, repeat, 0), **entry)[0]["proba"] for repeat in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()
    assert Method("m", entry, None).build(7).estimator.random_state == 7
    tree["params"]["random_state"] = 3
    assert Method("m", entry, None).build(7).estimator.random_state == 3


def test_a_grid_ends_with_a_fit_at_its_best_setting(fit):
    searched = fit(estimator=LOGISTIC, grid={"C": [1e-6, 5, 1e-4]})[0]["proba"]
    np.testing.assert_array_equal(searched, fit(estimator=LOGISTIC, params={"C": 5})[0]["proba"])


def test_each_inner_fold_of_a_grid_learns_its_own_scaling(fit, monkeypatch):
    seen, plain_fit = [], LogisticRegression.fit
    monkeypatch.setattr(
        LogisticRegression, "fit", lambda self, X, y: seen.append(X) or plain_fit(self, X, y)
    )
    fit(estimator=LOGISTIC, grid={"C": [1]})
    assert [len(X) for X in seen][:4] == [30, 30, 30, 45]
    np.testing.assert_allclose([X.mean(axis=0) for X in seen], 0, atol=1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")  # separable data
@pytest.mark.parametrize(
    "entry",
    [
        {"estimator": "pelara.PlackettLuceRanker", "grid": {"C": [1e-6, 5]}},
        {"estimator": LOGISTIC, "supervision": "class"},
        {
            "estimator": "pelara.PlackettLuceClassifier",
            "supervision": "candidates",
            "grid": {"C": [1e-6, 5]},
        },
    ],
)
def test_ranking_data_gives_rankings_and_probabilities(fit, entry):
    target = np.where(fit.X[:, :1] > 1.5, [1.0, 2, 3, 4], [4.0, 3, 2, 1])
    arrays, _ = fit(target, **entry)
    assert np.mean(arrays["positions"].argmin(axis=1) == target[:15].argmin(axis=1)) > 0.8
    np.testing.assert_allclose(arrays["proba"].sum(axis=1), 1)


def classifier(proba, classes=(0, 1), **more):
    return SimpleNamespace(classes_=classes, predict_proba=lambda X: proba, **more)


def test_columns_follow_the_classes_attribute():
    proba = Classes().ask(classifier([[0.9, 0.1]], (2, 0)), np.zeros((1, 1)), 3)
    assert proba.tolist() == [[0.1, 0, 0.9]]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (classifier([[1.0]]), "shape"),
        (classifier([[np.nan, 1]]), "NaN"),
        (classifier([[-0.5, 1.5]]), "negative"),
        (classifier([[0.5, 0.4]]), "sums to 0.9"),
        (classifier([[0.5, 0.5]], (0, 0)), "classes_"),
        (classifier([[0.5, 0.5]], (1, 2)), "classes_"),
        (SimpleNamespace(classes_=[0, 1]), "predict_proba"),
    ],
)
def test_impossible_probabilities_are_refused(model, message):
    with pytest.raises(checks.InvalidPredictionError, match=message):
        Classes().ask(model, np.zeros((1, 1)), 2)


def test_swapped_columns_are_refused():
    proba, X = np.tile([0.9, 0.1], (20, 1)), np.zeros((20, 1))
    checks.check_class_order(classifier(proba, predict=lambda X: [0] * 20), X)
    with pytest.raises(checks.InvalidPredictionError, match="order of classes_"):
        checks.check_class_order(classifier(proba, predict=lambda X: [1] * 20), X)


@pytest.mark.parametrize("model", [FixedThresholdClassifier, DummyClassifier])
def test_a_threshold_or_chance_in_predict_is_not_taken_for_swapped_columns(model, rng):
    y = np.repeat([0, 1, 2], [900, 50, 50] if model is FixedThresholdClassifier else 300)
    X = rng.normal(0.3 * y[:, None])
    if model is DummyClassifier:
        model = model(strategy="stratified", random_state=0).fit(X, y)
    else:
        model = model(LogisticRegression(), threshold=0.07).fit(X, y > 0)
        assert np.mean(model.predict(X) != model.predict_proba(X).argmax(axis=1)) > 0.6
    checks.check_class_order(model, X)


def test_swapped_columns_show_whichever_class_comes_first(rng):
    y = np.repeat([0, 1, 2], [100, 400, 400])
    X = rng.normal(5 * y[:, None])
    model = LogisticRegression().fit(X, y)
    swapped = SimpleNamespace(
        classes_=model.classes_,
        predict=model.predict,
        predict_proba=lambda X: model.predict_proba(X)[:, [0, 2, 1]],
    )
    with pytest.raises(checks.InvalidPredictionError, match="order of classes_"):
        checks.check_class_order(swapped, X)


@pytest.mark.parametrize("name", ["random_state", "seed"])
def test_a_class_without_get_params_gets_its_seed_too(tmp_path, name):
    source = f"class Plain:\n def __init__(self, {name}=None): self.given = {name}"
    (tmp_path / f"plain_{name}.py").write_text(source)
    entry = {"estimator": "Plain", "file": f"plain_{name}.py"}
    assert Method("m", entry, tmp_path).build(7).given == 7
    assert Method("m", entry | {"params": {name: 1}}, tmp_path).build(7).given == 1


def test_cut_off_or_foreign_predictions_are_not_read(tmp_path, monkeypatch):
    path = tmp_path / "fold.npz"
    store.save_predictions(path, {"rows": np.arange(3)}, {"n_test": 3})
    arrays, facts = store.load_predictions(path)
    assert (arrays["rows"].tolist(), facts) == ([0, 1, 2], {"n_test": 3})
    monkeypatch.setattr(store, "FORMAT_VERSION", 99)
    with pytest.raises(InputError, match="has format 1"):
        store.load_predictions(path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="cannot be read"):
        store.load_predictions(path)


def test_no_raw_rows_are_held_during_a_fit(fit, monkeypatch):
    parts, alive = [], []
    take, fit_model = Dataset.feature_rows, LogisticRegression.fit

    def feature_rows(dataset, rows):
        part = take(dataset, rows)
        parts.extend(map(weakref.ref, (part, dataset.features)))
        return part

    def watched(model, X, y):
        alive.extend(part() is not None for part in parts)
        return fit_model(model, X, y)

    monkeypatch.setattr(Dataset, "feature_rows", feature_rows)
    monkeypatch.setattr(LogisticRegression, "fit", watched)
    fit(estimator=LOGISTIC)
    assert set(alive) == {False}
