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


def test_the_cluster_profile_batches_folds_whatever_else_is_configured(project):
    command = ["pelara", "run", "paper", "--profile", "slurm", "--dry-run", "--quiet", "rules"]
    for option, n_jobs in [("studies={paper: {seed: 1}}", 56), ("folds_per_job=25", 112)]:
        assert re.search(rf"fit_folds +{n_jobs}\n", project.run(*command, "--config", option))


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
