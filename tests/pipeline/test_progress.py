from pathlib import Path

from pelara.pipeline import progress
from pelara.study.config.methods import Method
from pelara.study.folds.fold import Fold
from pelara.study.planning.plan import FitJob
from pelara.study.storage import failures


def test_the_time_left_follows_each_methods_pace_and_a_failure_is_told_once(tmp_path, monkeypatch):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    jobs = [(method, fold) for method in ("slow", "quick") for fold in range(3)]
    pending = [
        (
            FitJob(Method(method, {}, Path()), [Fold("iris", 0, 3, 0, fold)], None),
            tmp_path / f"v/fits/{method}/c/{fold}",
        )
        for method, fold in jobs
    ]
    tracker = progress.Progress(dict(enumerate(pending)))

    def start(job):
        tracker.start(job, "fit_folds", {"dataset": "iris"})

    def run(job, seconds):
        start(job)
        now[0] += seconds
        return tracker.finish(job)

    for job in (3, 4):
        failures.record(pending[job][1] / f"r0f{job - 3}.npz", "error", "No luck.")
    assert run(0, 60) == []
    start(3)
    assert tracker.line() == "0:01:00  1 of 6 folds. Running: quick on iris"
    assert run(3, 1)[0].startswith("quick on iris failed, error: No luck.")
    assert run(4, 1) == []
    assert tracker.line() == ""
    start(1)
    assert tracker.line() == "0:01:02  3 of 6 folds, about 0:02:01 left. Running: slow on iris"
    assert tracker.line("Compiling") == "0:01:02  3 of 6 folds. Compiling"
