"""What a new report must not overwrite: the user's own files, and another release's results."""

import json
import shutil
import time
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pelara.study.names import path_name
from pelara.study.planning.digests import file_digest
from pelara.study.storage.atomic import atomic_path

RECORD = ".written.json"
_SCORES = "scores.parquet"


def copy_other_release(results: Path) -> Path | None:
    """Copy another release's results beside them, where their paths hold. Return a new copy."""
    description = read_json(results / "study.json")
    release = description.get("provenance", {}).get("versions", {}).get("pelara")
    if release in (None, version("pelara")):
        return None
    copy = results.with_name(f"{results.name}-pelara-{path_name(release)}")
    if copy.exists():
        return None
    partial = copy.with_name(f".partial-{copy.name}")
    shutil.copytree(results, partial, dirs_exist_ok=True, ignore_dangling_symlinks=True)
    partial.rename(copy)
    record_report(results, results)  # all of it is safe now
    return copy


def record_report(results: Path, report: Path) -> None:
    """Note the tables and figures of `report`, and its scores. File times do not survive a copy."""
    digests = contents(report, _tables_and_figures(report)) | contents(results, [_SCORES])
    with atomic_path(results / RECORD) as partial:
        partial.write_text(json.dumps(digests))


def is_report_outdated(results: Path) -> bool:
    """Whether the scores have changed since the report was written."""
    reported = read_json(results / RECORD).get(_SCORES)
    return reported not in (None, contents(results, [_SCORES]).get(_SCORES))


def move_own_files(results: Path) -> Path | None:
    """Move to `kept` what was added to `tables` and `figures`, or edited, since their report."""
    return move_changed(results, _tables_and_figures(results), read_json(results / RECORD))


def read_json(file: Path) -> Any:
    """A missing or damaged record vouches for nothing."""
    try:
        return json.loads(file.read_text())
    except (FileNotFoundError, ValueError):
        return {}


def contents(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The digests of those of `names` that are files in `folder`."""
    return {name: file_digest(folder / name) for name in names if (folder / name).is_file()}


def move_changed(folder: Path, names: Iterable[str], written: Mapping[str, str]) -> Path | None:
    """Move each of `names` that `written` lacks, or lists with another digest. Return where to."""
    kept = folder / "kept" / time.strftime("%Y-%m-%d-%H%M%S")
    present = {name for name in names if (folder / name).exists()}
    digests = contents(folder, present & written.keys())
    own = present - {name for name, digest in digests.items() if digest == written[name]}
    for name in own:
        (kept / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(kept / name)
    return kept if own else None


def _tables_and_figures(results: Path) -> list[str]:
    files = [*results.glob("tables/*"), *results.glob("figures/*")]
    return [str(file.relative_to(results)) for file in files if file.name != ".snakemake_timestamp"]
