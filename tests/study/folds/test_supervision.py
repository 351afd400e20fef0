import numpy as np
import pandas as pd
import pytest
from numpy import nan

from pelara.errors import InputError
from pelara.study.data.dataset import Dataset
from pelara.study.folds.fold import Fold
from pelara.study.folds.supervision import (
    DISTRACTOR_SHARE,
    SUPERVISIONS,
    delete_labels,
    training_set,
    weaken,
)


def training_view(task, target, rows, seed, supervision=None, **condition):
    """The rows that a method is shown, and their targets."""
    dataset = Dataset(task, pd.DataFrame({"row": range(len(target))}), target, [*"abcde"])
    shown = training_set(dataset, rows, seed, Fold("d", 0, 2, 0, 0, **condition), supervision)
    return shown.features["row"].to_numpy(), shown.target


@pytest.fixture
def positions(rng):
    return rng.random((4000, 5)).argsort(axis=1) + 1.0


def test_deletion_keeps_the_order_and_hides_the_positions(positions, rng):
    seen = delete_labels(positions, 0.6, rng)
    assert np.isnan(seen).mean() == pytest.approx(0.6, abs=0.02)
    for row, original in zip(seen[:200], positions, strict=False):
        kept = ~np.isnan(row)
        assert row[kept].tolist() == (original[kept].argsort().argsort() + 1).tolist()


def test_top_k_ties_the_rest_and_keeps_ties_and_gaps(rng):
    rankings = np.array([[2, 4, 1, 3], [1, 2, 2, 3], [1, 1, 2, 3], [nan, 1, nan, nan]])
    expected = [[2, 3, 1, 3], [1, 2, 2, 3], [1, 1, 2, 2], [nan, 1, nan, nan]]
    np.testing.assert_array_equal(weaken(rankings, "top-2", rng), expected)
    assert weaken(np.array([[2.0, 1]]), "top-3", rng).tolist() == [[2, 1]]


def test_the_class_is_drawn_fairly_from_the_tied_best(rng):
    classes = weaken(np.tile([nan, 1, 2, 1], (2000, 1)), "class", rng)
    assert np.bincount(classes) / 2000 == pytest.approx([0, 0.5, 0, 0.5], abs=0.04)


def test_a_pair_is_two_labels_in_their_order_whatever_their_places(positions, rng):
    pairs = weaken(positions, "pair", rng)
    assert (np.sort(pairs)[:, :2] == [1, 2]).all()
    assert np.isnan(pairs).sum() == 3 * len(pairs)
    assert (positions[pairs == 1] < positions[pairs == 2]).all()
    assert positions[pairs > 0].mean() == pytest.approx(3, abs=0.06)


def test_candidates_hold_the_top_label(positions, rng):
    mask = weaken(positions, "candidates", rng)
    assert mask.dtype == bool
    assert mask[positions == 1].all()
    assert mask[positions > 1].mean() == pytest.approx(DISTRACTOR_SHARE, abs=0.02)


@pytest.mark.parametrize("kind", SUPERVISIONS)
def test_subsets_are_nested_and_see_the_same_targets(positions, kind):
    fold = np.arange(0, 4000, 2)
    (few, few_seen), (more, more_seen), (every, _) = (
        training_view("ranking", positions, fold, 7, train_rows=size, supervision=kind)
        for size in (20, 90, 0)
    )
    assert (len(few), len(more), every.tolist()) == (20, 90, fold.tolist())
    np.testing.assert_array_equal(more_seen[np.isin(more, few)], few_seen)


def test_a_higher_rate_deletes_more_of_the_same_and_spares_the_data_set(positions):
    some, most = (
        training_view("ranking", positions, np.arange(99), 7, missing=m)[1] for m in (0.3, 0.6)
    )
    assert np.isnan(most[np.isnan(some)]).all()
    assert not np.isnan(positions).any()


def test_class_labels_cannot_be_weakened():
    with pytest.raises(InputError, match="needs rankings"):
        training_view("classification", np.arange(4), np.arange(2), 0, missing=0.3)
