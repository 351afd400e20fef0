import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pyarrow as pa
import pytest

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.sources import read_dataset

CSV = b"x,y\n" + b"1,a\n2,b\n" * 500


def zipped(content, names=("data.csv", "__MACOSX/._data.csv")):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(content, names=("./._data.csv", "./data.csv")):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lzma.compress, zipped, tarred, zstd]
)
def test_compressed_files(read, compress, monkeypatch):
    assert read(compress(CSV)).features.equals(read(CSV).features)
    with pytest.raises(InputError, match="damaged"):
        read(compress(CSV)[:-9])
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read(compress(CSV))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_of_several_files_is_refused(read, pack):
    with pytest.raises(InputError, match="holds 2 files"):
        read(pack(CSV, ["train.csv", "test.csv"]))


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="Cannot open"):
        read_dataset({"path": str(tmp_path / "gone.csv"), "target": "y"})


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_LINE", "2 characters"), ("MAX_COLUMNS", "2 columns"), ("MAX_CELLS", "2 cells")],
)
def test_limits_on_the_shape(read, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=f"limit.* {message}"):
        read("x,z,y\n1,2,a\n3,4,b\n")


def test_a_file_that_expands_without_end_is_refused_early(read, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FREE_BYTES", 2**20)
    with pytest.raises(InputError, match="300 times its compressed size"):
        read(gzip.compress(b"1,a\n" * 2**20))
