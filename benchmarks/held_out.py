"""Models that differ from their peers, and so are compared by their test loss as well."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import train_test_split

from benchmarks.harness import Call, Case
from pelara import metrics
from pelara.arrays import Features


class Split(NamedTuple):
    X_train: Features
    X_test: Features
    y_train: np.ndarray
    y_test: np.ndarray

    @classmethod
    def of(cls, X: Features, y: np.ndarray, test_size: float) -> Self:
        return cls(*train_test_split(X, y, test_size=test_size, random_state=0))

    def loss(self, predicted: np.ndarray) -> float:
        """The Brier score, or the discordant pairs plus one, since there may be none."""
        if self.y_test.ndim == 1:
            return metrics.brier_score(self.y_test, predicted)
        return len(predicted) * metrics.kendall_distance(self.y_test, predicted) + 1


@dataclass
class Fitted:
    """A model's two calls on one split, and its test loss."""

    model: Any
    fit: Call
    predict: Call
    loss: float

    @classmethod
    def on(cls, split: Split, template: Any) -> Self:
        model = clone(template)
        fit = partial(model.fit, split.X_train, split.y_train)
        fit()
        method = model.predict_proba if is_classifier(model) else model.predict
        predict = partial(method, split.X_test)
        return cls(model, fit, predict, split.loss(predict()))

    def fit_and_predict(self) -> np.ndarray:
        self.fit()
        return self.predict()


def against(name: str, ours: Fitted, peers: dict[str, Fitted], step: str) -> Case:
    """Time one step against the peers that are as accurate, or else against the most accurate."""
    bar = max(ours.loss, min(peer.loss for peer in peers.values()))
    peers = {key: peer for key, peer in peers.items() if peer.loss <= bar}
    loss_ratio = ours.loss / min(peer.loss for peer in peers.values())
    return Case(
        name,
        getattr(ours, step),
        {key: getattr(peer, step) for key, peer in peers.items()},
        f"test loss {loss_ratio:.3f} times",
        loss_ratio,
        has_n_jobs=True,
    )
