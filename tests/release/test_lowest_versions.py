"""Every dependency at the lowest version that pyproject.toml allows."""

import re
import shlex
import tomllib

import pandas as pd
import pytest

pytestmark = pytest.mark.release


@pytest.fixture(scope="module")
def oldest(clone):
    project = tomllib.loads((clone.folder / "pyproject.toml").read_text())["project"]
    pins = [re.sub(r">=([\d.]+).*", r"==\1", each) for each in project["dependencies"]]
    assert all("==" in pin for pin in pins)
    clone.type("python3 -m venv .venv")
    clone.type(f".venv/bin/pip install --quiet . pytest openpyxl {shlex.join(pins)}")
    return clone


def test_quick_runs(oldest):
    oldest.type(".venv/bin/snakemake quick --cores 2")
    assert set(pd.read_parquet(oldest.folder / "results/quick/scores.parquet").status) == {"ok"}
    assert list((oldest.folder / "results/quick/figures").glob("*.png"))


def test_the_readers_pass_their_tests(oldest):
    assert re.search(r"\d{3} passed", oldest.type(".venv/bin/pytest -q tests/study/data"))
