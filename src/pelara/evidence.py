"""How many independent observations some weighted, possibly copied rows are worth.

Every model that tunes itself asks here. A weight of 40, or 40 equal rows, may be 40 draws (a table
of counts) or one draw that is stressed (survey weights, oversampling, a bootstrap sample). Rows
with equal features form a *cell*, which is pure if they have one target. Those with equal features
and target form a *pattern*, and a pattern's weight counts draws unless

- the data show that one draw weighs more than 1, or has several copies, or
- its features would not recur that often by chance (`_chance_repeats`), and other targets with the
  same features do not show that they recur.

The draws then give Kish's effective sample size. The rule is continuous in the weights. Whole
weights are copies, unless they are too seldom 1 for the gaps in their table.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, issparse

from pelara.arrays import Features, Floats, Ints
from pelara.compiled import kernel

_MOST_PIECES = 10  # of a count, so that each inner fold can get one
_ALWAYS_ALLOWED_RATIO = 20  # between weights: enough to balance the classes of a small sample
_MOST_COPIES = 10  # of every draw. More equal rows than that mean that the features fix the target.
# Gaps that a true table of counts may have by its nature: this many, and this share of its rows.
_ALLOWED_GAPS, _ALLOWED_SHARE = 3, 0.1
_SHARES_OF_MIXED_CELLS = 0.4, 0.7  # Of those expected if the features said nothing.
_ENOUGH_PATTERNS, _FEW_PATTERNS = 4, 100
_FEW_PURE_CELLS = 7  # Each counts with the chance of another target.
_USUAL_SHARE_OF_ONES = 1 / 8  # True counts with many gaps have at least this.
_MOST_LEVELS = 20  # A column with more values is a measurement.
_MOST_SPARSE_COLUMNS = 200  # The fullest ones, which tell rows apart best.


@dataclass(frozen=True)
class Evidence:
    """What each row is worth.

    weights: shape (n,), in the given ratios, summing to the effective number of observations. Only
        a lone draw that would outweigh all others is cut back.
    patterns: shape (n,), equal for rows with equal features and target.
    draws: the number of independent draws behind each pattern, at least 1.
    """

    weights: Floats
    patterns: Ints
    draws: Floats

    def for_folds(self) -> tuple[Ints, Floats, Ints]:
        """Return row indices, their weights, and groups that must share an inner fold.

        Copies of one draw share a group. A row that counts many draws is cut into several.
        """
        n_rows, draws = len(self.patterns), np.rint(self.draws).astype(np.intp)
        if len(draws) == n_rows == draws.sum():
            return np.arange(n_rows), self.weights, np.arange(n_rows)
        copies = np.bincount(self.patterns)
        pieces = np.maximum(np.minimum(draws, _MOST_PIECES) // copies, 1)[self.patterns]
        rows = np.repeat(np.arange(n_rows), pieces)
        patterns = self.patterns[rows]
        turn = np.argsort(np.argsort(patterns, kind="stable")) % draws[patterns]
        groups = np.unique(patterns * len(rows) + turn % len(rows), return_inverse=True)[1]
        return rows, (self.weights / pieces)[rows], groups


def weigh_evidence(
    X: Features, target: np.ndarray, sample_weight: Floats | None, n_categories: int = 0
) -> Evidence:
    """Weigh rows with features X, and a target of shape (n,) or (n, K) that holds numbers.

    The last `n_categories` columns hold the codes of declared categories.
    """
    n_rows = X.shape[0]
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, float)
    cells = equal_rows(X)
    all_differ = cells.max() + 1 == n_rows
    patterns = cells if all_differ else equal_rows(np.column_stack([cells, target]))
    totals = np.bincount(patterns, weights)
    # Rows lighter than 1 are still a draw each, so weights may be scaled down at will.
    counts = np.maximum(weights, weights > 0)
    draws = np.ones(len(totals))
    if not all_differ or counts.max() > 1:
        rows = np.flatnonzero(counts)
        present, first, pattern = np.unique(patterns[rows], return_index=True, return_inverse=True)
        found = rows[first], cells, target, pattern, counts[rows]
        draws[present] = _count_draws(X, *found, n_categories)

    each = totals / totals.max() / draws
    most = max(np.sqrt(np.count_nonzero(each)), _ALWAYS_ALLOWED_RATIO)
    trimmed = np.minimum(each, most * _third_largest(each))
    trimmed *= (draws @ trimmed) / (draws @ trimmed**2)
    shares = np.divide(weights, totals[patterns], out=np.zeros(n_rows), where=weights > 0)
    return Evidence(shares * (trimmed * draws)[patterns], patterns, draws)


def _count_draws(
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
    n_single = (1 - shares)[np.bincount(cell)[cell] == 1].sum() - _FEW_PURE_CELLS
    copies = np.quantile(counts, np.clip(n_single / len(counts), 0, 0.5)) ** np.clip(n_single, 0, 1)
    if _gaps(cell, np.ones_like(cell), shares) > _ALLOWED_GAPS:
        copies = max(copies, np.gcd.reduce(n_rows))
    return float(min(copies, _MOST_COPIES))


def _oversampling(n_rows: Ints, targets: Ints) -> Ints:
    """Where single rows are common, a target that has none was copied as often as its rarest."""
    fewest = np.full(targets.max() + 1, n_rows.max())
    np.minimum.at(fewest, targets, n_rows)
    is_copied = (np.bincount(targets) >= _ENOUGH_PATTERNS) & ((n_rows == 1).mean() >= 0.25)
    return np.where(is_copied, fewest, 1)[targets]


def _plausible_draws(
    draws: Floats, X: Features, rows: Ints, cell: Ints, shares: Floats, n_categories: int
) -> Floats:
    """Limit each pattern's draws to what chance explains. `rows` has one for each cell."""
    is_pure = np.bincount(cell) == 1
    in_cell = np.bincount(cell, draws).astype(float)
    # One heavy row must not make its own features look common.
    trusted = np.where(is_pure, np.minimum(in_cell, _third_largest(in_cell)), in_cell)
    by_chance = _chance_repeats(X, rows, trusted, n_categories)
    # Twice the chance allows for dependent columns. Copying never brings another target, so the
    # trust that other targets earn grows faster than their number.
    plausible = 2 * by_chance[cell] + (in_cell[cell] - draws) ** 2
    # Where recurring features bring other targets about as often as fresh draws would, they recur
    # by nature, however dependent the columns are.
    agreement = draws @ shares / draws.sum()
    mixed = (~is_pure).sum() / ((1 - agreement ** (in_cell - 1)).sum() + _FEW_PURE_CELLS)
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


def _third_largest(values: Floats) -> float:
    return float(np.sort(values[values > 0])[-3:][0])


def equal_rows(X: Features) -> Ints:
    """Number the distinct rows of a dense or sparse matrix, told apart by a 64-bit hash."""
    if not issparse(X):
        return np.unique(hash_rows(X), return_inverse=True)[1]
    X = csr_array(X)
    # Hashed twice, since a plain sum would not tell which value lies in which column.
    once = hash_rows(np.column_stack([X.indices, X.data])) >> np.uint64(11)
    cells = hash_rows(once.astype(float)[:, None]) * (X.data != 0)
    hashes = csr_array((cells, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1], np.uint64)
    return np.unique(hashes, return_inverse=True)[1]


@kernel
def hash_rows(X: Floats) -> np.ndarray:
    """Hash each row with the multipliers of SplitMix64. 4 to 9 times faster than NumPy."""
    hashes = np.zeros(len(X), np.uint64)
    for i in range(len(X)):
        total = np.uint64(0)
        for j in range(X.shape[1]):
            bits = np.float64(X[i, j] + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
            bits += np.uint64(j) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
            total += (bits ^ bits >> np.uint64(29)) * np.uint64(0x94D049BB133111EB)
        hashes[i] = total
    return hashes
