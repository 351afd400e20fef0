import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.sources import read_dataset
from pelara.study.data.unpack import character_set

CSV = b"x,y\n" + b"1,a\n2,b\n" * 500


def zipped(content, names=("data.csv", "__MACOSX/._data.csv")):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return packed.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zipped, zstd])
def test_compressed_files(read, compress, monkeypatch):
    assert len(read(compress(CSV))) == 1000
    with pytest.raises(InputError, match="damaged"):
        read(compress(CSV)[:-9])
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read(compress(CSV))


def test_a_zip_file_of_several_files_is_refused(read):
    with pytest.raises(InputError, match="holds 2 files"):
        read(zipped(CSV, ["train.csv", "test.csv"]))


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="Cannot open"):
        read_dataset({"path": str(tmp_path / "gone.csv"), "target": "y"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["São Paulo", "5 €", "ÄÖÜäöüß", "½", "“x”", "é"])
def test_the_character_set_of_a_tiny_file(word, encoding):
    for text in (f"x,y\n1,{word}", f"#,y\n1,{word}", f"{word},y\n1,2\n"):
        content = text.encode(encoding)
        assert content.decode(character_set(io.BytesIO(content))).lstrip("\ufeff") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["1,a\n" * 2**21 + "é\n", "1,é\n" * 2**21], ids=["late", "all"])
def test_the_character_set_of_a_large_file(text, encoding):
    content = text.encode(encoding)
    assert content.decode(character_set(io.BytesIO(content))) == text


def test_other_character_sets_can_be_stated(read):
    content = "x,y\n1,да\n2,нет\n3,да\n4,нет\n".encode("cp1251")
    assert read(content, text_encoding="cp1251").labels == ["да", "нет"]
    with pytest.raises(InputError, match="Not all of the text is utf-8"):
        read(content, text_encoding="utf-8")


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
