"""The self-tuning models and their members, beside scikit-learn's models of the same kind.

scikit-learn has no rankers, so its regressors learn the positions.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import Case, Job
from benchmarks.held_out import Fitted, Split, against
from benchmarks.inputs import real_set, table
from pelara import (
    AutoClassifier,
    AutoRanker,
    ForestRanker,
    KernelClassifier,
    KernelRanker,
    NetworkClassifier,
    NetworkRanker,
    TableEncoder,
)
from pelara.arrays import Floats, Ints
from pelara.estimators.blended import BlendedRanker

_CLASS_SETS = ("vehicle", "vowel", "segment")
_RANKING_SETS = ("stock", "vowel-ranking", "segment-ranking")
_WIDTHS = [0.03, 0.1, 0.3]


class TunedSVC(ClassifierMixin, BaseEstimator):
    """One small grid search, and then Platt's scaling of its winner."""

    def fit(self, X: Floats, y: Ints) -> Self:
        grid = {"C": [1, 10, 100], "gamma": _WIDTHS}
        best = GridSearchCV(SVC(), grid, cv=3, refit=False).fit(X, y).best_params_
        self.model_ = CalibratedClassifierCV(SVC(**best), ensemble=False).fit(X, y)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return self.model_.predict_proba(X)


_PEERS = {
    "SVC": CalibratedClassifierCV(SVC(), ensemble=False),
    "tuned SVC": TunedSVC(),
    "MLPClassifier": MLPClassifier(max_iter=10_000, random_state=0),
    "ExtraTreesClassifier": ExtraTreesClassifier(random_state=0),
    "HistGradientBoostingClassifier": HistGradientBoostingClassifier(),
    "tuned KernelRidge": GridSearchCV(
        KernelRidge(kernel="rbf"), {"alpha": [0.01, 0.1, 1], "gamma": _WIDTHS}, cv=3
    ),
    "MLPRegressor": MLPRegressor(max_iter=10_000, random_state=0),
    "ExtraTreesRegressor": ExtraTreesRegressor(random_state=0),
    "RandomForestRegressor": RandomForestRegressor(random_state=0),
}
_KERNELS, _FORESTS = ["SVC", "tuned SVC"], ["ExtraTreesRegressor", "RandomForestRegressor"]
_TREES = ["ExtraTreesClassifier", "HistGradientBoostingClassifier"]
_RIVALS = {
    AutoClassifier: [*_KERNELS, "MLPClassifier", *_TREES],
    KernelClassifier: _KERNELS,
    NetworkClassifier: ["MLPClassifier"],
    AutoRanker: ["tuned KernelRidge", "MLPRegressor", *_FORESTS],
    KernelRanker: ["tuned KernelRidge"],
    NetworkRanker: ["MLPRegressor"],
    ForestRanker: _FORESTS,
}


@cache
def _fitted(dataset: str, model: Any) -> Fitted:
    """Fit one of our classes or a named peer, once for all jobs."""
    split = Split.of(*real_set(dataset), test_size=0.3)
    return Fitted.on(split, _PEERS[model] if model in _PEERS else model())


def cases(kind: type, step: str) -> Iterator[Case]:
    for dataset in _RANKING_SETS if issubclass(kind, BlendedRanker) else _CLASS_SETS:
        peers = {name: _fitted(dataset, name) for name in _RIVALS[kind]}
        yield against(dataset, _fitted(dataset, kind), peers, step)


def on_two_cores() -> Iterator[Case]:
    for dataset in ("vehicle", "segment", "satimage"):
        two, one = (partial(AutoClassifier(n_jobs=n).fit, *real_set(dataset)) for n in (2, 1))
        two()
        yield Case(dataset, two, {"n_jobs=1": one})


def encodings() -> Iterator[Case]:
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    for n_rows in (500, 100_000):
        frame = table(n_rows, 20)  # Its target serves as a category.
        frame.loc[::7, "x0"] = np.nan
        is_number = make_column_selector(dtype_include="number")
        peer = make_column_transformer((numbers, is_number), remainder=levels)
        ours, theirs = (partial(each.fit_transform, frame) for each in (TableEncoder(), peer))
        assert ours().shape == theirs().shape
        yield Case(f"{n_rows:,} rows", ours, {"scikit-learn": theirs})


JOBS = [
    Job("auto", f"`{kind.__name__}`, {step}", ", ".join(rivals), partial(cases, kind, step))
    for kind, rivals in _RIVALS.items()
    for step in ("fit", "predict")
] + [
    Job("auto-cores", "`AutoClassifier(n_jobs=2)`, fit", "`n_jobs=1`", on_two_cores, "1.6x"),
    Job("encoder", "`TableEncoder.fit_transform`", "`ColumnTransformer`", encodings),
]
