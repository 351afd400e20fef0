"""Which jobs a study needs, and where their results are stored.

A stored file's path holds a digest of everything that determines it. So studies share what they
have in common, and an edit gives new paths to exactly the results that it could change.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pelara.errors import InputError
from pelara.study.config.loading import Config
from pelara.study.config.methods import Method
from pelara.study.config.studies import Study
from pelara.study.data.entries import Entry, task_of
from pelara.study.folds.fold import Fold
from pelara.study.names import path_name
from pelara.study.planning import used_files
from pelara.study.planning.batches import Batches, condition_name, read_name
from pelara.study.planning.digests import digest
from pelara.study.planning.versions import dataset_version, method_version, trace_method

STORE = "results/_store"
DOWNLOADS = "resources/downloads"
RESULTS = ("scores.parquet", "study.json", "tables", "figures", "report.html", ".complete")

_CHANGED = "The config, the data or the source code changed during the run. Start it again."

Wildcards = Mapping[str, str]


class FitJob(NamedTuple):
    """The work of one fit job."""

    method: Method
    folds: list[Fold]
    timeout: float | None

    @property
    def dataset(self) -> str:
        return self.folds[0].dataset


class Fit(NamedTuple):
    """One row of a study's scores, and the folder of the batch that holds its predictions."""

    method: str
    fold: Fold
    batch: str


