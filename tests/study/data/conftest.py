import pytest

from pelara.study.data.sources import read_dataset


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a data file. The target is `y` unless the entry says otherwise."""

    def read(content, name="data.csv", **entry):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if "ranking" not in entry:
            entry.setdefault("target", "y")
        entry = {key: value for key, value in entry.items() if value is not None}
        return read_dataset({"path": str(path), **entry}, path)

    return read


@pytest.fixture
def read_column(read):
    """Read cells as the feature `x` of a tab-separated file."""

    def read_column(cells, **entry):
        rows = [f"{cell}\t{'ab'[index % 2]}\t{index % 3}" for index, cell in enumerate(cells)]
        return read("\n".join(["x\ty\tz", *rows]), **entry)

    return read_column
