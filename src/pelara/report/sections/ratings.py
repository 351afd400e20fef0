"""The methods rated by the Plackett-Luce model, with each data set as one race."""

from pelara.estimators.items import ItemRanker
from pelara.report.comparison import Comparison
from pelara.report.document import Content, ReportTable
from pelara.report.wording import two_decimals

_COLUMNS = {
    "skill": "Skill",
    "lower": "Lower",
    "upper": "Upper",
    "rank": "Rank",
    "best_rank": "Best rank",
    "worst_rank": "Worst rank",
    "cases": "Data sets",
    "group": "Group",
}


def contents(comparison: Comparison) -> list[Content]:
    """A method that did not finish a data set stays out of that race, and keeps its others."""
    filled = comparison.on_failure == "rank-last"
    ranks = comparison.ranks if filled else comparison.losses.rank(axis=1)
    ranks = ranks[ranks.count(axis=1) > 1]
    if len(ranks) < 2:
        return []
    positions = ranks.stack().dropna()
    races = positions.index.to_frame(index=False, name=["case", "item"])
    board = ItemRanker().fit(races, positions.to_numpy()).leaderboard(races, positions.to_numpy())
    caption = (
        f"Plackett-Luce ratings from the order by {comparison.metric.title} on each data set, with "
        "95% intervals for skill and rank. A lead of 1 in skill means winning on 73% of data sets."
    )
    if "group" in board:
        caption += " Groups of methods that never finished the same data set are rated apart."
    values = board.astype({"cases": int}).rename(columns=_COLUMNS).rename_axis("Method")
    formats = dict.fromkeys(["Skill", "Lower", "Upper"], two_decimals)
    return [ReportTable.of(f"{comparison.stem}-ratings", caption, values, formats)]
