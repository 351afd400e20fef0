import csv
import io

import pytest

from pelara.errors import InputError

CLEAN = "size,city,y\n1.5,Zürich,café\n2.25,Bern,tea\n-3,Zürich,café\n4,Bern,tea\n"
LINES = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "runs of spaces": CLEAN.replace(",", "   "),
    "runs of spaces below a title": "Some y by city and size\n" + CLEAN.replace(",", " "),
    "bars": CLEAN.replace(",", "|"),
    "utf-8 with mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "separate accents": CLEAN.replace("é", "e\u0301", 1),
    "title": "Survey, spring 2024\n\n" + CLEAN,
    "title that is the target's name": "y,,\n" + CLEAN,
    "delimiter hint": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("tea\n", "tea\n\n  \n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",Bern", ', "Bern"'),
    "capital header": CLEAN.replace(",y", ",Y"),
    "delimiter ends every row": CLEAN.replace("\n", ",\n"),
    "delimiter ends the header": CLEAN.replace("y\n", "y,\n"),
    "delimiter ends one row": CLEAN.replace("tea\n", "tea,\n", 1),
    "delimiter ends the data rows": "\n".join([LINES[0], *(line + "," for line in LINES[1:])]),
    "two files joined": "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
    "units row": "\n".join([LINES[0], "cm,,", *LINES[1:]]),
    "totals": CLEAN + "Total,,4\nMax,,1\n",
    "comments": "# a, b\n" + CLEAN + "# checked, and, found, fine\nSource: our lab\n",
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, content):
    dataset = read(content)
    assert dataset.features.to_dict("list") == {
        "size": [1.5, 2.25, -3, 4],
        "city": ["Zürich", "Bern", "Zürich", "Bern"],
    }
    assert (dataset.labels, dataset.target.tolist()) == (["café", "tea"], [0, 1, 0, 1])


def test_what_is_left_out_is_reported_by_row_number(read):
    summary = read('Title\n\nx,y\n1,a\n\n2,\n3,"b\nc"\n4,?\n5,a\n6,"b\nc"\n').summary
    assert summary["left_out"] == ["1 row of text above the header.", "Rows 6, 8: no class."]
    assert summary["labels"] == ["a", "b c"]


@pytest.mark.parametrize("name", ["Max", "Average"])
def test_a_last_row_with_a_usual_class_is_data(read, name):
    assert len(read(f"name,x,y\nAda,1,a\nBo,2,b\nCy,3,a\n{name},4,b\n")) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.25", "2,25"), "Row 3 has 4 cells, but the table has 3"),
        (CLEAN.replace("2.25,", ""), "Row 3 has 2 cells, but the table has 3"),
        (CLEAN.replace("size,", ""), "Row 2 has 3 cells, but the table has 2"),
        (CLEAN.replace("Bern,tea", 'Bern,"tea', 1), "row 3 opens with a quotation mark"),
        (CLEAN.replace("Bern", '"Bern'), "row 3 opens with a quotation mark"),
        (CLEAN.replace(",y", ",yy"), "no such column. Did you mean 'yy'"),
        (CLEAN.replace("city", "y"), "several columns have that name"),
        ("x,y\n", "no row of data"),
        ("y\na\nb\na\nb\n", "No column is left"),
        ("\n\n", "no table"),
        ('[{"x": 1, "y": "a"}]', "looks like JSON"),
        ("<!DOCTYPE html>\n<p>x,y</p>", "a web page"),
        ("", "empty"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=f"^data.csv: .*{message}"):
        read(content)


def test_any_cells_survive_the_csv_writer(read, rng):
    words = ["a,b", 'say "hi" now', "x;y", "<b>&50%_x", "=1+1", "a b;$(c)", "東京", "# one"]
    for delimiter in ",;\t":
        names, classes = rng.choice(words, (2, 60)).tolist()
        numbers = (rng.normal(size=60) * 10.0 ** rng.integers(-9, 9, 60)).tolist()
        text = io.StringIO()
        rows = zip(names, numbers, classes, strict=True)
        csv.writer(text, delimiter=delimiter).writerows([("name", "x", "y"), *rows])
        dataset = read(text.getvalue())
        assert dataset.features.to_dict("list") == {"name": names, "x": numbers}
        assert [dataset.labels[code] for code in dataset.target] == classes
