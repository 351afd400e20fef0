"""How many independent draws lie behind rows with equal features and target: a *pattern*.

Rows with equal features form a *cell*. A pattern's weight counts its draws, within two limits.

1. After Good and Turing, a table of counts that has many zeros also has many ones. So where cells
   lack targets, the lightest rows and patterns show what a single draw weighs.
2. Features recur no more often than chance explains, unless they then bring other targets, which
   copying never does.

The thresholds were chosen on generated data, and checked on the discrete columns of real tables.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array, issparse

from pelara.arrays import Features, Floats, Ints
from pelara.evidence.hashing import equal_rows

_MOST_COPIES = 10  # Of every draw. With more equal rows, it is likelier that the features recur.
# Gaps that a true table of counts may have by its nature: this many, and this share of its rows.
_ALLOWED_GAPS, _ALLOWED_SHARE = 3, 0.1
_USUAL_SHARE_OF_ONES = 1 / 8  # True counts with more gaps have at least this.
_FEW_PATTERNS, _FEW_CELLS, _FEW_ODD_CELLS = 4, 7, 50  # So few prove nothing.
# Cells with several targets, as a share of those expected if the features said nothing.
_MIXED_SHARES, _ODD_MIXED_SHARES, _NO_CHANCE = (0.4, 0.7), (0.08, 0.14), 0.02
_MOST_KINDS, _KINDS_PER_CLASS = 100, 1.25
_MOST_LEVELS = 20  # A column with more values is a measurement.
_MOST_SPARSE_COLUMNS = 200  # The fullest ones, which tell rows apart best.


def count_draws(
    X: Features,
    examples: Ints,
    cells: Ints,
    target: np.ndarray,
    pattern: Ints,
    counts: Floats,
    n_categories: int,
) -> Floats:
    """Return the draws behind each pattern, given a row of each, and all rows' face values."""
    n_rows, claimed = np.bincount(pattern), np.bincount(pattern, counts).astype(float)
    n_patterns, is_grouped = len(examples), n_rows.max() == 1
    _, first, cell = np.unique(cells[examples], return_index=True, return_inverse=True)
    targets = equal_rows(np.asarray(target[examples], float).reshape(n_patterns, -1))
    shares = np.bincount(targets, claimed)[targets] / claimed.sum()

    light = _light_row(counts, n_rows, cell, shares)
    if light > 1 and is_grouped:  # A survey would list some patterns twice, by chance.
        repeats = _chance_repeats(X, examples, n_categories, np.ones(n_patterns))
        n_twins = repeats @ np.bincount(targets)[targets] / (2 * n_patterns)
        light = 1 if n_twins > _FEW_PATTERNS else light
    one_draw = np.maximum(light, _lightest_pattern(claimed, cell, targets, shares))
    chance = partial(_chance_repeats, X, examples[first], n_categories)
    draws = _plausible_draws(np.maximum(claimed / one_draw, 1), cell, shares, chance)

    # A few discrete kinds recur by nature if they do so often, or if they are the classes.
    are_classes = target.dtype.kind != "f" and n_patterns <= _KINDS_PER_CLASS * (targets.max() + 1)
    are_kinds = n_patterns <= _MOST_KINDS and (are_classes or np.median(n_rows) >= 2 * _MOST_COPIES)
    if are_kinds and all(len(np.unique(each)) <= _MOST_LEVELS for each in _columns(X, examples)):
        return np.maximum(draws, claimed if is_grouped else n_rows / np.gcd.reduce(n_rows))
    return draws


