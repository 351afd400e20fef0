"""The statistical tests, at the size of the paper's study: 14 data sets, 4 methods, 50 folds."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import stats

from benchmarks.harness import Case, Job, same_result
from benchmarks.inputs import random_scores
from pelara.arrays import Floats
from pelara.study import statistics


def tests() -> Iterator[Case]:
    losses, by_fold = random_scores(14, 4), random_scores(50, 1).ravel()
    for function, arguments, peer in (
        (statistics.sign_test, (11, 3), lambda w, n: min(1, 2 * stats.binom.cdf(n, w + n, 0.5))),
        (statistics.wilcoxon_test, (losses[:, 0],), lambda d: stats.wilcoxon(d).pvalue),
        (statistics.corrected_t_test, (by_fold, 1 / 9), _corrected_t_test),
        (statistics.mean_difference, (by_fold,), _mean_difference),
        (statistics.friedman_test, (losses,), lambda L: stats.friedmanchisquare(*L.T).pvalue),
        (statistics.critical_difference, (4, 14), critical_difference),
    ):
        yield same_result(function, arguments, {"SciPy": peer})
    yield same_result(statistics.holm, (stats.norm.sf(by_fold[:6] + 2),), {"NumPy": holm})
    pairs = list(combinations(range(4), 2))
    yield same_result(statistics.pairwise_tests, (losses, pairs), {"SciPy": _pairwise_tests})
    gaps, error = losses[:, 0] / 50, 0.015  # The two sides draw their weights in different orders.
    yield same_result(statistics.bayesian_signed_rank, (gaps,), {"NumPy": _posterior}, atol=error)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def critical_difference(n_methods: int, n_datasets: int) -> float:
    quantile = stats.studentized_range.ppf(0.95, n_methods, np.inf)
    return quantile * np.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets))


def _mean_difference(differences: Floats) -> tuple[float, ...]:
    test = stats.ttest_1samp(differences, 0)
    return differences.mean(), *test.confidence_interval(), test.pvalue


def _pairwise_tests(losses: Floats, pairs: list[tuple[int, int]]) -> tuple[Floats, Floats]:
    first, second = np.transpose(pairs)
    gaps, ranges = losses[:, first] - losses[:, second], np.ptp(losses, axis=1, keepdims=True)
    by_rank = stats.wilcoxon(gaps).pvalue
    by_size = stats.ttest_1samp(gaps / (ranges + np.median(ranges) / 2), 0)
    rank_sums = (np.sign(gaps) * stats.rankdata(np.abs(gaps), axis=0)).sum(axis=0)
    signs = np.sign(np.where(by_rank < by_size.pvalue, rank_sums, by_size.statistic))
    return holm(2 * np.minimum(by_rank, by_size.pvalue)), signs


def _posterior(differences: Floats, rope: float = 0.01, n_draws: int = 20_000) -> Floats:
    values = np.r_[0, differences]
    weights = np.random.default_rng(0).dirichlet(np.r_[0.5, np.ones(len(differences))], n_draws)
    outcomes = np.digitize((values + values[:, None]) / 2, [-rope, rope])
    chances = [((weights @ (outcomes == k)) * weights).sum(axis=1) for k in range(3)]
    return np.bincount(np.argmax(chances, axis=0), minlength=3) / n_draws


def _corrected_t_test(differences: Floats, test_to_train: float) -> float:
    n_folds = len(differences)
    spread = np.sqrt((1 / n_folds + test_to_train) * differences.var(ddof=1))
    return 2 * stats.t.sf(abs(differences.mean()) / spread, n_folds - 1)


JOBS = [Job("statistics", "Statistical tests", "SciPy, plain NumPy", tests, itemised=True)]
