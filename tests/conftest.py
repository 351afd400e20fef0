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


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("release", "workflow"))
