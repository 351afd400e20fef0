"""Which rows are held out to stop, weigh and calibrate the members."""

from typing import NamedTuple

import numpy as np

from pelara.arrays import Ints


class Fold(NamedTuple):
    training: Ints
    held_out: Ints


def make_folds(strata: Ints, enough: int, rng: np.random.Generator) -> list[Fold]:
    """Return as many stratified fifths (tenths, on large data) as hold out enough rows."""
    n_rows = len(strata)
    if n_rows == 1:
        return [Fold(np.arange(1), np.arange(1))]
    n_parts = min(int(np.clip(n_rows // 1000, 5, 10)), n_rows)
    part = deal(strata, n_parts, rng)
    n_folds = min(-(-enough * n_parts // n_rows), n_parts)
    return [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(n_folds)]


def deal(strata: Ints, n_parts: int, rng: np.random.Generator) -> Ints:
    """Deal each stratum's shuffled rows to the parts in turn, however few rows it has."""
    part = np.empty(len(strata), np.intp)
    part[np.lexsort([rng.random(len(strata)), strata])] = np.arange(len(strata)) % n_parts
    return part
