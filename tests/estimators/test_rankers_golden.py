"""What release 0.2.0 of the neighbours and of LR-GMM gave on fixed data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pelara import GaussianMixtureRanker, NeighborsRanker
from pelara.metrics import kendall_tau, top_label_brier
from pelara.rankings import from_scores


def data(kind):
    """400 training rows and 1,000 test rows, whose rankings are complete."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 3))
    scores = 3 * np.sin(X @ rng.normal(size=(3, 6)))
    Y = from_scores(scores + (kind != "clean") * rng.gumbel(size=scores.shape))
    seen = Y[:400].copy()
    if kind == "incomplete":
        seen[rng.random(seen.shape) < 0.4] = np.nan
    if kind == "tied":
        seen = np.ceil(seen / 2)
    return X[:400], seen, X[400:], Y[400:]


FIRST_LABELS = {
    ("noisy", "plackett-luce", "uniform"): [0.5416, 0.4064, 0.6499, 0.5157],
    ("noisy", "plackett-luce", "distance"): [0.8262, 0.4596, 0.6901, 0.5945],
    ("noisy", "mallows", "uniform"): [0.6548, 0.6548, 0.5524, 0.6732],
    ("incomplete", "plackett-luce", "uniform"): [0.3878, 0.4454, 0.4833, 0.431],
    ("incomplete", "plackett-luce", "distance"): [0.6084, 0.404, 0.5146, 0.4623],
    ("incomplete", "mallows", "uniform"): [0.5154, 0.5382, 0.6106, 0.5963],
    ("tied", "plackett-luce", "uniform"): [0.5382, 0.3801, 0.8671, 0.5017],
    ("tied", "plackett-luce", "distance"): [0.812, 0.4222, 0.8681, 0.4802],
    ("tied", "mallows", "uniform"): [0.6773, 0.6773, 0.6322, 0.725],
}
SCORES = {
    (NeighborsRanker, "clean"): (0.826, 0.366),
    (NeighborsRanker, "noisy"): (0.580, 0.626),
    (NeighborsRanker, "incomplete"): (0.566, 0.641),
    (NeighborsRanker, "tied"): (0.587, 0.629),
    (GaussianMixtureRanker, "clean"): (0.814, 0.319),
    (GaussianMixtureRanker, "noisy"): (0.554, 0.636),
    (GaussianMixtureRanker, "incomplete"): (0.501, 0.668),
    (GaussianMixtureRanker, "tied"): (0.532, 0.657),
}


@pytest.mark.parametrize(("kind", "model", "weights"), FIRST_LABELS)
def test_local_models_of_seven_neighbours(kind, model, weights):
    X, Y, queries, _ = data(kind)
    proba = NeighborsRanker(7, model, weights).fit(X, Y).predict_proba(queries[:4])
    assert_allclose(proba.max(axis=1), FIRST_LABELS[kind, model, weights], atol=1e-3)


@pytest.mark.parametrize(("ranker", "kind"), SCORES)
def test_defaults_score_no_worse(ranker, kind):
    X, Y, queries, truth = data(kind)
    model, (tau, brier) = ranker().fit(X, Y), SCORES[ranker, kind]
    assert kendall_tau(truth, model.predict(queries)) > tau - 0.02
    assert top_label_brier(truth, model.predict_proba(queries)) < brier + 0.02
