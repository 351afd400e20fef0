"""The calibrating wrappers. Both sides wrap the same model, so the wrappers make the difference."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import KFold

from benchmarks.harness import Case, Job
from benchmarks.held_out import Fitted, Split, against
from benchmarks.inputs import dense, ranked
from pelara import (
    CalibratedClassifier,
    CalibratedRanker,
    PlackettLuceClassifier,
    PlackettLuceRanker,
    metrics,
)
from pelara.arrays import Floats

_SHAPE = (40_000, 20, 5)


class IsotonicRanker:
    """A ranker with one isotonic map for the top label and one for the pairs."""

    def __init__(self, ranker: Any) -> None:
        self.ranker = ranker

    def fit(self, X: Floats, Y: Floats) -> Self:
        first, second = np.triu_indices(Y.shape[1], 1)
        tops, pairs = np.empty(Y.shape), np.empty((len(Y), len(first)))
        for training, held_out in KFold(5).split(X):
            model = clone(self.ranker).fit(X[training], Y[training])
            tops[held_out] = model.predict_proba(X[held_out])
            pairs[held_out] = model.predict_pairwise(X[held_out])[:, first, second]
        isotonic = partial(IsotonicRegression, out_of_bounds="clip")
        self.top_map = isotonic().fit(tops.ravel(), (Y == 1).ravel())
        self.pair_map = isotonic().fit(pairs.ravel(), (Y[:, first] < Y[:, second]).ravel())
        self.model = clone(self.ranker).fit(X, Y)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        proba = self.top_map.predict(self.model.predict_proba(X).ravel()).reshape(len(X), -1)
        return proba / proba.sum(axis=1, keepdims=True)

    def predict_pairwise(self, X: Floats) -> Floats:
        raw = self.model.predict_pairwise(X)
        return self.pair_map.predict(raw.ravel()).reshape(raw.shape)


def classifiers() -> Iterator[Case]:
    split, base = Split.of(*dense(*_SHAPE), test_size=0.5), PlackettLuceClassifier(C=1)
    for method in "isotonic", "temperature":
        ours = Fitted.on(split, CalibratedClassifier(base, method=method))
        peer = Fitted.on(split, CalibratedClassifierCV(base, method=method, ensemble=False))
        for step in "fit", "predict":
            yield against(f"{method}, {step}", ours, {"scikit-learn": peer}, step)


def rankers() -> Iterator[Case]:
    X, X_test, Y, Y_test = Split.of(*ranked(*_SHAPE), test_size=0.5)
    base = PlackettLuceRanker(C=1)
    models = CalibratedRanker(base).fit(X, Y), IsotonicRanker(base).fit(X, Y)
    loss, peer_loss = (metrics.top_label_brier(Y_test, m.predict_proba(X_test)) for m in models)
    for step, arguments in (
        ("fit", (X, Y)),
        ("predict_proba", (X_test,)),
        ("predict_pairwise", (X_test,)),
    ):
        ours, peer = (partial(getattr(model, step), *arguments) for model in models)
        yield Case(step, ours, {"scikit-learn": peer}, loss_ratio=loss / peer_loss)


JOBS = [
    Job(
        "calibration",
        "`CalibratedClassifier`",
        "`CalibratedClassifierCV`",
        classifiers,
        itemised=True,
    ),
    Job(
        "calibration",
        "`CalibratedRanker`",
        "`IsotonicRegression` on held-out folds",
        rankers,
        itemised=True,
    ),
]
