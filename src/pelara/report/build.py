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
    "paper": ("The PELARA paper's benchmark", paper.blocks),
    "simulation": ("The PELARA paper's simulation", simulation.blocks),
    "published-tau": ("Beside published values", published_tau.beside_counterparts),
    "sensitivity": ("Sensitivity of LR-GMM", sensitivity.blocks),
    "coverage": ("Tau against coverage", coverage.blocks),
    "supervision": ("What richer labels are worth", supervision.blocks),
    "calibration": ("Calibration", calibration.blocks),
    "records": ("Against each rival", records.blocks),
    "ranking-records": ("Against the published records", published_tau.against_records),
}


def write_report(results: StudyResults, folder: Path) -> None:
    """Write every table and figure into `folder`, and last of all the page that shows them."""
    title = results.study.get("title") or f"Study {results.name}"
    write_page(folder / "report.html", title, inputs.overview(results), compose(results))


def compose(results: StudyResults) -> list[Section]:
    """The sections in reading order. One with nothing to show is left out."""
    results = with_titles(results)
    optional = [OPTIONAL_SECTIONS[name] for name in results.study.get("sections", ())]
    sections = [
        Section("Failures", failures.failed_folds(results)),
        *general.sections(results),
        *(Section(title, blocks(results)) for title, blocks in optional),
        Section("Convergence", failures.stalled_folds(results)),
        Section("Data", inputs.data(results)),
        Section("Methods and machine", inputs.setup(results)),
    ]
    return [section for section in sections if section.contents]
