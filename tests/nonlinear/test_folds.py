import numpy as np
import pytest

from pelara.encoding.columns import Cells
from pelara.nonlinear.folds import class_strata, independent_rows, split_rows


@pytest.mark.parametrize(("n_rows", "n_folds"), [(2, 2), (100, 5), (4000, 3), (30_000, 1)])
def test_folds_are_stratified_and_hold_out_no_row_twice(rng, n_rows, n_folds):
    strata = (np.arange(n_rows) < n_rows // 10).astype(int)
    folds = split_rows(strata, np.arange(n_rows), 2000, rng)
    held_out = np.concatenate([held_out for _, held_out in folds])
    assert len(folds) == n_folds
    assert len(set(held_out)) == len(held_out) >= min(n_rows, 2000)
    for training, own in folds:
        assert sorted([*training, *own]) == list(range(n_rows))
        assert strata[own].mean() == pytest.approx(strata.mean())


@pytest.mark.parametrize(("n_rare", "n_held_out"), [(10, 10), (100, 100), (300, 128), (1000, 100)])
def test_enough_rows_of_a_rare_class_are_held_out(rng, n_rare, n_held_out):
    strata = (np.arange(30_000) < n_rare).astype(int)
    folds = split_rows(strata, np.arange(30_000), 2400, rng)
    assert len(folds) <= 5
    assert sum(strata[own].sum() for _, own in folds) == pytest.approx(n_held_out, abs=1)


def test_the_only_row_of_a_class_is_never_held_out(rng):
    classes = np.array([0, 1, 1, 2, 2, 2])
    folds = split_rows(
        class_strata(classes[:, None] == np.arange(3), np.ones(6)), np.arange(6), 2000, rng
    )
    assert sorted(np.concatenate([held_out for _, held_out in folds])) == [1, 2, 3, 4, 5]
    assert all(set(classes[training]) == {0, 1, 2} for training, _ in folds)


def test_copies_become_one_row_of_their_weight(rng):
    copies = np.r_[:50, 0, 0, 1]
    cells = Cells(rng.normal(size=(50, 2)), np.zeros((50, 1), int)).take(copies)
    rows, weights, _ = independent_rows(cells, copies % 2, np.ones(53))
    assert rows.tolist() == list(range(50))
    assert weights[:3] / weights[-1] == pytest.approx([3, 2, 1])
