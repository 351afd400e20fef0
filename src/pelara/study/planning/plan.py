"""Which jobs a study needs, and where their results are stored.

A stored file's path holds a digest of everything that determines it. So studies share what they
have in common, and an edit gives new paths to exactly the results that it could change.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.loading import Config, Entry, Study
from pelara.study.config.methods import Method
from pelara.study.data.entries import task_of
from pelara.study.folds.fold import Fold
from pelara.study.names import path_name
from pelara.study.planning.digests import digest
from pelara.study.planning.versions import (
    dataset_version,
    libraries_of,
    method_version,
    own_sources,
)
from pelara.study.storage import failures

STORE = "results/_store"
DOWNLOADS = "resources/downloads"
RESULTS = ("scores.parquet", "tables", "figures", "report.html", ".complete")

CHANGED = "The config, the data or the source code changed during the run. Start it again."


@dataclass(frozen=True)
class Batch:
    """The folds that one job fits, all of one method, with the path of each one's predictions."""

    method: Method
    folds: dict[Fold, str]
    receipt: str  # written once every fold has either succeeded or failed
    sources: dict[Path, bytes]  # the user's code from which these paths derive

    def is_outdated(self) -> bool:
        """Each fold imports the user's code anew, so it would see an edit made during the run."""
        return any(not f.exists() or f.read_bytes() != text for f, text in self.sources.items())


