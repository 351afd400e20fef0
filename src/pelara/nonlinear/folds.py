"""Which rows are held out to stop, weigh and calibrate the members."""

from math import ceil
from typing import NamedTuple

import numpy as np

from pelara.arrays import Bools, Ints

ALWAYS_TRAINING = -1  # The stratum of rows that are never held out.
_FEWEST_PARTS, _MOST_PARTS, _ROWS_PER_PART = 5, 10, 1000


class Fold(NamedTuple):
    training: Ints
    held_out: Ints


def make_folds(strata: Ints, enough: int, rng: np.random.Generator) -> list[Fold]:
    """Return as many stratified fifths (tenths, on large data) as hold out enough rows."""
    if len(strata) == 1:
        return [Fold(np.arange(1), np.arange(1))]
    part, dealt = strata.copy(), strata != ALWAYS_TRAINING
    n_rows = int(dealt.sum())
    n_parts = min(int(np.clip(n_rows // _ROWS_PER_PART, _FEWEST_PARTS, _MOST_PARTS)), n_rows)
    part[dealt] = deal(strata[dealt], n_parts, rng)
    n_folds = min(ceil(enough * n_parts / n_rows), n_parts)
    return [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(n_folds)]


def class_strata(candidates: Bools) -> Ints:
    """Return each row's first candidate class, but keep a class's only row in training.

    Held out, that row would be a gross error of every confident member, and spoil the blend.
    """
    is_shared = candidates[:, candidates.sum(axis=0) > 1].any(axis=1)
    strata = candidates.argmax(axis=1)
    return np.where(is_shared, strata, ALWAYS_TRAINING) if is_shared.any() else strata


def deal(strata: Ints, n_parts: int, rng: np.random.Generator) -> Ints:
    """Deal each stratum's shuffled rows to the parts in turn, however few rows it has."""
    part = np.empty(len(strata), np.intp)
    part[np.lexsort([rng.random(len(strata)), strata])] = np.arange(len(strata)) % n_parts
    return part
