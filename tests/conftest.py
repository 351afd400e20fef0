import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mirror():
    """The folder of real data files."""
    folder = os.environ.get("PELARA_MIRROR", "")
    if not (folder and Path(folder).is_dir()):
        pytest.skip("needs the real data files: set PELARA_MIRROR to their folder")
    return Path(folder).resolve()
