"""At its defaults, no estimator is much worse than ignoring the features, whatever the data."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import is_classifier

import pelara
from pelara.metrics import kendall_tau
from pelara.rankings import from_scores

N_TEST = 1000
NAMES = [name for name in pelara.__all__ if name.endswith(("Classifier", "Ranker"))]
NAMES = [name for name in NAMES if name != "ItemRanker"]  # Its data is a long table.


def draw(rng, n, n_features=4, strength=0.7, base=(0.8, 0.4, 0), binary=False):
    """Features, and the labels' Plackett-Luce utilities, for n training rows and the test rows."""
    shape = (n + N_TEST, n_features)
    X = 1.0 * (rng.random(shape) < 0.3) if binary else rng.normal(size=shape)
    slopes = rng.normal(size=(n_features, len(base))) * strength / n_features**0.5
    return X, (X - X.mean(axis=0)) @ slopes + base + rng.gumbel(size=(len(X), len(base)))


def troubled(kind, rng, n):
    """Return features, utilities, training rows, and weights for all rows or None."""
    X, utilities = draw(
        rng,
        n,
        **{
            "noise": {"strength": 0, "n_features": 10},
            "many weak features": {"n_features": 120, "strength": 0.5, "binary": True},
            "rare labels": {"base": (1, 0.5, 0, -2.5, -3)},
            "oversampling": {"base": (1.5, 1, -0.5)},
            "weights": {"n_features": 20},
        }.get(kind, {}),
    )
    rows, weights, top = np.arange(n), None, utilities.argmax(axis=1)
    if kind == "copies":
        rows = np.r_[np.tile(rows, 2), rng.integers(n, size=n)]
    elif kind == "weights":
        weights = rng.integers(1, 101, len(X)).astype(float)
    elif kind == "oversampling":
        counts = np.bincount(top[:n], minlength=3)
        weights = np.maximum(counts.max() // np.maximum(counts, 1), 1)[top]
        rows = np.repeat(rows, weights[:n])
    elif kind == "outliers":
        X[0, 0], X[1, 1], X[2] = 1e12, -1e5, 300
    return X, utilities, rows, weights


def trials(name, kind, n, n_seeds):
    """Yield our test log loss and tau, beside those of the training rows' average."""
    for seed in range(n_seeds):
        X, utilities, rows, weights = troubled(kind, np.random.default_rng(seed), n)
        top, Y, model = utilities.argmax(axis=1), from_scores(utilities), getattr(pelara, name)()
        given = weights[rows] if kind == "weights" else None
        model.fit(X[rows], (top if is_classifier(model) else Y)[rows], sample_weight=given)

        test = np.arange(n, len(X))
        proba = np.zeros(Y[test].shape)
        labels = model.classes_ if is_classifier(model) else np.arange(Y.shape[1])
        proba[:, labels] = model.predict_proba(X[test])
        test = test[seen := np.isin(top[test], top[rows])]  # A classifier cannot name the others.
        prior = np.bincount(top[rows], given, Y.shape[1])
        both = [proba[seen, top[test]], prior[top[test]] / prior.sum()]
        stress = None if weights is None else weights[test]
        losses = [np.average(-np.log(np.maximum(p, 1e-15)), weights=stress) for p in both]
        if is_classifier(model):
            yield *losses, 0, 0
            continue
        one = from_scores(-np.average(Y[rows], axis=0, weights=given)[None])
        rankings = [model.predict(X[test]), one.repeat(len(test), axis=0)]
        yield *losses, *(kendall_tau(Y[test], each, sample_weight=stress) for each in rankings)


KINDS = [
    "copies",
    "oversampling",
    "weights",
    "outliers",
    "noise",
    "many weak features",
    "rare labels",
]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "n_seeds"), [(30, 4), (300, 2)])
def test_no_trouble_makes_a_default_model_worse_than_the_prior(name, kind, n, n_seeds):
    loss, prior_loss, tau, constant_tau = np.mean(list(trials(name, kind, n, n_seeds)), axis=0)
    assert loss <= 1.1 * prior_loss
    assert n < 300 or tau >= constant_tau - 0.01


@pytest.mark.parametrize("name", NAMES)
def test_six_rows_make_no_model_sure(name):
    losses = []
    for seed in range(12):  # About one draw in sixty gets all held-out rows right by luck.
        rng = np.random.default_rng(seed)
        X, top = rng.normal(size=(206, 5)), np.arange(206) % 3
        model = getattr(pelara, name)()
        Y = from_scores(softmax(rng.normal(size=(6, 3)), axis=1) + np.eye(3)[top[:6]])
        model.fit(X[:6], top[:6] if is_classifier(model) else Y)
        losses.append(-np.log(model.predict_proba(X[6:])[np.arange(200), top[6:]]).mean())
    assert np.mean(losses) < 1.25 * np.log(3)
