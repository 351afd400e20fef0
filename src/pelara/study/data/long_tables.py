"""Reading cases of items: from a long table, or from votes between two sides."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pelara.arrays import Bools, Floats, Ints
from pelara.errors import InputError
from pelara.study.data.categories import Names, merge_spellings, read_names, spelling_key
from pelara.study.data.entries import Entry
from pelara.study.data.notes import Notes, call_all, listing
from pelara.study.data.partitions import identifiers
from pelara.study.data.ranking_columns import UNRANKED_ADVICE, finite_numbers, stacked
from pelara.study.data.roles import Roles
from pelara.study.data.table import Column, name_key
from pelara.study.data.targets import known_names

SIDE = "is_left"  # the feature that votes get
_YES, _NO = {"1", "true", "t", "yes", "y", "x"}, {"0", "false", "f", "no", "n"}
_DRAWS = {"tie", "draw", "d", "x", "0.5", "0,5", "1/2-1/2", "tie (bothbad)", "both bad"}
_SIDES = [
    *[("left", "right"), ("model a", "model b"), ("a", "b"), ("home", "away"), ("h", "a")],
    *[("1", "0"), ("1", "2"), ("1-0", "0-1"), ("true", "false"), ("white", "black")],
]


@dataclass
class Long:
    """One row for each item on offer. `rows` are indices into the table that they came from."""

    rows: Ints
    cases: Ints
    items: Names
    positions: Floats
    is_left: Bools | None = None


def read_long(roles: Roles, entry: Entry, notes: Notes) -> Long:
    if "winner" in entry:
        return _from_votes(roles, entry, notes)
    case, item = roles.one("case"), roles.one("item")
    cases, items = call_all([lambda: identifiers(case), lambda: _items(item, entry, notes)])
    refuse_repeats(cases, items.codes, item)
    return Long(np.arange(len(cases)), cases, items, _positions(roles, cases, entry, notes))


def read_counts(roles: Roles, long: Long, whole: bool) -> Floats | None:
    """How many people the case of each row stands for."""
    if "count" not in roles.columns:
        return None
    counts = finite_numbers(column := roles.one("count"), roles.notation)
    column.require(~np.isnan(counts))
    if np.any(odd := (counts < 0) | (whole & (counts % 1 > 0))):
        raise InputError(f"{column.quote(odd.argmax())} is not a count.")
    require_constant(counts[long.rows], long.cases, column)
    return counts[long.rows]


def varying_row(values: np.ndarray, cases: Ints) -> int | None:
    """The first row whose value differs from that in the first row of its case, if any does."""
    codes = pd.factorize(values)[0]
    differs = codes != codes[np.unique(cases, return_index=True)[1]][cases]
    return int(differs.argmax()) if differs.any() else None


def require_constant(values: np.ndarray, cases: Ints, column: Column) -> None:
    if (row := varying_row(values, cases)) is not None:
        raise InputError(f"{column.quote(row)} differs from the first row of its case.")


def _items(column: Column, entry: Entry, notes: Notes) -> Names:
    names = read_names(column)
    column.require(names.codes >= 0)
    if "labels" in entry:
        return known_names(names, column, entry, notes)
    return merge_spellings(names, column, notes, strict=True)


def refuse_repeats(cases: Ints, items: Ints, column: Column) -> None:
    pairs = pd.Series(cases.astype(np.int64) * (int(items.max()) + 1) + items)
    if np.any(again := pairs.duplicated().to_numpy()):
        raise InputError(f"{column.quote(again.argmax())} is in its case for the second time.")


def _flags(column: Column) -> Floats | None:
    """1 for yes, 0 for no and NaN for empty, or None if the column holds anything else."""
    names = read_names(column)
    keys = [spelling_key(name) for name in names.names]
    if not (_YES | _NO).issuperset(keys):
        return None
    empty = np.nan if _NO.intersection(keys) else 0  # a cross for yes, and nothing for no
    return np.array([*(key in _YES for key in keys), empty], dtype=float)[names.codes]


def _positions(roles: Roles, cases: Ints, entry: Entry, notes: Notes) -> Floats:
    target, encoding = roles.one("target"), entry.get("encoding")
    if not encoding and (chosen := _flags(target)) is not None:
        if np.any(lacking := np.bincount(cases, chosen == 1)[cases] == 0):
            raise InputError(
                f"The case {roles.one('case').quote(lacking.argmax())} has no chosen item. Give "
                "the choice of none a row of its own, or remove the case."
            )
        values = -chosen
    else:
        values = finite_numbers(target, roles.notation) * (-1 if encoding == "scores" else 1)
        if encoding in (None, "positions") and np.any(odd := values <= 0):
            raise InputError(f"{target.quote(odd.argmax())} is not a position. {UNRANKED_ADVICE}")
        notes.read_as(
            f"{encoding or 'positions, with 1 the best'}", target.name, expected=bool(encoding)
        )
    if entry.get("unranked") == "last":
        values = np.nan_to_num(values, nan=np.inf)
    positions = pd.Series(values).groupby(cases).rank(method="dense").to_numpy()
    if not np.any(positions > 1):
        raise InputError(f"No case puts one item before another: see {target.quote(0)}.")
    return positions


def _from_votes(roles: Roles, entry: Entry, notes: Notes) -> Long:
    """Two rows for each vote, the left side first."""
    for side in (pair := [roles.one("left"), roles.one("right")]):
        side.require(read_names(side).codes >= 0)
    both = stacked(pair)
    items, n_votes = _items(both, entry, notes), len(roles.one("left").rows)
    refuse_repeats(np.tile(np.arange(n_votes), 2), items.codes, both)
    sides = items.codes.reshape(2, n_votes)
    if len(roles.columns["winner"]) == 1:
        lead = _lead(roles, Names(sides, items.names), notes)
    else:
        left, right = (finite_numbers(c, roles.notation) for c in roles.columns["winner"])
        lead = left - right
    at_home = sides_at_home(n_votes, *roles.columns.get("neutral", ()))
    # A table of winners and losers would give its result away by the side.
    is_sorted = lead.min(initial=0) >= 0 or lead.max(initial=0) <= 0
    is_left = None if is_sorted else at_home
    cases, positions = np.arange(n_votes).repeat(2), 1.0 + np.column_stack([lead < 0, lead > 0])
    return Long(cases, cases, Names(sides.T.ravel(), items.names), positions.ravel(), is_left)


def sides_at_home(n_votes: int, neutral: Column | None = None) -> Bools:
    """For the two rows of each vote: true for the left side, unless the ground is neutral."""
    at_home = np.tile([True, False], n_votes)
    if neutral is not None:
        if (flags := _flags(neutral)) is None:
            raise InputError(f"`neutral` needs yes or no in column {neutral.name!r}.")
        at_home[::2] = flags != 1
    return at_home


def _lead(roles: Roles, sides: Names, notes: Notes) -> Floats:
    """1 where the left side won, -1 where the right did, and 0 for a draw."""
    column = roles.one("winner")
    cells = read_names(column)
    keys = np.array([name_key(name) for name in cells.names])
    is_draw = np.isin(keys, list(_DRAWS))
    named = cells.renamed(cells.spelled_as(sides.names), sides.names).codes == sides.codes
    if np.all(named.any(axis=0) | is_draw[cells.codes]):
        return 1.0 * named[0] - named[1]
    own = (name_key(roles.one("left").name), name_key(roles.one("right").name))
    fitting = [pair for pair in (own, *_SIDES) if set(keys[~is_draw]) <= set(pair)]
    leads = {tuple(1.0 * (keys == left) - (keys == right)) for left, right in fitting}
    if len(leads) != 1:
        cell = column.quote(np.argmin(named.any(axis=0) | is_draw[cells.codes]))
        raise InputError(
            f"{cell} names neither side, among {listing(cells.names)}. Write the winner's name, "
            "`left` or `right`, and `tie` for a draw, or give `winner` two columns of scores."
        )
    meaning = "{!r} is a win of the left side, and {!r} of the right".format(*fitting[0])
    notes.read_as(meaning, column.name, expected=fitting[0] in (own, *_SIDES[:2]))
    return np.array(leads.pop())[cells.codes]
