from itertools import product

import numpy as np
import pytest
from scipy import stats

from pelara.study import statistics


@pytest.mark.parametrize(("wins", "losses"), [(12, 2), (11, 3), (0, 6), (7, 7), (1, 0), (700, 640)])
def test_sign_test_is_the_exact_binomial_test(wins, losses):
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert statistics.sign_test(wins, losses) == pytest.approx(expected)


def test_tally_counts_a_lower_loss_as_a_win_and_skips_absent_results():
    assert statistics.tally([-1, -2, 0, 3, np.nan]) == (2, 1, 1)


def test_nothing_but_ties_is_no_evidence():
    assert statistics.sign_test(0, 0) == 1
    assert statistics.wilcoxon_test([0, 0]) == 1
    assert statistics.corrected_t_test([0, 0, 0], 0.1) == 1
    assert statistics.friedman_test(np.ones((4, 3))) == 1


@pytest.mark.parametrize("n", [1, 5, 14, 40])
def test_wilcoxon_equals_scipy_without_ties(rng, n):
    gaps = rng.normal(0.4, size=n)
    expected = stats.wilcoxon(gaps, method="exact").pvalue
    assert statistics.wilcoxon_test(gaps) == pytest.approx(expected)


def test_wilcoxon_with_ties_and_zeros_equals_enumeration(rng):
    for gaps in rng.integers(-2, 4, size=(20, 9)):
        ranks = stats.rankdata(np.abs(gaps[gaps != 0]))
        sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
        expected = np.mean(np.abs(sums) >= abs(np.sign(gaps[gaps != 0]) @ ranks))
        assert statistics.wilcoxon_test(gaps) == pytest.approx(expected)


def test_corrected_t_test_shrinks_the_plain_statistic(rng):
    gaps = rng.normal(0.5, size=50)
    plain = stats.ttest_1samp(gaps, 0)
    assert statistics.corrected_t_test(gaps, 0) == pytest.approx(plain.pvalue)
    shrunk = plain.statistic / np.sqrt(1 + 50 / 9)
    assert statistics.corrected_t_test(gaps, 1 / 9) == pytest.approx(2 * stats.t.sf(shrunk, 49))


def test_holm_keeps_the_order_of_its_input():
    adjusted = statistics.holm([0.04, 0.01, 0.03, 0.005, 0.9])
    np.testing.assert_allclose(adjusted, [0.09, 0.04, 0.09, 0.025, 0.9])
    assert statistics.holm([0.7, 0.8]).tolist() == [1, 1]


def test_friedman_follows_its_formula(rng):
    losses = rng.random((12, 4)) + np.arange(4) / 5
    mean_ranks = stats.rankdata(losses, axis=1).mean(axis=0)
    chi_square = 12 * 12 / (4 * 5) * ((mean_ranks**2).sum() - 4 * 5**2 / 4)
    assert statistics.friedman_test(losses) == pytest.approx(stats.chi2.sf(chi_square, 3))


def test_critical_difference_of_two_methods_is_the_normal_quantile():
    assert statistics.critical_difference(2, 9) == pytest.approx(stats.norm.ppf(0.975) / 3)
    assert statistics.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
