"""Each stage of the pipeline, from files to files, on one repeat of five of the paper's data sets.

Stages run in this process and in their order: each one's output is the next one's input.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import StratifiedKFold

from benchmarks import plain_fold, plain_report
from benchmarks.harness import Call, Case, Job
from benchmarks.inputs import ROOT, fetch, mirror
from pelara.pipeline import data_files, stages
from pelara.report.build import write_report
from pelara.report.plots.style import SETTINGS
from pelara.study import aggregate
from pelara.study.config.loading import load_config
from pelara.study.evaluation.scoring import score_folds
from pelara.study.folds.fold import Fold
from pelara.study.planning.batches import fold_name
from pelara.study.planning.plan import Plan, splits_name

_DATASETS = ["iris", "vehicle", "segment", "satimage", "pendigits"]
_STUDY = {"datasets": _DATASETS, "repeats": 1, "folds_per_job": 10, "sections": []}
Steps = Iterator[tuple[Call, Call]]  # Our call and the peer's, for each piece of a stage.


class Stages:
    """The stages in one folder. Every peer reads our files, and writes to a scratch file."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.scratch = folder, folder / "scratch.npy"
        self.plan = Plan(load_config(ROOT, {"studies": {"paper": _STUDY}}))
        self.study, self.results = self.plan.study("paper"), folder / "results" / "paper"
        self.entries = {name: self.plan.config.datasets[name] for name in _DATASETS}
        self.data = {name: folder / self.plan.data(name) for name in _DATASETS}
        parts = [folder / path for path in self.plan.scores(self.study)]
        self.scores = dict(zip(_DATASETS, parts, strict=True))

    def download(self) -> Steps:
        for name, entry in self.entries.items():
            source = Path(mirror(), entry["mirror_name"])
            yield partial(fetch, entry, self.folder / name), partial(_copy, source, self.scratch)

    def read(self) -> Steps:
        for name, entry in self.entries.items():
            ours = partial(data_files.store_dataset, entry, [self.folder / name], self.data[name])
            yield ours, partial(_read, self.folder / name, self.scratch)

    def split(self) -> Steps:
        for name, data in self.data.items():
            ours = partial(stages.split_dataset, data, name, 0, 10, 0, self._splits(name))
            yield ours, partial(_split, data, self.scratch)

    def fit(self) -> Steps:
        """Time the first fold of each method, and fit the others for the stages that follow."""
        for name, data in self.data.items():
            fit = partial(stages.fit_fold, data, self._splits(name))
            for method, fold, path in self._folds(name):
                ours = partial(fit, fold, self.study.methods[method], 1, path)
                if fold.fold:
                    ours()
                else:
                    yield ours, partial(plain_fold.main, data, method, self.scratch)

    def score(self) -> Steps:
        for name, data in self.data.items():
            folds = self._folds(name)
            peer = partial(plain_report.score, data, [path for *_, path in folds], self.scratch)
            yield partial(score_folds, data, folds, self.scores[name]), peer
            expected = pd.read_parquet(self.scratch)
            found = pd.read_parquet(self.scores[name], columns=list(expected))
            np.testing.assert_allclose(found, expected, atol=1e-9)

    def aggregate(self) -> Steps:
        parts = list(self.scores.values())
        ours = partial(aggregate.aggregate, self.plan.describe(self.study), parts, self.results)
        yield ours, partial(plain_report.aggregate, self.scores, self.scratch)

    def load(self) -> Steps:
        yield partial(aggregate.load_results, self.results), partial(_load, self.results)

    def report(self) -> Steps:
        dpi = SETTINGS["savefig.dpi"]
        peer = partial(plain_report.report, self.results, self.data, self.folder, dpi)
        yield lambda: write_report(aggregate.load_results(self.results), self.results), peer

    def _splits(self, name: str) -> Path:
        return self.data[name].parent / splits_name(10, 0, 0)

    def _folds(self, name: str) -> list[tuple[str, Fold, Path]]:
        return [
            (fit.method, fit.fold, self.folder / fit.batch / f"{fold_name(fit.fold)}.npz")
            for fit in self.plan.fits("paper", name)
        ]


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        each = Stages(Path(folder))
        yield _whole("Copy from the mirror and verify", "shutil, hashlib", each.download())
        yield _whole("Read and store", "scikit-learn, pandas", each.read())
        yield _whole("Split", "`StratifiedKFold`", each.split())
        yield _whole("Fit and predict a fold", "scikit-learn", each.fit())
        yield _whole("Score", "scikit-learn", each.score())
        yield _whole("Aggregate", "pandas", each.aggregate())
        yield _whole("`load_results`", "pandas", each.load())
        yield _whole("Report", "pandas, SciPy, matplotlib", each.report())


def _whole(name: str, peer_name: str, steps: Steps) -> Case:
    """Run each piece once, and join the pieces into one case."""
    ours, peers = [], []
    for our_call, peer_call in steps:
        _call_all([our_call, peer_call])
        ours.append(our_call)
        peers.append(peer_call)
    return Case(name, partial(_call_all, ours), {peer_name: partial(_call_all, peers)})


def _call_all(calls: list[Call]) -> None:
    for call in calls:
        call()


def _copy(source: Path, destination: Path) -> str:
    shutil.copyfile(source, destination)
    return hashlib.sha256(destination.read_bytes()).hexdigest()


def _read(source: Path, destination: Path) -> None:
    X, y = load_svmlight_file(source)
    pd.DataFrame(X.toarray()).add_prefix("x").assign(target=y).to_parquet(destination)


def _split(data: Path, destination: Path) -> None:
    y = pd.read_parquet(data, columns=["target"]).target.to_numpy()
    folds = np.empty(len(y), np.int32)
    for fold, (_, test) in enumerate(StratifiedKFold(10, shuffle=True).split(y, y)):
        folds[test] = fold
    np.save(destination, folds)


def _load(results: Path) -> tuple[pd.DataFrame, object]:
    description = json.loads((results / "study.json").read_text())
    return pd.read_parquet(results / "scores.parquet"), description


JOBS = [
    Job(
        "stages",
        "The stages of the pipeline",
        "A plain script for each",
        cases,
        itemised=True,
    )
]
