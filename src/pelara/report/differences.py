"""By how much methods differ, and whether by more than chance.

A table of tests has a row per pair: `method`, which is the control or ranks better, `rival`, the
`difference` of their means with its interval from `lower` to `upper`, the corrected p-value
`p_holm`, and the `outcome`: 1 for a significant lead, -1 for a significant deficit, or else 0.
"""

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pelara.arrays import Floats, Ints
from pelara.report.comparison import POOLED, Comparison, as_losses
from pelara.study import statistics
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.measuring import Truth, measure
from pelara.study.statistics import Estimate, Posterior

_MOST_BLOCKS = 100  # A metric that is no mean over rows is computed once for each.
_TIME_BLOCKS = 10  # Few and long, so that they are nearly independent.

PairTest = Callable[[str, str], Estimate]


def pairs(comparison: Comparison, methods: Iterable[str]) -> list[tuple[str, str]]:
    """The control against each other method, or without a control all pairs."""
    methods = list(methods)
    if comparison.control in methods:
        return [(comparison.control, rival) for rival in methods if rival != comparison.control]
    return list(combinations(methods, 2))


def across_datasets(comparison: Comparison) -> pd.DataFrame:
    """The ranked methods, with the data set as the unit, and the columns of a `Posterior`."""
    methods, means = comparison.ranks.columns, comparison.ranked_means.to_numpy()
    losses = as_losses(comparison.ranked_means, comparison.metric.higher_is_better).to_numpy()
    named = pairs(comparison, comparison.mean_ranks.index)
    tested = [(methods.get_loc(a), methods.get_loc(b)) for a, b in named]
    rows = []
    for a, b in tested:
        estimate = statistics.mean_difference(means[:, a] - means[:, b], alpha=comparison.alpha)
        posterior = statistics.bayesian_signed_rank(losses[:, a] - losses[:, b], comparison.rope)
        rows.append((methods[a], methods[b], *estimate[:3], *posterior))
    tests = pd.DataFrame(
        rows, columns=["method", "rival", *Estimate._fields[:3], *Posterior._fields]
    )
    p_holm, signs = statistics.pairwise_tests(losses, tested)
    return tests.assign(p_holm=p_holm, outcome=-signs.astype(int) * (p_holm < comparison.alpha))


def within_datasets(comparison: Comparison) -> pd.DataFrame:
    """Each `dataset` alone, as one family for Holm, with its number of `folds` and plain `p`."""
    rows, order = [], comparison.mean_ranks.reindex(comparison.methods).sort_values(kind="stable")
    for dataset in comparison.datasets:
        losses = comparison.losses.loc[dataset, order.index].dropna().to_dict()
        if len(losses) < 2:
            continue
        prepare = _row_test if rests_on_rows(comparison, dataset) else _fold_test
        test = prepare(comparison, dataset, list(losses))
        n_folds = comparison.n_folds[dataset]
        for method, rival in pairs(comparison, losses):
            *interval, p = test(method, rival)
            sign = int(np.sign(losses[rival] - losses[method]))
            rows.append((dataset, method, rival, n_folds, *interval, p if sign else 1.0, sign))
    columns = ["dataset", "method", "rival", "folds", *Estimate._fields, "outcome"]
    tests = pd.DataFrame(rows, columns=columns)
    p_holm = tests.groupby("dataset")["p"].transform(statistics.holm)
    return tests.assign(p_holm=p_holm, outcome=tests["outcome"] * (p_holm < comparison.alpha))


def rests_on_rows(comparison: Comparison, dataset: str) -> bool:
    """One split has no spread over folds, and a pooled metric has no value for a fold."""
    return comparison.n_folds[dataset] == 1 or comparison.metric.name == POOLED


def _fold_test(comparison: Comparison, dataset: str, methods: list[str]) -> PairTest:
    folds = comparison.folds[comparison.folds["dataset"] == dataset]
    table = folds.pivot(index=["repeat", "fold"], columns="method", values=comparison.metric.name)
    scores = {method: table[method].to_numpy() for method in methods}
    # Folds that train on the past differ in size, and the early, small ones vary most.
    ratios = (folds["n_test"] / folds["n_train"]).groupby(folds["method"]).mean()
    return lambda method, rival: statistics.mean_difference(
        scores[method] - scores[rival], ratios[method], comparison.alpha
    )


def _row_test(comparison: Comparison, dataset: str, methods: list[str]) -> PairTest:
    """Tukey's jackknife, which for a mean over single rows is the paired t-test."""
    means = comparison.means.loc[dataset]
    left_out = {method: _jackknife(comparison, dataset, method) for method in methods}

    def test(method: str, rival: str) -> Estimate:
        gaps = left_out[method] - left_out[rival]
        df = len(gaps) - 1
        difference = means[method] - means[rival]
        return statistics.t_estimate(difference, df * gaps.var(), df, comparison.alpha)

    return test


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
        truth = Truth.of(dataset).take(rows[chosen])
        return measure(metric, comparison.task, truth, predicted, per_row)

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
