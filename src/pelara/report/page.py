"""Write sections as one page, with a file for each of their tables and figures."""

from base64 import b64encode
from pathlib import Path

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from pelara.report import exports
from pelara.report.document import Chart, ReportTable, Section
from pelara.report.plots import fonts, style
from pelara.study.storage.atomic import atomic_path

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pelara.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["table"] = lambda block: isinstance(block, ReportTable)


def write_page(page: Path, title: str, subtitle: str, sections: list[Section]) -> None:
    """Write tables/ and figures/ beside `page`, then the page."""
    tables, figures = page.parent / "tables", page.parent / "figures"
    for folder in tables, figures:
        folder.mkdir(parents=True, exist_ok=True)
    images = {}
    with matplotlib.style.context(["default", style.SETTINGS, {"font.family": fonts.families()}]):
        for block in (block for section in sections for block in section.contents):
            if isinstance(block, ReportTable):
                _save_table(block, tables)
            elif isinstance(block, Chart):
                images[block.name] = b64encode(_save_chart(block, figures)).decode()
    parts = {"title": title, "subtitle": subtitle, "sections": sections, "images": images}
    with atomic_path(page) as path:
        path.write_text(_TEMPLATES.get_template("page.html").render(parts), encoding="utf-8")


def _save_table(table: ReportTable, folder: Path) -> None:
    texts = exports.to_csv(table), exports.to_markdown(table), *exports.to_latex(table)
    for suffix, text in zip(("csv", "md", "tex", "tabular.tex"), texts, strict=True):
        (folder / f"{table.name}.{suffix}").write_text(text, encoding="utf-8")


def _save_chart(chart: Chart, folder: Path) -> bytes:
    """Save every format and return the PNG."""
    png = folder / f"{chart.name}.png"
    _save_pdf(chart, folder / f"{chart.name}.pdf").savefig(png)
    if chart.for_column:
        with matplotlib.style.context(style.COLUMN_SETTINGS):
            _save_pdf(chart, folder / f"{chart.name}.column.pdf")
    return png.read_bytes()


def _save_pdf(chart: Chart, pdf: Path) -> Figure:
    figure = chart.draw()
    # Laying out once, here, saves the extra drawing pass that each savefig would make for it.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(pdf, metadata={"CreationDate": None})
    return figure
