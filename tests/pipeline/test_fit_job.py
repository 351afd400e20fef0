import json
import os
from pathlib import Path

import pytest

from pelara.errors import InputError
from pelara.pipeline import fit_job
from pelara.study.config.methods import Method
from pelara.study.folds.fold import Fold
from pelara.study.planning.digests import file_digest
from pelara.study.planning.plan import FitJob


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Run a job on the first folds, with a stand-in worker. Returns what the worker was given."""
    data, calls = tmp_path / "data", []
    data.touch()
    os.utime(data, (100, 100))

    def call(function, data, splits, fold, method, n_threads, file, tracked, environment, **_):
        calls.append((fold.fold, environment))
        file.touch()

    monkeypatch.setattr(fit_job.workers, "call", call)
    monkeypatch.setattr(fit_job, "tracked_files", lambda *_: {})

    def fit(n_folds, **resources):
        batch = FitJob(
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


def test_an_interrupted_fold_is_taken_over_only_while_the_files_that_it_used_hold(fit, tmp_path):
    (folder := tmp_path / ".unfinished-other").mkdir()
    for name, seen in [("r0f0", file_digest(tmp_path / "data")), ("r0f1", "of other content")]:
        (folder / f"{name}.used").write_text(json.dumps({str(tmp_path / "data"): seen}))
        (folder / f"{name}.npz").touch()
        os.utime(folder / f"{name}.npz", (200, 200))
    assert [fold for fold, _ in fit(2)] == [1]
    assert (tmp_path / "batch/r0f0.used").exists()


def test_an_edit_during_a_job_is_named_and_costs_its_fold(fit, tmp_path, monkeypatch):
    (script := tmp_path / "fit.R").touch()
    monkeypatch.setattr(fit_job, "tracked_files", lambda *_: {script: "of other content"})
    with pytest.raises(InputError, match=r"fit\.R changed during the run"):
        fit(1)
    assert not list(tmp_path.rglob("*.npz"))


def test_jobs_that_run_at_once_get_different_gpus(fit, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    with fit_job._with_gpus(None, 1) as first:
        ((_, second),) = fit(1, gpu=2)
    assert [each["CUDA_VISIBLE_DEVICES"] for each in (first, second)] == ["4", "5,6"]


def test_another_job_may_end_while_this_one_looks_for_interrupted_folds(fit, tmp_path, monkeypatch):
    (other := tmp_path / ".unfinished-other").mkdir()
    scandir = os.scandir

    def after_its_end(folder):
        if Path(folder) == other:
            other.rename(tmp_path / "other")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", after_its_end)
    assert [fold for fold, _ in fit(2)] == [0, 1]
    assert (tmp_path / "other").exists()
