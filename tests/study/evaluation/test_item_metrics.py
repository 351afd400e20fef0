import numpy as np
import pandas as pd
import pytest

from pelara import ItemRanker
from pelara.study.evaluation import item_metrics

# A choice, a draw, a race with an unobserved runner, and a case with nothing to compare.
CASES = np.array([7, 2, 7, 2, 7, 4, 4, 4, 9, 9])
POSITIONS = np.array([2, 1, 1, 1, 2, np.nan, 2, 1, 1, np.nan])
PROBA = np.array([0.4, 0.8, 0.4, 0.2, 0.2, 0.5, 0.1, 0.4, 0.5, 0.5])


@pytest.mark.parametrize(
    ("metric", "by_case"),
    [
        (item_metrics.log_loss, -np.log([0.4, (0.8 * 0.2) ** 0.5, 0.8])),
        (item_metrics.brier_score, [0.16 + 0.36 + 0.04, 2 * 0.09, 2 * 0.04]),
        (item_metrics.accuracy, [0.5, 1]),
    ],
)
def test_each_case_counts_once(metric, by_case):
    rows = metric(POSITIONS, PROBA, CASES, per_row=True)
    np.testing.assert_allclose(rows[~np.isnan(rows)], by_case)
    assert metric(POSITIONS, PROBA, CASES) == pytest.approx(np.mean(by_case))


def test_the_log_loss_is_the_item_rankers_own(rng):
    X = pd.DataFrame({"case": rng.integers(40, size=150), "x": rng.normal(size=150)})
    y = np.where(rng.random(150) < 0.1, np.nan, rng.integers(1, 4, 150))
    model = ItemRanker(item=None, C=1).fit(X, y)
    loss = item_metrics.log_loss(y, model.predict_proba(X), X["case"].to_numpy())
    assert loss == pytest.approx(-model.score(X, y))
