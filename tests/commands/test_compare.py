"""What `pelara compare` decides before and after the workflow runs."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pelara import cli
from pelara.commands import compare
from pelara.errors import InputError
from pelara.pipeline.output_folder import OutputFolder


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command without its workflow, and return how it ended."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        compare, "_run_into", lambda _, config, cores: run.config.update(config) or 0
    )

    def run(file, *options, targets=("a>b>c", "b>c>a", "c>a>b")):
        rows = [f"{row % 7 / 3},{target}\n" for row, target in enumerate(targets * 4)]
        Path(file).write_text("".join(["x,y\n", *rows]))
        with pytest.raises(SystemExit) as end:
            cli.main(["compare", file, *options])
        return end.value.code

    run.config = {}
    return run


@pytest.mark.parametrize(
    ("file", "name"),
    [("a.csv", "a"), ("a.CSV.gz", "a"), ("a.zip", "a"), ("a.2024.csv", "a.2024"), ("a.1", "a.1")],
)
def test_only_suffixes_are_cut_from_the_name(run, file, name):
    assert run(file, "--target", "y") == 0
    assert Path("results", name).is_dir()


@pytest.mark.parametrize("file", ["a.csv.tar.gz", "a.csv.tgz", "a.tar"])
def test_a_table_in_a_tar_archive_keeps_its_name_and_so_its_folds(run, file):
    assert run(file, "--target", "y") == 0
    assert Path("results/a").is_dir()


def test_a_file_may_have_the_name_of_a_built_in_data_set(run):
    assert run("housing.csv", "--target", "y") == 0
    assert run("wine.csv", "--ranking", "y") == 0


def test_a_variant_with_a_dot_is_not_taken_for_a_class(run):
    assert run("a.csv", "--ranking", "y", "--methods", "lr-gmm/width-0.5", "some.Ranker") == 0
    assert list(run.config["methods"]) == ["some.Ranker"]


@pytest.mark.parametrize(
    ("n_classes", "methods", "reason"),
    [
        (2, ["auto", "pelara"], "Leaving out pc, pc-ht, ovr: on two labels"),
        (3, ["auto", "pelara", "pc", "pc-ht", "ovr"], ""),
        (101, ["auto", "pelara", "ovr"], "Leaving out pc, pc-ht: 101 labels"),
    ],
)
def test_the_default_methods_suit_the_file(run, capsys, n_classes, methods, reason):
    assert run("a.csv", "--target", "y", targets=[f"c{each}" for each in range(n_classes)]) == 0
    assert run.config["studies"]["comparison"]["methods"] == methods
    assert reason in capsys.readouterr().err


def test_sparse_features_are_not_given_to_the_auto_model(run):
    rows = [f"{row % 3} {row + 1}:1 {3000 + row}:2\n" for row in range(1500)]
    Path("words.svm").write_text("".join(rows))
    with pytest.raises(SystemExit, match="0"):
        cli.main(["compare", "words.svm"])
    assert run.config["studies"]["comparison"]["methods"] == ["pelara", "pc", "pc-ht", "ovr"]


def test_several_files_make_one_study(run):
    run("b1.csv", "--target", "y")
    assert run("a.csv", "b*.csv", "--target", "y", "--metric", "auc", "--folds", "2") == 0
    study = run.config["studies"]["comparison"]
    assert (study["datasets"], study["metric"], study["folds"]) == (["a", "b1"], "auc", 2)
    assert "both be named 'a'" in run("a.tsv", "a.csv", "--target", "y")
    assert "Did you mean 'auc'?" in run("a.csv", "--target", "y", "--metric", "aucc")


def test_a_damaged_copy_of_the_data_is_made_again(run):
    run("a.csv", "--target", "y")
    (data,) = Path().rglob("data.parquet")
    data.write_bytes(b"")
    assert run("a.csv", "--target", "y") == 0
    assert len(pd.read_parquet(data)) == 12


def test_a_url_is_read_again_if_it_serves_other_bytes(run, monkeypatch):
    def serve(targets):
        text = "x,y\n" + "".join(f"{row % 7 / 3},{y}\n" for row, y in enumerate(targets * 12))

        def download(config, name, file):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

        monkeypatch.setattr(compare.data_files, "download_file", download)
        with pytest.raises(SystemExit):
            cli.main(["compare", "http://localhost/a.csv", "--target", "y"])
        (data,) = Path().rglob("data.parquet")
        return len(pd.read_parquet(data)), data.stat().st_mtime_ns

    first = serve("pq")
    assert serve("pq") == first
    assert (first[0], serve("pqr")[0]) == (24, 36)


def test_a_wrong_option_is_named_before_the_file_is_read(run):
    message = run("a.csv", "--target", "y", "--fold-column", "x", "--format", "cvs")
    assert "Did you mean 'csv'?" in message
    assert not Path("results").exists()


def test_the_data_file_is_not_overwritten(run):
    assert "would be overwritten" in run("scores.parquet", "--target", "y", "--out", ".")


def copy_results(out, *tables):
    shutil.rmtree(out.results, ignore_errors=True)
    (out.results / "tables").mkdir(parents=True)
    pd.DataFrame({"predictions": ["../fold.npz"]}).to_parquet(out.results / "scores.parquet")
    (out.results / "study.json").write_text(json.dumps({"format": 1, "data_files": {}}))
    for name in ("report.html", *(f"tables/{table}" for table in tables)):
        (out.results / name).write_text(f"ours {tables}")
    with out.claimed():
        out.copy_results()


def test_a_copy_replaces_earlier_ones_and_nothing_else(tmp_path):
    out = OutputFolder(tmp_path)
    copy_results(out, "old.csv", "both.csv")
    (tmp_path / "tables/own.csv").write_text("theirs")
    copy_results(out, "both.csv")
    assert not (tmp_path / "kept").exists()
    assert {file.name for file in tmp_path.glob("tables/*")} == {"both.csv", "own.csv"}

    with pytest.raises(InputError, match=r"own\.csv would be overwritten"):
        copy_results(out, "own.csv")
    assert (tmp_path / "tables/own.csv").read_text() == "theirs"


@pytest.mark.parametrize("from_earlier_release", [False, True])
def test_a_copied_table_that_was_edited_is_kept(tmp_path, from_earlier_release):
    out = OutputFolder(tmp_path)
    copy_results(out, "a.tex", "b.tex")
    if from_earlier_release:
        record = out.work / "delivered.json"
        record.write_text(json.dumps([*json.loads(record.read_text())]))
    (tmp_path / "tables/a.tex").write_text("edited")
    copy_results(out, "a.tex", "b.tex")
    assert [file.read_text() for file in tmp_path.glob("kept/*/tables/*")] == ["edited"]
    assert (tmp_path / "tables/a.tex").read_text().startswith("ours")
