import json
import re
import shutil
import socket
import zipfile

import pandas as pd
import pytest

from pelara.study.aggregate import load_results
from pelara.study.config.loading import load_config

NASTY = ["<b>&50%_x", "=1+1", "a b;$(touch oops){x}/../.."]


def test_quick_runs_once_and_snakemake_can_report_on_it(project, root):
    snakemake = ["snakemake", "quick", "--snakefile", root / "Snakefile", "--cores", "2"]
    output = project.run(*snakemake)
    folder = project.folder / "results" / "quick"
    assert f"Report: {folder / 'report.html'}" in output
    assert len(output.splitlines()) < 100

    results = load_results(folder)
    scores = results.scores
    assert len(scores) == (3 * 4 + 2 * 5 + 2) * 5
    assert (scores.status == "ok").all()
    assert (scores[["fit_seconds", "predict_seconds", "model_bytes"]] > 0).all(axis=None)
    assert scores[scores.method == "pelara"].brier.mean() < 0.15
    assert scores[scores.dataset == "embedded-iris-ranking"].tau.mean() > 0.6
    assert results.predictions("embedded-wine", "pc").proba.shape == (178, 3)
    assert "scikit-learn" in results.provenance["versions"]

    assert "Nothing to be done" in project.run(*snakemake)
    project.run(*snakemake, "--report", "all.zip")
    packed = zipfile.ZipFile(project.folder / "all.zip").namelist()
    assert {name.rpartition(".")[2] for name in packed} >= {"html", "png", "csv"}


def test_only_what_changed_is_fitted_again(project):
    methods = {name: {"params": {"name": name}} for name in ("one", "two")}
    project.configure(methods)
    first = project.score("--cores", "1")
    assert project.take_fits() == ["one"] * 3 + ["two"] * 3

    # Touched files, other batches and another repeat: only the repeat is new.
    for file in [*project.folder.glob("*.*"), *project.folder.rglob("data.parquet")]:
        file.touch()
    project.configure(methods, repeats=2, folds_per_job=4)
    second = project.score("--cores", "2")
    assert project.take_fits() == ["one"] * 3 + ["two"] * 3
    pd.testing.assert_frame_equal(second[second["repeat"] == 0].reset_index(drop=True), first)

    # Fitted afresh, in other batches and on other cores, the scores are the same.
    project.configure(methods, repeats=2)
    pd.testing.assert_frame_equal(project.score("--cores", "1", "--forceall"), second)
    assert len(project.take_fits()) == 12


def test_a_storage_plugin_gives_the_same_scores_and_retries_failures(project, tmp_path):
    project.configure({"model": {"params": {"trouble": "raise"}}}, folds_per_job=3)
    expected = project.score()
    shutil.rmtree(project.folder / "results")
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
    scores = project.scores(remote / "results/mine")
    pd.testing.assert_frame_equal(
        *(each.drop(columns=["predictions", "model_bytes"]) for each in (scores, expected))
    )
    assert load_results(remote / "results/mine").predictions("table", "model").fold.max() == 2


def test_the_cluster_profile_batches_folds_whatever_else_is_configured(project):
    command = ["pelara", "run", "paper", "--profile", "slurm", "--dry-run", "--quiet", "rules"]
    for option, n_jobs in [("studies={paper: {seed: 1}}", 56), ("folds_per_job=25", 112)]:
        assert re.search(rf"fit_folds +{n_jobs}\n", project.run(*command, "--config", option))


def test_a_method_gets_its_threads_and_resources(project):
    needs = {"params": {"name": "threaded"}, "threads": 2, "resources": {"gpu": 1, "mem_mb": 900}}
    project.configure({"threaded": needs, "plain": {}}, folds=2, folds_per_job=2)
    assert (project.score("--cores", "2").status == "ok").all()
    (log,) = project.folder.glob(".snakemake/log/*")
    jobs = re.findall(r"rule fit_folds:.*?resources: [^\n]*", log.read_text(), re.DOTALL)
    plain, threaded = sorted(jobs, key=lambda job: "method=threaded" in job)
    for need in ("threads: 2", "gpu=1", "mem_mb=900"):
        assert need in threaded
        assert need not in plain


