import argparse
from pathlib import Path

import pytest
import yaml

from pelara.commands.file_options import add_file_options
from pelara.errors import InputError
from pelara.study.data.entries import expand_entry

SCHEMA = Path(__file__).parents[3] / "workflow" / "dataset.schema.yaml"


def test_a_glob_gives_one_data_set_for_each_file(tmp_path):
    for name in ("b.csv.gz", "a.csv", "[x].tsv", "a.tsv"):
        (tmp_path / name).touch()
    assert expand_entry("mine", {"path": "*.csv*", "target": "y"}, tmp_path) == {
        "a": {"path": str(tmp_path / "a.csv"), "target": "y"},
        "b": {"path": str(tmp_path / "b.csv.gz"), "target": "y"},
    }
    assert list(expand_entry("mine", {"path": "[x].tsv"}, tmp_path)) == ["mine"]
    for pattern, message in {"a.*": "both be named 'a'", "*.arff": "No file matches"}.items():
        with pytest.raises(InputError, match=message):
            expand_entry("mine", {"path": pattern}, tmp_path)


def test_each_key_that_describes_a_file_is_an_option():
    parser = argparse.ArgumentParser()
    add_file_options(parser)
    options = vars(parser.parse_args(["--no-header", "--holdout", "part=a=b"]))
    assert (options["header"], options["holdout"]) == (False, {"part": "a=b"})
    sources = {"path", "url", "mirror_name", "embedded", "synthetic", "openml_task", "openml_suite"}
    keys = yaml.safe_load(SCHEMA.read_text())["properties"].keys()
    assert options.keys() == keys - sources - {"title", "citation"}


def test_a_command_may_leave_options_out():
    parser = argparse.ArgumentParser()
    add_file_options(parser, without=["--time"])
    assert parser.parse_known_args(["--time", "day"])[1] == ["--time", "day"]
