from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from pelara import metrics
from pelara.errors import InputError

nan = np.nan


def literal_tau_x(truth, predicted):
    pairs = permutations(range(len(truth)), 2)
    same = [(truth[i] <= truth[j]) == (predicted[i] <= predicted[j]) for i, j in pairs]
    return 2 * np.mean(same) - 1


def test_complete_rankings_agree_with_scipy_and_the_papers_scaling(rng):
    A, B = rng.random((2, 30, 7))
    tau = metrics.kendall_tau(A, B, per_row=True)
    assert_allclose(tau, [stats.kendalltau(a, b)[0] for a, b in zip(A, B, strict=True)])
    assert_allclose(tau, 1 - 4 * metrics.kendall_distance(A, B, per_row=True) / (7 * 6))
    assert_allclose(tau, 1 - 2 * metrics.kendall_distance(A, B, normalize=True, per_row=True))
    assert_allclose(tau, metrics.tau_x(A, B, per_row=True))


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        (metrics.kendall_tau, lambda a, b: stats.somersd(a, b).statistic),
        (metrics.tau_x, literal_tau_x),
        (metrics.spearman_rho, lambda a, b: stats.spearmanr(a, b).statistic),
        (metrics.footrule, lambda a, b: np.abs(stats.rankdata(a) - stats.rankdata(b)).sum()),
    ],
)
def test_ties_and_unobserved_labels(metric, reference, rng):
    A, B = rng.integers(5, size=(2, 30, 10)).astype(float)
    seen = rng.random(A.shape) < 0.8
    expected = [reference(a[s], b[s]) for a, b, s in zip(A, B, seen, strict=True)]
    assert_allclose(metric(np.where(seen, A, nan), B, per_row=True), expected, atol=1e-12)


def test_rows_without_a_pair_are_left_out_of_the_weighted_mean():
    truth = [[1, 2, 3], [1, nan, nan], [3, 2, 1]]
    assert metrics.kendall_tau(truth, [[1, 2, 3]] * 3, sample_weight=[3, 9, 1]) == 0.5
    assert np.isnan(metrics.kendall_tau([[1, nan]], [[1, 2]]))


def test_columns_are_matched_by_name():
    truth = pd.DataFrame([[2, 3, 1]], columns=list("abc"))
    assert metrics.kendall_tau(truth, truth[list("cba")]) == 1
    with pytest.raises(InputError, match="labels"):
        metrics.kendall_tau(truth, truth.rename(columns={"a": "z"}))


def test_a_prediction_cannot_skip_labels():
    with pytest.raises(InputError, match="column 1 in row 0"):
        metrics.kendall_tau([[1, 2, 3]], [[1, nan, 2]])