def test_an_export_opens_elsewhere_and_can_be_imported(project, tmp_path):
    table = pd.read_csv(project.folder / "table.csv")
    table.assign(day=table.index // 2).to_csv(project.folder / "days.csv", index=False)
    part = ["test" if row % 4 == 0 else "train" for row in table.index]
    table.assign(part=part).to_csv(project.folder / "parts.csv", index=False)
    datasets = {
        "days": {"path": "days.csv", "target": "kind", "time": "day", "title": "By day"},
        "parts": {"path": "parts.csv", "target": "kind", "holdout": {"part": "test"}},
    }
    grid = {"estimator": "sklearn.linear_model.LogisticRegression", "grid": {"C": [1e-9, 1]}}
    project.configure({"tuned": grid}, datasets, repeats=2, folds=2, metric="log_loss")
    project.run("pelara", "run", "mine")
    expected = project.scores()
    assert expected.dataset.tolist() == ["By day", "By day", "parts"]
    assert json.loads(expected.chosen.iloc[-1]) == {"C": 1}

    project.run("pelara", "export", "mine", "--out", "out")
    assert "not empty" in project.run("pelara", "export", "mine", "--out", "out", fails=True)
    shutil.rmtree(project.folder / "results")
    moved = (project.folder / "out").rename(tmp_path / "elsewhere")
    results = load_results(moved)
    assert results.predictions("parts", "tuned").rows.tolist() == [*range(0, 61, 4)]
    assert results.dataset("parts").features.empty
    assert pd.read_csv(moved / "folds/parts.csv").r0f0.tolist() == part
    folds = pd.read_csv(moved / "folds/days.csv")
    assert folds.row[folds.r0f0 == "train"].max() < folds.row[folds.r0f0 == "test"].min()
    assert pd.read_csv(moved / "scores.csv").brier.tolist() == pytest.approx([*expected.brier])
    assert (moved / "report.html").exists()

    project.configure({"theirs": {"predictions": str(moved)}}, datasets, folds=2)
    assert project.score().brier.tolist() == pytest.approx([*expected.brier])


def test_names_stay_text_and_grids_are_searched(project):
    grid = {"estimator": "sklearn.linear_model.LogisticRegression", "grid": {"C": ["1e-9", 1]}}
    project.configure(
        {NASTY[0]: grid, NASTY[1]: {}}, {NASTY[2]: {"path": "table.csv", "target": "kind"}}
    )
    config = project.folder / "config.yaml"
    config.write_text(config.read_text().replace("  mine:", f"  {json.dumps(NASTY[2])}:"))
    project.run("pelara", "run", NASTY[2])

    (page,) = project.folder.glob("results/*/report.html")
    scores = project.scores(page.parent.name)
    assert [*scores.method.unique(), *scores.dataset.unique()] == NASTY
    assert scores[scores.method == NASTY[0]].brier.mean() < 0.55  # C=1e-9 would give 2/3
    assert NASTY[0] not in page.read_text()
    assert not list(project.folder.parent.rglob("oops"))


def test_compare_keeps_other_files_in_its_output_folder(project):
    table = pd.read_csv(project.folder / "table.csv")
    table["order"] = table.pop("kind").map({"x": "x>y>z", "y": "y>z>x", "z": "z>y"})
    table["part"] = table.index // 31
    table.to_csv(project.folder / "my table.csv", sep=";", decimal=",", index=False)
    own = project.folder / "out" / "figures" / "own.png"
    own.parent.mkdir(parents=True)
    own.touch()

    options = ["--ranking", "order", "--fold-column", "part", "--out", "out", "--methods", "lin-pl"]
    project.run("pelara", "compare", "my table.csv", *options)
    scores = pd.read_parquet(project.folder / "out" / "scores.parquet")
    assert scores.fold.tolist() == [0, 1]
    assert scores.tau.mean() > 0.3
    assert (project.folder / "out" / "report.html").exists()
    assert own.exists()
    assert load_results(project.folder / "out").predictions("my table", "lin-pl").target.size == 183


def test_a_renamed_file_is_reported_under_its_new_name_and_not_fitted_again(project):
    entry = {"path": "table.csv", "target": "kind"}
    project.configure({"model": {}}, {"table": entry | {"citation": "Withdrawn"}}, folds=2)
    project.score("--cores", "1")
    (project.folder / "table.csv").rename(project.folder / "new.csv")
    project.configure({"model": {}}, {"table": entry | {"path": "new.csv"}}, folds=2)
    project.score("--cores", "1")
    read = load_results(project.folder / "results/mine").datasets["table"]
    assert (read["source"], read["citation"]) == ("new.csv", None)
    assert len(project.take_fits()) == 2


def test_an_edit_is_noticed_without_the_hidden_folder_of_snakemake(project):
    project.configure({"one": {"params": {"name": "one"}}}, folds=2)
    project.score("--cores", "1")
    project.take_fits()
    shutil.rmtree(project.folder / ".snakemake")
    project.configure({name: {"params": {"name": name}} for name in ("one", "two")}, folds=2)
    assert len(project.score("--cores", "1")) == 4
    assert project.take_fits() == ["two", "two"]


def test_a_run_after_an_upgrade_leaves_the_earlier_results_whole(project, root):
    released = root / "tests/study/format-1"
    shutil.copytree(released, project.folder / "results")
    project.configure({"model": {}}, folds=2)
    assert project.score("--cores", "1").method.tolist() == ["model", "model"]
    kept, before = map(
        load_results, [project.folder / "results/mine-pelara-0.1.0", released / "mine"]
    )
    pd.testing.assert_frame_equal(kept.scores, before.scores)
    assert kept.predictions("table", "pelara").proba.shape == (24, 3)


def test_code_that_is_edited_during_a_run_leaves_no_results(project):
    model = project.folder / "model.py"
    edits_itself = '\nwith open(__file__, "a") as own:\n    own.write("# edited")\n'
    model.write_text(model.read_text() + edits_itself)
    project.configure({"model": {}})
    assert "changed during the run" in project.run("pelara", "run", "mine", "-c", "1", fails=True)
    assert not list(project.folder.rglob("*.npz"))


def test_a_conda_environment_without_conda_is_explained(project):
    project.configure({"r": {"command": "run {train} {test} {predictions}", "conda": "some-name"}})
    project.env["PATH"] = "/usr/bin:/bin"
    assert "methods.r: `conda` needs" in project.run("pelara", "run", "mine", fails=True)


def test_a_built_in_study_says_which_entry_of_the_user_does_not_suit_it(project):
    project.configure({"model": {}}, {"housing": {"path": "table.csv", "target": "kind"}})
    assert "fit_folds" in project.run("pelara", "run", "mine", "--dry-run")
    assert "'housing' is classification data" in project.run("pelara", "run", "ranking", fails=True)


def test_the_snakefile_works_as_a_module(project, root):
    project.configure({"model": {}})
    (project.folder / "Snakefile").write_text(
        f"""
configfile: "config.yaml"
module pelara:
    snakefile: {str(root / "Snakefile")!r}
    config: config
    prefix: "inner"
use rule * from pelara as pelara_*
"""
    )
    options = ["inner/results/mine/scores.parquet", "--cores", "2", "--force-use-threads"]
    project.run("snakemake", *options)
    assert (load_results(project.folder / "inner/results/mine").scores.status == "ok").all()
    assert not (project.folder / "results").exists()
    assert "check_study" in project.run("snakemake", "pelara_mine", "--dry-run")


def test_a_failed_download_gives_one_message_and_a_mirror_helps(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        entry = {"target": "kind", "mirror_name": "table.csv"}
        project.configure({"model": {}}, {n: entry | {"url": f"{url}/{n}"} for n in "abc"})
        output = project.run("pelara", "run", "mine", "--cores", "2", fails=True)
        assert output.count("PELARA_MIRROR") == 1
        assert url in output
        assert "`quick`" in output

        project.env["PELARA_MIRROR"] = str(project.folder)
        assert len(project.score()) == 9


def test_the_download_target_only_downloads(project, mirror, root):
    project.env["PELARA_MIRROR"] = str(mirror)
    project.run("pelara", "run", "download")
    entries = load_config(root, {}).datasets.values()
    files = [file for file in project.folder.glob("resources/downloads/*/*") if not file.suffix]
    assert len(files) == sum("url" in entry for entry in entries)
    assert not list(project.folder.glob("results/_store/*/"))


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"parms": {}}, "methods.model.parms: unknown key. Did you mean 'params'?"),
        ({"params": {"secnds": 1}}, "Model has no parameter 'secnds'. Did you mean 'seconds'?"),
    ],
)
def test_mistakes_stop_the_run_before_any_job(project, method, message):
    project.configure({"model": method})
    assert message in project.run("pelara", "run", "mine", fails=True)
    assert not list(project.folder.rglob("*.parquet"))