@dataclass(eq=False)
class Plan:
    """Answers the workflow's questions, and works out no more than it is asked for.

    `relocate` applies the prefix that a Snakemake module may put before every path.
    """

    config: Config
    relocate: Callable[[str], Any] = str

    def __post_init__(self) -> None:
        self._datasets = {path_name(name): name for name in self.config.datasets}
        self._studies = {path_name(name): study for name, study in self.config.studies.items()}
        self._batches: dict[str, Batch] = {}
        self.in_use: dict[str, Batch] = {}  # those that Snakemake has asked about
        # One run sees one state of the files, however long it takes.
        self.folder = cache(self._folder)
        self.batches = cache(self._expand)
        self._failures = cache(failures.count_in)

    def study(self, wildcard: str) -> Study:
        return self._studies[wildcard]

    def dataset(self, wildcard: str) -> str:
        return self._datasets[wildcard]

    def path(self, planned: str) -> Path:
        return Path(self.relocate(planned))

    def download(self, dataset: str) -> list[str]:
        """The downloaded file of a data set, if it has one."""
        entry = self.config.datasets[dataset]
        if "url" not in entry:
            return []
        return [f"{DOWNLOADS}/{path_name(dataset)}/{digest(entry['url'], entry.get('sha256'))}"]

    def data(self, dataset: str) -> str:
        return f"{self.folder(dataset)}/data.parquet"

    def splits(self, fold: Fold) -> str:
        name = f"k{fold.n_folds}-seed{fold.seed}-r{fold.repeat}"
        return f"{self.folder(fold.dataset)}/splits/{name}.npy"

    def scores(self, study: Study) -> dict[str, str]:
        name = path_name(study.name)
        return {key: f"{self.folder(key)}/scores/{name}.parquet" for key in study.datasets}

    def evidence(self, wildcard: str, *files: str) -> list[str]:
        """These files in the results of a study and of its companion."""
        study = self.study(wildcard)
        names = filter(None, [study.name, study.entry.get("companion")])
        return [f"results/{path_name(name)}/{file}" for name in names for file in files]

    def inputs(self, batch: Batch) -> list[str]:
        """The data and the splits that a batch reads."""
        first = next(iter(batch.folds))
        return [self.data(first.dataset), *dict.fromkeys(map(self.splits, batch.folds))]

    def scored(self, wildcards: Any) -> list[Batch]:
        """The batches of one study on one data set."""
        return self.batches(self.study(wildcards["study"]).name, self.dataset(wildcards["dataset"]))

    def batch(self, wildcards: Any) -> Batch:
        """The batch behind a job. On a cluster node, no study has been expanded yet."""
        receipt = "{}/{dataset}/{version}/fits/{batch}.done".format(STORE, **wildcards)
        if receipt not in self._batches:
            dataset = self.dataset(wildcards["dataset"])
            for study in self.config.studies.values():
                if dataset in study.datasets and receipt not in self._batches:
                    self.batches(study.name, dataset)
        if receipt not in self._batches:
            raise InputError(CHANGED)
        return self.in_use.setdefault(receipt, self._batches[receipt])

    def workload(self) -> tuple[list[Method], int]:
        """The methods of the batches in use, and the number of their folds."""
        batches = list(self.in_use.values())
        methods = {(batch.method.id, repr(batch.method.entry)): batch.method for batch in batches}
        return list(methods.values()), sum(len(batch.folds) for batch in batches)

    def check_unchanged(self, wildcards: Any) -> None:
        """Keep a file that was edited after planning from being stored as its older version."""
        if not self._folder(self.dataset(wildcards["dataset"])).endswith(wildcards["version"]):
            raise InputError(CHANGED)

    def failed_attempts(self, batch: Batch) -> int:
        """As a job's parameter, this changes with each failure, so the next run tries again."""
        counts = self._failures(self.path(batch.receipt.rpartition("/")[0]))
        return sum(counts[Path(path).stem] for path in batch.folds.values()) if counts else 0

    def describe(self, study: Study) -> Entry:
        """All that the results say about a study apart from its scores."""
        libraries: dict[str, str] = {}
        for method in study.methods.values():
            libraries |= libraries_of(method)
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
        described = {}
        for key, entry in entries.items():
            title = entry.get("title", key)
            described[key] = {
                "title": title if titles[title] == 1 else key,
                "citation": entry.get("citation"),
            }
            if "path" in entry:
                described[key]["source"] = Path(entry["path"]).name
        return described

    def _folder(self, dataset: str) -> str:
        version = dataset_version(dataset, self.config.datasets[dataset])
        return f"{STORE}/{path_name(dataset)}/{version}"

    def _expand(self, study_name: str, dataset: str) -> list[Batch]:
        study = self.config.studies[study_name]
        size = study.entry["folds_per_job"]
        batches = []
        for method_id in study.datasets[dataset]:
            method = study.methods[method_id]
            version, sources = method_version(method), own_sources(method)
            # A new timeout makes a new job, which fits only the folds that have no predictions.
            limit = f"-t{method.entry['timeout']:g}" if "timeout" in method.entry else ""
            for condition, folds in self._conditions(study, dataset):
                folder = f"{self.folder(dataset)}/fits/{version}/{condition}"
                for start in range(0, len(folds), size):
                    names = {f: f"r{f.repeat}f{f.fold}" for f in folds[start : start + size]}
                    paths = {fold: f"{folder}/{name}.npz" for fold, name in names.items()}
                    receipt = f"{folder}/{names[folds[start]]}-n{len(names)}{limit}.done"
                    batches.append(Batch(method, paths, receipt, sources))
        self._batches |= {batch.receipt: batch for batch in batches}
        return batches

    def _conditions(self, study: Study, dataset: str) -> Iterator[tuple[str, list[Fold]]]:
        """For each share of deleted labels and training size: a folder name, and its folds."""
        data, entry = self.config.datasets[dataset], study.entry
        seed, n_folds = entry["seed"], entry["folds"]
        # Repeating the user's own folds would only copy them.
        repeats = 1 if "fold_column" in data else entry["repeats"]
        rates = entry["missing"] if task_of(data) == "ranking" else [0]
        for missing, rows in product(map(float, rates), entry["train_rows"]):
            cells = product(range(repeats), range(n_folds))
            folds = [Fold(dataset, seed, n_folds, *cell, missing, rows) for cell in cells]
            yield f"k{n_folds}-seed{seed}-missing{missing}-rows{rows}", folds
