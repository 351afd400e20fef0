"""Which rows each fold trains and tests on. All methods share them."""

from pathlib import Path

import numpy as np

from pelara.arrays import Ints
from pelara.dealing import deal
from pelara.errors import InputError
from pelara.study.data.dataset import Dataset
from pelara.study.folds.seeds import seed_from
from pelara.study.storage.damage import reading
from pelara.study.target_kinds import TARGET_KINDS


def assign_folds(dataset: Dataset, name: str, repeat: int, n_folds: int, seed: int) -> Ints:
    """Return the fold in which each row is tested, or -1 for a row that never is.

    Folds are stratified by class, or by the top label of a ranking. Rows of one group share a
    fold. With a time, they are consecutive periods. A data set that brings its own keeps them.
    """
    if dataset.folds is not None:
        return _given_folds(dataset, dataset.folds, name, repeat, n_folds)
    if dataset.time is not None:
        periods = _periods(dataset.time, name, n_folds)
        if not all(len(train_and_test(dataset, periods, fold)[0]) for fold in range(n_folds)):
            raise InputError(
                f"A fold of {name!r} has nothing to train on, since every earlier row belongs to "
                "a `group` that it tests. Leave out `group` if a group's past may be used."
            )
        return periods

    count = len(dataset if dataset.groups is None else np.unique(dataset.groups))
    if count < n_folds:
        what = "rows" if dataset.groups is None else "groups"
        raise InputError(f"{name!r} has {count} {what}, too few for {n_folds} folds.")
    rng = np.random.default_rng(seed_from("folds", name, repeat, seed))
    return deal(TARGET_KINDS[dataset.task].strata(dataset.target), n_folds, rng, dataset.groups)


def load_splits(file: Path) -> Ints:
    """What `assign_folds` returned, as it was stored."""
    with reading(file):
        return np.load(file)


def train_and_test(dataset: Dataset, assigned: Ints, fold: int) -> tuple[Ints, Ints]:
    """The rows of one fold. With a time, it trains on the past, oldest first."""
    test = np.flatnonzero(assigned == fold)
    if dataset.time is None:
        return np.flatnonzero(assigned != fold), test
    train = np.flatnonzero(assigned < fold)
    if dataset.groups is not None:
        train = train[~np.isin(dataset.groups[train], dataset.groups[test])]
    return train[np.argsort(dataset.time[train], kind="stable")], test


def take(values: np.ndarray | None, rows: Ints) -> np.ndarray | None:
    """These rows of an array that a data set may lack, such as its groups."""
    return None if values is None else values[rows]


def _given_folds(dataset: Dataset, folds: Ints, name: str, repeat: int, n_folds: int) -> Ints:
    by_repeat = folds.reshape(len(folds), -1)
    folds = by_repeat[:, repeat % by_repeat.shape[1]]
    if (own := folds.max() + 1) != n_folds:
        raise InputError(
            f"The fold column of {name!r} holds {own} folds, but the study asks for "
            f"{n_folds}. Set `folds: {own}`."
        )
    tested, time, groups = folds >= 0, dataset.time, dataset.groups
    if time is not None and (late := np.sum(time[~tested] > time[tested].min())):
        raise InputError(
            f"{late} training rows of {name!r} are later than the first row of its `holdout`. "
            "Hold out the latest rows, or leave out `time`."
        )
    if groups is not None and (both := len(np.intersect1d(groups[tested], groups[~tested]))):
        raise InputError(
            f"{both} groups of {name!r} have rows both inside and outside its `holdout`. "
            "Hold out whole groups, or leave out `group`."
        )
    return folds


def _periods(time: np.ndarray, name: str, n_folds: int) -> Ints:
    """Periods from -1 on, with about as many rows each. Rows of one time share a period."""
    _, moments, counts = np.unique(time, return_inverse=True, return_counts=True)
    if len(counts) <= n_folds:
        raise InputError(
            f"{name!r} has {len(counts)} different times, too few for {n_folds} folds "
            "that each train on the past."
        )
    steps = np.arange(1, n_folds + 1)
    middles = np.cumsum(counts) - counts / 2
    starts = np.searchsorted(middles, steps * len(time) / (n_folds + 1))
    # However crowded one time is, each period keeps a time of its own.
    starts = steps + np.clip(np.maximum.accumulate(starts - steps), 0, len(counts) - n_folds - 1)
    return np.searchsorted(starts, moments, side="right").astype(np.int32) - 1
