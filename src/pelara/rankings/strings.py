"""Rankings as text: `a>b=c>d` puts a first and ties b with c."""

import re
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pelara.errors import InputError
from pelara.rankings.labels import label_index, labels_of, named
from pelara.rankings.positions import check_rankings, dense_positions

Groups = list[list[str]]

_OTHER_SEPARATORS = re.compile(r"\s*[,;<]\s*")


def from_strings(texts: Any, labels: Any = None) -> Any:
    """Convert text such as `tea > coffee = juice`. Labels that a row leaves out are unobserved.

    Where every label is one letter, adjacent letters are tied too: `e>f>abc`. `labels` lists all
    names; by default they are those that occur, sorted. They are the columns of the result.
    """
    if isinstance(texts, str) or np.ndim(texts) != 1:
        raise InputError("Expected a sequence with one text per row, such as ['a>b', 'b>a'].")
    codes, distinct = pd.factorize(pd.Series(texts, dtype=object).fillna(""))
    first_rows = np.unique(codes, return_index=True)[1]
    rankings = [_split(text, row) for text, row in zip(distinct, first_rows, strict=True)]
    if labels is None:
        seen = {name for groups in rankings for group in groups for name in group}
        _refuse_other_separators(rankings, first_rows, seen)
        labels = label_index(None, "".join(seen) if _spells_letters(rankings, seen) else seen)
    names = label_index(labels)
    columns = {str(name): column for column, name in enumerate(names)}
    if all(len(name) == 1 and name.isalpha() for name in columns):
        rankings = [[list("".join(group)) for group in groups] for groups in rankings]

    positions = np.full((len(rankings), len(names)), np.nan)
    for target, groups, row in zip(positions, rankings, first_rows, strict=True):
        places = {name: place for place, group in enumerate(groups, 1) for name in group}
        if len(places) < sum(map(len, groups)):
            raise InputError(f"Row {row} names a label twice: {distinct[codes[row]]!r}.")
        if unknown := places.keys() - columns.keys():
            raise InputError(f"Row {row} names {min(unknown)!r}, which is not one of the labels.")
        target[[columns[name] for name in places]] = list(places.values())
    return named(positions[codes], names, texts)


def to_strings(Y: Any, labels: Any = None) -> list[str]:
    """Write each ranking as text, with `>` between places and `=` between tied labels."""
    positions = dense_positions(check_rankings(Y))
    names = [str(name) for name in labels_of(Y, positions.shape[1], labels)]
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


def _split(text: Any, row: int) -> Groups:
    if not isinstance(text, str):
        raise InputError(f"Row {row} is {text!r}, not a ranking such as 'a>b>c'.")
    if not text.strip():
        return []
    groups = [[name.strip() for name in group.split("=")] for group in text.split(">")]
    if not all(map(all, groups)):
        raise InputError(f"Row {row} lacks a label beside a '>' or '=': {text!r}.")
    return groups


def _refuse_other_separators(rankings: list[Groups], rows: Any, names: set[str]) -> None:
    """Refuse `a,b` as a label if no row has a `>`, or if a and b are labels themselves."""
    suspects = set(filter(_OTHER_SEPARATORS.search, names))
    if any(len(groups) > 1 for groups in rankings):
        suspects = {name for name in suspects if names.issuperset(_OTHER_SEPARATORS.split(name))}
    if not suspects:
        return
    for groups, row in zip(rankings, rows, strict=True):
        if found := suspects.intersection(chain(*groups)):
            raise InputError(
                f"Row {row} would make {min(found)!r} a label. Write rankings as a>b=c, "
                "or state the `labels`."
            )


def _spells_letters(rankings: list[Groups], names: set[str]) -> bool:
    """Tell whether `ab` means the labels a and b, tied, and not one label of that name."""
    if not all(name.isalpha() for name in names) or all(len(name) == 1 for name in names):
        return False
    rows = [[name for group in groups for name in group] for groups in rankings if groups]
    if any(len(set("".join(row))) < len("".join(row)) for row in rows):
        return False
    same_letters = len({frozenset("".join(row)) for row in rows}) == 1
    if same_letters:
        return len({frozenset(row) for row in rows}) > 1
    for name in sorted(names):
        if len(name) > 1 and set(name) <= names:
            raise InputError(
                f"{name!r} may be one label or a tie of {' and '.join(name)}. "
                "State the labels, or write ties with '='."
            )
    return False
