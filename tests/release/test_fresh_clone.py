"""The README's route from a clone to the paper, typed as written."""

import re
from zipfile import ZipFile

import pandas as pd
import pytest

pytestmark = pytest.mark.release

ACTIVATE = "source .venv/bin/activate\n"


@pytest.fixture(scope="module")
def installed(clone):
    clone.type("make quick")
    return clone


def test_make_quick_needs_nothing_else(installed):
    assert set(pd.read_parquet(installed.folder / "results/quick/scores.parquet").status) == {"ok"}
    assert "<table" in (installed.folder / "results/quick/report.html").read_text()


def test_snakemakes_own_report_needs_no_extra(installed):
    installed.type(ACTIVATE + "snakemake quick --report quick.zip")
    assert any(name.endswith(".png") for name in ZipFile(installed.folder / "quick.zip").namelist())


def test_the_main_command_reproduces_the_paper(installed, mirror):
    blocks = re.findall(r"```bash\n(.*?)```", (installed.folder / "README.md").read_text(), re.S)
    (route,) = [block for block in blocks if "snakemake --cores 2" in block]
    installed.type(route, PELARA_MIRROR=mirror)

    scores = pd.read_parquet(installed.folder / "results/paper/scores.parquet")
    assert scores.status.tolist() == ["ok"] * 2800
    found = scores.groupby(["dataset", "method"]).brier.mean()
    page = (installed.folder / "results/paper/report.html").read_text()
    # The manual's copy of Table 2 holds the pinned values.
    manual = (installed.folder / "docs/results.md").read_text()
    table = re.findall(r"^\| (\w+) \|" + r" (0\.\d{3}) \(0\.\d{3}\) \|" * 4, manual, re.M)
    assert len(table) == 14
    for dataset, *cells in table:
        for method, pinned in zip(["pc", "pc-ht", "ovr", "pelara"], cells, strict=True):
            assert found[dataset, method] == pytest.approx(float(pinned), abs=6e-4)
            assert f"{found[dataset, method]:.3f}" in page
