import random

from pelara.study.folds.fold import Fold
from pelara.study.planning.batches import Batches, condition_name, fold_name, read_name

FOLDS = [Fold("d", 7, 3, repeat, fold, 0.3, 25) for repeat in range(4) for fold in range(3)]


def test_a_failed_fold_gets_a_new_batch_but_not_inside_a_job():
    files = ["r0f0-n2/r0f0.npz", "r0f0-n2/r0f1.17.failed", "r0f0-n2.log", ".unfinished-x/r0f2.npz"]
    again = Batches(files, retry=True).cover(FOLDS[:3], 5, 0.5)
    assert list(again.values()) == ["r0f0-n2", "r0f1-n2-t0.5-try2", "r0f1-n2-t0.5-try2"]
    assert Batches(files, retry=False).cover(FOLDS[:2], 5, None)[FOLDS[1]] == "r0f0-n2"


def test_any_history_of_runs_fits_no_fold_that_has_succeeded():
    lots = random.Random(0)
    for _ in range(50):
        files, succeeded = [], set()
        for _ in range(6):
            folds, timeout = FOLDS[: lots.choice([3, 6, 12])], lots.choice([None, 1e-5, 1e6])
            names = Batches(files, retry=True).cover(folds, lots.randint(1, 7), timeout)
            for name in sorted(set(names.values()) - {file.partition("/")[0] for file in files}):
                held, limit = read_name("d", condition_name(FOLDS[0]), name)
                assert limit == timeout
                assert held == [fold for fold in folds if names[fold] == name]
                assert not succeeded & set(held)
                for fold in held:
                    if is_ok := lots.random() < 0.6:
                        succeeded.add(fold)
                    files.append(f"{name}/{fold_name(fold)}.{'npz' if is_ok else '1.failed'}")
            # The job that scores them finds the same batches.
            assert Batches(files, retry=False).cover(folds, 1, timeout) == names
