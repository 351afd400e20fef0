"""Tests of whether methods differ. All are two-tailed, and all take losses: lower is better.

Across data sets the unit is the data set (Demšar, JMLR 2006). Within one, it is the fold, or the
test row where there is a single split. NaN is refused, since an absent result is no evidence.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from pelara.arrays import Floats
from pelara.errors import InputError

ALPHA = 0.05
ROPE = 0.01
"""The region of practical equivalence that Benavoli et al. (JMLR 2017) use for accuracy."""

_FEWEST_FOR_T_TEST = 5  # With fewer data sets, a clean sweep is one outcome in eight or more.
_MOST_FOR_EXACT_TEST = 500  # Its cost is cubic, and the normal law is then within 0.0005.
_POSTERIOR_DRAWS = 20_000  # A probability then has a standard error below 0.004.
_PRIOR_STRENGTH = 0.5  # Of the pseudo-observation at zero, as in baycomp.


class Estimate(NamedTuple):
    """A mean difference, its confidence interval, and the p-value that it is zero."""

    difference: float
    lower: float
    upper: float
    p: float


class Posterior(NamedTuple):
    """The probabilities that a method is better than its rival, equivalent to it, and worse."""

    better: float
    equivalent: float
    worse: float


def tally(differences: ArrayLike) -> tuple[int, int, int]:
    """Wins, ties and losses, from own loss minus the rival's. NaN, an absent result, is none.

    >>> tally([-0.2, -0.1, 0.0, 0.3])
    (2, 1, 1)
    """
    values = np.asarray(differences, dtype=float)
    return int((values < 0).sum()), int((values == 0).sum()), int((values > 0).sum())


def sign_test(wins: int, losses: int) -> float:
    """The exact chance of so uneven a split of `wins` and `losses` from a fair coin.

    >>> round(sign_test(wins=12, losses=2), 3)
    0.013
    """
    if not all(count >= 0 and count % 1 == 0 for count in (wins, losses)):
        raise InputError(f"wins and losses must be counts, not {wins} and {losses}.")
    return min(1.0, 2 * float(special.bdtr(min(wins, losses), int(wins + losses), 0.5)))


def wilcoxon_test(differences: ArrayLike) -> float:
    """The p-value of the signed-rank test on (n,) paired `differences`, exact up to n = 500.

    Zeros are left out, and equal sizes share a rank. SciPy's exact distribution assumes that no
    sizes are equal, which rounded scores break.

    >>> wilcoxon_test([0.1, 0.3, 0.3, 0.2, 0.5, 0.4])
    0.03125
    """
    return _signed_rank_test(_finite(differences, "differences", 1))[0]


def mean_difference(
    differences: ArrayLike, test_to_train: float = 0.0, alpha: float = ALPHA
) -> Estimate:
    """The mean of (n,) paired `differences`, with its 1 - `alpha` interval and p-value.

    The mean's variance is (1/n + `test_to_train`) s². At 0 this is the paired t-test. For folds,
    which share training rows, give n_test / n_train (Nadeau and Bengio, Machine Learning 2003).

    >>> mean_difference([0.1, 0.3, 0.2, 0.2])
    Estimate(difference=0.2, lower=0.07..., upper=0.32..., p=0.016...)
    """
    values = _finite(differences, "differences", 1)
    if not 0 <= test_to_train < math.inf:
        raise InputError(f"test_to_train must be a ratio of sizes, not {test_to_train}.")
    n = len(values)
    mean = float(values.mean()) if n else math.nan
    if n < 2:
        return Estimate(mean, -math.inf, math.inf, 1.0)
    error = math.sqrt((1 / n + test_to_train) * values.var(ddof=1))
    margin = error * float(special.stdtrit(n - 1, 1 - alpha / 2))
    p = 2 * special.stdtr(n - 1, -abs(mean) / error) if error else mean == 0
    return Estimate(mean, mean - margin, mean + margin, float(p))


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> float:
    """The p-value of `mean_difference` for (n,) folds' `differences` and their `test_to_train`.

    >>> round(corrected_t_test([0.1, 0.3, 0.2, 0.2], test_to_train=1 / 3), 3)
    0.049
    """
    return mean_difference(differences, test_to_train).p


def holm(p_values: ArrayLike) -> Floats:
    """Adjust (n,) `p_values` so that the chance of any false finding stays below alpha.

    >>> holm([0.01, 0.04, 0.03])
    array([0.03, 0.06, 0.06])
    """
    values = _finite(p_values, "p_values", 1)
    if ((values < 0) | (values > 1)).any():
        raise InputError(f"p_values must lie between 0 and 1, unlike {values}.")
    order = np.argsort(values)
    adjusted = np.empty_like(values)
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1.0)


def pairwise_tests(losses: ArrayLike, pairs: Sequence[tuple[int, int]]) -> tuple[Floats, Floats]:
    """Which pairs of methods differ, from (data sets, methods) `losses` and `pairs` of columns.

    Returns p-values with Holm's correction, and for each pair -1 if its first method is the
    better one, 1 if it is the worse, or 0.

    A pair's p-value is twice the smaller of two. Wilcoxon's test finds a steady lead however small,
    but its p-value is at least 2^(1-n), too large to survive the correction on few data sets.
    There the paired t-test finds a large lead. It runs on losses divided by each data set's range
    over the methods, so that data sets weigh alike. Half the median range is added to the divisor,
    or else the differences of few methods would pile up at ±1 and the test would be too bold.
    Two methods, or fewer than five data sets, get Wilcoxon's test alone.

    >>> losses = [[0.10, 0.50, 0.52], [0.20, 0.61, 0.55], [0.05, 0.40, 0.45],
    ...           [0.30, 0.66, 0.62], [0.15, 0.48, 0.50]]
    >>> p_values, signs = pairwise_tests(losses, [(0, 1), (0, 2), (1, 2)])
    >>> p_values < 0.05, signs[:2]
    (array([ True,  True, False]), array([-1., -1.]))
    """
    values = _finite(losses, "losses", 2)
    ranges = np.ptp(values, axis=1)
    scale = np.where(ranges > 0, ranges + np.median(ranges) / 2, 1.0)
    outcomes = []
    for first, second in pairs:
        # Rounding lets differences that are equal on paper share a rank.
        gaps = (values[:, first] - values[:, second]).round(12)
        tests = [_signed_rank_test(gaps)]
        if takes_t_test(*values.shape):
            scaled = mean_difference(gaps / scale)
            tests.append((scaled.p, np.sign(scaled.difference)))
        p, sign = min(tests)
        outcomes.append((min(1.0, len(tests) * p), sign))
    p_values, signs = np.reshape(outcomes, (-1, 2)).T
    return holm(p_values), signs


def smallest_p(n_datasets: int, n_methods: int, n_pairs: int) -> float:
    """The lowest p-value that `pairwise_tests` can give, whatever the losses.

    >>> smallest_p(n_datasets=5, n_methods=2, n_pairs=1)
    0.0625
    """
    if takes_t_test(n_datasets, n_methods):
        return 0.0
    return min(1.0, n_pairs * sign_test(n_datasets, 0))


def bayesian_signed_rank(differences: ArrayLike, rope: float = ROPE, seed: int = 0) -> Posterior:
    """The Bayesian signed-rank test (Benavoli et al., ICML 2014) on (n,) `differences` of losses.

    Differences within ±`rope` are practically equivalent. Each probability is the share of
    posterior draws, made from `seed`, in which that outcome is the likeliest on a further data set.

    >>> bayesian_signed_rank([0.002, -0.001, 0.003, 0.0, -0.002, 0.001], rope=0.01)
    Posterior(better=0.0, equivalent=1.0, worse=0.0)
    """
    values = np.sort(_finite(differences, "differences", 1))
    if not rope >= 0:
        raise InputError(f"rope must be 0 or more, not {rope}.")
    better, not_worse = (_weight_below(bound, values, seed) for bound in (-rope, rope))
    chances = np.stack([better, not_worse - better, 1 - not_worse])
    # Equal methods and no rope tie in every draw, but for rounding.
    likeliest = chances > chances.max(axis=0) - 1e-5
    return Posterior(*(likeliest / likeliest.sum(axis=0)).mean(axis=1).tolist())


def friedman_test(losses: ArrayLike) -> float:
    """The p-value that all methods rank alike, from (data sets, three or more methods) `losses`.

    >>> round(friedman_test([[1, 2, 3], [1, 3, 2], [1, 2, 3], [1, 2, 3]]), 3)
    0.039
    """
    values = _finite(losses, "losses", 2)
    if values.shape[1] < 3:
        raise InputError("Friedman's test needs three methods. For two, use wilcoxon_test.")
    if (values == values[:, :1]).all():
        return 1.0
    return float(stats.friedmanchisquare(*values.T).pvalue)


def critical_difference(n_methods: int, n_datasets: int, alpha: float = ALPHA) -> float:
    """Nemenyi's critical gap in mean rank, for `n_methods` on `n_datasets` at level `alpha`.

    >>> round(critical_difference(n_methods=4, n_datasets=14), 2)
    1.25
    """
    if not (n_methods >= 2 and n_datasets >= 1 and 0 < alpha < 1):
        raise InputError(f"{n_methods} methods on {n_datasets} data sets have no test at {alpha}.")
    quantile = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf)
    return float(quantile * math.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets)))


def takes_t_test(n_datasets: int, n_methods: int) -> bool:
    """Whether `pairwise_tests` adds the t-test to Wilcoxon's.

    >>> takes_t_test(n_datasets=5, n_methods=3)
    True
    """
    return n_datasets >= _FEWEST_FOR_T_TEST and n_methods > 2


@lru_cache(maxsize=1)
def _posterior_weights(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Draws of the weights of zero and of n differences, and the sums of the first 0 to n of these.

    The differences are exchangeable, so all pairs of a study share the draws, each sorting its own.
    """
    strengths = np.r_[_PRIOR_STRENGTH, np.ones(n)]
    draws = np.random.default_rng(seed).dirichlet(strengths, _POSTERIOR_DRAWS).T
    return draws.astype(np.float32, "C"), (draws.cumsum(axis=0) - draws[0]).astype(np.float32, "C")


