"""What a new user gets: a clone of the last commit, and a shell that knows nothing of this one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Clone:
    def __init__(self, folder):
        self.folder = folder
        subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
        ours = str(Path(sys.executable).parent)
        path = [part for part in os.environ["PATH"].split(os.pathsep) if part != ours]
        unset = ("VIRTUAL_ENV", "PYTHONPATH", "OMP_NUM_THREADS", "PELARA_MIRROR", "MAKEFLAGS")
        self.env = {key: value for key, value in os.environ.items() if key not in unset}
        self.env["PATH"] = os.pathsep.join(path)

    def type(self, script, **variables):
        """Run these lines in one shell, and return what they print."""
        run = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.folder,
            env=self.env | {key: str(value) for key, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
        )
        assert run.returncode == 0, run.stdout[-3000:]
        return run.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return Clone(tmp_path_factory.mktemp("clone") / "pelara")
