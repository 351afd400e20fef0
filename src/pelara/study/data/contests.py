"""Who met whom, and with what result: a file as `pelara leaderboard` needs it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.errors import InputError, listing
from pelara.study.data.entries import ROLE_KEYS, Entry, check_entry, names_under, task_of
from pelara.study.data.files import open_table
from pelara.study.data.long_tables import SIDE, read_long, with_case_facts
from pelara.study.data.partitions import read_partitions
from pelara.study.data.ranking_columns import read_rankings
from pelara.study.data.roles import take_roles

_HOW = (
    "Say what the file holds: votes (`left`, `right`, `winner`), a long table (`case`, `item`, "
    "`target`) or rankings (`ranking`). A PrefLib file needs only its usual suffix, or `format`."
)


@dataclass(frozen=True)
class Contests:
    """A long table without features, as `ItemRanker` takes it.

    X: the columns `case`, counted from 0, and `item`, a category. With the key `neutral` also
        `is_left`, which is 1 for the side that is at home.
    y: each row's position in its case, shape (n,). In a draw, all are 1.
    weights: how many people each row's case stands for, shape (n,), if the file counts them.
    changes: sentences on what was merged, left out or reinterpreted.
    groups: each row's value of `group`, counted from 0, shape (n,), if the entry has that key.
    """

    X: pd.DataFrame
    y: Floats
    weights: Floats | None
    changes: list[str]
    groups: Ints | None = None


def read_contests(entry: Entry, path: Path | None = None) -> Contests:
    """Read votes, a long table, rankings or a PrefLib file. Other columns are ignored.

    `entry` has the keys of a data set. `path` is where its file is now, if not at its own `path`.
    """
    check_entry(entry)
    if task_of(entry) == "classification":
        raise InputError(_HOW)
    with open_table(entry, path) as table:
        needed = [table.find(n, key) for key in ROLE_KEYS for n in names_under(table.entry, key)]
        table.entry = {**table.entry, "drop": [n for n in table.columns if n not in needed]}
        take_roles(table)
        long = _by_label(**read_rankings(table)) if "ranking" in table.roles else read_long(table)
        long = with_case_facts(long, table, read_partitions(table), whole=False)
        if "weights" in table.per_row:
            long["count"] = long.get("count", 1) * table.per_row["weights"][long["row"]]

    placed, cases = long["position"].notna().to_numpy(), long["case"].to_numpy()
    met = placed & (np.bincount(cases, placed)[cases] > 1)
    if n_lone := int(np.sum(placed & ~met)):
        table.notes.left_out(f"{n_lone:,} case{'s' * (n_lone > 1)} with only one item")
    if n_unplaced := int(np.sum(~placed)):
        table.notes.left_out(f"{n_unplaced:,} row{'s' * (n_unplaced > 1)} without a position")
    long = long[met & (long.get("count", 1) > 0)]
    items = long["item"].array.remove_unused_categories()
    if unmet := long["item"].cat.categories.drop(items.categories).tolist():
        table.notes.left_out(f"{listing(unmet)}: never compared with another item")
    X = pd.DataFrame({"case": pd.factorize(long["case"])[0], "item": items})
    if "neutral" in entry and np.any(long.get(SIDE, 0)):
        X[SIDE] = long[SIDE].to_numpy()
    weights, groups = (long[k].to_numpy() if k in long else None for k in ("count", "groups"))
    changes = table.notes.summary()["changes"]
    return Contests(X, long["position"].to_numpy(), weights, changes, groups)


def _by_label(target: Floats, labels: list[str], costs: Floats | None) -> pd.DataFrame:
    rows, codes = np.nonzero(~np.isnan(target))
    items = pd.Categorical.from_codes(codes, labels)
    return pd.DataFrame({"row": rows, "case": rows, "item": items, "position": target[rows, codes]})
