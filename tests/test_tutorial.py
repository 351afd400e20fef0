"""Follows docs/tutorial.md word for word, with the mirror's files in place of its downloads."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.tutorial

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text()


def test_the_tutorial_ends_in_a_two_column_page(mirror, tmp_path):
    for module in re.search("<!-- needs: (.*) -->", PAGE)[1].split():
        pytest.importorskip(module)
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    for file in re.search("<!-- data: (.*) -->", PAGE)[1].split():
        shutil.copy(mirror / file, tmp_path)

    def run(command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path}
        command = ["bash", "-ec", command]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, input="", text=True)

    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
    for language, text in blocks[1:]:
        if language == "bash":
            run(text)
        else:
            (tmp_path / text.split()[1]).write_text(text)

    aucs = pd.read_csv(tmp_path / "results/mine/tables/classification-means.csv", index_col=0)
    assert aucs.pop("No-feature baseline").tolist() == pytest.approx([0.5] * 3)
    assert aucs.shape == (3, 3)
    assert (aucs > 0.75).all(axis=None)
    chosen = pd.read_csv(tmp_path / "results/mine/tables/chosen-settings.csv")
    assert set(chosen["setting"]) == {"C", "num_leaves", "depth", "learning_rate"}
    (page,) = run("pdftotext paper.pdf -").split("\f")[:-1]
    for words in ["Mean rank", "Wins/ties/losses", "Ours minus rival", *aucs]:
        assert words in page
    assert all(f"{auc:.3f}" in page for auc in aucs.to_numpy().ravel())
    assert not re.search("Overfull|undefined", (tmp_path / "paper.log").read_text())
