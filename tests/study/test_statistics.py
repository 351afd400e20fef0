from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from pelara.errors import InputError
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


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    "test",
    [
        statistics.wilcoxon_test,
        statistics.holm,
        statistics.bayesian_signed_rank,
        lambda values: statistics.corrected_t_test(values, 0.1),
        lambda values: statistics.corrected_t_test([1, 2], values[1]),
        lambda values: statistics.sign_test(3, values[1]),
        lambda values: statistics.friedman_test([values, values]),
        lambda values: statistics.pairwise_tests([values, values], [(0, 2)]),
    ],
)
def test_an_absent_result_is_refused(test, bad):
    with pytest.raises(InputError, match=str(bad)):
        test([0.1, bad, 0.3])


def test_the_interval_of_a_mean_difference_equals_scipy(rng):
    gaps = rng.normal(0.5, size=7)
    expected = stats.ttest_1samp(gaps, 0).confidence_interval(0.9)
    assert statistics.mean_difference(gaps, alpha=0.1)[1:3] == pytest.approx(expected)


@pytest.mark.parametrize("rope", [0, 0.01, 0.03])
def test_the_bayesian_signed_rank_test_equals_baycomp(rng, rope):
    baycomp = pytest.importorskip("baycomp")
    own, rival = rng.normal([[0.8], [0.785]], 0.03, (2, 12))
    expected = baycomp.SignedRankTest.probs(own, rival, rope, nsamples=10_000, random_state=0)
    better, equivalent, worse = statistics.bayesian_signed_rank(rival - own, rope)
    found = (better, equivalent, worse) if rope else (better, worse)
    assert found == pytest.approx(expected, abs=0.015)


def test_equal_methods_are_equivalent_or_without_a_rope_equally_likely_to_win():
    assert statistics.bayesian_signed_rank(np.zeros(5)) == (0, 1, 0)
    assert statistics.bayesian_signed_rank(np.zeros(5), rope=0) == (0.5, 0, 0.5)


def test_wilcoxon_takes_the_normal_law_where_it_is_as_good(rng):
    gaps = rng.normal(0.05, size=20_000).round(2)
    assert statistics.wilcoxon_test(gaps) == pytest.approx(stats.wilcoxon(gaps).pvalue)
    few = gaps[gaps != 0][:500]
    assert statistics.wilcoxon_test(few) == pytest.approx(stats.wilcoxon(few).pvalue, abs=5e-4)


@pytest.mark.parametrize("rope", [0, 0.25, 0.5])
def test_the_bayesian_test_splits_walsh_averages_at_the_rope(rng, rope):
    gaps = np.array([0.5, -0.5, 0, 0, 1, 0.25, -1, 0.5])
    weights = rng.dirichlet(np.r_[0.5, np.ones(8)], 20_000)
    averages = np.add.outer(np.r_[0, gaps], np.r_[0, gaps]) / 2
    better, worse = (
        np.sum(weights @ np.heaviside(side - rope, 0.5) * weights, axis=1)
        for side in (-averages, averages)
    )
    expected = np.bincount(np.argmax([better, 1 - better - worse, worse], axis=0)) / 20_000
    assert statistics.bayesian_signed_rank(gaps, rope) == pytest.approx(expected, abs=0.015)


def simulate(rng, n_datasets, means, n_studies, spreads=1.0):
    """Which pairs are found to differ in each study, and the true gaps of the pairs.

    Losses are normal around `means`, on a scale that differs from data set to data set.
    """
    pairs = list(combinations(range(len(means)), 2))
    losses = rng.normal(means, spreads, (n_studies, n_datasets, len(means)))
    losses *= rng.lognormal(sigma=0.5, size=(n_studies, n_datasets, 1))
    found = np.array([statistics.pairwise_tests(study, pairs)[0] < 0.05 for study in losses])
    return found, np.array([means[second] - means[first] for first, second in pairs])


SIZES = [(5, 3, 600), (8, 5, 200), (15, 3, 400), (5, 12, 40), (15, 12, 40)]


@pytest.mark.parametrize("truth", ["all equal", "equal in twos", "two erratic"])
def test_few_studies_have_a_false_finding(rng, truth):
    wrong = []
    for n_datasets, n_methods, n_studies in SIZES:
        places = np.arange(n_methods)
        means = 10.0 * (places // 2) * (truth == "equal in twos")
        spreads = np.where((places < 2) & (truth == "two erratic"), 10, 1)
        found, gaps = simulate(rng, n_datasets, means, n_studies, spreads)
        wrong.append(found[:, gaps == 0].any(axis=1))
        assert wrong[-1].sum() <= stats.binom.ppf(0.999, n_studies, 0.05)
    assert np.concatenate(wrong).mean() < 0.055


@pytest.mark.parametrize(
    ("n_datasets", "n_methods", "lead", "power"),
    [(5, 3, 3, 0.7), (5, 12, 8, 0.45), (8, 5, 3, 0.85), (8, 12, 4, 0.8), (15, 12, 2, 0.7)],
)
def test_a_lead_of_some_standard_deviations_is_found(rng, n_datasets, n_methods, lead, power):
    found, gaps = simulate(rng, n_datasets, np.r_[-lead, np.zeros(n_methods - 1)], 50)
    assert found[:, gaps > 0].mean() > power


def test_a_steady_small_lead_is_found_and_keeps_its_direction_despite_one_large_loss():
    losses = np.tile([0.2, 0.21, 0.9], (15, 1))
    losses[0, 0] = 0.8
    (p,), (sign,) = statistics.pairwise_tests(losses, [(0, 1)])
    assert (p < 0.05, sign) == (True, -1)


@pytest.mark.parametrize(("n_datasets", "n_methods"), [(4, 3), (5, 2), (6, 2), (5, 3)])
def test_the_smallest_p_value_is_that_of_a_clean_sweep(n_datasets, n_methods):
    pairs = list(combinations(range(n_methods), 2))
    p_values, _ = statistics.pairwise_tests(np.tile(range(n_methods), (n_datasets, 1)), pairs)
    assert p_values.min() == pytest.approx(statistics.smallest_p(n_datasets, n_methods, len(pairs)))
