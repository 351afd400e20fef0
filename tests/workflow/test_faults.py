import os
import random
import re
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
    assert output.index("crash on table failed, crash") < output.index("11 folds failed")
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
    assert "results/mine/kept" in project.run("pelara", "run", "mine", "--no-hooks")
    (kept,) = project.folder.glob("results/mine/kept/*/*/*")
    assert kept.read_text() == "the user's"
    assert project.take_fits() == sorted(failed.method)
    assert (project.scores().status == "ok").all()
    assert "Nothing to be done" in project.run("pelara", "run", "mine")


def test_a_method_may_compile_start_processes_change_folder_and_talk(project, tmp_path):
    compiles = {"params": {"trouble": "compile"}, "timeout": 3}
    busy = {"params": {"trouble": "busy"}, "timeout": 60}
    project.configure({"compiles": compiles | {"max_folds": 1}, "busy": busy}, folds=2)
    (project.folder / "trouble").touch()
    (temporary := tmp_path / ("long" * 25)).mkdir()
    project.env["TMPDIR"] = str(temporary)
    assert project.score("--cores", "2").status.tolist() == ["ok"] * 3
    # Compiling counts neither toward the timeout nor as fit time.
    assert pd.read_parquet(project.folder / "results/mine/scores.parquet").fit_seconds[0] < 3
    log = next(project.folder.rglob("busy-*/*/r0f0*.log")).read_text()
    assert len(log) < 1_100_000
    assert "the end" in log
    assert not list(temporary.iterdir())
    project.wait_until(lambda: not project.processes(), seconds=20)


def test_new_bytes_at_a_url_are_never_scored_against_old_predictions(project):
    entry = {"url": "http://127.0.0.1:9/table.csv", "mirror_name": "table.csv", "target": "kind"}
    project.env["PELARA_MIRROR"] = str(project.folder)
    project.configure({"bayes": {"estimator": "sklearn.naive_bayes.GaussianNB"}}, {"table": entry})
    assert project.score().accuracy.mean() > 0.55
    file = project.folder / "table.csv"
    pd.read_csv(file).sample(frac=1, random_state=0).to_csv(file, index=False)
    assert project.score("--forcerun", "download_file").accuracy.mean() > 0.55


def test_a_second_compare_leaves_the_first_one_alone(project):
    compare = ["pelara", "compare", "table.csv", "--target", "kind", "--folds", "2", "--methods"]
    with project.start(*compare, "sklearn.naive_bayes.GaussianNB") as first:
        project.wait_until((project.folder / "results/table/.pelara/config.yaml").exists)
        first.send_signal(signal.SIGSTOP)
        assert "Another run" in project.run(*compare, "pelara", fails=True)
        first.send_signal(signal.SIGCONT)
        output = first.communicate(timeout=300)[0]
    assert set(project.scores("table").method) == {"sklearn.naive_bayes.GaussianNB"}
    assert re.search(r"^sklearn.naive_bayes.GaussianNB +0\.\d+±", output, re.MULTILINE)
    assert output.endswith(f"Report: {project.folder / 'results/table/report.html'}\n")
    assert output.count("report.html") == 1
    assert "nakemake" not in output


def test_an_interrupt_before_the_first_job_is_as_calm_as_a_later_one(project, root):
    project.configure({"model": {}})
    (project.folder / "model.py").write_text("import time\nopen('hanging', 'w')\ntime.sleep(600)")
    options = ["--snakefile", root / "Snakefile", "--cores", "1", "--configfile", "config.yaml"]
    with project.start("snakemake", "mine", *options) as process:
        project.wait_until((project.folder / "hanging").exists)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    assert output.endswith("the same command goes on from here.\n")
    assert process.returncode != 0
    project.wait_until(lambda: not project.processes(), seconds=20)


@pytest.mark.kills
def test_no_worker_outlives_an_interrupt_or_a_kill(project):
    project.configure({"stuck": {"params": {"trouble": "hang"}}})
    (project.folder / "trouble").touch()
    hanging = project.folder / "hanging"
    for stop, how in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)]:
        with project.start("pelara", "run", "mine", "--cores", "1") as process:
            project.wait_until(hanging.exists)
            if how == signal.SIGKILL:
                assert "Another run" in project.run(
                    "pelara", "run", "mine", "--no-hooks", fails=True
                )
            stop(process.pid, how)
            output = process.communicate(timeout=60)[0]
        assert "Traceback" not in output
        assert ("the same command goes on" in output) == (how == signal.SIGINT)
        assert process.returncode != 0
        project.wait_until(lambda: not project.processes(), seconds=20)
        hanging.unlink()
    assert not list(project.folder.rglob("*.failed"))

    (project.folder / "trouble").unlink()
    assert (project.score().status == "ok").all()


@pytest.mark.kills
def test_a_run_killed_20_times_ends_with_the_same_scores(project):
    methods = {name: {"params": {"name": name, "seconds": 0.05}} for name in "abc"}
    project.configure(methods, repeats=5, folds=10, folds_per_job=2)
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
