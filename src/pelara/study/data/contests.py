"""Who met whom, and with what result: a file as `pelara leaderboard` needs it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.study.data.categories import Names
from pelara.study.data.entries import ROLE_KEYS, Entry, check_entry, names_under, task_of
from pelara.study.data.files import naming_source, open_table
from pelara.study.data.long_tables import SIDE, Long, read_counts, read_long, require_constant
from pelara.study.data.notes import listing
from pelara.study.data.partitions import identifiers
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
    with naming_source(entry):
        if task_of(entry) == "classification":
            raise InputError(_HOW)
        table, entry, _ = open_table(Path(path or entry["path"]), entry)
        needed = [table.find(name, key) for key in ROLE_KEYS for name in names_under(entry, key)]
        ignored = [name for name in table.cells if name not in needed]
        roles = take_roles(table, {**entry, "drop": ignored + names_under(entry, "drop")})
        if "ranking" in entry:
            ranking = roles.columns["ranking"]
            positions, labels, _ = read_rankings(ranking, entry, roles.notation, table.notes)
            rows, items = np.nonzero(~np.isnan(positions))
            long = Long(rows, rows, Names(items, labels), positions[rows, items])
        else:
            long = read_long(roles, entry, table.notes)
        weights, groups = read_counts(roles, long, whole=False), None
        if "group" in entry:
            groups = identifiers(roles.one("group"), any_case=True)[long.rows]
            require_constant(groups, long.cases, roles.one("group"))

    placed = ~np.isnan(long.positions)
    kept = placed & (np.bincount(long.cases, placed)[long.cases] > 1)
    if n_lone := int(np.sum(placed & ~kept)):
        table.notes.left_out(f"{n_lone:,} case{'s' * (n_lone > 1)} with only one item")
    if weights is not None:
        kept &= weights > 0
    if n_unplaced := int(np.sum(~placed)):
        table.notes.left_out(f"{n_unplaced:,} row{'s' * (n_unplaced > 1)} without a position")
    names = pd.Categorical.from_codes(long.items.codes[kept], long.items.names)
    unmet = names.categories[np.bincount(names.codes, minlength=len(names.categories)) == 0]
    if len(unmet):
        table.notes.left_out(f"{listing(unmet.tolist())}: never compared with another item")
    X = pd.DataFrame(
        {"case": pd.factorize(long.cases[kept])[0], "item": names.remove_categories(unmet)}
    )
    if "neutral" in entry and long.is_left is not None and long.is_left.any():
        X[SIDE] = long.is_left[kept].astype(float)
    weights = None if weights is None else weights[kept]
    groups = None if groups is None else groups[kept]
    changes = table.notes.summary()["changes"]
    return Contests(X, long.positions[kept], weights, changes, groups)
