"""`pelara export`: a study's results in a folder that opens anywhere."""

import argparse
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.pipeline.own_files import is_report_outdated
from pelara.study.names import nearest, path_name

HELP = "copy a study's report, scores, predictions and folds into one folder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", help="the name of a study that has run, or its folder of results")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="new or empty")
    parser.add_argument("--with-data", action="store_true", help="add the features as CSV")


def main(options: dict[str, Any]) -> int:
    from pelara.study.export import export

    study = options["study"]
    places = (Path("results", path_name(study)), Path(study))
    if not (found := [folder for folder in places if (folder / "study.json").is_file()]):
        done = [file.parent.name for file in Path("results").glob("*/study.json")]
        raise InputError(f"There are no results of {study!r} here. {nearest(study, done)}")
    if is_report_outdated(found[0]):
        raise InputError(f"The report in {found[0]} shows older scores. Run the study first.")
    export(found[0], options["out"], options["with_data"])
    print(f"Exported to {options['out']}.")
    return 0
