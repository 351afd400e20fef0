"""Cross-validation folds, shared by all methods."""

import heapq

import numpy as np
from scipy.sparse import coo_array

from pelara.arrays import Ints
from pelara.errors import InputError
from pelara.study.data.dataset import Dataset
from pelara.study.folds.seeds import seed_from


def assign_folds(dataset: Dataset, name: str, repeat: int, n_folds: int, seed: int) -> Ints:
    """Return the fold in which each row is tested.

    Folds are stratified by class, or by the top label of a ranking. Rows of one group share a
    fold. A data set that brings its own folds keeps them in every repeat.
    """
    if dataset.folds is not None:
        if (own := dataset.folds.max() + 1) != n_folds:
            raise InputError(
                f"The fold column of {name!r} holds {own} folds, but the study asks for "
                f"{n_folds}. Set `folds: {own}`."
            )
        return dataset.folds

    rng = np.random.default_rng(seed_from("folds", name, repeat, seed))
    target = dataset.target
    strata = target if target.ndim == 1 else np.nan_to_num(target, nan=np.inf).argmin(axis=1)
    if dataset.groups is None:
        _require_enough(len(strata), "rows", name, n_folds)
        return _deal_rows(strata, n_folds, rng)
    distinct, groups = np.unique(dataset.groups, return_inverse=True)
    _require_enough(len(distinct), "groups", name, n_folds)
    return _deal_groups(strata, groups, n_folds, rng)


def _require_enough(count: int, what: str, name: str, n_folds: int) -> None:
    if count < n_folds:
        raise InputError(f"{name!r} has {count} {what}, too few for {n_folds} folds.")


def _shuffled_by_stratum(strata: Ints, rng: np.random.Generator) -> Ints:
    shuffled = rng.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def _deal_rows(strata: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    """Deal the rows like cards, class after class, which also serves the rarest class."""
    folds = np.empty(len(strata), dtype=np.int32)
    folds[_shuffled_by_stratum(strata, rng)] = np.arange(len(strata)) % n_folds
    return folds


def _deal_groups(strata: Ints, groups: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    """Give each group to the fold that has the fewest rows of the group's main class.

    StratifiedGroupKFold takes minutes on many groups, and repeats itself when all sizes differ.
    """
    main = _main_strata(strata, groups)
    sizes = np.bincount(groups).tolist()
    fold_of_group = np.empty(len(main), dtype=np.int32)
    loads = [(0, 0, fold) for fold in range(n_folds)]  # rows of this class, all rows, fold
    order = _shuffled_by_stratum(main, rng)
    for members in np.split(order, np.flatnonzero(np.diff(main[order])) + 1):
        loads = sorted((0, total, fold) for _, total, fold in loads)
        for group in members.tolist():
            in_class, total, fold = loads[0]
            heapq.heapreplace(loads, (in_class + sizes[group], total + sizes[group], fold))
            fold_of_group[group] = fold
    return fold_of_group[groups]


def _main_strata(strata: Ints, groups: Ints) -> Ints:
    """The most frequent stratum in each group."""
    counts = coo_array((np.ones(len(groups)), (groups, strata))).tocsr()
    return np.ravel(counts.argmax(axis=1))
