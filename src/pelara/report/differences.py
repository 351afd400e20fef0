"""By how much methods differ, and whether by more than chance.

A table of tests has a row per pair: `Method`, which is the control or ranks better, `Rival`, the
`INTERVAL` of the difference of their means, the corrected p-value `P_HOLM`, and the `Outcome`: 1
for a significant lead, -1 for a significant deficit, or else 0.
"""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pelara.arrays import Floats, Ints
from pelara.report.comparison import POOLED, Comparison, as_losses
from pelara.study import statistics
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.measuring import measure

INTERVAL, P_HOLM = ["Difference", "Lower", "Upper"], "p, Holm"
CHANCES = ["P(better)", "P(equivalent)", "P(worse)"]
_MOST_BLOCKS = 100  # A metric that is no mean over rows is computed once for each.
_TIME_BLOCKS = 10  # Few and long, so that they are nearly independent.


def pairs(comparison: Comparison, methods: Iterable[str]) -> list[tuple[str, str]]:
    """The control against each other method, or without a control all pairs."""
    methods = list(methods)
    if comparison.control in methods:
        return [(comparison.control, rival) for rival in methods if rival != comparison.control]
    return list(combinations(methods, 2))


def across_datasets(comparison: Comparison) -> pd.DataFrame:
    """The ranked methods, with the data set as the unit, and the Bayesian test's `CHANCES`."""
    means, tested = comparison.ranked_means, pairs(comparison, comparison.mean_ranks.index)
    losses = as_losses(means, comparison.metric.higher_is_better)
    columns = [(means.columns.get_loc(a), means.columns.get_loc(b)) for a, b in tested]
    rows = []
    for (a, b), p, sign in zip(tested, *statistics.pairwise_tests(losses, columns), strict=True):
        *interval, _ = statistics.mean_difference(means[a] - means[b], alpha=comparison.alpha)
        chances = statistics.bayesian_signed_rank(losses[a] - losses[b], comparison.rope)
        rows.append((a, b, *interval, p, *chances, -int(sign) * (p < comparison.alpha)))
    return pd.DataFrame(rows, columns=["Method", "Rival", *INTERVAL, P_HOLM, *CHANCES, "Outcome"])


def within_datasets(comparison: Comparison) -> pd.DataFrame:
    """Each `Data set` alone, as one family for Holm, with its number of `Folds` and plain `p`."""
    rows, order = [], comparison.mean_ranks.reindex(comparison.methods).sort_values(kind="stable")
    for dataset in comparison.means.index[comparison.means.count(axis=1) > 1]:
        means, n_folds = comparison.means.loc[dataset], comparison.n_folds[dataset]
        losses = comparison.losses.loc[dataset, order.index].dropna().to_dict()
        samples, test_to_train = _samples(comparison, dataset, losses)
        for method, rival in pairs(comparison, losses):
            gaps = samples[method] - samples[rival]
            if np.isnan(gaps).any():  # The difference alone then gives an unbounded interval.
                gaps = np.array([means[method] - means[rival]])
            *interval, p = statistics.mean_difference(gaps, test_to_train, comparison.alpha)
            sign = int(np.sign(losses[rival] - losses[method]))
            rows.append((dataset, method, rival, n_folds, *interval, p if sign else 1.0, sign))
    columns = ["Data set", "Method", "Rival", "Folds", *INTERVAL, "p", "Outcome"]
    tests = pd.DataFrame(rows, columns=columns)
    tests[P_HOLM] = tests.groupby("Data set")["p"].transform(statistics.holm)
    return tests.assign(Outcome=tests["Outcome"] * (tests[P_HOLM] < comparison.alpha))


def rests_on_rows(comparison: Comparison, dataset: str) -> bool:
    """One split has no spread over folds, and a pooled metric has no value for a fold."""
    return comparison.n_folds[dataset] == 1 or comparison.metric.name == POOLED


def _samples(
    comparison: Comparison, dataset: str, methods: Iterable[str]
) -> tuple[dict[str, Floats], float]:
    """Paired scores for a t-test, and its correction for shared training rows."""
    if rests_on_rows(comparison, dataset):
        # Tukey's pseudo-values. For a mean over single rows, they are the rows' own scores.
        left_out = {method: _jackknife(comparison, dataset, method) for method in methods}
        means = comparison.means.loc[dataset]
        return {m: means[m] + (len(s) - 1) * (s.mean() - s) for m, s in left_out.items()}, 0.0
    folds = comparison.folds[comparison.folds["dataset"] == dataset]
    table = folds.pivot(index=["repeat", "fold"], columns="method", values=comparison.metric.name)
    # Folds that train on the past differ in size, and the early, small ones vary most.
    test_to_train = (folds["n_test"] / folds["n_train"]).mean()
    return {method: table[method].to_numpy() for method in methods}, test_to_train


def _jackknife(comparison: Comparison, name: str, method: str) -> Floats:
    """A method's score with each block of the test rows left out in turn."""
    results, metric = comparison.results, comparison.metric
    made = comparison.predictions(name, method)
    assert made and made.rows is not None and made.repeat is not None and results.dataset
    dataset, rows = results.dataset(name), made.rows
    blocks = _blocks(dataset, rows, len(rows) if metric.per_row else _MOST_BLOCKS)

    def score(chosen: Ints, per_row: bool = False) -> Floats:
        arrays = {"proba": made.proba, "positions": made.positions}
        predicted = {key: array[chosen] for key, array in arrays.items() if array is not None}
        return measure(metric, dataset, rows[chosen], predicted, per_row)

    if metric.per_row:
        terms = score(np.arange(len(blocks)), per_row=True)
        known = ~np.isnan(terms)
        sums = pd.Series(terms[known]).groupby(blocks[known]).agg(["sum", "size"])
        rest = sums.sum() - sums
        return (rest["sum"] / rest["size"]).to_numpy()
    repeats = [np.flatnonzero(made.repeat == repeat) for repeat in np.unique(made.repeat)]
    parts = ([own[blocks[own] != block] for own in repeats] for block in np.unique(blocks))
    try:
        return np.array([np.mean(list(map(score, part))) for part in parts])
    except (ValueError, ArithmeticError):  # A user's metric may refuse what is left.
        return np.full(len(np.unique(blocks)), np.nan)


def _blocks(dataset: Dataset, rows: Ints, most: int) -> Ints:
    """Cut the rows into at most so many blocks, keeping groups and stretches of time whole."""
    _, unit = np.unique(
        rows if dataset.groups is None else dataset.groups[rows], return_inverse=True
    )
    n_units = unit.max() + 1
    if dataset.time is None or not np.ptp(dataset.time[rows]):
        return np.random.default_rng(0).permutation(n_units)[unit] % most
    place = rankdata(np.bincount(unit, dataset.time[rows]) / np.bincount(unit), "min") - 1
    return (place.astype(int) * _TIME_BLOCKS // n_units)[unit]
