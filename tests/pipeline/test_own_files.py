import json

import pytest

from pelara import cli
from pelara.pipeline import own_files, stages


def test_only_files_that_came_after_the_report_are_moved(tmp_path):
    figures = tmp_path / "figures"
    figures.mkdir()
    for file in ("ours.png", "edited.png"):
        (figures / file).write_text(file)
    own_files.record_report(tmp_path, tmp_path)
    own_files.move_own_files(tmp_path)
    assert not (tmp_path / "kept").exists()

    (figures / "edited.png").write_text("edited")
    (figures / "own.svg").touch()
    (figures / "drafts").mkdir()
    (figures / ".snakemake_timestamp").touch()  # the newest file, as it may be in a copied folder
    own_files.move_own_files(tmp_path)
    kept = {file.name for file in tmp_path.glob("kept/*/figures/*")}
    assert kept == {"edited.png", "own.svg", "drafts"}
    assert (figures / "ours.png").exists()


def test_the_results_of_another_release_are_copied_once(tmp_path, monkeypatch):
    results = tmp_path / "mine"
    results.mkdir()
    (results / "study.json").write_text(json.dumps({"provenance": {"versions": {"pelara": "1"}}}))
    monkeypatch.setattr(own_files, "version", lambda _: "1")
    own_files.copy_other_release(results)
    assert list(tmp_path.iterdir()) == [results]

    monkeypatch.setattr(own_files, "version", lambda _: "2")
    for page in ("first", "second"):
        (results / "report.html").write_text(page)
        own_files.copy_other_release(results)
    assert (tmp_path / "mine-pelara-1/report.html").read_text() == "first"


def test_a_report_on_older_scores_is_not_exported(tmp_path):
    for name in ("study.json", "scores.parquet"):
        (tmp_path / name).write_text("first")
    own_files.record_report(tmp_path, tmp_path)
    assert not own_files.is_report_outdated(tmp_path)
    (tmp_path / "scores.parquet").write_text("second")
    with pytest.raises(SystemExit, match="shows older scores"):
        cli.main(["export", str(tmp_path), "--out", str(tmp_path / "out")])


def test_half_a_report_is_not_taken_for_the_users_files(tmp_path, monkeypatch):
    def interrupted(_, folder):
        (folder / "tables").mkdir(parents=True)
        (folder / "tables/first.csv").touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(stages, "load_results", lambda _: None)
    monkeypatch.setattr("pelara.report.build.write_report", interrupted)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            stages.store_report(tmp_path / "report.html")
        own_files.move_own_files(tmp_path)
    assert not (tmp_path / "kept").exists()
