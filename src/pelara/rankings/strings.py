"""Rankings as text: `a>b=c>d` puts a first and ties b with c."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pelara.arrays import Bools, Ints
from pelara.errors import InputError
from pelara.rankings.labels import as_pandas, label_index, named
from pelara.rankings.positions import dense_positions, with_labels

# With the signs of papers on preferences, and the wide forms that Chinese and Japanese have.
_OTHER_SEPARATORS = re.compile(r"\s*[,;<|~≻≺≈→、\u223c\uff0c\uff1b-\uff1e]\s*")


class _Mentions(NamedTuple):
    """Mention i gives `names[codes[i]]` the place `places[i]` in row `rows[i]`.

    Python code only looks at the distinct names, which are few.
    """

    rows: Ints
    places: Ints
    codes: Ints
    names: list[str]

    def split(self, parts_of: Callable[[str], list[str]]) -> "_Mentions":
        """Replace each name by its parts, which share its place."""
        parts = pa.array(map(parts_of, self.names), pa.large_list(pa.large_string()))
        sources, codes, names = _flatten(parts.take(self.codes))
        return _Mentions(self.rows[sources], self.places[sources], codes, names)

    def first_of(self, flagged: Bools | list[bool]) -> tuple[int, str]:
        """Return the row and name of the first mention of a flagged name."""
        first = np.take(flagged, self.codes).argmax()
        return int(self.rows[first]), self.names[self.codes[first]]

    def by_row(self) -> Iterator[list[str]]:
        bounds = np.flatnonzero(np.diff(self.rows, prepend=-1, append=-1))
        return ([self.names[code] for code in self.codes[a:b]] for a, b in pairwise(bounds))


def from_strings(texts: Any, labels: Any = None) -> Any:
    """Convert n `texts` like `tea > coffee = juice` to (n, K) positions. The rest are unobserved.

    Where every label is one letter, adjacent letters are tied too: `e>f>abc`. `labels` lists all
    names; by default they are those that occur, sorted. They are the columns of the result.

    >>> from_strings(["tea > coffee = juice"])
       coffee  juice  tea
    0     2.0    2.0  1.0
    """
    rows, columns, places, names = read_strings(texts, labels)
    positions = np.full((len(texts), len(names)), np.nan)
    positions[rows, columns] = places
    return named(positions, names, texts)


def read_strings(texts: Any, labels: Any) -> tuple[Ints, Ints, Ints, pd.Index]:
    """Return the row, the column and the place of each mention of a label, and the labels."""
    if isinstance(texts, str) or np.ndim(texts) != 1:
        raise InputError("Expected a sequence with one text per row, such as ['a>b', 'b>a'].")
    cells = pd.Series(as_pandas(texts), dtype=object).fillna("").tolist()
    mentions = _read(cells)
    if labels is None:
        _refuse_other_separators(mentions)
        seen = "".join(mentions.names) if _spells_letters(mentions) else mentions.names
        labels = label_index(None, seen)
    names = label_index(labels)
    column_of = {str(name): column for column, name in enumerate(names)}
    if all(len(name) == 1 and name.isalpha() for name in column_of):
        mentions = mentions.split(list)
    columns = np.array([column_of.get(name, -1) for name in mentions.names], np.intp)
    if (columns < 0).any():
        row, name = mentions.first_of(columns < 0)
        raise InputError(f"Row {row} names {name!r}, which is not one of the labels.")
    columns = columns[mentions.codes]
    keys = np.sort(mentions.rows * len(names) + columns)
    if (repeats := keys[1:][keys[1:] == keys[:-1]]).size:
        row = repeats[0] // len(names)
        raise InputError(f"Row {row} names a label twice: {cells[row]!r}.")
    return mentions.rows, columns, mentions.places, names


def to_strings(Y: Any, labels: Any = None) -> list[str]:
    """Write (n, K) positions Y as n texts, with `>` between places and `=` between tied `labels`.

    >>> to_strings([[2, 2, 1]], labels=["a", "b", "c"])
    ['c>a=b']
    """
    given, index = with_labels(Y, labels)
    positions, names = dense_positions(given), list(map(str, index))
    for name in names:
        if not name or name != name.strip() or {">", "="} & set(name):
            raise InputError(f"The label {name!r} could not be read back from a ranking's text.")
    order = positions.argsort(axis=1, kind="stable")
    places = np.take_along_axis(positions, order, axis=1)
    # Each label is written tied with the one before, after it, first, or not at all.
    spellings = np.array([[f"={name}", f">{name}", name, ""] for name in names], object)
    steps = np.diff(places, axis=1, prepend=np.nan)
    forms = np.select([steps == 0, steps == 1, places == 1], [0, 1, 2], default=3)
    return list(map("".join, spellings[order, forms].tolist()))


def _read(texts: list[Any]) -> _Mentions:
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Row {row} is {text!r}, not a ranking such as 'a>b>c'.")
    # A missing text splits into nothing.
    filled = pa.array([text.strip() or None for text in texts], pa.large_string())
    groups = pc.split_pattern(filled, ">")
    rows, codes, ties = _flatten(groups)
    places = np.arange(1, len(rows) + 1) - groups.offsets.to_numpy()[rows]
    mentions = _Mentions(rows, places, codes, ties)
    mentions = mentions.split(lambda tie: [name.strip() for name in tie.split("=")])
    if "" in mentions.names:
        row, _ = mentions.first_of([not name for name in mentions.names])
        raise InputError(f"Row {row} lacks a label beside a '>' or '=': {texts[row]!r}.")
    return mentions


def _flatten(lists: pa.Array) -> tuple[Ints, Ints, list[str]]:
    """Return each item's list and its code, and the distinct items."""
    items = lists.flatten().dictionary_encode()
    sources = pc.list_parent_indices(lists).to_numpy()
    return sources, items.indices.to_numpy(), items.dictionary.to_pylist()


def _refuse_other_separators(mentions: _Mentions) -> None:
    """Refuse `a,b` as a label if no row has a `>`, or if a and b are labels themselves.

    Also refuse `a-` if each `>` follows a hyphen, as in `a->b`.
    """
    names, orders_nothing = set(mentions.names), (mentions.places == 1).all()
    suspects = [
        len(parts) > 1 and (orders_nothing or names.issuperset(parts))
        for parts in map(_OTHER_SEPARATORS.split, mentions.names)
    ]
    hyphens = np.array([name.endswith("-") for name in mentions.names], bool)
    if not orders_nothing and hyphens[mentions.codes[:-1][np.diff(mentions.places) > 0]].all():
        suspects = hyphens.tolist()
    if any(suspects):
        row, name = mentions.first_of(suspects)
        raise InputError(
            f"Row {row} would make {name!r} a label. Write rankings as a>b=c, "
            "or state the `labels`."
        )


def _spells_letters(mentions: _Mentions) -> bool:
    """Tell whether `ab` means the labels a and b, tied, and not one label of that name."""
    names = set(mentions.names)
    if not all(name.isalpha() for name in names) or all(len(name) == 1 for name in names):
        return False
    spellings = set()
    for row in mentions.by_row():
        letters = "".join(row)
        if len(set(letters)) < len(letters):
            return False
        spellings.add(frozenset(row))
    if len({frozenset("".join(row)) for row in spellings}) == 1:
        return len(spellings) > 1
    for name in sorted(names):
        if len(name) > 1 and set(name) <= names:
            raise InputError(
                f"{name!r} may be one label or a tie of {' and '.join(name)}. "
                "State the labels, or write ties with '='."
            )
    return False
