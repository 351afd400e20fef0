import base64
import os
import random
import shutil
import signal
import time

import pandas as pd
import pytest

STATUSES = {
    "raise": "error",
    "hang": "timeout",
    "memory": "memory",
    "killed": "memory",
    "crash": "crash",
    "invalid": "invalid",
}


def test_a_failing_method_costs_only_its_own_folds(project):
    methods = {name: {"params": {"name": name, "trouble": name}} for name in ["fine", *STATUSES]}
    methods["hang"]["timeout"] = 3
    project.configure(methods, folds=2, folds_per_job=2)
    (project.folder / "trouble").touch()

    output = project.run("pelara", "run", "mine", fails=True)
    assert "11 folds failed" in output
    scores = project.scores()
    failed = scores[scores.status != "ok"]
    assert dict(zip(failed.method, failed.status, strict=True)) == STATUSES
    assert failed.brier.isna().all()
    assert scores.drop(failed.index).method.tolist() == ["fine", "fine", "raise"]
    assert "no luck &lt;here&gt;" in (project.folder / "results/mine/report.html").read_text()
    project.wait_until(lambda: not project.processes(), seconds=20)

    project.take_fits()
    (project.folder / "trouble").unlink()
    (project.folder / "results/mine/figures/own.svg").write_text("the user's")
    assert "results/mine/kept" in project.run("pelara", "run", "mine")
    (kept,) = project.folder.glob("results/mine/kept/*/*/*")
    assert kept.read_text() == "the user's"
    assert project.take_fits() == sorted(failed.method)
    assert (project.scores().status == "ok").all()
    assert "Nothing to be done" in project.run("pelara", "run", "mine")


def test_compiling_counts_neither_toward_the_timeout_nor_as_fit_time(project):
    project.configure({"model": {"params": {"trouble": "compile"}, "timeout": 3}}, folds=2)
    (project.folder / "trouble").touch()
    assert project.score("--cores", "2").status.tolist() == ["ok", "ok"]
    assert pd.read_parquet(project.folder / "results/mine/scores.parquet").fit_seconds.max() < 3


def test_no_worker_outlives_an_interrupt_or_a_kill(project):
    project.configure({"stuck": {"params": {"trouble": "hang"}}})
    (project.folder / "trouble").touch()
    hanging = project.folder / "hanging"
    for stop, how in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)]:
        with project.start("pelara", "run", "mine", "--cores", "1") as process:
            project.wait_until(hanging.exists)
            if how == signal.SIGKILL:
                assert "Another run" in project.run("pelara", "run", "mine", fails=True)
            stop(process.pid, how)
            assert "Traceback" not in process.communicate(timeout=60)[0]
        assert process.returncode != 0
        project.wait_until(lambda: not project.processes(), seconds=20)
        hanging.unlink()
    assert not list(project.folder.rglob("*.failed"))

    (project.folder / "trouble").unlink()
    assert (project.score().status == "ok").all()


def test_an_interrupted_early_job_does_not_hide_the_later_ones(project):
    project.configure({"model": {}})
    project.score()
    (splits,) = project.folder.glob("results/_store/table/*/splits/*.npy")
    # What Snakemake leaves when it is killed between a job's end and its record of that.
    marker = base64.urlsafe_b64encode(bytes(splits.relative_to(project.folder))).decode()
    (project.folder / ".snakemake" / "incomplete" / marker).write_text("{}")
    planned = project.run("pelara", "run", "mine", "--dry-run")
    assert "rule split_dataset" in planned
    assert "rule write_report" in planned


@pytest.mark.kills
def test_a_run_killed_20_times_ends_with_the_same_scores(project):
    methods = {name: {"params": {"name": name, "seconds": 0.05}} for name in "abc"}
    project.configure(methods, repeats=8, folds=10, folds_per_job=2)
    expected = project.score()
    shutil.rmtree(project.folder / "results")

    def n_files():
        return sum(len(files) for *_, files in os.walk(project.folder / "results"))

    lots = random.Random(0)
    for attempt in range(20):
        goal = n_files() + lots.randint(1, 20)
        with project.start("pelara", "run", "mine", "--cores", "2") as process:
            project.wait_until(lambda goal=goal: n_files() >= goal or process.poll() is not None)
            time.sleep(lots.uniform(0, 0.05))
            (os.kill if attempt % 2 else os.killpg)(process.pid, signal.SIGKILL)
        assert process.returncode == -signal.SIGKILL
        project.wait_until(lambda: not project.processes(), seconds=20)
    project.run("pelara", "run", "mine")
    pd.testing.assert_frame_equal(project.scores(), expected)
