import numpy as np
import pytest
from sklearn import metrics as peer

from pelara.study.evaluation import metric_functions as ours


@pytest.mark.filterwarnings("ignore:y_pred contains")
@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_class_metrics_equal_scikit_learns(rng, n_classes):
    for _ in range(5):
        y = np.r_[np.arange(n_classes), rng.integers(n_classes, size=40)]
        votes = rng.integers(1, 4, (len(y), n_classes)) + np.eye(n_classes)[y]  # with many ties
        proba = votes / votes.sum(axis=1, keepdims=True)
        scores = proba[:, 1] if n_classes == 2 else proba
        assert ours.auc(y, proba) == pytest.approx(peer.roc_auc_score(y, scores, multi_class="ovr"))
        y, predicted = y[y > 0], proba.argmax(axis=1)[y > 0]  # class 0 is only predicted
        expected = peer.f1_score(y, predicted, average="macro")
        assert ours.macro_f1(y, predicted) == pytest.approx(expected)
        if n_classes > 2:
            expected = peer.balanced_accuracy_score(y, predicted)
            assert ours.balanced_accuracy(y, predicted) == pytest.approx(expected)


def test_auc_averages_over_the_classes_that_occur():
    proba = np.array([[0.6, 0.1, 0.3], [0.2, 0.1, 0.7], [0.7, 0.1, 0.2]])
    assert ours.auc(np.array([0, 2, 2]), proba) == 0.5
    assert np.isnan(ours.auc(np.array([2, 2, 2]), proba))


def test_top_k_accuracy_gives_no_credit_for_the_order_of_columns(rng):
    y, proba = rng.integers(5, size=50), rng.dirichlet(np.ones(5), 50)
    expected = peer.top_k_accuracy_score(y, proba, k=3)
    assert ours.top_k_accuracy(y, proba, 3) == pytest.approx(expected)
    assert ours.top_k_accuracy(np.zeros(4, int), np.full((4, 5), 0.2), 2) == 0.4


def test_ndcg_equals_scikit_learns_on_each_rows_observed_labels(rng):
    truth, positions = rng.integers(1, 5, (2, 60, 5)).astype(float)
    truth[rng.random(truth.shape) < 0.3] = np.nan
    for row, predicted, value in zip(
        truth, positions, ours.ndcg(truth, positions, True), strict=True
    ):
        known = ~np.isnan(row)
        gains = [(row > position).sum() for position in row[known]]
        expected = peer.ndcg_score([gains], [-predicted[known]]) if any(gains) else np.nan
        assert value == pytest.approx(expected, nan_ok=True)


def test_regret_is_the_extra_cost_of_the_first_label():
    costs = np.array([[5, 1, 9], [5, 1, 9], [np.nan, 4, 2], [np.nan] * 3])
    positions = np.array([[1.0, 2, 3], [1, 2, 1], [1, 2, 3], [1, 2, 3]])
    np.testing.assert_array_equal(ours.regret(costs, positions, True), [4, 6, 2, np.nan])
    assert ours.regret(costs, positions) == 4
