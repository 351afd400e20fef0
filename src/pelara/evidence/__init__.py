"""How many independent observations some weighted, possibly copied rows are worth.

Every model that tunes itself asks here. A weight of 40, or 40 equal rows, may be 40 draws (a table
of counts) or one draw that is stressed (survey weights, oversampling, a bootstrap sample). `draws`
tells which, and the draws then give Kish's effective sample size.

The rule is continuous in the weights.
"""

from dataclasses import dataclass

import numpy as np

from pelara.arrays import Features, Floats, Ints
from pelara.evidence.draws import count_draws, third_largest
from pelara.evidence.hashing import equal_rows, hash_rows

__all__ = ["Evidence", "equal_rows", "hash_rows", "weigh_evidence"]

_MOST_PIECES = 10  # of a count, so that each inner fold can get one
_ALWAYS_ALLOWED_RATIO = 20  # between weights: enough to balance the classes of a small sample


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
        draws[present] = count_draws(X, *found, n_categories)

    each = totals / totals.max() / draws
    most = max(np.sqrt(np.count_nonzero(each)), _ALWAYS_ALLOWED_RATIO)
    trimmed = np.minimum(each, most * third_largest(each))
    trimmed *= (draws @ trimmed) / (draws @ trimmed**2)
    shares = np.divide(weights, totals[patterns], out=np.zeros(n_rows), where=weights > 0)
    return Evidence(shares * (trimmed * draws)[patterns], patterns, draws)
