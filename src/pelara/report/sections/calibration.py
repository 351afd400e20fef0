"""What calibrating a method does: each method against its calibrated variants."""

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import Comparison, best_cells, main_comparison
from pelara.report.document import Chart, Content, Finding, ReportTable, Section
from pelara.report.methods import variants
from pelara.report.plots import reliability
from pelara.report.plots.style import looks
from pelara.report.wording import count, times
from pelara.study.config.metrics import metrics_of
from pelara.study.evaluation.results import StudyResults
from pelara.study.statistics import sign_test, tally

CALIBRATIONS = ("isotonic", "temperature")
_SCORES = {name: metrics_of({})[name].title for name in ("brier", "log_loss", "calibration_error")}
_EFFECT = ("Ratio", "Wins", "Ties", "Losses", "p")

Families = dict[str, dict[str, str]]
"""For each method, its name under "raw" and those of its variants under their calibration."""


def section(results: StudyResults) -> Section:
    part = Section("Calibration")
    comparison = main_comparison(results, "classification", "brier")
    if comparison is None or not (families := _families(comparison)):
        return part
    effects = _effects(comparison, families)
    part.contents += [_table(effects), *_diagrams(comparison, families)]
    for kind, rows in effects.dropna(subset="p").groupby(level="Calibration"):
        part.findings.append(_finding(kind, rows.droplevel("Calibration")))
    return part


def _families(comparison: Comparison) -> Families:
    families = {}
    for method in comparison.methods:
        present = {}
        for name, key in variants(comparison.results, method).items():
            kind = comparison.results.methods[name].get("params", {}).get("method", key)
            if kind in CALIBRATIONS and name in comparison.methods:
                present[kind] = name
        if present:
            families[method] = {"raw": method} | present
    return families


def _effects(comparison: Comparison, families: Families) -> pd.DataFrame:
    """Each family is judged on the data sets that all its members finished."""
    scores = {metric: comparison.summarise(metric) for metric in _SCORES}
    rows = {}
    for method, family in families.items():
        finished = scores["brier"][list(family.values())].dropna().index
        brier = scores["brier"].loc[finished]
        ratios = tables.geometric_mean(tables.relative_to(brier, method))
        losses = comparison.losses.loc[finished]
        for kind, name in family.items():
            row = {title: scores[m].loc[finished, name].mean() for m, title in _SCORES.items()}
            if kind != "raw" and len(finished):
                wins, ties, lost = tally(losses[name] - losses[method])
                effect = (ratios[name], wins, ties, lost, sign_test(wins, lost))
                row |= dict(zip(_EFFECT, effect, strict=True))
            rows[method, kind] = {"Data sets": len(finished)} | row
    index = pd.MultiIndex.from_tuples(list(rows), names=["Method", "Calibration"])
    effects = pd.DataFrame(list(rows.values()), index, ["Data sets", *_SCORES.values(), *_EFFECT])
    return effects.astype(dict.fromkeys(["Wins", "Ties", "Losses"], "Int64"))


def _ratio(value: float) -> str:
    """Calibration often changes a score by less than 1%."""
    return times(value, decimals=3)


def _table(effects: pd.DataFrame) -> ReportTable:
    scores = effects[list(_SCORES.values())]
    return ReportTable.of(
        "calibration",
        "Means over data sets, with each method's best in bold. The last five columns set a "
        "variant's Brier score against the raw method's: geometric mean of the ratios, numbers "
        "of data sets, and sign test.",
        effects,
        dict.fromkeys(scores, wording.score) | {"Ratio": _ratio, "p": wording.p_value},
        best=scores.groupby(level="Method", sort=False, group_keys=False).apply(
            lambda family: best_cells(family.T).T
        ),
    )


def _finding(kind: str, rows: pd.DataFrame) -> Finding:
    details = [
        f"{row.Index} {_ratio(row.Ratio)} ({row.Wins}/{row.Ties}/{row.Losses})"
        for row in rows.itertuples()
    ]
    return Finding(
        f"{kind.capitalize()} calibration lowers the Brier score of "
        f"{(rows['Ratio'] < 1).sum()} of {count(len(rows), 'method')}.",
        "Relative to the raw method, as a geometric mean with wins/ties/losses: "
        f"{', '.join(details)}.",
    )


def _diagrams(comparison: Comparison, families: Families) -> list[Content]:
    charts: list[Content] = []
    for number, (method, family) in enumerate(families.items(), start=1):
        if curves := comparison.reliability_curves(family.values()):
            names = [method, *(family.get(kind, kind) for kind in CALIBRATIONS)]
            figure = reliability.draw_reliability(curves, looks(names))
            caption = f"Reliability of {method}, raw and calibrated. {reliability.CAPTION}"
            charts.append(Chart(f"calibration-{number}", caption, figure))
    return charts
