import numpy as np
import pandas as pd
import pytest

from pelara.errors import InputError
from pelara.study.data.dataset import Dataset
from pelara.study.folds.splits import assign_folds, train_and_test


def dataset_of(target, **arrays):
    task = "ranking" if target.ndim == 2 else "classification"
    return Dataset(task, pd.DataFrame(index=range(len(target))), target, [], **arrays)


def test_every_class_and_fold_is_balanced_to_one_row(rng):
    for _ in range(30):
        classes = np.sort(rng.geometric(0.4, rng.integers(10, 300))) - 1
        folds = assign_folds(dataset_of(classes), "name", 0, 10, 0)
        counts = pd.crosstab(classes, folds).to_numpy()
        assert counts.shape[1] == 10
        assert max(np.ptp(counts, axis=1).max(), np.ptp(counts.sum(axis=0))) <= 1


def test_rankings_are_stratified_by_their_best_observed_label():
    positions = np.repeat([[1, 2, 3], [np.nan, 1, 2], [3, 2, 1]], 5, axis=0)
    folds = assign_folds(dataset_of(positions), "name", 0, 5, 0)
    assert (np.sort(folds.reshape(3, 5)) == np.arange(5)).all()


@pytest.mark.parametrize("groups", [None, np.repeat(np.arange(14), np.arange(14) + 1)])
def test_folds_depend_on_name_repeat_and_seed_alone(groups):
    dataset = dataset_of(np.arange(105) % 3, groups=groups)
    settings = [("a", 0, 0), ("a", 0, 0), ("b", 0, 0), ("a", 1, 0), ("a", 0, 1)]
    folds = [tuple(assign_folds(dataset, name, repeat, 5, seed)) for name, repeat, seed in settings]
    assert folds[0] == folds[1]
    assert len(set(folds)) == 4


def test_groups_stay_together_and_classes_stay_balanced(rng):
    for n_groups in (5, 6, 200):
        sizes = rng.integers(1, 6, n_groups)
        groups = np.repeat(rng.permutation(n_groups) * 3, sizes)
        classes = np.repeat(rng.integers(3, size=n_groups), sizes)
        folds = assign_folds(dataset_of(classes, groups=groups), "name", 0, 5, 0)
        assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
        counts = pd.crosstab(classes, folds).to_numpy()
        assert counts.shape[1] == 5
        assert np.ptp(counts, axis=1).max() <= sizes.max()


def test_own_folds_are_kept_and_must_match_the_study():
    dataset = dataset_of(np.arange(4) % 2, folds=np.array([0, 0, 1, 2]))
    assert assign_folds(dataset, "name", 3, 3, 7).tolist() == [0, 0, 1, 2]
    with pytest.raises(InputError, match="Set `folds: 3`"):
        assign_folds(dataset, "name", 0, 10, 0)


@pytest.mark.parametrize(("groups", "message"), [(None, "4 rows"), ([0, 0, 1, 1], "2 groups")])
def test_too_few_rows_or_groups(groups, message):
    with pytest.raises(InputError, match=f"{message}, too few for 5 folds"):
        assign_folds(dataset_of(np.arange(4) % 2, groups=groups), "name", 0, 5, 0)


def test_each_fold_of_a_time_trains_on_the_past_however_the_times_are_tied(rng):
    for _ in range(50):
        time = rng.permutation(np.repeat(np.arange(9), rng.geometric(0.3, 9) ** 3))
        dataset, n_folds = dataset_of(time % 2, time=time), rng.integers(2, 9)
        folds = assign_folds(dataset, "name", 0, n_folds, 0)
        for fold in range(n_folds):
            train, test = train_and_test(dataset, folds, fold)
            assert time[train].tolist() == sorted(time[time < time[test].min()])
            assert len(train)
    even = assign_folds(dataset_of(np.zeros(60, int), time=np.arange(60)), "name", 0, 5, 0)
    assert even.tolist() == np.repeat(np.arange(-1, 5), 10).tolist()


def test_a_time_leaves_out_the_past_of_the_groups_that_it_tests():
    dataset = dataset_of(np.zeros(6, int), time=np.arange(6), groups=np.array([0, 1, 1, 2, 0, 3]))
    folds = assign_folds(dataset, "name", 0, 2, 0)
    assert [train_and_test(dataset, folds, fold)[0].tolist() for fold in (0, 1)] == [[0], [1, 2, 3]]


def test_official_splits_differ_by_repeat():
    dataset = dataset_of(np.arange(3) % 2, folds=np.array([[0, -1], [-1, 0], [-1, -1]]))
    train, test = train_and_test(dataset, assign_folds(dataset, "name", 1, 1, 0), 0)
    assert (train.tolist(), test.tolist()) == ([0, 2], [1])


@pytest.mark.parametrize(
    ("arrays", "n_folds", "message"),
    [
        ({"time": [1, 1, 2, 2]}, 2, "2 different times, too few"),
        ({"time": [1, 2, 3, 4], "groups": [0, 0, 0, 0]}, 2, "nothing to train on"),
        ({"time": [1, 4, 2, 3], "folds": [-1, -1, 0, 0]}, 1, "1 training rows .* are later"),
        ({"groups": [0, 1, 1, 2], "folds": [-1, -1, 0, 0]}, 1, "inside and outside"),
    ],
)
def test_splits_that_cannot_keep_their_promise(arrays, n_folds, message):
    dataset = dataset_of(np.arange(4) % 2, **{key: np.array(v) for key, v in arrays.items()})
    with pytest.raises(InputError, match=message):
        assign_folds(dataset, "name", 0, n_folds, 0)
