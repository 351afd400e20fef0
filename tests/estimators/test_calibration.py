from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from pelara import (
    CalibratedClassifier,
    CalibratedRanker,
    PlackettLuceClassifier,
    PlackettLuceRanker,
    TableEncoder,
)
from pelara.errors import InputError
from pelara.metrics import brier_score
from pelara.rankings import from_scores

both_methods = pytest.mark.parametrize("method", ["isotonic", "temperature"])


class Overconfident(ClassifierMixin, BaseEstimator):
    """Takes the features for log skills, and triples them."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return softmax(3 * X, axis=1)


def draw(rng, n_rows, n_labels=4):
    X = rng.normal(size=(n_rows, n_labels))
    return X, X + rng.gumbel(size=X.shape)


@parametrize_with_checks(
    [
        CalibratedClassifier(PlackettLuceClassifier(C=1), method, cv=2)
        for method in ("isotonic", "temperature")
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "weights are relative"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both_methods
def test_it_recovers_the_truth_and_keeps_the_order_of_classes(rng, method):
    X, utilities = draw(rng, 4000)
    proba = (
        CalibratedClassifier(Overconfident(), method).fit(X, utilities.argmax(1)).predict_proba(X)
    )
    assert np.abs(proba - softmax(X, axis=1)).mean() < 0.025
    assert_array_equal(proba.argsort(axis=1), X.argsort(axis=1))


def test_temperature_agrees_with_scikit_learn(rng):
    X, utilities = draw(rng, 1500)
    X, y, cv = np.tile(X, 3), utilities.argmax(axis=1), KFold(3)
    ours = CalibratedClassifier(GaussianNB(), "temperature", cv).fit(X, y)
    theirs = CalibratedClassifierCV(GaussianNB(), method="temperature", cv=cv, ensemble=False)
    assert_allclose(ours.predict_proba(X), theirs.fit(X, y).predict_proba(X), atol=0.01)


@both_methods
@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(random_state=0), RidgeClassifier()])
def test_hard_votes_and_plain_scores_become_useful_probabilities(rng, method, estimator):
    X, utilities = draw(rng, 1500)
    y = np.array(list("abcd"))[utilities.argmax(axis=1)]
    proba = CalibratedClassifier(estimator, method).fit(X[:500], y[:500]).predict_proba(X[500:])
    assert proba.min() > 1e-4
    assert brier_score(y[500:], proba, labels=list("abcd")) < 0.74


@both_methods
def test_separable_classes_and_a_class_of_one_row_keep_the_log_loss_finite(method):
    X, y = np.arange(21.0)[:, None], np.repeat([0, 1, 2], [1, 10, 10])
    model = CalibratedClassifier(DecisionTreeClassifier(), method).fit(X, y)
    assert model.predict_proba(X).min() > 0
    assert_array_equal(model.predict(X), y)


@both_methods
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_huge_and_shifted_scores_keep_their_information(rng, method, loss):
    X = rng.normal(size=(1000, 2))
    X, y = 1000 * (X + 2), 3 * (X[:, 0] - X[:, 1]) > rng.logistic(size=1000) + 2
    model = CalibratedClassifier(SGDClassifier(loss, random_state=0), method).fit(X[:500], y[:500])
    proba, scores = model.predict_proba(X[500:]), model.estimator_.decision_function(X[500:])
    assert roc_auc_score(y[500:], proba[:, 1]) == pytest.approx(roc_auc_score(y[500:], scores))
    assert log_loss(y[500:], proba) < 0.45


@both_methods
@pytest.mark.parametrize("base", [(0, -1.2), (0, -6), (0, -1, -3)])
@pytest.mark.parametrize("resampled", [False, True])
def test_a_model_made_for_balanced_classes_gets_the_true_shares(rng, method, base, resampled):
    X = rng.normal(size=(20_000, len(base)))
    y = (X + base + rng.gumbel(size=X.shape)).argmax(axis=1)
    model = LogisticRegression(class_weight="balanced")
    if resampled:
        rows = np.concatenate([np.flatnonzero(y == k)[:100] for k in range(len(base))])
        model = FrozenEstimator(LogisticRegression().fit(X[rows], y[rows]))
    proba = CalibratedClassifier(model, method).fit(X, y).predict_proba(X)
    assert_allclose(proba.mean(axis=0), np.bincount(y) / len(y), rtol=0.25)
    assert log_loss(y, proba) < 1.04 * log_loss(y, softmax(X + base, axis=1))


@pytest.mark.parametrize("seed", [6, 7, 8])
def test_an_accurate_model_is_shifted_only_if_it_needs_it(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(20_000) < 0.05
    X = rng.normal(size=(len(y), 3)) + np.outer(y, [5, 0, 0])
    assert CalibratedClassifier(LinearSVC()).fit(X, y).shift_ is None
    balanced = CalibratedClassifier(LogisticRegression(class_weight="balanced")).fit(X, y)
    least_errors = np.sum((X[:, 0] > 2.5 + np.log(19) / 5) != y)
    assert np.sum(balanced.predict(X) != y) < 1.2 * least_errors


def test_scores_of_pairs_are_not_taken_for_those_of_three_classes():
    with pytest.raises(InputError, match="per class"):
        CalibratedClassifier(SVC(decision_function_shape="ovo")).fit(np.eye(9), np.arange(9) % 3)


@pytest.mark.parametrize(("blur", "cv"), [(0, 5), (1e-3, 5), (1e-3, GroupKFold())])
def test_copies_and_groups_share_a_fold(rng, blur, cv):
    patients = np.arange(300) // 3
    X, y = rng.normal(size=(100, 2))[patients] + blur * rng.normal(size=(300, 2)), patients % 2
    model = CalibratedClassifier(KNeighborsClassifier(1), cv=cv)
    assert model.fit(X, y, groups=patients if blur else None).predict_proba(X).max() < 0.7


def test_weights_reach_the_last_step_of_a_pipeline_of_text():
    texts, y = ["good day", "bad day"] * 2, [1, 0, 0, 1]
    pipeline = make_pipeline(
        CountVectorizer(), StandardScaler(with_mean=False), LogisticRegression()
    )
    model = CalibratedClassifier(pipeline).fit(texts, y, sample_weight=[800, 800, 200, 200])
    assert_allclose(model.predict_proba(texts[:2])[:, 1], [0.8, 0.2], atol=0.02)


def test_a_polars_frame_of_dates_and_text_reaches_the_estimator():
    X = pl.DataFrame({"on": pl.date_range(date(2024, 1, 1), date(2024, 2, 9), eager=True)})
    X, y = X.with_columns(job=pl.Series(["cook", "vet"] * 20), age=1.5), [0, 1] * 20
    model = CalibratedClassifier(make_pipeline(TableEncoder(), LogisticRegression()))
    assert model.fit(X, y).score(X, y) == 1


def test_weights_count(rng):
    X, utilities = draw(rng, 3000)
    y = np.r_[utilities[:2000].argmax(axis=1), utilities[2000:].argmin(axis=1)]
    model = CalibratedClassifier(Overconfident(), "temperature")
    model.fit(X, y, sample_weight=np.repeat([1, 1e-6], [2000, 1000]))
    assert_allclose(model.map_.temperature, 3, rtol=0.1)


def test_a_frozen_estimator_keeps_classes_that_the_calibration_rows_lack(rng):
    X, utilities = draw(rng, 400)
    y = utilities.argmax(axis=1)
    frozen = FrozenEstimator(GaussianNB().fit(X, y))
    model = CalibratedClassifier(frozen).fit(X[y > 0], y[y > 0])
    assert_array_equal(model.predict(X), frozen.predict(X))


@both_methods
def test_candidate_sets_are_accepted(rng, method):
    X, utilities = draw(rng, 1500)
    mask = (utilities == utilities.max(axis=1, keepdims=True)) | (rng.random(X.shape) < 0.2)
    model = CalibratedClassifier(method=method).fit(X, pd.DataFrame(mask, columns=list("dcba")))
    assert list(model.classes_) == list("abcd")
    assert np.abs(model.predict_proba(X) - softmax(X[:, ::-1], axis=1)).mean() < 0.035


@both_methods
def test_a_timid_ranker_is_calibrated_from_incomplete_rankings(rng, method):
    X, utilities = draw(rng, 3000)
    Y = np.where(rng.random(X.shape) < 0.3, np.nan, from_scores(utilities))
    model = CalibratedRanker(PlackettLuceRanker(C=1e-3), method).fit(X, Y)
    truths = softmax(X, axis=1), expit(X[:, :, None] - X[:, None, :])
    for name, truth in zip(["predict_proba", "predict_pairwise"], truths, strict=True):
        after, before = (
            np.abs(getattr(m, name)(X) - truth).mean() for m in (model, model.estimator_)
        )
        assert after < before / 2
    assert_array_equal(model.predict(X), model.estimator_.predict(X))


def test_a_frozen_ranker_matches_the_labels_by_name(rng):
    X, utilities = draw(rng, 200)
    Y = pd.DataFrame(from_scores(utilities), columns=list("abcd"))
    model = CalibratedRanker(FrozenEstimator(PlackettLuceRanker(C=1).fit(X, Y)))
    expected = model.fit(X, Y).predict_proba(X)
    pd.testing.assert_frame_equal(model.fit(X, Y[list("cdab")]).predict_proba(X), expected)
    with pytest.raises(InputError, match="3 labels"):
        model.fit(X, Y.to_numpy()[:, :3])


def test_a_lead_within_rounding_error_survives_a_flat_map(rng):
    X, y = rng.normal(size=(200, 2)), np.arange(200) % 2
    model = CalibratedClassifier(Overconfident()).fit(X, y)
    assert_array_equal(model.predict(np.array([[0, 1e-13], [1e-13, 0]])), [1, 0])


def test_a_used_up_generator_of_splits_is_refused(rng):
    X, y = rng.normal(size=(20, 2)), np.arange(20) % 2
    model = CalibratedClassifier(GaussianNB(), cv=KFold(2).split(X)).fit(X, y)
    with pytest.raises(InputError, match="pass a list"):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CalibratedClassifier(method="platt"), "isotonic"),
        (CalibratedClassifier(cv=1), "cv"),
        (CalibratedClassifier(Ridge()), "Ridge has neither"),
        (CalibratedRanker(make_pipeline(PlackettLuceRanker())), "put CalibratedRanker inside"),
    ],
)
def test_bad_options_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(np.eye(4), [0, 0, 1, 1])


def test_groups_are_never_ignored(rng):
    X, y, groups = rng.normal(size=(40, 2)), np.arange(40) % 2, np.arange(40) // 4
    expected = CalibratedClassifier(GaussianNB()).fit(X, y, groups=groups).predict_proba(X)
    model = CalibratedClassifier(GaussianNB(), cv=None)
    assert_array_equal(model.fit(X, y, groups=groups).predict_proba(X), expected)
    with pytest.raises(InputError, match="only one group"):
        model.fit(X, y, groups=["ward"] * 40)
    with pytest.raises(InputError, match="FrozenEstimator"):
        model.set_params(cv="prefit").fit(X, y)
