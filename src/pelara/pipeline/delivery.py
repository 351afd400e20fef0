"""Copying results into a folder of the user's, where only earlier copies may be replaced."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from pelara.errors import InputError
from pelara.pipeline import keeping
from pelara.study.storage.atomic import atomic_path

WORK = ".pelara"
_RECORD = f"{WORK}/delivered.json"
_SCORES = ("scores.parquet", "study.json")


def check_free(out: Path, names: Iterable[str] = ("report.html", *_SCORES)) -> None:
    for name in sorted(set(names) - _delivered(out)):
        if (out / name).exists():
            raise InputError(
                f"{out / name} would be overwritten, and is not from `pelara compare`. "
                "Move it, or choose another folder with --out."
            )


def originals(results: Path, out: Path) -> dict[str, str]:
    """What the last delivery held. Ask before a run replaces it in `results`."""
    return keeping.contents(results, _delivered(out))


def deliver(results: Path, out: Path, earlier: Mapping[str, str]) -> None:
    """Replace the last delivery. Its files that differ from the `earlier` originals are kept."""
    from pelara.study.aggregate import copy_scores  # pandas, which --help can do without

    names = {str(file.relative_to(results)) for file in results.rglob("[!.]*") if file.is_file()}
    check_free(out, names)
    keeping.move_changed(out, _delivered(out).difference(_SCORES), earlier)
    for name in _delivered(out) - names:
        (out / name).unlink(missing_ok=True)
    # Recorded first, so that an interrupted copy is not taken for the user's files.
    with atomic_path(out / _RECORD) as partial:
        partial.write_text(json.dumps(sorted(names)))
    copy_scores(results, out)
    for name in names.difference(_SCORES):
        with atomic_path(out / name) as partial:
            shutil.copyfile(results / name, partial)


def _delivered(out: Path) -> set[str]:
    record = out / _RECORD
    return set(json.loads(record.read_text())) if record.exists() else set()
