"""A leaderboard as a table, a page, and a few lines for the console."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from pelara.estimators.items import ItemRanker
from pelara.report import exports
from pelara.report.document import Chart, Content, Finding, ReportTable, Section
from pelara.report.page import write_page
from pelara.report.plots.intervals import MOST_GROUPS, interval_plot
from pelara.report.wording import count, listing, two_decimals
from pelara.study.data.contests import Contests

_ELO_AVERAGE, _ELO_PER_SKILL = 1000, 400 / math.log(10)
_SKILLS, _ELO = ["skill", "lower", "upper"], ["elo", "elo_lower", "elo_upper"]
_MOST_NAMES, _CONSOLE_ROWS = 5, 10
_DRAWS = {
    "half": "A draw counts as an equal share of a win for each side.",
    "davidson": "A draw is an outcome of its own, by Davidson's model.",
    "ignore": "Draws are left out.",
}


@dataclass(frozen=True)
class Leaderboard:
    """`table` is what the fitted `model`'s `leaderboard` gives for the `contests` of a `file`."""

    file: str
    contests: Contests
    model: ItemRanker
    table: pd.DataFrame
    elo: bool

    def write(self, csv: Path, page: Path) -> None:
        write_page(page, f"Leaderboard of {self.file}", self._subtitle(), self._sections)
        csv.write_text(exports.to_csv(self._report_table), encoding="utf-8")

    def summary(self) -> str:
        """The top of the largest group, and the findings."""
        top = self._report_table.text[: min(len(self._groups[0]), _CONSOLE_ROWS)].reset_index()
        top["Item"] = top["Item"].str.ljust(top["Item"].str.len().max())
        findings = (f"{lead} {evidence}" for lead, evidence, _ in self._findings())
        lines = [self._subtitle(), "", *top.to_string(index=False).split("\n"), "", *findings]
        # A name must not send control codes to the terminal.
        return "\n".join("".join(filter(str.isprintable, line)) for line in lines)

    @property
    def _scale(self) -> str:
        return "Elo points" if self.elo else "Skill"

    def _show(self, rating: float) -> str:
        return f"{rating:z.0f}" if self.elo else two_decimals(rating)

    @cached_property
    def _values(self) -> pd.DataFrame:
        points = _ELO_AVERAGE + _ELO_PER_SKILL * self.table[_SKILLS].set_axis(_ELO, axis=1)
        return pd.concat([self.table, points], axis=1) if self.elo else self.table

    @cached_property
    def _ratings(self) -> pd.DataFrame:
        """The table, with `rating`, `lower` and `upper` on the scale that is shown."""
        rating, lower, upper = self._values[_ELO if self.elo else _SKILLS].to_numpy().T
        group = self.table.get("group", 1)
        return self.table.assign(rating=rating, lower=lower, upper=upper, group=group)

    @cached_property
    def _groups(self) -> list[pd.DataFrame]:
        return [group for _, group in self._ratings.groupby("group")]

    @cached_property
    def _report_table(self) -> ReportTable:
        rows, show = self._ratings, self._show
        columns = {
            "Group": rows["group"],
            "Rank": rows["rank"],
            "Item": rows.index.astype(str),
            self._scale: rows["rating"].map(show),
            "Interval": rows["lower"].map(show) + " to " + rows["upper"].map(show),
            "Possible ranks": list(map(_span, rows["best_rank"], rows["worst_rank"])),
            "Cases": rows["cases"].map("{:,.10g}".format),
        }
        keys = ["Group", "Rank", "Item"][len(self._groups) == 1 :]
        text = pd.DataFrame(columns).set_index(keys).drop(columns="Group", errors="ignore")
        caption = f"{self._scale} and ranks, with 95% intervals."
        if len(self._groups) > 1:
            caption += " Each group is rated and ranked on its own."
        return ReportTable("leaderboard", caption, text, self._values)

    def _subtitle(self) -> str:
        X, weights = self.contests.X, self.contests.weights
        is_first = ~X["case"].duplicated().to_numpy()
        n_cases = is_first.sum() if weights is None else round(weights[is_first].sum())
        return f"{count(len(self.table), 'item')}, compared in {count(n_cases, 'case')}."

    def _findings(self) -> list[Finding]:
        items, is_split = self._groups[0], len(self._groups) > 1
        leaders, rivals = items.index[items["rank"] == 1], items.index[items["best_rank"] == 1]
        rating, lower, upper = map(self._show, items[["rating", "lower", "upper"]].iloc[0])
        lead = f"{_some(leaders)} {'leads' if len(leaders) == 1 else 'share the lead'}"
        evidence = f"{self._scale}: {rating}, with a 95% interval of {lower} to {upper}. "
        if len(rivals) > len(leaders):
            evidence += f"Rank 1 is also possible for {_some(rivals.drop(leaders))}."
        elif len(items) > len(leaders):
            evidence += "No other item's interval reaches rank 1."
        findings = [Finding(f"{lead}{' in the largest group' * is_split}.", evidence.strip())]
        if is_split:
            findings.append(
                Finding(
                    f"The items form {len(self._groups):,} groups that never meet.",
                    "Nothing says how one group compares with another, so each is rated on its "
                    f"own. Outside the largest: {_some(self.table.index[len(items) :])}.",
                )
            )
        if self.model.features_:
            worth = self._show(self.model.coef_[0] * (_ELO_PER_SKILL if self.elo else 1))
            unit = "Elo points" if self.elo else "in skill"
            findings.append(
                Finding(f"Being at home is worth {worth} {unit}.", "The ratings are net of it.")
            )
        return findings

    def _sections(self) -> list[Section]:
        average = _ELO_AVERAGE if self.elo else 0
        caption = f"{self._scale}, with 95% intervals. The average item has {average}."
        if len(self._groups) > 1:
            caption += " Ratings of different groups cannot be compared."
        if len(self._groups) > MOST_GROUPS:
            caption += f" Only the {MOST_GROUPS} largest groups are drawn."
        draw = partial(interval_plot, self._groups, self._scale, average)
        chart = Chart.in_two_widths("leaderboard", caption, draw)
        changes = [Finding("On reading the file:", change) for change in self.contests.changes]
        contents: list[Content] = [chart, self._method(), self._report_table]
        return [Section("Ratings", contents, self._findings() + changes)]

    def _method(self) -> str:
        lead = "400 points means odds of 10 to 1" if self.elo else "1 means winning 73% of duels"
        sentences = [
            f"The ratings are those of the Plackett-Luce model, in which a lead of {lead}.",
            "Items with few cases are drawn towards the average. The order of cases is ignored.",
        ]
        if not np.bincount(self.contests.X["case"], self.contests.y > 1).all():
            sentences.append(_DRAWS[self.model.draws])
        if self.contests.groups is not None:
            sentences.append("The intervals allow for dependence within each value of --group.")
        return " ".join(sentences)


def _span(best: int, worst: int) -> str:
    return str(best) if best == worst else f"{best} to {worst}"


def _some(names: pd.Index) -> str:
    if len(names) <= _MOST_NAMES + 1:
        return listing(names)
    return listing([*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES:,} others"])
