"""Folds that failed or did not converge, and what that leaves out."""

import pandas as pd

from pelara.report.document import Finding, ReportTable, Section
from pelara.report.wording import count, listing, percent
from pelara.study.evaluation.results import StudyResults

_SETTING = ["dataset", "method", "missing", "train_rows"]
_LONGEST_MESSAGE = 500


def section(results: StudyResults) -> Section:
    scores, fits = _all_fits(results)
    failed = scores[scores["status"] != "ok"]
    part = Section("Failures")
    if len(failed):
        part.findings.append(
            Finding(
                f"The study is incomplete: {len(failed):,} of {fits} failed.",
                f"The failures are in {listing(failed['method'].unique())}. Where a method lost a "
                "fold on a data set, it has no mean there. Running the study again "
                "retries these folds alone.",
            )
        )
        caption = "Failed folds, with the first message of each kind. The CSV file has them all."
        part.contents.append(_failure_table(failed, caption))
    return part


def convergence_section(results: StudyResults) -> Section:
    scores, fits = _all_fits(results)
    stalled = scores[(scores["status"] == "ok") & scores["converged"].isin([False])]
    part = Section("Convergence")
    if len(stalled):
        part.findings.append(
            Finding(
                f"{len(stalled):,} of {fits} did not converge.",
                f"They are in {listing(stalled['method'].unique())}. Their predictions are valid "
                "and are scored like any others.",
            )
        )
        folds = _by_setting(stalled).size().to_frame("Folds")
        part.contents.append(ReportTable.of("not-converged", "Fits that did not converge.", folds))
    return part


def _all_fits(results: StudyResults) -> tuple[pd.DataFrame, str]:
    """The scores with those of a companion, and their number in words."""
    studies = [results, results.companion] if results.companion else [results]
    scores = pd.concat([study.scores for study in studies], ignore_index=True)
    fits = count(len(scores), "fit")
    if results.companion:
        fits += f", with those of the study {results.companion.name},"
    return scores, fits


def _failure_table(failed: pd.DataFrame, caption: str) -> ReportTable:
    failed = failed.fillna({"message": ""})
    text = _by_setting(failed, "status")["message"].agg(Folds="size", Message="first")
    text = text.assign(Folds=text["Folds"].map(str), Message=text["Message"].map(_shorten))
    values = failed.set_index([*_SETTING, "repeat", "fold"])[["status", "message"]]
    return ReportTable("failures", caption, text, values, prose=["Message"])


def _by_setting(folds: pd.DataFrame, *more: str) -> "pd.api.typing.DataFrameGroupBy":
    """Group by data set and method, and by deletion rate and training size if they are in use."""
    keys = [folds["dataset"].rename("Data set"), folds["method"].rename("Method")]
    if folds["missing"].any():
        keys.append(folds["missing"].map(percent).rename("Deleted"))
    if folds["train_rows"].any():
        keys.append(folds["train_rows"].map(lambda n: str(n or "all")).rename("Training rows"))
    keys += [folds[column].rename(column.capitalize()) for column in more]
    return folds.groupby(keys, sort=False, observed=True)


def _shorten(message: str) -> str:
    """A traceback names its cause at the end and a plain message at the start, so keep both."""
    half = _LONGEST_MESSAGE // 2
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:half]} … {message[-half:]}"
