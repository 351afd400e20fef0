import os
from pathlib import Path

import pytest

from pelara.pipeline import fit_job
from pelara.study.config.methods import Method
from pelara.study.folds.fold import Fold
from pelara.study.planning.plan import Batch


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Run a job on the first folds, with a stand-in worker. Returns what the worker was given."""
    data, calls = tmp_path / "data", []
    data.touch()
    os.utime(data, (100, 100))

    def call(function, data, splits, fold, method, n_threads, file, environment, **_):
        calls.append((fold.fold, environment))
        file.touch()

    monkeypatch.setattr(fit_job.workers, "call", call)
    monkeypatch.setattr(fit_job, "is_outdated", lambda *_: False)

    def fit(n_folds, **resources):
        batch = Batch(
            Method("m", {}, Path()), [Fold("d", 0, 3, 0, f) for f in range(n_folds)], None
        )
        fit_job.fit_batch(batch, [data, data], tmp_path / "batch", None, 1, resources, None)
        return calls

    return fit


def test_a_job_takes_over_interrupted_folds_unless_the_data_is_newer(fit, tmp_path):
    (tmp_path / ".unfinished-other").mkdir()
    for name, written in [("r0f0.npz", 200), ("r0f1.npz", 50)]:
        (file := tmp_path / ".unfinished-other" / name).touch()
        os.utime(file, (written, written))
    assert [fold for fold, _ in fit(3)] == [1, 2]
    assert len(list(tmp_path.glob("batch/*.npz"))) == 3


def test_jobs_that_run_at_once_get_different_gpus(fit, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    with fit_job._with_gpus(None, 1) as first:
        ((_, second),) = fit(1, gpu=2)
    assert [each["CUDA_VISIBLE_DEVICES"] for each in (first, second)] == ["4", "5,6"]