def _weight_below(bound: float, values: Floats, seed: int) -> np.ndarray:
    """For each draw, the weight of the Walsh averages below `bound`, and half of those at it.

    The `values` are sorted, so the partners that keep one of them below are the first so many.
    """
    weights, of_first = _posterior_weights(len(values), seed)
    of_zero = float(np.heaviside(bound, 0.5))  # The pseudo-observation, paired with itself.
    limits, totals = 2 * bound - np.r_[0, values], []
    for n_partners in {tuple(values.searchsorted(limits, side)) for side in ("left", "right")}:
        total = weights[0] * (of_first[n_partners[0]] + weights[0] * of_zero)
        for weight, n in zip(weights, n_partners, strict=True):
            total += weight * of_first[n]
        totals.append(total)
    return np.mean(totals, axis=0)


def _signed_rank_test(differences: Floats) -> tuple[float, float]:
    """The p-value, and the sign that has the larger sum of ranks."""
    values = differences[differences != 0]
    sizes = np.sort(np.abs(values))
    # Mean ranks, doubled so that halves are whole.
    ranks = 1 + sizes.searchsorted(np.abs(values)) + sizes.searchsorted(np.abs(values), "right")
    positive, negative = ranks[values > 0].sum(), ranks[values < 0].sum()
    sign = float(np.sign(positive - negative))
    if len(values) > _MOST_FOR_EXACT_TEST:
        return float(stats.wilcoxon(values, method="asymptotic").pvalue), sign
    chance_of_sum = np.zeros(min(positive, negative) + 1)
    chance_of_sum[0] = 1.0
    for rank in ranks:
        chance_of_sum[rank:] += chance_of_sum[:-rank]
        chance_of_sum /= 2
    return min(1.0, 2 * float(chance_of_sum.sum())), sign


def _finite(given: ArrayLike, name: str, n_axes: int) -> Floats:
    values = np.asarray(given, dtype=float)
    if values.ndim != n_axes:
        raise InputError(f"{name} must be {n_axes}-dimensional, but has the shape {values.shape}.")
    if not np.isfinite(values).all():
        place = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{name}{place.tolist()} is {values[tuple(place)]}. Leave out what has no result."
        )
    return values
