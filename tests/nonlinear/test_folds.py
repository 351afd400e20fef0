import numpy as np
import pytest

from pelara.nonlinear.folds import class_strata, make_folds


@pytest.mark.parametrize(("n_rows", "n_folds"), [(2, 2), (100, 5), (4000, 3), (30_000, 1)])
def test_folds_are_stratified_and_hold_out_no_row_twice(rng, n_rows, n_folds):
    strata = (np.arange(n_rows) < n_rows // 10).astype(int)
    folds = make_folds(strata, 2000, rng)
    held_out = np.concatenate([fold.held_out for fold in folds])
    assert len(folds) == n_folds
    assert len(set(held_out)) == len(held_out) >= min(n_rows, 2000)
    for fold in folds:
        assert sorted([*fold.training, *fold.held_out]) == list(range(n_rows))
        assert strata[fold.held_out].mean() == pytest.approx(strata.mean())


def test_the_only_row_of_a_class_is_never_held_out(rng):
    classes = np.array([0, 1, 1, 2, 2, 2])
    folds = make_folds(class_strata(classes[:, None] == np.arange(3)), 2000, rng)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == [1, 2, 3, 4, 5]
    assert all(set(classes[fold.training]) == {0, 1, 2} for fold in folds)
