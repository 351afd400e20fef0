from pathlib import Path

import pytest

from pelara.errors import InputError
from pelara.study.config.loading import load_config
from pelara.study.config.yaml_files import read_yaml


def test_a_key_that_stands_twice_is_refused_with_its_line(tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text("svc:\n  params: {C: 1}\n  params: {gamma: 2}\n")
    with pytest.raises(InputError, match=r"'params' stands twice\s.*line 3"):
        read_yaml(file)


def test_a_merged_key_can_be_overridden(tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text("x: {a: &a {C: 1}, b: &b {<<: *a, C: 2}}\nc: {<<: *b, C: 3}\n")
    assert read_yaml(file) == {"x": {"a": {"C": 1}, "b": {"C": 2}}, "c": {"C": 3}}


def test_a_change_to_a_built_in_command_leaves_its_files_where_they_are(tmp_path):
    home, file = Path(__file__).parents[3], tmp_path / "config.yaml"
    file.write_text("methods:\n  autogluon: {timeout: 600, conda: mine.yaml}\n")
    (tmp_path / "mine.yaml").touch()
    method = load_config(home, read_yaml(file), [file]).studies["tables"].methods["autogluon"]
    assert method.folder == home
    assert set(method.files()) == {
        home / "workflow/rivals/fit_autogluon.py",
        tmp_path / "mine.yaml",
    }
