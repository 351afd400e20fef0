import html
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from matplotlib.font_manager import get_font_names

from pelara.report.build import OPTIONAL_SECTIONS, compose, write_report
from pelara.report.document import Chart, ReportTable
from pelara.report.exports import to_csv, to_latex

NAMES = ["<b>&50%_x", "=1+1", "a b;$(c)", r"_$\frac$/../<script>"]
EVERY_METHOD = {"pelara": 0.2, "pc": 0.3, "pc/isotonic": 0.25, "auto": 0.1, "svc": 0.15}
EVERY_RANKER = {"lr-gmm": 0.5, "lr-gmm/init-seed-1": 0.4, "ib-m": 0.6, "auto-rank": 0.7}
EVERY_RANKER |= {"pl/class": 0.3, "pl/full": 0.2}
SECTIONS = [name for name in OPTIONAL_SECTIONS if name != "simulation"]


@pytest.fixture(scope="module")
def folder(study, fail, tmp_path_factory):
    """The report of a study in which every name is hostile."""
    means = pd.DataFrame([[0.1, 0.2, 0.3, 0.4]] * 2, NAMES[:2], NAMES)
    results = fail(study(means), "method == '=1+1' and fold == 0", NAMES[3])
    results.study["title"] = NAMES[0]
    results.datasets[NAMES[0]].update(labels=NAMES[:3], left_out=NAMES, source=NAMES[1])
    folder = tmp_path_factory.mktemp("a report")
    write_report(results, folder)
    return folder


def test_every_table_and_figure_comes_in_every_format(folder):
    page = (folder / "report.html").read_text("utf-8")
    tables, figures = (re.findall(f'id="{kind}-(.*?)"', page) for kind in ("table", "figure"))
    assert len(figures) == 4
    expected = [
        f"tables/{name}.{suffix}"
        for name in tables
        for suffix in ("csv", "md", "tex", "tabular.tex")
    ]
    expected += [
        f"figures/{name}.{suffix}" for name in figures for suffix in ("png", "pdf", "column.pdf")
    ]
    written = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
    assert sorted(written) == sorted([*expected, "report.html"])


def test_the_page_stands_alone_and_says_what_went_in(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    for fact in ["5e" * 32, "abacus", "age (4 empty)", "town (5 levels)", "semicolons"]:
        assert fact in page


def test_a_browser_shows_names_as_text(folder, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update", "dump-dom"]
    flags += [f"user-data-dir={tmp_path}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    command = [chromium, *(f"--{flag}" for flag in flags), (folder / "report.html").as_uri()]
    document = subprocess.check_output(command, encoding="utf-8", timeout=120)
    assert "<b>" not in document
    assert "<script" not in re.sub('alt=".*?"', "", document)
    for name in NAMES:
        assert f'<td class="key">{html.escape(name)}</td>' in document


def test_the_latex_tables_compile_and_fit_the_line(folder, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    floats = [path for path in folder.glob("tables/*.tex") if ".tabular" not in path.name]
    tables = [path.read_text("utf-8") + r"\clearpage" for path in floats]
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text("\n".join([start, *tables, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-halt-on-error", "t.tex"]
    log = subprocess.check_output(command, cwd=tmp_path, input=b"")
    assert b"Overfull" not in log


def test_figures_print_names_as_they_are(folder):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    figure = folder / "figures" / "classification-reliability.pdf"
    text = subprocess.check_output(["pdftotext", figure, "-"], encoding="utf-8")
    assert all(name in text for name in NAMES)


@pytest.mark.filterwarnings("error:Glyph")
def test_figures_print_greek_and_cyrillic_beside_latin(study, tmp_path):
    write_report(study(pd.DataFrame({"λ-лес": 0.2}, ["Łódź"])), tmp_path)
    assert (tmp_path / "figures" / "classification-reliability.pdf").exists()


@pytest.mark.filterwarnings("error:Glyph")
def test_figures_take_chinese_and_japanese_from_an_installed_font(study, tmp_path):
    if not {"Noto Sans CJK JP", "Droid Sans Fallback"}.intersection(get_font_names()):
        pytest.skip("needs a CJK font")
    write_report(study(pd.DataFrame({"随机森林": 0.2}, ["データ"])), tmp_path)
    assert (tmp_path / "figures" / "classification-reliability.pdf").exists()


@pytest.mark.parametrize(
    "failing",
    [
        "fold < 0",
        "fold >= 0",
        "method in ['auto', 'pc', 'lr-gmm', 'pl/class']",
        "method == 'pl/full'",
    ],
)
def test_every_section_copes_with_mixed_tasks_and_failures(study, fail, failing):
    means = pd.DataFrame(EVERY_METHOD, ["iris"]), pd.DataFrame(EVERY_RANKER, ["stock", "synthetic"])
    sections = compose(fail(study(*means, sections=SECTIONS), failing))
    blocks = [block for part in sections for block in part.contents]
    assert all(block.draw().axes for block in blocks if isinstance(block, Chart))
    tables = [block for block in blocks if isinstance(block, ReportTable)]
    assert len({table.name for table in tables}) == len(tables)
    findings = [text for part in sections for finding in part.findings for text in finding[:2]]
    words = " ".join([*findings, *(to_latex(table)[0] for table in tables), *map(to_csv, tables)])
    assert not re.search(r"\b(nan|NA)\b", words)
    assert (sections[0].title == "Failures") == (failing != "fold < 0")


def test_sections_find_their_methods_under_any_id_and_title(study):
    means = pd.DataFrame(EVERY_METHOD, ["iris"]), pd.DataFrame(EVERY_RANKER, ["stock", "synthetic"])
    results = study(*means, sections=SECTIONS)
    results.scores["method"] = "my-" + results.scores["method"]
    entries = {f"my-{k}": entry | {"title": k.upper()} for k, entry in results.methods.items()}
    renamed = replace(
        results,
        methods=entries,
        predictions=lambda name, key, rate: results.predictions(name, key[3:], rate),
    )
    sections = compose(renamed)
    assert [section.title for section in sections[:2]] == ["Class probabilities", "Rankings"]
    assert len(sections) == 2 + len(SECTIONS) + 2
    assert sections[0].findings[0].lead.startswith("AUTO ranks first")


@pytest.mark.parametrize("task", ["classification", "ranking"])
def test_sections_that_do_not_apply_are_left_out(study, task):
    results = study(pd.DataFrame({"mine": 0.25}, ["x"]), task=task, sections=SECTIONS)
    comparison, *others = compose(results)
    assert "mine has a mean" in comparison.findings[0].lead
    assert [section.title for section in others] == ["Data", "Methods and machine"]
