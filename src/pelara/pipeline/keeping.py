"""Saving what could not be made again, before Snakemake deletes the outputs of a study."""

import json
import shutil
import time
from importlib.metadata import version
from pathlib import Path

from snakemake.logging import logger

from pelara.study.names import path_name


def copy_other_release(results: Path) -> None:
    """Copy results from another release of pelara beside them, where their paths still hold."""
    description = results / "study.json"
    if not description.exists():
        return
    release = json.loads(description.read_text())["provenance"]["versions"].get("pelara")
    if release in (None, version("pelara")):
        return
    copy = results.with_name(f"{results.name}-pelara-{path_name(release)}")
    if not copy.exists():
        partial = copy.with_name(f".partial-{copy.name}")
        shutil.copytree(results, partial, dirs_exist_ok=True, ignore_dangling_symlinks=True)
        partial.rename(copy)
        logger.warning(f"{results} is from pelara {release}. A copy of it stays in {copy}.")


def move_own_files(results: Path) -> None:
    """Move to `kept` what was added to `tables` and `figures`, or edited, since their report."""
    kept = results / "kept" / time.strftime("%Y-%m-%d-%H%M%S")
    for folder in (results / "tables", results / "figures"):
        stamp = folder / ".snakemake_timestamp"  # touched when the rule has ended
        if not stamp.exists():
            continue
        # Unlike the modification time, this is also new for an old file that was moved here.
        written = stamp.stat().st_ctime_ns
        own = [file for file in folder.iterdir() if file.lstat().st_ctime_ns > written]
        for file in own:
            destination = kept / file.relative_to(results)
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.rename(destination)
    if kept.exists():
        logger.warning(f"Moved the tables and figures that you added or edited to {kept}.")
