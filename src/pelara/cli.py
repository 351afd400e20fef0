"""The `pelara` command: the workflow from the installed package, in any folder."""

import argparse
import sys
from pathlib import Path

from pelara.errors import InputError
from pelara.pipeline import compare, launch


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    arguments, for_snakemake = parser.parse_known_args(argv)
    options = {key: value for key, value in vars(arguments).items() if value is not None}
    try:
        if options.pop("command") == "run":
            sys.exit(launch.run_study(for_snakemake, **options))
        parser.parse_args(argv)  # `compare` passes nothing on, so an unknown option is a mistake
        sys.exit(compare.compare(options))
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pelara", description="Compare predictors of class probabilities and label rankings."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        help="run a built-in study, or one of your own",
        epilog="Other options, such as --dry-run, go to Snakemake.",
        allow_abbrev=False,
    )
    run.add_argument("study", help="quick, paper, ..., a study in your config, or download")
    run.add_argument("--configfile", type=Path, nargs="+", help="default: config.yaml, if present")
    run.add_argument("--profile", help="slurm, or the folder of a Snakemake profile")
    own = commands.add_parser("compare", help="from your data file to a report, with no config")
    _add_data_options(own)
    _add_study_options(own)
    for command in (run, own):
        command.add_argument("-c", "--cores", metavar="N", help="default: all")
    return parser


def _add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="path or URL: CSV, TSV, xlsx, parquet, LIBSVM, ARFF or xarff")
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


def _add_study_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the comparison")
    group.add_argument("--out", type=Path, metavar="DIR", help="default: results/<file name>")
    group.add_argument(
        "--methods",
        nargs="+",
        metavar="ID",
        help="built-in ids, or classes such as sklearn.naive_bayes.GaussianNB or mine.py:Model",
    )
    group.add_argument("--folds", type=int, metavar="N", help="default: 10, or 5 for large files")
    group.add_argument("--repeats", type=int, metavar="N", help="default: 3, or 1 for large files")
    group.add_argument("--seed", type=int, metavar="N", help="default: 0")
    group.add_argument("--timeout", type=float, metavar="SECONDS", help="for each fold")
