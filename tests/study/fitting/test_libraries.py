from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from pelara import CalibratedClassifier
from pelara.errors import InputError
from pelara.study.config.methods import Method, check_methods
from pelara.study.fitting.features import features_for
from pelara.study.fitting.libraries import fit_arguments, prepare

CATBOOST = "catboost.CatBoostClassifier"
BOOSTERS = {
    CATBOOST: "thread_count",
    "lightgbm.LGBMClassifier": "n_jobs",
    "xgboost.XGBClassifier": "n_jobs",
}


@pytest.fixture(params=BOOSTERS)
def booster(request):
    pytest.importorskip(request.param.partition(".")[0], reason="the library is optional")
    return request.param


def test_boosters_use_categories_and_gaps_and_can_be_tuned(
    booster, run, table, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    arrays, facts = run(
        table,
        estimator=booster,
        features="raw",
        params={"n_estimators": 10},
        grid={"learning_rate": [1e-4, 0.5]},
    )
    assert facts["chosen"] == '{"learning_rate": 0.5}'
    assert arrays["proba"].argmax(axis=1)[1:].tolist() == table.target[1:30].tolist()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "splits.npy"]


def test_boosters_take_sparse_data_empty_categories_and_similar_names(booster, run, table):
    only_in_test = pd.Categorical(np.where(np.arange(len(table)) < 30, "u", None))
    odd = table.features.assign(**{"a b": only_in_test, "a_b": 1.0})
    for features in (odd, csr_array(np.eye(4)[table.target])):
        entry = {"estimator": booster, "features": "raw", "params": {"n_estimators": 3}}
        arrays, _ = run(replace(table, features=features), **entry)
        assert arrays["proba"].argmax(axis=1)[1:].tolist() == table.target[1:30].tolist()


def test_boosters_get_the_seed_and_exactly_their_threads(booster):
    for threads in (1, 3):
        model = prepare(Method("m", {"estimator": booster}, None).build(7), threads).model
        assert model.get_params()["random_state"] == 7
        assert model.get_params()[BOOSTERS[booster]] == threads


def test_a_misspelt_parameter_of_a_booster_is_not_tuned_in_vain(booster):
    with pytest.raises(InputError, match="Did you mean 'learning_rate'"):
        check_methods([Method("m", {"estimator": booster, "grid": {"learning_rte": [1]}}, None)])


@pytest.mark.parametrize("estimator", [*BOOSTERS][1:])
def test_a_booster_takes_its_aliases_but_ignores_no_misspelt_parameter(estimator):
    pytest.importorskip(estimator.partition(".")[0], reason="the library is optional")
    aliases = {"eta": 0.1, "max_leaves": 4, "min_data_in_leaf": 3, "colsample_bynode": 0.5}
    check_methods([Method("m", {"estimator": estimator, "params": aliases}, None)])
    with pytest.raises(InputError, match="Did you mean 'n_estimators'"):
        check_methods([Method("m", {"estimator": estimator, "params": {"n_estimator": 9}}, None)])


def test_catboost_keeps_its_own_seed_and_is_reached_inside_another_estimator():
    pytest.importorskip("catboost", reason="the library is optional")
    own = Method("m", {"estimator": CATBOOST, "params": {"random_seed": 3}}, None).build(7)
    assert own.get_params() == {"random_seed": 3}
    entry = {
        "estimator": "sklearn.calibration.CalibratedClassifierCV",
        "params": {"estimator": {"estimator": CATBOOST}},
    }
    nested = Method("m", entry, None).build(7, {"estimator__depth": 2}).estimator
    assert nested.get_params() == {"random_state": 7, "depth": 2}


def test_only_the_outermost_estimator_gets_the_threads():
    forest = {"estimator": "sklearn.ensemble.RandomForestClassifier"}
    entry = {"estimator": "sklearn.ensemble.BaggingClassifier", "params": {"estimator": forest}}
    model = prepare(Method("m", entry, None).build(0), 4)
    assert (model.n_jobs, model.estimator.n_jobs) == (4, None)


def test_raw_features_say_nothing_of_the_test_rows(table):
    train, test = features_for(True, *map(table.feature_rows, (np.arange(30, 180), np.arange(30))))
    assert list(train.target.cat.categories) == list(test.target.cat.categories) == ["a", "é,b"]
    assert test.target.isna()[:3].tolist() == [True, False, True]
    assert train.index[0] == 0
    assert train["size [m]"].isna().any()


def test_the_bagged_rival_follows_the_weights(run, table):
    blind = replace(table, features=pd.DataFrame({"x": np.arange(180.0) // 90}))
    weighted = replace(blind, weights=np.where(table.target == 2, 18.0, 1))
    estimator = "pelara.study.rivals.bagged_lightgbm.BaggedLightGBM"
    np.testing.assert_allclose(run(weighted, estimator=estimator)[0]["proba"][:, 2], 0.9, atol=0.03)


def test_the_bagged_rival_learns_from_a_raw_table(run, table):
    estimator = "pelara.study.rivals.bagged_lightgbm.BaggedLightGBM"
    for dataset in (table, replace(table, target=table.target // 3, labels=["a", "b"])):
        proba = run(dataset, estimator=estimator, features="raw")[0]["proba"]
        assert proba[np.arange(1, 30), dataset.target[1:30]].min() > 0.9


class Swallower:
    def fit(self, X, y, **kwargs):
        return self


@pytest.mark.parametrize("wrap", [make_pipeline, partial(GridSearchCV, param_grid={}, cv=2)])
def test_weights_pass_through_wrappers_and_are_never_swallowed(wrap):
    model, weights = wrap(DummyClassifier()), np.tile([1.0, 9.0], 4)
    model.fit(np.zeros((8, 1)), [0, 1] * 4, **fit_arguments(model, None, weights))
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.1, 0.9]])
    with pytest.raises(InputError, match="takes no sample_weight"):
        fit_arguments(Swallower(), None, weights)


def test_a_fold_of_one_group_can_be_calibrated():
    model, y = CalibratedClassifier(DummyClassifier()), np.arange(20) % 2
    model.fit(y[:, None], y, **fit_arguments(model, np.full(20, 3), None))
    np.testing.assert_allclose(model.predict_proba([[0]]), 0.5)


@pytest.mark.parametrize(("shuffle", "seed"), [(False, None), (True, 7)])
def test_a_splitter_gets_a_seed_only_if_it_shuffles(shuffle, seed):
    cv = {"estimator": "sklearn.model_selection.KFold", "params": {"shuffle": shuffle}}
    entry = {"estimator": "sklearn.linear_model.LogisticRegressionCV", "params": {"cv": cv}}
    assert Method("m", entry, None).build(7).cv.random_state == seed
