"""Which rows are held out to stop, weigh and calibrate the members."""

from math import ceil

import numpy as np

from pelara.arrays import Bools, Floats, Ints
from pelara.dealing import deal
from pelara.encoding.columns import Cells
from pelara.evidence import equal_rows, weigh_evidence

ALWAYS_TRAINING = -1  # The stratum of rows that are never held out.
_FEWEST_PARTS, _MOST_PARTS, _ROWS_PER_PART = 5, 10, 1000
_ROWS_PER_MINORITY_ROW = 24  # Further rows of a dominant class add next to no evidence.
_FEW_COPIES = 0.02
_FEWEST_IDENTIFIERS = 20  # A shorter table may well be one of counts, with a row per level.


def without_identifiers(cells: Cells) -> Cells:
    """Blank the categories in which no level recurs. They would hide that rows are copies."""
    sizes = np.array([len(np.unique(codes)) for codes in cells.codes.T])
    return Cells(cells.numbers, cells.codes * (sizes < max(len(cells.codes), _FEWEST_IDENTIFIERS)))


def independent_rows(
    cells: Cells, target: np.ndarray, weights: Floats
) -> tuple[Ints, Floats, Ints]:
    """Return rows, how many observations each is worth, and groups that must share a fold.

    Copies of one observation become one heavy row, and a count of many becomes several rows.
    Where copies were merged, the rows that still have equal features tend to differ in their
    targets. Held out singly they would teach the members to contradict their neighbours.
    """
    used = np.flatnonzero(weights)
    X = np.hstack(cells.take(used))
    evidence = weigh_evidence(X, target[used], weights[used], n_categories=cells.codes.shape[1])
    pieces, weights, copies = evidence.for_folds()
    first = np.sort(np.unique(copies, return_index=True)[1])
    rows, groups = pieces[first], np.arange(len(first))
    if len(rows) < (1 - _FEW_COPIES) * len(pieces):
        equal = equal_rows(X[rows])
        groups = np.where(np.bincount(equal)[equal] < _MOST_PARTS, equal, len(rows) + groups)
    return used[rows], np.bincount(copies, weights).astype(float)[copies[first]], groups


def split_rows(
    strata: Ints, groups: Ints, enough: int, rng: np.random.Generator
) -> list[tuple[Ints, Ints]]:
    """Return training and held-out rows: as many fifths (tenths, on large data) as are enough."""
    if len(np.unique(groups)) == 1:
        return [(np.arange(len(strata)),) * 2]
    part, dealt = strata.copy(), strata != ALWAYS_TRAINING
    minority = max(dealt.sum() - np.bincount(strata[dealt]).max(), 1)
    n_telling = min(dealt.sum(), _ROWS_PER_MINORITY_ROW * minority)
    n_parts = int(np.clip(n_telling // _ROWS_PER_PART, _FEWEST_PARTS, _MOST_PARTS))
    part[dealt] = deal(strata[dealt], n_parts, rng, groups[dealt])
    held_out = np.unique(part[dealt])[: ceil(enough * n_parts / n_telling)]
    return [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in held_out]


def class_strata(candidates: Bools, weights: Floats) -> Ints:
    """Return each row's first candidate class, but keep a class's only row in training.

    Held out, that row would be a gross error of every confident member, and spoil the blend.
    If it is heavy, as after oversampling, that error is just what the blend must allow for.
    """
    may_leave = candidates[:, candidates.sum(axis=0) > 1].any(axis=1)
    may_leave |= weights > 2 * np.median(weights)
    strata = candidates.argmax(axis=1)
    return np.where(may_leave, strata, ALWAYS_TRAINING) if may_leave.any() else strata
