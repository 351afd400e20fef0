"""What `pelara compare` decides before and after the workflow runs."""

import json
from pathlib import Path

import pandas as pd
import pytest
import yaml

from pelara import cli
from pelara.commands import compare
from pelara.errors import InputError
from pelara.pipeline import delivery


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command without its workflow, and return how it ended."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(compare, "run_study", lambda *_, **__: 0)

    def run(file, *options):
        Path(file).write_text("x,y\n1,a\n")
        with pytest.raises(SystemExit) as end:
            cli.main(["compare", file, *options])
        return end.value.code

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
    config = yaml.safe_load(Path("results/a/.pelara/config.yaml").read_text())
    assert list(config["methods"]) == ["some.Ranker"]


def test_a_wrong_option_is_named_before_the_file_is_read(run):
    message = run("a.csv", "--target", "y", "--fold-column", "x", "--format", "cvs")
    assert "Did you mean 'csv'?" in message
    assert not Path("results").exists()


def test_the_data_file_is_not_overwritten(run):
    assert "would be overwritten" in run("scores.parquet", "--target", "y", "--out", ".")


def write_results(folder, *tables):
    (folder / "tables").mkdir(parents=True)
    pd.DataFrame({"predictions": ["../fold.npz"]}).to_parquet(folder / "scores.parquet")
    (folder / "study.json").write_text(json.dumps({"data_files": {}}))
    for name in tables:
        (folder / "tables" / name).write_text("ours")
    return folder


def test_a_delivery_replaces_earlier_ones_and_nothing_else(tmp_path):
    out = tmp_path / "out"
    delivery.deliver(write_results(tmp_path / "first", "old.csv", "both.csv"), out, {})
    (out / "tables/own.csv").write_text("theirs")
    earlier = delivery.originals(tmp_path / "first", out)
    delivery.deliver(write_results(tmp_path / "second", "both.csv"), out, earlier)
    assert not (out / "kept").exists()
    assert {file.name for file in out.glob("tables/*")} == {"both.csv", "own.csv"}

    with pytest.raises(InputError, match=r"own\.csv would be overwritten"):
        delivery.deliver(write_results(tmp_path / "third", "own.csv"), out, {})
    assert (out / "tables/own.csv").read_text() == "theirs"


def test_a_delivered_table_that_was_edited_is_kept(tmp_path):
    out, results = tmp_path / "out", write_results(tmp_path / "first", "a.tex", "b.tex")
    delivery.deliver(results, out, {})
    (out / "tables/a.tex").write_text("edited")
    delivery.deliver(results, out, delivery.originals(results, out))
    assert [file.read_text() for file in out.glob("kept/*/tables/*")] == ["edited"]
    assert (out / "tables/a.tex").read_text() == "ours"
