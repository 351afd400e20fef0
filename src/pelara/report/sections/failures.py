"""Folds that failed or did not converge, and what that leaves out."""

import pandas as pd

from pelara.report.document import Blocks, Finding, ReportTable
from pelara.report.wording import count, joined, percent, short
from pelara.study.evaluation.results import StudyResults

FOLD_KEYS = ["dataset", "method", "missing", "train_rows", "repeat", "fold"]


def failed_folds(results: StudyResults) -> Blocks:
    scores, fits = _all_fits(results)
    if len(failed := scores[scores["status"] != "ok"].fillna({"message": ""})):
        yield Finding(
            f"The study is incomplete: {len(failed):,} of {fits} failed.",
            f"The failures are in {joined(failed['method'].unique())}. Where a method lost a fold "
            "on a data set, it has no mean there. The next run retries these folds alone.",
        )
        text = _by_setting(failed, "status")["message"].agg(Folds="size", Message="first")
        # A traceback names its cause at the end and a plain message at the start.
        text["Message"] = [short(message, 500, head=250) for message in text["Message"]]
        caption = "Failed folds, with the first message of each kind. The CSV file has them all."
        values = failed.set_index(FOLD_KEYS)[["status", "message"]]
        yield ReportTable("failures", caption, values, text, prose=["Message"])


def stalled_folds(results: StudyResults) -> Blocks:
    scores, fits = _all_fits(results)
    if len(stalled := scores[(scores["status"] == "ok") & scores["converged"].isin([False])]):
        yield Finding(
            f"{len(stalled):,} of {fits} did not converge.",
            f"They are in {joined(stalled['method'].unique())}. Their predictions are valid and "
            "are scored like any others.",
        )
        folds = _by_setting(stalled).size().to_frame("Folds")
        yield ReportTable("not-converged", "Fits that did not converge.", folds)


def _all_fits(results: StudyResults) -> tuple[pd.DataFrame, str]:
    """The scores with those of a companion, and their number in words."""
    if not (companion := results.companion):
        return results.scores, count(len(results.scores), "fit")
    scores = pd.concat([results.scores, companion.scores], ignore_index=True)
    return scores, f"{len(scores):,} fits, with those of the study {companion.name},"


def _by_setting(folds: pd.DataFrame, *more: str) -> "pd.api.typing.DataFrameGroupBy":
    """Group by data set and method, and by deletion rate and training size if they are in use."""
    keys = [folds["dataset"].rename("Data set"), folds["method"].rename("Method")]
    if folds["missing"].any():
        keys.append(folds["missing"].map(percent).rename("Deleted"))
    if folds["train_rows"].any():
        keys.append(folds["train_rows"].map(lambda n: str(n or "all")).rename("Training rows"))
    keys += [folds[column].rename(column.capitalize()) for column in more]
    return folds.groupby(keys, sort=False, observed=True)
