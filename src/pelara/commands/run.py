"""`pelara run`: a study of the workflow that the package carries."""

import argparse
from pathlib import Path
from typing import Any

from pelara.pipeline.launch import run_study

HELP = "run a built-in study, or one of your own"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Other options, such as --dry-run, go to Snakemake."
    parser.allow_abbrev = False
    parser.set_defaults(passed_on=[])
    parser.add_argument("study", help="quick, paper, ..., a study in your config, or download")
    parser.add_argument("--configfile", type=Path, nargs="+", help="default: config.yaml, if any")
    parser.add_argument("--profile", help="slurm, or the folder of a Snakemake profile")
    parser.add_argument("-c", "--cores", metavar="N", help="default: all")


def main(options: dict[str, Any]) -> int:
    return run_study(**options)