@dataclass(eq=False)
class Plan:
    """Answers the workflow's questions, and works out no more than it is asked for.

    list_files: the files below a folder of the store, relative to it.
    read_file: the text of one of them.
    retry: whether folds that have failed are planned again.
    """

    config: Config
    list_files: Callable[[str], Iterable[str]] = lambda folder: ()
    read_file: Callable[[str], str] = lambda file: ""
    retry: bool = True

    def __post_init__(self) -> None:
        self._datasets = {path_name(name): name for name in self.config.datasets}
        self._studies = {path_name(name): study for name, study in self.config.studies.items()}
        # One run sees one state of the files, however long it takes.
        self.folder = cache(self._folder)
        self.fits = cache(self._fits)
        self._method = cache(self._find_method)
        self._batches = cache(self._stored_batches)

    def study(self, wildcard: str) -> Study:
        return self._studies[wildcard]

    def dataset(self, wildcard: str) -> str:
        return self._datasets[wildcard]

    def download(self, dataset: str) -> list[str]:
        """The downloaded file of a data set, if it has one."""
        entry = self.config.datasets[dataset]
        if "url" not in entry:
            return []
        return [f"{DOWNLOADS}/{path_name(dataset)}/{digest(entry.get('sha256', entry['url']))}"]

    def is_pinned(self, dataset: str) -> bool:
        """Whether the data's path stands for its content. A bare URL may serve anything."""
        entry = self.config.datasets[dataset]
        return "url" not in entry or "sha256" in entry

    def data(self, dataset: str) -> str:
        return f"{self.folder(dataset)}/data.parquet"

    def splits(self, folds: Iterable[Fold]) -> list[str]:
        """One file for each repeat among these folds."""
        repeats = dict.fromkeys((f.dataset, f.n_folds, f.seed, f.repeat) for f in folds)
        return [f"{self.folder(name)}/{splits_name(*numbers)}" for name, *numbers in repeats]

    def fit_job(self, wildcards: Wildcards) -> FitJob:
        dataset = self.dataset(wildcards["dataset"])
        method = self._method(dataset, wildcards["version"], wildcards["method"])
        return FitJob(method, *read_name(dataset, wildcards["condition"], wildcards["batch"]))

    def scored(self, wildcards: Wildcards) -> list[Fit]:
        return self.fits(self.study(wildcards["study"]).name, self.dataset(wildcards["dataset"]))

    def scores(self, study: Study) -> list[str]:
        name = path_name(study.name)
        return [f"{self.folder(key)}/scores/{name}.parquet" for key in study.datasets]

    def results(self, wildcard: str, *files: str) -> list[str]:
        """These files in the results of a study and of its companion."""
        names = (path_name(study.name) for study in self._with_companion(wildcard))
        return [f"results/{name}/{file}" for name in names for file in files]

    def stored(self, wildcard: str) -> list[str]:
        """The data and the batches behind a study and its companion."""
        pairs = [(s.name, key) for s in self._with_companion(wildcard) for key in s.datasets]
        fits = (fit for pair in pairs for fit in self.fits(*pair))
        return [*dict.fromkeys(self.data(key) for _, key in pairs), *folders_of(fits)]

    def check_unchanged(self, dataset: str, data: str | Path) -> None:
        """Keep a file that was edited after planning from being stored as its older version."""
        if Path(self._folder(dataset)).name != Path(data).parent.name:
            Path(data).unlink()
            raise InputError(_CHANGED)

    def describe(self, study: Study) -> dict[str, Any]:
        """All that the results say about a study apart from its scores."""
        libraries: dict[str, str] = {}
        for method in study.methods.values():
            libraries |= trace_method(method).libraries
        return {
            "name": study.name,
            "study": {key: value for key, value in study.entry.items() if key != "folds_per_job"},
            "methods": {key: method.entry for key, method in study.methods.items()},
            "datasets": self._describe_datasets(study),
            "libraries": libraries,
        }

    def _describe_datasets(self, study: Study) -> dict[str, Entry]:
        """Data sets that share a title go by their keys."""
        entries = {key: self.config.datasets[key] for key in study.datasets}
        titles = Counter(entry.get("title", key) for key, entry in entries.items())
        subsets = study.entry.get("subsets", {})
        described: dict[str, Any] = {}
        for key, entry in entries.items():
            title = entry.get("title", key)
            described[key] = {
                "title": title if titles[title] == 1 else key,
                "citation": entry.get("citation"),
                "split": study.splits[key]._asdict(),
                "subsets": [name for name, members in subsets.items() if key in members],
            }
            if "path" in entry:
                described[key]["source"] = Path(entry["path"]).name
        return described

    def _with_companion(self, wildcard: str) -> list[Study]:
        study = self.study(wildcard)
        names = filter(None, [study.name, study.entry.get("companion")])
        return [self.config.studies[name] for name in names]

    def _folder(self, dataset: str) -> str:
        version = dataset_version(dataset, self.config.datasets[dataset])
        return f"{STORE}/{path_name(dataset)}/{version}"

    def _fits(self, study_name: str, dataset: str) -> list[Fit]:
        study = self.config.studies[study_name]
        size = study.entry["folds_per_job"]
        fits = []
        for method in (study.methods[key] for key in study.datasets[dataset]):
            version = f"{self.folder(dataset)}/fits/{method_version(method, dataset)}"
            for folds in self._conditions(study, dataset):
                folder = f"{version}/{condition_name(folds[0])}"
                first = folds[: method.entry.get("max_folds")]
                stored = self._batches(folder, method.home)
                names = stored.cover(first, size, method.entry.get("timeout"))
                fits += [Fit(method.id, fold, f"{folder}/{name}") for fold, name in names.items()]
        return fits

    def _stored_batches(self, folder: str, home: Path) -> Batches:
        files = [*self.list_files(folder)]
        outdated = {
            note.removesuffix(used_files.SUFFIX)
            for note in files
            if note.endswith(used_files.SUFFIX)
            and not note.startswith(".")  # of a job that is under way
            and not used_files.are_unchanged(self.read_file(f"{folder}/{note}"), home)
        }
        return Batches(files, self.retry, outdated)

    def _conditions(self, study: Study, dataset: str) -> Iterator[list[Fold]]:
        """The folds for each share of deleted labels and training size."""
        entry, split = study.entry, study.splits[dataset]
        rates = entry["missing"] if task_of(self.config.datasets[dataset]) == "ranking" else [0]
        for missing, rows in product(map(float, rates), entry["train_rows"]):
            cells = product(range(split.repeats), range(split.folds))
            yield [Fold(dataset, entry["seed"], split.folds, *c, missing, rows) for c in cells]

    def _find_method(self, dataset: str, data_version: str, version: str) -> Method:
        """On a cluster node, the config and the sources are read anew."""
        if self.folder(dataset).endswith(data_version):
            for study in self.config.studies.values():
                for key in study.datasets.get(dataset, ()):
                    is_named = path_name(key) == version.rpartition("-")[0]
                    if is_named and method_version(study.methods[key], dataset) == version:
                        return study.methods[key]
        raise InputError(_CHANGED)


def folders_of(fits: Iterable[Fit]) -> list[str]:
    return list(dict.fromkeys(fit.batch for fit in fits))


def splits_name(n_folds: int, seed: int, repeat: int) -> str:
    """Where a repeat's folds are stored, from the folder of the data."""
    return f"splits/k{n_folds}-seed{seed}-r{repeat}.npy"
