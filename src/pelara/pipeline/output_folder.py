"""The folder that `pelara compare` fills. It may hold the user's files, which must stay."""

import fcntl
import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pelara.errors import InputError
from pelara.pipeline import own_files
from pelara.pipeline.messages import BUSY, MOVED
from pelara.study.storage.atomic import atomic_path

STUDY = "comparison"
_SCORES = ("scores.parquet", "study.json")


class OutputFolder:
    """The run works in a hidden folder, since Snakemake would empty the user's `figures`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = (path / ".pelara").absolute()
        self.results = self.work / "results" / STUDY
        self._record = self.work / "delivered.json"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out, from writing the config to copying the results."""
        self._check_free(["report.html", *_SCORES])
        self.work.mkdir(parents=True, exist_ok=True)
        with (self.work / "lock").open("w") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise InputError(BUSY) from None
            if isinstance(names := own_files.read_json(self._record), list):
                self._note(names)  # release 0.2.0 noted no digests
            yield

    def copy_results(self) -> None:
        """Replace the last copy. Those of its files that the user has edited are kept."""
        from pelara.study.aggregate import copy_scores  # pandas, which --help can do without

        files = [*self.results.glob("tables/[!.]*"), *self.results.glob("figures/[!.]*")]
        names = [*(str(file.relative_to(self.results)) for file in files), "report.html"]
        self._check_free(names)
        earlier = own_files.read_json(self._record)
        if kept := own_files.move_changed(self.path, earlier.keys() - _SCORES, earlier):
            print(MOVED.format(kept), file=sys.stderr)
        for name in earlier:
            (self.path / name).unlink(missing_ok=True)
        # Noted first, so that an interrupted copy is not taken for the user's files.
        self._note([*names, *_SCORES])
        copy_scores(self.results, self.path)
        for name in names:
            with atomic_path(self.path / name) as partial:
                shutil.copyfile(self.results / name, partial)

    def _note(self, names: list[str]) -> None:
        digests = dict.fromkeys(names, "") | own_files.contents(self.results, names)
        with atomic_path(self._record) as partial:
            partial.write_text(json.dumps(digests))

    def _check_free(self, names: Iterable[str]) -> None:
        for name in sorted(set(names).difference(own_files.read_json(self._record))):
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} would be overwritten, and is not from `pelara compare`. "
                    "Move it, or choose another folder with --out."
                )
