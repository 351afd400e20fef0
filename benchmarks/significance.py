"""The statistical tests, at the size of the paper's study: 14 data sets, 4 methods, 50 folds."""

from collections.abc import Iterator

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
        (statistics.friedman_test, (losses,), lambda L: stats.friedmanchisquare(*L.T).pvalue),
        (statistics.critical_difference, (4, 14), critical_difference),
    ):
        yield same_result(function, arguments, {"SciPy": peer})
    yield same_result(statistics.holm, (stats.norm.sf(by_fold[:6] + 2),), {"NumPy": holm})


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def critical_difference(n_methods: int, n_datasets: int) -> float:
    quantile = stats.studentized_range.ppf(0.95, n_methods, np.inf)
    return quantile * np.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets))


def _corrected_t_test(differences: Floats, test_to_train: float) -> float:
    n_folds = len(differences)
    spread = np.sqrt((1 / n_folds + test_to_train) * differences.var(ddof=1))
    return 2 * stats.t.sf(abs(differences.mean()) / spread, n_folds - 1)


JOBS = [Job("statistics", "Statistical tests", "SciPy, plain NumPy", tests, itemised=True)]
