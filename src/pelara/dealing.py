"""Stratified folds, for studies and for the models that tune themselves."""

import heapq

import numpy as np
from scipy.sparse import coo_array

from pelara.arrays import Ints


def deal(strata: Ints, n_parts: int, rng: np.random.Generator, groups: Ints | None = None) -> Ints:
    """Return each row's part. Strata count from 0, and rows of one group share a part.

    Rows are dealt like cards, stratum after stratum, which also serves the rarest one.
    """
    if groups is not None:
        distinct, groups = np.unique(groups, return_inverse=True)
        if len(distinct) < len(groups):
            return _deal_groups(strata, groups, n_parts, rng)
    parts = np.empty(len(strata), dtype=np.int32)
    parts[_shuffled_by_stratum(strata, rng)] = np.arange(len(strata)) % n_parts
    return parts


def _shuffled_by_stratum(strata: Ints, rng: np.random.Generator) -> Ints:
    shuffled = rng.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def _deal_groups(strata: Ints, groups: Ints, n_parts: int, rng: np.random.Generator) -> Ints:
    """Give each group to the part that has the fewest rows of the group's most frequent stratum.

    StratifiedGroupKFold takes minutes on many groups, and repeats itself when all sizes differ.
    """
    counts = coo_array((np.ones(len(groups)), (groups, strata))).tocsr()
    main = np.ravel(counts.argmax(axis=1))
    sizes = np.bincount(groups).tolist()
    part_of_group = np.empty(len(main), dtype=np.int32)
    loads = [(0, 0, part) for part in range(n_parts)]  # rows of this stratum, all rows, part
    order = _shuffled_by_stratum(main, rng)
    for members in np.split(order, np.flatnonzero(np.diff(main[order])) + 1):
        loads = sorted((0, total, part) for _, total, part in loads)
        for group in members.tolist():
            in_stratum, total, part = loads[0]
            heapq.heapreplace(loads, (in_stratum + sizes[group], total + sizes[group], part))
            part_of_group[group] = part
    return part_of_group[groups]
