"""The options that describe a data file: the keys of a data set's entry."""

import argparse
from collections.abc import Collection
from typing import Any

_ONE_COLUMN = {
    "--target": "the column of classes; in a long table, of choices or positions",
    "--case": "of a long table: the rows that share a value here compete",
    "--item": "of a long table: what each row offers",
    "--left": "of votes: one side, such as the home team",
    "--right": "of votes: the other side",
    "--neutral": "of votes: true where neither side is at home",
    "--count": "how many people a vote, case or ranking stands for",
    "--group": "rows with one value here share a fold",
    "--fold-column": "your own folds",
    "--time": "dates or numbers; each fold trains on the past only",
}
_LISTS = [
    ("--ranking", "COL", "one column such as a>b>c, or one column per label"),
    ("--winner", "COL", "of votes: who won, or the two sides' scores"),
    ("--drop", "COL", "columns to leave out"),
    ("--categorical", "COL", "columns in which each text is a category of its own"),
    ("--labels", "NAME", "the valid classes or labels, in order"),
    ("--missing-values", "TEXT", "cells that count as empty"),
    ("--unranked-values", "TEXT", "cells of a ranking that mean no place, such as 0"),
]


def add_file_options(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """Add all options but the flags in `without`, which a command has no use for."""
    group = parser.add_argument_group("what the file holds")

    def add(flag: str, **settings: Any) -> None:
        if flag not in without:
            group.add_argument(flag, **settings)

    for flag, meaning in _ONE_COLUMN.items():
        add(flag, metavar="COL", help=meaning)
    for flag, metavar, meaning in _LISTS:
        add(flag, nargs="+", action="extend", metavar=metavar, help=meaning)
    add("--holdout", type=_holdout, metavar="COL=VALUE", help="test on these rows only")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a row names the columns; without one they are numbered from 1",
    )
    add("--encoding", help="of rankings: positions, orderings, scores or costs")
    add("--unranked", help="labels that a ranking leaves out: unobserved or last")
    add("--format", help="default: told from the content")
    add("--sheet", help="of a workbook")
    add("--decimal", metavar="MARK", help="the decimal mark, where it is ambiguous")
    add("--text-encoding", metavar="NAME", help="such as cp1252")
    add("--sha256", metavar="HASH", help="of the file behind a URL")


def _holdout(text: str) -> dict[str, str]:
    column, _, value = text.partition("=")
    if not (column and value):
        raise argparse.ArgumentTypeError("give a column and its value in test rows, as part=test")
    return {column: value}
