"""Write sections as one page, with a file for each of their tables and figures."""

from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from pelara.report import exports
from pelara.report.document import Chart, ReportTable, Section
from pelara.report.plots.style import COLUMN_SETTINGS, SETTINGS
from pelara.study.storage.atomic import atomic_path

_TABLE_FORMATS = {
    "csv": exports.to_csv,
    "md": exports.to_markdown,
    "tex": exports.to_latex,
    "tabular.tex": exports.to_tabular,
}


def write_page(page: Path, title: str, subtitle: str, compose: Callable[[], list[Section]]) -> None:
    """Write tables/ and figures/ beside `page`, then the page. `compose` draws in its style."""
    folder = page.parent
    for part in ("tables", "figures"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    images = {}
    with matplotlib.style.context(["default", SETTINGS]):
        sections = compose()
        for block in (block for section in sections for block in section.contents):
            if isinstance(block, ReportTable):
                _save_table(block, folder / "tables")
            elif isinstance(block, Chart):
                images[block.name] = b64encode(_save_chart(block, folder / "figures")).decode()
    with atomic_path(page) as path:
        path.write_text(_html(title, subtitle, sections, images), encoding="utf-8")


def _save_table(table: ReportTable, folder: Path) -> None:
    for suffix, export in _TABLE_FORMATS.items():
        (folder / f"{table.name}.{suffix}").write_text(export(table), encoding="utf-8")


def _save_chart(chart: Chart, folder: Path) -> bytes:
    """Save every format and return the PNG."""
    png = folder / f"{chart.name}.png"
    _save_figure(chart.figure, folder / f"{chart.name}.pdf")
    chart.figure.savefig(png)
    if chart.redraw:
        with matplotlib.style.context(COLUMN_SETTINGS):
            _save_figure(chart.redraw(), folder / f"{chart.name}.column.pdf")
    return png.read_bytes()


def _save_figure(figure: Figure, pdf: Path) -> None:
    # Laying out once, here, saves the extra drawing pass that each savefig would make for it.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(pdf, metadata={"CreationDate": None})


def _html(title: str, subtitle: str, sections: list[Section], images: dict[str, str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pelara.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["table"] = lambda block: isinstance(block, ReportTable)
    return templates.get_template("page.html").render(
        title=title, subtitle=subtitle, sections=sections, images=images
    )
