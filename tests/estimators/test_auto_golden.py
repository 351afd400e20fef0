"""The auto models' test scores on small real sets, as release 0.2.0 reached them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

from pelara import AutoClassifier, AutoRanker
from pelara.metrics import brier_score


# A half of vowel has few errors: on one split, the release's seed moves Brier from 0.021 to 0.029.
@pytest.mark.parametrize(
    ("name", "seeds", "brier"),
    [("glass", [0], 0.440), ("vowel", range(1, 9), 0.0879), ("vehicle", [0], 0.229)],
)
def test_classes_are_predicted_no_worse(mirror, name, seeds, brier):
    X, y = load_svmlight_file(mirror / "classification" / f"{name}.scale")
    X, scores = X.toarray(), []
    for seed in seeds:
        test = np.random.default_rng(seed).random(len(y)) < 0.5
        model = AutoClassifier(seed).fit(X[~test], y[~test])
        scores.append(brier_score(y[test], model.predict_proba(X[test]), labels=model.classes_))
    assert np.mean(scores) < 1.05 * brier


# With labels deleted, the release's seed alone moves tau from 0.843 to 0.855.
@pytest.mark.parametrize(
    ("name", "deleted", "seeds", "tau"),
    [("housing", 0, [0], 0.817), ("stock", 0.6, range(5), 0.851)],
)
def test_rankings_are_predicted_no_worse(mirror, rng, name, deleted, seeds, tau):
    table = pd.read_csv(mirror / "ranking" / f"{name}.csv")
    X, Y = table.filter(like="A"), table.filter(like="L")
    test, seen = rng.random(len(X)) < 0.5, Y.mask(rng.random(Y.shape) < deleted)
    models = (AutoRanker(seed).fit(X[~test], seen[~test]) for seed in seeds)
    assert np.mean([model.score(X[test], Y[test]) for model in models]) > tau - 0.01
