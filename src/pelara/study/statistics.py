"""Tests of whether methods differ. All are two-tailed, and all take losses: lower is better.

Across data sets they follow Demšar (JMLR 2006). Within one data set the folds share training
rows, so the t-test carries Nadeau and Bengio's correction (Machine Learning 2003).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from pelara.arrays import Floats

ALPHA = 0.05


class Tally(NamedTuple):
    """On how many data sets one method did better than, as well as and worse than another."""

    wins: int
    ties: int
    losses: int

    def __str__(self) -> str:
        return f"{self.wins}/{self.ties}/{self.losses}"


def tally(differences: ArrayLike) -> Tally:
    """Count the signs of own loss minus the rival's. NaN, an absent result, is not counted."""
    values = np.asarray(differences, dtype=float)
    return Tally(int((values < 0).sum()), int((values == 0).sum()), int((values > 0).sum()))


def sign_test(wins: int, losses: int) -> float:
    """The exact chance of so uneven a split from a fair coin. Ties are left out."""
    trials = wins + losses
    tail = sum(math.comb(trials, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / 2**trials)


def wilcoxon_test(differences: ArrayLike) -> float:
    """The exact p-value of the signed-rank test. Zeros are left out; equal sizes share a rank.

    SciPy's exact distribution assumes that no sizes are equal, which rounded scores break.
    """
    values = np.asarray(differences, dtype=float)
    values = values[values != 0]
    ranks = np.rint(2 * stats.rankdata(np.abs(values))).astype(int)  # Doubled, halves are whole.
    chance_of_sum = np.zeros(ranks.sum() + 1)
    chance_of_sum[0] = 1.0
    for rank in ranks:
        chance_of_sum = (chance_of_sum + np.roll(chance_of_sum, rank)) / 2
    smaller_sum = min(ranks[values > 0].sum(), ranks[values < 0].sum())
    return min(1.0, 2 * float(chance_of_sum[: smaller_sum + 1].sum()))


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> float:
    """The p-value of t = mean / sqrt((1/n + n_test/n_train) variance) over n folds."""
    values = np.asarray(differences, dtype=float)
    if len(values) < 2 or not values.any():
        return 1.0
    variance = (1 / len(values) + test_to_train) * values.var(ddof=1)
    if variance == 0:
        return 0.0
    return float(2 * stats.t.sf(abs(values.mean()) / math.sqrt(variance), len(values) - 1))


def holm(p_values: ArrayLike) -> Floats:
    """Adjust a family of p-values so that the chance of any false finding stays below alpha."""
    values = np.asarray(p_values, dtype=float)
    order = np.argsort(values)
    adjusted = np.empty_like(values)
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1.0)


def friedman_test(losses: ArrayLike) -> float:
    """The p-value that all methods rank alike, from (data sets, three or more methods) losses."""
    values = np.asarray(losses, dtype=float)
    if (values == values[:, :1]).all():
        return 1.0
    return float(stats.friedmanchisquare(*values.T).pvalue)


def critical_difference(n_methods: int, n_datasets: int) -> float:
    """The gap between two mean ranks above which Nemenyi's test tells the methods apart."""
    quantile = stats.studentized_range.ppf(1 - ALPHA, n_methods, np.inf)
    return float(quantile * math.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets)))
