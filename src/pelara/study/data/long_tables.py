"""Reading cases of items: from a long table, or from votes between two sides.

Either becomes a frame with a line for each item on offer. It has the table's `row`, the `case`
counted from 0, the `item`, its `position` and, of votes, `is_left`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.errors import InputError, listing
from pelara.study.data.categories import (
    Names,
    identifiers,
    interleaved,
    merge_spellings,
    read_names,
    spelling_key,
)
from pelara.study.data.notes import call_all
from pelara.study.data.numbers import require_numbers
from pelara.study.data.partitions import FIELD_OF
from pelara.study.data.ranking_columns import NO_POSITION
from pelara.study.data.table import Column, Table, name_key
from pelara.study.data.targets import known_names

SIDE = "is_left"  # the feature that votes get: 1 for the left side, unless the ground is neutral
_YES, _NO = {"1", "true", "t", "yes", "y", "x"}, {"0", "false", "f", "no", "n"}
_DRAWS = {"tie", "draw", "d", "x", "0.5", "0,5", "1/2-1/2", "tie (bothbad)", "both bad"}
_SIDES = [
    *[("left", "right"), ("model a", "model b"), ("a", "b"), ("home", "away"), ("h", "a")],
    *[("1", "0"), ("1", "2"), ("1-0", "0-1"), ("true", "false"), ("white", "black")],
]


def read_offers(table: Table, read_items: Callable[[Column], Names]) -> pd.DataFrame:
    """All but the positions. A vote has two lines, the left side first."""
    rows = np.arange(len(table.rows))
    if is_votes := "left" in table.roles:
        for side in (sides := [table.one("left"), table.one("right")]):
            side.refuse(side.is_empty)
        rows = cases = rows.repeat(2)
        items = read_items(column := interleaved(sides))
    else:
        case, column = table.one("case"), table.one("item")
        cases, items = call_all([lambda: identifiers(case), lambda: read_items(column)])
    column.refuse(items.codes < 0)
    pairs = pd.Index(cases.astype(np.int64) * len(items.names) + items.codes)
    column.refuse(pairs.duplicated(), "is in its case for the second time.")
    long = pd.DataFrame({"row": rows, "case": cases, "item": items.as_categorical()})
    if is_votes:
        neutral = _flags(table.one("neutral")) if "neutral" in table.roles else np.zeros(1)
        if neutral is None:
            raise InputError(f"`neutral` needs yes or no in column {table.one('neutral').name!r}.")
        long[SIDE] = 0.0
        long.loc[::2, SIDE] = np.resize(1.0 * (neutral != 1), len(table.rows))
    return long


def read_long(table: Table) -> pd.DataFrame:
    def read_items(column: Column) -> Names:
        if "labels" in table.entry:
            return known_names(read_names(column), column, table)
        return merge_spellings(read_names(column), column, table.notes, strict=True)

    long = read_offers(table, read_items)
    if "winner" not in table.roles:
        return long.assign(position=_positions(table, long["case"].to_numpy()))
    lead = _lead(table, long["item"].array)
    if lead.min(initial=0) >= 0 or lead.max(initial=0) <= 0:
        del long[SIDE]  # in a table of winners and losers, it would give the result away
    return long.assign(position=1.0 + np.column_stack([lead < 0, lead > 0]).ravel())


def with_case_facts(
    long: pd.DataFrame, table: Table, fields: dict[str, np.ndarray], whole: bool
) -> pd.DataFrame:
    """Add the `count` of people behind each case, and the fields of `read_partitions`."""
    facts = {key: fields[FIELD_OF[key]] for key in FIELD_OF if key in table.roles}
    if "count" in table.roles:
        counts = facts["count"] = require_numbers(column := table.one("count"), table.notation)
        column.refuse(np.isnan(counts))
        column.refuse((counts < 0) | (whole & (counts % 1 > 0)), "is not a count.")
    rows, cases = long["row"].to_numpy(), long["case"]
    for key, values in facts.items():
        first = pd.Series(values[rows]).groupby(cases).transform("first").to_numpy()
        table.one(key).refuse(values[rows] != first, "differs from the first row of its case.")
    return long.assign(**{FIELD_OF.get(key, key): values[rows] for key, values in facts.items()})


def _flags(column: Column) -> Floats | None:
    """1 for yes, 0 for no and NaN for empty, or None if the column holds anything else."""
    names = read_names(column)
    keys = [spelling_key(name) for name in names.names]
    if not (_YES | _NO).issuperset(keys):
        return None
    empty = np.nan if _NO.intersection(keys) else 0  # a cross for yes, and nothing for no
    return np.array([*(key in _YES for key in keys), empty], dtype=float)[names.codes]


def _positions(table: Table, cases: Ints) -> Floats:
    target, encoding = table.one("target"), table.entry.get("encoding")
    if not encoding and (chosen := _flags(target)) is not None:
        if np.any(lacking := np.bincount(cases, chosen == 1)[cases] == 0):
            raise InputError(
                f"The case {table.one('case').quote(lacking)} has no chosen item. Give the choice "
                "of none a row of its own, or remove the case."
            )
        values = -chosen
    else:
        values = require_numbers(target, table.notation) * (-1 if encoding == "scores" else 1)
        if encoding in (None, "positions"):
            target.refuse(values <= 0, NO_POSITION)
        meaning = encoding or "positions, with 1 the best"
        table.notes.read_as(meaning, target.name, expected=bool(encoding))
    if table.entry.get("unranked") == "last":
        values = np.nan_to_num(values, nan=np.inf)
    positions = pd.Series(values).groupby(cases).rank(method="dense").to_numpy()
    if not np.any(positions > 1):
        raise InputError(f"No case puts one item before another: see {target.quote(0)}.")
    return positions


def _lead(table: Table, items: pd.Categorical) -> Floats:
    """Positive where the left side won, negative where the right did, and 0 for a draw."""
    if len(table.roles["winner"]) == 2:
        return np.subtract(*(require_numbers(c, table.notation) for c in table.roles["winner"]))
    cells, names = read_names(column := table.one("winner")), items.categories.tolist()
    keys = np.array([name_key(name) for name in cells.names])
    is_draw = np.isin(keys, list(_DRAWS))
    has_won = cells.renamed(cells.spelled_as(names), names).codes == items.codes.reshape(-1, 2).T
    if np.all(is_plain := has_won.any(axis=0) | is_draw[cells.codes]):
        return 1.0 * has_won[0] - has_won[1]
    own = (name_key(table.one("left").name), name_key(table.one("right").name))
    fitting = [pair for pair in (own, *_SIDES) if set(keys[~is_draw]) <= set(pair)]
    leads = {tuple(1.0 * (keys == left) - (keys == right)) for left, right in fitting}
    column.refuse(
        ~is_plain & (len(leads) != 1),
        f"names neither side, among {listing(cells.names)}. Write the winner's name, `left` or "
        "`right`, and `tie` for a draw, or give `winner` two columns of scores.",
    )
    meaning = "{!r} is a win of the left side, and {!r} of the right".format(*fitting[0])
    table.notes.read_as(meaning, column.name, expected=fitting[0] in (own, *_SIDES[:2]))
    return np.array(leads.pop())[cells.codes]
