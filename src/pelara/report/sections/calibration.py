"""What calibrating a method does: each method against its calibrated variants."""

from functools import partial

import pandas as pd

from pelara.report import tables, wording
from pelara.report.comparison import Comparison, main_comparison
from pelara.report.document import Blocks, Chart, Finding, ReportTable
from pelara.report.methods import variants
from pelara.report.plots import reliability
from pelara.report.plots.style import looks
from pelara.report.ratios import duel
from pelara.report.wording import count, fine_times
from pelara.study.config.metrics import metrics_of
from pelara.study.evaluation.results import StudyResults

CALIBRATIONS = ("isotonic", "temperature")
_SCORES = {name: metrics_of({})[name].title for name in ("brier", "log_loss", "calibration_error")}


def blocks(results: StudyResults) -> Blocks:
    comparison = main_comparison(results, "classification", "brier")
    if comparison is None or not (families := _families(comparison)):
        return
    effects = _effects(comparison, families)
    scores = effects[list(_SCORES.values())]
    yield ReportTable(
        "calibration",
        "Means over data sets, with each method's best in bold. The last five columns set a "
        "variant's Brier score against the raw method's: geometric mean of the ratios, numbers "
        f"of data sets, and sign test.{comparison.fewer_folds}",
        effects,
        dict.fromkeys(scores, wording.score) | {"Ratio": fine_times, "p": wording.p_value},
        best=scores.groupby(level="Method").transform(tables.best_of).astype(bool),
    )
    for kind, rows in effects.dropna(subset="p").groupby(level="Calibration"):
        details = ", ".join(
            f"{row.Index[0]} {fine_times(row.Ratio)} ({row.Wins}/{row.Ties}/{row.Losses})"
            for row in rows.itertuples()
        )
        yield Finding(
            f"{kind.capitalize()} calibration lowers the Brier score of "
            f"{(rows['Ratio'] < 1).sum()} of {count(len(rows), 'method')}.",
            f"Relative to the raw method, as a geometric mean with wins/ties/losses: {details}.",
        )
    for number, (method, family) in enumerate(families.items(), start=1):
        if curves := comparison.reliability_curves(family.values()):
            look = looks([method, *(family.get(kind, kind) for kind in CALIBRATIONS)])
            caption = f"Reliability of {method}, raw and calibrated. {reliability.CAPTION}"
            draw = partial(reliability.draw_reliability, curves, look)
            yield Chart(f"calibration-{number}", caption, draw)


def _families(comparison: Comparison) -> dict[str, dict[str, str]]:
    """For each method, its name under "raw" and those of its variants under their calibration."""
    families: dict[str, dict[str, str]] = {}
    for method in comparison.methods:
        for name, key in variants(comparison.results, method).items():
            kind = comparison.results.methods[name].get("params", {}).get("method", key)
            if kind in CALIBRATIONS and name in comparison.methods:
                families.setdefault(method, {"raw": method})[kind] = name
    return families


def _effects(comparison: Comparison, families: dict[str, dict[str, str]]) -> pd.DataFrame:
    """Each family is judged on the data sets that all its members finished."""
    scores, rows = {title: comparison.summarise(name) for name, title in _SCORES.items()}, {}
    for method, family in families.items():
        brier = comparison.means[list(family.values())].dropna()
        for kind, name in family.items():
            means = {title: each.loc[brier.index, name].mean() for title, each in scores.items()}
            effect = duel(brier[name], brier[method]) if kind != "raw" else {}
            rows[method, kind] = {"Data sets": len(brier), **means, **effect}
    effects = tables.keyed(rows, ["Method", "Calibration"])
    return effects.astype(dict.fromkeys(["Wins", "Ties", "Losses"], "Int64"))
