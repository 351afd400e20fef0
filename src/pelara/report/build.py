"""Turn a study's results into report.html, tables/ and figures/."""

from pathlib import Path

from pelara.report.document import Section
from pelara.report.methods import with_titles
from pelara.report.page import write_page
from pelara.report.sections import (
    calibration,
    coverage,
    failures,
    general,
    inputs,
    paper,
    published_tau,
    records,
    sensitivity,
    simulation,
    supervision,
)
from pelara.study.evaluation.results import StudyResults

OPTIONAL_SECTIONS = {
    "paper": paper.section,
    "simulation": simulation.section,
    "published-tau": published_tau.section,
    "sensitivity": sensitivity.section,
    "coverage": coverage.section,
    "supervision": supervision.section,
    "calibration": calibration.section,
    "records": records.section,
    "ranking-records": published_tau.records_section,
}


def write_report(results: StudyResults, folder: Path) -> None:
    """Write every table and figure into `folder`, and last of all the page that shows them."""
    title = results.study.get("title") or f"Study {results.name}"
    write_page(folder / "report.html", title, inputs.design(results), compose(results))


def compose(results: StudyResults) -> list[Section]:
    """The sections in reading order. One with nothing to show is left out."""
    results = with_titles(results)
    sections = [
        failures.section(results),
        *general.sections(results),
        *(OPTIONAL_SECTIONS[name](results) for name in results.study.get("sections", ())),
        failures.convergence_section(results),
        inputs.data_section(results),
        inputs.setup_section(results),
    ]
    return [section for section in sections if section.contents]
