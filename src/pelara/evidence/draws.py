"""How many independent draws lie behind rows with equal features and target: a *pattern*.

Rows with equal features form a *cell*, which is pure if they have one target. A pattern's weight
counts draws, unless

- the weights are no counts (`_weight_of_one_draw`),
- all rows or one target's were copied (`_copies_of_one_draw`, `_oversampling`), or
- its features would not recur that often (`_plausible_draws`).

The thresholds were chosen on generated data, and checked on the discrete columns of real tables.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, issparse

from pelara.arrays import Features, Floats, Ints
from pelara.evidence.hashing import equal_rows

_MOST_COPIES = 10  # Of every draw. With more equal rows, it is likelier that the features recur.
# Gaps that a true table of counts may have by its nature: this many, and this share of its rows.
_ALLOWED_GAPS, _ALLOWED_SHARE = 3, 0.1
_USUAL_SHARE_OF_ONES = 1 / 8  # True counts with more gaps have at least this.
_FEW_CELLS = 7  # So many pure or mixed cells prove nothing.
_SHARES_OF_MIXED_CELLS = 0.4, 0.7  # Of those expected if the features said nothing.
_ENOUGH_PATTERNS = 4  # Of one target, to miss a single row among them.
_FEW_PATTERNS = 100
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
    _, first, cell = np.unique(cells[examples], return_index=True, return_inverse=True)
    targets = equal_rows(np.asarray(target[examples], float).reshape(len(examples), -1))
    shares = np.bincount(targets, claimed)[targets] / claimed.sum()
    one_draw = max(
        _weight_of_one_draw(counts, _gaps(cell, n_rows, shares)),
        _copies_of_one_draw(claimed, n_rows, cell, shares),
    )
    draws = np.maximum(claimed / np.maximum(one_draw, _oversampling(n_rows, targets)), 1)
    draws = _plausible_draws(draws, X, examples[first], cell, shares, n_categories)
    unstacked = n_rows / np.gcd.reduce(n_rows)
    return np.maximum(draws, unstacked) if _are_all_kinds(X, examples, unstacked) else draws


def _are_all_kinds(X: Features, examples: Ints, n_rows: Floats) -> bool:
    """Say if a few discrete patterns recur too often and too unevenly to have been copied."""
    if len(n_rows) > _FEW_PATTERNS or np.median(n_rows) < 2 * _MOST_COPIES:
        return False
    return all(len(np.unique(column)) <= _MOST_LEVELS for column in _columns(X, examples))


def _gaps(cell: Ints, n_rows: Ints, shares: Floats) -> float:
    """Count the zeros that the rows leave if they are a table of counts, with hidden columns too.

    The arguments describe patterns. A zero counts with its target's share, since rare targets are
    bound to be missing.
    """
    fullest = np.zeros(cell.max() + 1)
    np.maximum.at(fullest, cell, n_rows)
    return float(fullest.sum() - n_rows @ shares)


def _weight_of_one_draw(counts: Floats, n_gaps: float) -> float:
    """After Good and Turing: true counts that are often 0 are also often 1.

    If the rows that should be 1 weigh more, the weights are no counts, and the typical row is one
    draw. The square leads from one reading to the other without a jump.
    """
    n_ones = n_gaps - _ALLOWED_GAPS - _ALLOWED_SHARE * len(counts)
    share = np.clip(n_ones / len(counts), 0, _USUAL_SHARE_OF_ONES)
    light, typical = np.quantile(counts, [share, 0.5])
    return float(min(min(light, 1e100) ** 2, typical) ** np.clip(n_ones, 0, 1))


def _copies_of_one_draw(counts: Floats, n_rows: Ints, cell: Ints, shares: Floats) -> float:
    """Likewise for patterns: with many pure cells, the lighter ones are single draws.

    So are those of a sparse table that was stacked several times.
    """
    n_single = (1 - shares)[np.bincount(cell)[cell] == 1].sum() - _FEW_CELLS
    copies = np.quantile(counts, np.clip(n_single / len(counts), 0, 0.5)) ** np.clip(n_single, 0, 1)
    if _gaps(cell, np.ones_like(cell), shares) > _ALLOWED_GAPS:
        copies = max(copies, np.gcd.reduce(n_rows))
    return float(min(copies, _MOST_COPIES))


def _oversampling(n_rows: Ints, targets: Ints) -> Ints:
    """Where single rows are common, a target that has none was copied as often as its rarest."""
    fewest = np.full(targets.max() + 1, n_rows.max())
    np.minimum.at(fewest, targets, n_rows)
    is_copied = (np.bincount(targets) >= _ENOUGH_PATTERNS) & (
        (n_rows == 1).mean() >= 2 * _USUAL_SHARE_OF_ONES
    )
    return np.where(is_copied, fewest, 1)[targets]


def _plausible_draws(
    draws: Floats, X: Features, rows: Ints, cell: Ints, shares: Floats, n_categories: int
) -> Floats:
    """Limit each pattern's draws to what chance explains. `rows` has one for each cell."""
    is_pure = np.bincount(cell) == 1
    in_cell = np.bincount(cell, draws).astype(float)
    # One heavy row must not make its own features look common.
    trusted = np.where(is_pure, np.minimum(in_cell, third_largest(in_cell)), in_cell)
    by_chance = _chance_repeats(X, rows, trusted, n_categories)
    # Twice the chance allows for dependent columns. Copying never brings another target, so the
    # trust that other targets earn grows faster than their number.
    plausible = 2 * by_chance[cell] + (in_cell[cell] - draws) ** 2
    # Where recurring features bring other targets about as often as fresh draws would, they recur
    # by nature, however dependent the columns are.
    agreement = min(draws @ shares / draws.sum(), 1.0)
    mixed = (~is_pure).sum() / ((1 - agreement ** (in_cell - 1)).sum() + _FEW_CELLS)
    natural = np.interp(mixed, _SHARES_OF_MIXED_CELLS, [0, 1])
    return np.minimum(draws, 1 + np.maximum(plausible, natural * (trusted[cell] - 1)))


def _chance_repeats(X: Features, rows: Ints, draws: Floats, n_categories: int) -> Floats:
    """How often each of these distinct rows would be drawn if the columns were independent."""
    expected = np.full(len(rows), draws.sum())
    for j, column in enumerate(_columns(X, rows)):
        _, level, n_cells = np.unique(column, return_inverse=True, return_counts=True)
        shares = np.bincount(level, draws) / draws.sum()
        if len(shares) > _MOST_LEVELS and j < X.shape[1] - n_categories:
            shares[n_cells == 1] = 0
        expected *= shares[level]
        if expected.max() < 1e-9:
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
