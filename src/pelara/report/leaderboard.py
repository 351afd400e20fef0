"""A leaderboard as a table, a page, and a few lines for the console."""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pelara.estimators.items import ItemRanker
from pelara.report import exports
from pelara.report.document import Blocks, Chart, Finding, ReportTable, Section
from pelara.report.page import write_page
from pelara.report.plots.ratings import draw_ratings
from pelara.report.wording import count, joined
from pelara.study.data.contests import Contests
from pelara.study.storage.atomic import atomic_path

_MOST_NAMES, _CONSOLE_ROWS = 5, 10
_DRAWS = {
    "half": "A draw counts as an equal share of a win for each side.",
    "davidson": "A draw is an outcome of its own, by Davidson's model.",
    "ignore": "Draws are left out.",
}


class _Scale(NamedTuple):
    name: str
    unit: str
    average: float
    per_skill: float
    decimals: int
    lead: str

    def show(self, rating: float) -> str:
        return f"{rating:z.{self.decimals}f}"


_SKILL = _Scale("Skill", "in skill", 0, 1, 2, "1 means winning 73% of duels")
_ELO = _Scale("Elo points", "Elo points", 1000, 400 / math.log(10), 0, "400 means odds of 10 to 1")


def rate(model: ItemRanker, *data: Any, groups: Any = None) -> pd.DataFrame:
    """Fit the model and return its leaderboard, whose column `group` stands for the warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The items form .* groups that never meet")
        return model.fit(*data).leaderboard(*data, groups=groups)


class Leaderboard:
    """The ratings of the `contests`. `draws` is the parameter of `ItemRanker`."""

    def __init__(self, contests: Contests, draws: str, elo: bool):
        self.contests, self.scale = contests, _ELO if elo else _SKILL
        self.model = ItemRanker(draws=draws)
        board = rate(self.model, contests.X, contests.y, contests.weights, groups=contests.groups)
        skills = board[["skill", "lower", "upper"]].to_numpy().T
        rating, lower, upper = self.scale.average + self.scale.per_skill * skills
        rows = board.assign(rating=rating, lower=lower, upper=upper, group=board.get("group", 1))
        self.largest, self.n_groups = rows[rows["group"] == 1], rows["group"].nunique()
        values = board.assign(elo=rating, elo_lower=lower, elo_upper=upper) if elo else board
        self.table = self._table(rows, values)
        is_first = ~contests.X["case"].duplicated().to_numpy()
        n_cases = is_first.sum() if contests.weights is None else contests.weights[is_first].sum()
        self.subtitle = f"{count(len(board), 'item')}, compared in {count(round(n_cases), 'case')}."

    def write(self, title: str, csv: Path, page: Path) -> None:
        # The table goes first, since it marks the other files as a leaderboard's.
        with atomic_path(csv) as path:
            path.write_text(exports.to_csv(self.table), encoding="utf-8")
        write_page(page, title, self.subtitle, [Section("Ratings", self._blocks())])

    def summary(self) -> str:
        """The top of the largest group, and the findings."""
        top = self.table.text[: min(len(self.largest), _CONSOLE_ROWS)].reset_index()
        top["Item"] = top["Item"].str.ljust(top["Item"].str.len().max())
        findings = (f"{lead} {evidence}" for lead, evidence, _ in self._findings())
        lines = [self.subtitle, "", *top.to_string(index=False).split("\n"), "", *findings]
        # A name must not send control codes to the terminal.
        return "\n".join("".join(filter(str.isprintable, line)) for line in lines)

    def _table(self, rows: pd.DataFrame, values: pd.DataFrame) -> ReportTable:
        show, is_split = self.scale.show, self.n_groups > 1
        keys = {"Group": rows["group"]} if is_split else {}
        keys |= {"Rank": rows["rank"], "Item": rows.index.astype(str)}
        columns = {
            self.scale.name: rows["rating"].map(show),
            "Interval": rows["lower"].map(show) + " to " + rows["upper"].map(show),
            "Possible ranks": list(map(_span, rows["best_rank"], rows["worst_rank"])),
            "Cases": rows["cases"].map("{:,.10g}".format),
        }
        text = pd.DataFrame(keys | columns).set_index(list(keys))
        caption = f"{self.scale.name} and ranks, with 95% intervals."
        caption += " Each group is rated and ranked on its own." * is_split
        return ReportTable("leaderboard", caption, values, text)

    def _findings(self) -> Iterator[Finding]:
        items, scale, is_split = self.largest, self.scale, self.n_groups > 1
        leaders, rivals = items.index[items["rank"] == 1], items.index[items["best_rank"] == 1]
        rating, lower, upper = map(scale.show, items[["rating", "lower", "upper"]].iloc[0])
        verb = "leads" if len(leaders) == 1 else "share the lead"
        lead = f"{joined(leaders, _MOST_NAMES)} {verb}{' in the largest group' * is_split}."
        evidence = f"{scale.name}: {rating}, with a 95% interval of {lower} to {upper}."
        if len(rivals) > len(leaders):
            evidence += f" Rank 1 is also possible for {joined(rivals.drop(leaders), _MOST_NAMES)}."
        elif len(items) > len(leaders):
            evidence += " No other item's interval reaches rank 1."
        yield Finding(lead, evidence)
        if is_split:
            outside = joined(self.table.values.index[len(items) :], _MOST_NAMES)
            yield Finding(
                f"The items form {self.n_groups:,} groups that never meet.",
                "Nothing says how one group compares with another, so each is rated on its own. "
                f"Outside the largest: {outside}.",
            )
        if self.model.features_:
            worth = f"{scale.show(self.model.coef_[0] * scale.per_skill)} {scale.unit}"
            yield Finding(f"Being at home is worth {worth}.", "The ratings are net of it.")

    def _blocks(self) -> Blocks:
        scale, contests = self.scale, self.contests
        yield from self._findings()
        yield from (Finding("On reading the file:", change) for change in contests.changes)
        caption = f"{scale.name}, with 95% intervals. The average item has {scale.average}."
        caption += " Only the largest group is drawn." * (self.n_groups > 1)
        draw = partial(draw_ratings, self.largest, scale.name, scale.average)
        yield Chart("leaderboard", caption, draw, for_column=True)
        method = (
            f"The ratings are those of the Plackett-Luce model, in which a lead of {scale.lead}. "
            "Items with few cases are drawn towards the average. The order of cases is ignored."
        )
        if not np.bincount(contests.X["case"], contests.y > 1).all():
            method += f" {_DRAWS[self.model.draws]}"
        if contests.groups is not None:
            method += " The intervals allow for dependence within each value of --group."
        yield from (method, self.table)


def _span(best: int, worst: int) -> str:
    return str(best) if best == worst else f"{best} to {worst}"
