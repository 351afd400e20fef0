"""The `pelara` command: the workflow from the installed package, in any folder."""

import argparse
import sys
from pathlib import Path

from pelara.commands import compare
from pelara.commands.file_options import add_file_options
from pelara.errors import InputError
from pelara.pipeline import launch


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
    own.add_argument("file", help="path or URL: CSV, TSV, xlsx, parquet, LIBSVM, ARFF or xarff")
    add_file_options(own)
    _add_study_options(own)
    for command in (run, own):
        command.add_argument("-c", "--cores", metavar="N", help="default: all")
    return parser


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