def _light_row(counts: Floats, n_rows: Ints, cell: Ints, shares: Floats) -> float:
    """Return the weight of one draw: that of the typical row, if the rows that should be 1 are not.

    The gaps are those of a table of counts, with hidden columns too. One counts with its target's
    share, since rare targets are bound to be missing. The square and the power avoid any jump.
    """
    fullest = np.zeros(cell.max() + 1)
    np.maximum.at(fullest, cell, n_rows)
    n_ones = fullest.sum() - n_rows @ shares - _ALLOWED_GAPS - _ALLOWED_SHARE * len(counts)
    share = np.clip(n_ones / len(counts), 0, _USUAL_SHARE_OF_ONES)
    light, typical = np.quantile(counts, [share, 0.5])
    return float(min(min(light, 1e100) ** 2, typical) ** np.clip(n_ones, 0, 1))


def _lightest_pattern(claimed: Floats, cell: Ints, targets: Ints, shares: Floats) -> Floats:
    """Return the copies of one draw: of each target's if it was oversampled, or else of all."""
    n_cells, n_patterns = cell.max() + 1, np.bincount(targets)
    lightest = np.full(len(n_patterns), np.inf)
    np.minimum.at(lightest, targets, claimed)
    has_gaps = (n_patterns >= _FEW_PATTERNS) & (n_cells - n_patterns > _FEW_CELLS)
    overall = claimed.min() ** np.clip(1 + n_cells - shares.sum() - _ALLOWED_GAPS, 0, 1)
    return np.minimum(np.where(has_gaps, lightest, overall), _MOST_COPIES)[targets]


def _plausible_draws(
    draws: Floats, cell: Ints, shares: Floats, chance: Callable[[Floats], Floats]
) -> Floats:
    """Limit each pattern's draws to what chance explains. `chance` gives the cells' repeats."""
    is_pure = np.bincount(cell) == 1
    in_cell = np.bincount(cell, draws).astype(float)
    # One heavy row must not make its own features look common.
    trusted = np.where(is_pure, np.minimum(in_cell, third_largest(in_cell)), in_cell)
    by_chance = chance(trusted)
    # Twice the chance allows for dependent columns. The trust that other targets earn grows
    # faster than their number.
    plausible = 2 * by_chance[cell] + (in_cell[cell] - draws) ** 2
    # Where recurring features bring other targets about as often as fresh draws would, they recur
    # by nature, however dependent the columns are. Far fewer show it where chance has no part.
    fresh = 1 - min(draws @ shares / draws.sum(), 1.0) ** (in_cell - 1)
    odd = np.maximum(1 - by_chance / _NO_CHANCE, 0)
    natural = max(
        np.interp((~is_pure).sum() / (fresh.sum() + _FEW_CELLS), _MIXED_SHARES, [0, 1]),
        np.interp(~is_pure @ odd / (fresh @ odd + _FEW_ODD_CELLS), _ODD_MIXED_SHARES, [0, 1]),
    )
    return np.minimum(draws, 1 + np.maximum(plausible, natural * (trusted[cell] - 1)))


def _chance_repeats(X: Features, rows: Ints, n_categories: int, draws: Floats) -> Floats:
    """How many other draws would equal each of these rows if the columns were independent."""
    n_others = max(draws.sum() - 1, 1)
    expected = np.full(len(draws), n_others)
    for j, column in enumerate(_columns(X, rows)):
        _, level, n_cells = np.unique(column, return_inverse=True, return_counts=True)
        shares = (np.bincount(level, draws) - 1) / n_others
        if len(shares) > _MOST_LEVELS and j < X.shape[1] - n_categories:
            shares[n_cells == 1] = 0
        expected = expected * shares[level]
        if expected.max() < 1e-15:
            break
    return expected


def _columns(X: Features, rows: Ints) -> Iterator[Floats]:
    if not issparse(X):
        return (X[rows, j] for j in range(X.shape[1]))
    by_column = csr_array(X)[rows].tocsc()
    fullest = np.argsort(-np.diff(by_column.indptr), kind="stable")[:_MOST_SPARSE_COLUMNS]
    return (by_column[:, [j]].toarray().ravel() for j in fullest)


def third_largest(values: Floats) -> float:
    return float(np.sort(values[values > 0])[-3:][0])
