"""What a second run does with a study that has finished."""

import base64
import json
import shutil

import pandas as pd
import pytest

from pelara.study.aggregate import load_results

METHODS = {name: {"params": {"name": name, "trouble": "raise"}} for name in ("one", "two")}
THREE = METHODS | {"three": {"params": {"name": "three"}}}
TABLE = {"path": "table.csv", "target": "kind"}


@pytest.fixture(scope="module")
def first_run(new_project):
    project = new_project()
    project.configure(METHODS, {"table": TABLE | {"citation": "Withdrawn"}})
    project.score("--cores", "1")
    assert project.take_fits() == ["one"] * 3 + ["two"] * 3
    return project


@pytest.fixture
def finished(project, first_run):
    """A copy of the study, which has run up to its scores."""
    shutil.copytree(first_run.folder, project.folder, dirs_exist_ok=True)
    return project


def test_only_what_changed_is_fitted_again(finished):
    first = finished.scores()
    # Touched files, other batches and another repeat: only the repeat is new.
    for file in [*finished.folder.glob("*.*"), *finished.folder.rglob("data.parquet")]:
        file.touch()
    finished.configure(METHODS, repeats=2, folds_per_job=4)
    second = finished.score("--cores", "2")
    assert finished.take_fits() == ["one"] * 3 + ["two"] * 3
    pd.testing.assert_frame_equal(second[second["repeat"] == 0].reset_index(drop=True), first)

    # Fitted afresh, in other batches and on other cores, the scores are the same.
    finished.configure(METHODS, repeats=2)
    pd.testing.assert_frame_equal(finished.score("--cores", "1", "--forceall"), second)
    assert len(finished.take_fits()) == 12


def test_files_that_only_show_as_a_method_runs_count_too(project):
    library = project.folder.with_name("library")
    library.mkdir()
    helper, settings = library / "depths.py", project.folder / "depth.txt"
    model = project.folder / "model.py"
    finding = f"import sys\nsys.path.append({str(library)!r})\nimport depths\n"
    depth = "max_depth=depths.DEPTH + int(Path('depth.txt').read_text())"
    model.write_text(finding + model.read_text().replace("max_depth=4", depth))

    def score(depth, more, **keys):
        helper.write_text(f"DEPTH = {depth}")
        settings.write_text(str(more))
        project.configure({"model": keys}, folds=2, folds_per_job=2)
        return project.score("--cores", "1").brier.tolist(), len(project.take_fits())

    shallow, deep = score(1, 0), score(9, 0)
    assert shallow != deep
    assert score(1, 8) == deep
    # Undone, the first predictions serve again, and fewer of them with `max_folds`.
    assert score("1  # as before", 0) == (shallow[0], 0)
    assert score(1, 0, max_folds=1) == (shallow[0][:1], 0)


def test_a_renamed_file_is_reported_under_its_new_name_and_not_fitted_again(finished):
    (finished.folder / "table.csv").rename(finished.folder / "new.csv")
    finished.configure(METHODS, {"table": TABLE | {"path": "new.csv"}})
    finished.score("--cores", "1")
    read = load_results(finished.folder / "results/mine").datasets["table"]
    assert (read["source"], read["citation"]) == ("new.csv", None)
    assert finished.take_fits() == []


def test_an_edit_is_noticed_without_the_hidden_folder_of_snakemake(finished):
    shutil.rmtree(finished.folder / ".snakemake")
    finished.configure(THREE)
    assert len(finished.score("--cores", "1")) == 9
    assert finished.take_fits() == ["three"] * 3


@pytest.mark.parametrize("pattern", ["splits/*.npy", "data.parquet", "fits/one-*/*/*/r0f1.npz"])
def test_a_damaged_file_is_named_and_then_made_again(finished, pattern):
    (damaged,) = finished.folder.glob(f"results/_store/table/*/{pattern}")
    for file in (damaged, finished.folder / "results/mine/study.json"):
        file.write_bytes(b"")
    finished.configure(THREE)
    assert f"{damaged} cannot be read" in finished.run("pelara", "run", "mine", fails=True)
    assert not list(finished.folder.rglob("*.failed"))
    damaged.unlink()
    assert finished.score().status.tolist() == ["ok"] * 9


def test_an_interrupted_early_job_does_not_hide_the_later_ones(finished):
    (splits,) = finished.folder.glob("results/_store/table/*/splits/*.npy")
    # What Snakemake leaves when it is killed between a job's end and its record of that.
    marker = base64.urlsafe_b64encode(bytes(splits.relative_to(finished.folder))).decode()
    (finished.folder / ".snakemake" / "incomplete" / marker).write_text("{}")
    planned = finished.run("pelara", "run", "mine", "--dry-run")
    assert "rule split_dataset" in planned
    assert "rule write_report" in planned


@pytest.mark.skipif(not shutil.which("rsync"), reason="the storage plugin `fs` needs rsync")
def test_a_storage_plugin_gives_the_same_scores_and_retries_failures(project, first_run, tmp_path):
    project.configure({"one": METHODS["one"]}, folds_per_job=3)
    # So that the stored folds have notes of a file that they read.
    model = project.folder / "model.py"
    model.write_text(model.read_text() + "Path('table.csv').read_text()")
    remote = tmp_path / "remote"
    command = ["pelara", "run", "mine", "--shared-fs-usage", "none"]
    command += ["--default-storage-provider", "fs", "--default-storage-prefix", remote]
    (project.folder / "trouble").touch()
    assert "2 folds failed" in project.run(*command, fails=True)
    (project.folder / "trouble").unlink()
    shutil.rmtree(project.folder / ".snakemake")
    project.take_fits()
    results = remote / "results/mine"
    (results / "figures/own.svg").write_text("mine")
    description = json.loads((results / "study.json").read_text())
    description["provenance"]["versions"]["pelara"] = "0.0.1"
    (results / "study.json").write_text(json.dumps(description))
    for marker in ("mine.own", "mine.release"):  # as a killed run leaves them
        (remote / "results/_store/_saved" / marker).touch()
    output = project.run(*command)
    assert f"Report: {results / 'report.html'}" in output
    assert ".snakemake/storage" not in output
    assert [file.read_text() for file in results.glob("kept/*/*/*")] == ["mine"]
    assert (load_results(remote / "results/mine-pelara-0.0.1").scores.status != "ok").sum() == 2
    assert len(project.take_fits()) == 2
    assert not (project.folder / "results").exists()
    both = project.scores(results), first_run.scores().query("method == 'one'")
    pd.testing.assert_frame_equal(
        *(each.drop(columns=["predictions", "model_bytes"]) for each in both)
    )
    assert load_results(results).predictions("table", "one").fold.max() == 2
