import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

from pelara.nonlinear.boosting import BoostedTrees
from pelara.nonlinear.member import Batch


@pytest.mark.parametrize("fewest_rows", [5, 200])  # With 200, no tree has a split.
def test_the_descent_gives_lightgbms_own_scores(rng, fewest_rows):
    X = rng.normal(size=(500, 4)).round(1).astype(np.float32)
    settings = {"objective": "multiclass", "num_class": 3, "min_data_in_leaf": fewest_rows}
    data = lightgbm.Dataset(X[:300], X[:300, :3].argmax(axis=1))
    booster = lightgbm.train(settings | {"verbosity": -1, "num_threads": 1}, data, 10)
    ours = BoostedTrees(booster.model_to_string(), 3)(Batch(X, None, None))
    assert_allclose(ours.T, booster.predict(X, raw_score=True), atol=1e-9)
