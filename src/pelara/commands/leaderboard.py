"""`pelara leaderboard`: skills with intervals, from votes, races or rankings."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pelara.commands.file_options import add_file_options
from pelara.errors import InputError
from pelara.study.data.entries import stem_of
from pelara.study.names import path_name

HELP = "rate the items of votes, matches, races or rankings, with intervals"

_ONLY_FOR_STUDIES = ("--fold-column", "--time", "--holdout", "--drop", "--categorical")
_TABLE, _PAGE = "leaderboard.csv", "leaderboard.html"
_OWN_HEADER = b"item,skill,lower,upper,rank,"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="path or URL: a table, or PrefLib's soc, soi, toc or toi"
    )
    add_file_options(parser, without=_ONLY_FOR_STUDIES)
    group = parser.add_argument_group("the leaderboard")
    group.add_argument(
        "--out", type=Path, metavar="DIR", help="default: results/<file name>-leaderboard"
    )
    group.add_argument("--elo", action="store_true", help="add Elo points, and show those")
    group.add_argument(
        "--draws",
        choices=("half", "davidson", "ignore"),
        default="half",
        help="half a win for each side (the default), an outcome of its own, or left out",
    )


def main(options: dict[str, Any]) -> int:
    """Options that are not the leaderboard's are keys of the file's entry."""
    from pelara.report.leaderboard import Leaderboard
    from pelara.study.data.contests import read_contests
    from pelara.study.data.download import download

    entry = dict(options)
    source, elo, draws = entry.pop("file"), entry.pop("elo"), entry.pop("draws")
    is_url = source.lower().startswith(("http://", "https://"))
    file = Path(unquote(urlsplit(source).path) if is_url else source)
    out = entry.pop("out", Path("results", f"{path_name(stem_of(file.name))}-leaderboard"))
    if len(entry.get("ranking", ())) == 1:
        entry["ranking"] = entry["ranking"][0]

    with tempfile.TemporaryDirectory() as scratch:
        local = Path(scratch, "data") if is_url else file
        if is_url:
            download(source, local, entry.get("sha256"), os.environ.get("PELARA_MIRROR"))
        elif not file.is_file():
            raise InputError(f"There is no file {source}.")
        _check_overwriting(out, local)
        contests = read_contests(entry | {"url" if is_url else "path": source}, local)
    for change in contests.changes:
        print(change, file=sys.stderr)

    board = Leaderboard(contests, draws, elo)
    board.write(f"Leaderboard of {file.name}", out / _TABLE, out / _PAGE)
    print(f"{board.summary()}\n\nThe table is {out / _TABLE}, and the page {out / _PAGE}")
    return 0


def _check_overwriting(out: Path, source: Path) -> None:
    """Replace an earlier leaderboard, but neither the input nor someone's own table or page."""
    parts = [*out.glob("figures/leaderboard.*"), *out.glob("tables/leaderboard.*")]
    is_earlier = (out / _TABLE).is_file() and (out / _TABLE).read_bytes().startswith(_OWN_HEADER)
    for target in filter(Path.exists, [out / _TABLE, out / _PAGE, *parts]):
        if (is_input := target.samefile(source)) or not is_earlier:
            what = "the input" if is_input else f"not part of a leaderboard with its {_TABLE}"
            raise InputError(f"{target} is {what}, and would be overwritten. Give another --out.")
