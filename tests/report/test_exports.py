import csv
import io
import re
import shutil
import subprocess

import pandas as pd
import pytest

from pelara.report import wording
from pelara.report.document import ReportTable
from pelara.report.exports import to_csv, to_latex, to_markdown
from pelara.report.plots.style import short_names

NAMES = ["<b>&50%_x", "=1+1", "a b;$(c)", "[1]|*x*", r"\input{x}^~#", "-2--3", "@a\nb", " +x"]


def table_of(names):
    index = pd.Index(names, name=names[0])
    values = pd.DataFrame({"=A1": -0.123456, "Words": names}, index)
    return ReportTable("t", names[0], values, {"=A1": "{:.2f}".format}, prose=["Words"])


def test_csv_keeps_numbers_whole_and_disarms_formulas():
    header, *rows = csv.reader(io.StringIO(to_csv(table_of(NAMES))))
    assert header == [NAMES[0], "'=A1", "Words"]
    assert {row[1] for row in rows} == {"-0.123456"}
    assert [row[0].removeprefix("'") for row in rows] == NAMES
    assert not any(row[i].lstrip()[0] in "=+-@" for row in rows for i in (0, 2))


def test_markdown_renders_names_as_they_are():
    markdown_it = pytest.importorskip("markdown_it")
    tokens = markdown_it.MarkdownIt().enable("table").parse(to_markdown(table_of(NAMES)))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert [cell[0].content for cell in cells[3:-1:3]] == [" ".join(n.split()) for n in NAMES]


def typeset(table, folder):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (folder / "t.tex").write_text(f"{preamble}\n{to_latex(table)[0]}\\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=folder, check=True, input=b"")
    return subprocess.check_output(["pdftotext", "t.pdf", "-"], cwd=folder, encoding="utf-8")


def test_latex_prints_names_as_they_are(tmp_path):
    text = typeset(table_of(NAMES), tmp_path)
    for name in ["<b>&50%", "=1+1", "a b;$(c)", "[1]|*x*", r"\input{x}", "-2--3"]:
        assert name in text


def test_latex_compiles_with_any_character(tmp_path):
    characters = "".join(map(chr, range(0x500))) + "…—“”中文😀\u2028\ufeff"
    text = typeset(table_of(["中", *re.findall(".{1,50}", characters, re.DOTALL)]), tmp_path)
    assert "[U+4E2D]" in text


def test_latex_keeps_the_punctuation_of_messages():
    assert "[U+" not in to_latex(table_of(["“tuned”—cut…"]))[0]


def test_long_names_in_figures_stay_apart():
    names = [f"meta-llama/Llama-3.1-{size}B-Instruct-Turbo" for size in (8, 70, 405)]
    cut = short_names(names)
    assert len(set(cut)) == 3 and max(map(len, cut)) == 26
    assert "-405B" in cut[2]
    assert short_names(["随机森林" * 5, "a\nb"]) == ["随机森林随机…森林随机森林", "a b"]


def test_seven_methods_span_two_columns_and_names_stay_whole(tmp_path):
    names = [f"sklearn.ensemble.HistGradientBoostingClassifier{k}" for k in range(3)]
    words = pd.DataFrame({"Estimator": names, "Citation": "Many words. " * 20}).rename_axis("Id")
    text = typeset(ReportTable("t", "", words, prose=list(words)), tmp_path)
    assert "HistGradientBoostingClassifier2" in text
    for n_methods, kind in (2, "table"), (7, "table*"):
        cells = pd.DataFrame("0.123±0.012", pd.Index(["iris"], name="Set"), range(n_methods))
        assert rf"\begin{{{kind}}}" in to_latex(ReportTable("t", "", cells))[0]


def test_zero_has_no_minus():
    assert (wording.signed(-1e-6, 4), wording.score(-1e-9)) == ("+0.0000", "0.000000")
