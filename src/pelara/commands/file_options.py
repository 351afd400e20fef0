"""The options that describe a data file: the keys of a data set's entry."""

import argparse


def add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what the file holds")
    group.add_argument("--target", metavar="COL", help="the column of classes")
    group.add_argument("--group", metavar="COL", help="rows with one value here share a fold")
    group.add_argument("--fold-column", metavar="COL", help="your own folds")
    for flag, metavar, meaning in [
        ("--ranking", "COL", "one column such as a>b>c, or one column per label"),
        ("--drop", "COL", "columns to leave out"),
        ("--categorical", "COL", "columns that are categories although they hold numbers"),
        ("--labels", "NAME", "the valid classes or labels, in order"),
        ("--missing-values", "TEXT", "cells that count as empty"),
    ]:
        group.add_argument(flag, nargs="+", action="extend", metavar=metavar, help=meaning)
    group.add_argument("--encoding", help="of ranking columns: positions, orderings or scores")
    group.add_argument("--unranked", help="labels that a ranking leaves out: unobserved or last")
    group.add_argument("--format", help="default: told from the content")
    group.add_argument("--sheet", help="of a workbook")
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark, where it is ambiguous")
    group.add_argument("--text-encoding", metavar="NAME", help="such as cp1252")
    group.add_argument("--sha256", metavar="HASH", help="of the file behind a URL")
