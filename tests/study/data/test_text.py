import pytest

from pelara.errors import InputError

WORDS = {
    "utf-8": ("東京", "São Paulo"),
    "utf-8-sig": ("½", "é"),
    "utf-16": ("да", "5 €"),
    "utf-16-le": ("yes", "no"),
    "cp1250": ("příliš", "žluťoučký"),
    "cp1251": ("болен", "здоров"),
    "cp1252": ("Zürich", "São Paulo"),
    "cp932": ("東京都の会社員", "北海道の大学生"),
}


@pytest.mark.parametrize("encoding", WORDS)
def test_the_character_set_is_told_and_a_guess_is_reported(read, encoding):
    text = "x,y\n" + "".join(f"{n},{WORDS[encoding][n % 2]}\n" for n in range(8))
    dataset = read(text.encode(encoding))
    assert set(dataset.labels) == set(WORDS[encoding])
    assert len(dataset.summary["changes"]) == encoding.startswith("cp")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_the_file_counts(read, encoding):
    text = "x,y\n" + "1,tea\n" * 60_000 + "2,café\n" * 2
    assert read(text.encode(encoding)).labels == ["café", "tea"]


def test_a_stated_character_set_beats_the_guess(read):
    content = "x,y\n1,да\n2,нет\n3,да\n4,нет\n".encode("koi8-r")
    assert read(content, text_encoding="koi8-r").labels == ["да", "нет"]
    for wrong in ("utf-8", "ascii"):
        with pytest.raises(InputError, match=f"Not all of the text is {wrong}"):
            read(content, text_encoding=wrong)
    with pytest.raises(InputError, match="no table in a known format"):
        read(bytes(range(256)))


def with_one_word(word, step):
    rows = (f"{n * 37}.5,{'London' if n % step else word}\n" for n in range(120))
    return "income,y\n" + "".join(rows)


@pytest.mark.parametrize("word", ["août", "Zürich", "£5", "m²", "don\u2019t"])
@pytest.mark.parametrize("step", [2, 60])
def test_one_western_word_is_enough(read, word, step):
    assert word in read(with_one_word(word, step).encode("cp1252")).labels


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *[("cp1252", "España"), ("cp1252", "naïve"), ("cp1250", "mężczyzna")],
        *[("cp1251", "Москва"), ("gb18030", "北京"), ("cp932", "東京")],
    ],
)
@pytest.mark.parametrize("step", [2, 60])
def test_a_word_that_fits_several_sets_leads_to_the_key_that_settles_it(read, encoding, word, step):
    content = with_one_word(word, step).encode(encoding)
    assert "set `text_encoding`" in read(content).summary["changes"][0]
    assert word in read(content, text_encoding=encoding).labels
