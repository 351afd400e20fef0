import io

import pytest

from pelara.errors import InputError
from pelara.study.data.text import character_set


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
