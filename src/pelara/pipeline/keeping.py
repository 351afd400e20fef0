"""Saving what could not be made again, before a new report replaces the outputs of a study."""

import json
import shutil
import sys
import time
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

from pelara.study.names import path_name
from pelara.study.planning.digests import file_digest
from pelara.study.storage.atomic import atomic_path

_RECORD = ".written.json"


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
        record_report(results)  # all of it is safe now
        print(f"The results of pelara {release} stay in {copy.absolute()}.", file=sys.stderr)


def record_report(results: Path) -> None:
    """Note the content of each table and figure. File times would not survive a copy."""
    with atomic_path(results / _RECORD) as partial:
        partial.write_text(json.dumps(contents(results, _tables_and_figures(results))))


def move_own_files(results: Path) -> None:
    """Move to `kept` what was added to `tables` and `figures`, or edited, since their report."""
    record = results / _RECORD
    written = json.loads(record.read_text()) if record.exists() else {}
    move_changed(results, _tables_and_figures(results), written)


def contents(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The digests of those of `names` that are files in `folder`."""
    return {name: file_digest(folder / name) for name in names if (folder / name).is_file()}


def move_changed(folder: Path, names: Iterable[str], written: Mapping[str, str]) -> None:
    """Move to `kept` each of `names` that `written` lacks, or lists with another digest."""
    kept = folder / "kept" / time.strftime("%Y-%m-%d-%H%M%S")
    present = {name for name in names if (folder / name).exists()}
    digests = contents(folder, present & written.keys())
    own = present - {name for name, digest in digests.items() if digest == written[name]}
    for name in own:
        (kept / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(kept / name)
    if own:
        print(f"Moved the files that you added or edited to {kept}.", file=sys.stderr)


def _tables_and_figures(results: Path) -> list[str]:
    files = [*results.glob("tables/*"), *results.glob("figures/*")]
    return [str(file.relative_to(results)) for file in files if file.name != ".snakemake_timestamp"]
