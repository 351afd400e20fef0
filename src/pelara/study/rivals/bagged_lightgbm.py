"""LightGBM as practitioners run it: the mean of five models, each stopped on its held-out fold."""

from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from pelara.arrays import Floats, Ints
from pelara.dealing import deal

N_FOLDS = 5
_LEARNING_RATE, _MOST_ROUNDS, _PATIENCE = 0.05, 2000, 50


def train(
    params: dict[str, Any], fitted: Any, held_out: Any, seed: Any, threads: Any, loss: Any = None
) -> lightgbm.Booster:
    """Boost until the loss of the held-out data stops falling."""
    shared = {"learning_rate": _LEARNING_RATE, "seed": seed, "num_threads": threads or 1}
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    params = params | shared | {"verbose": -1}
    return lightgbm.train(params, fitted, _MOST_ROUNDS, [held_out], feval=loss, callbacks=[stop])


def plainly_named(X: Any) -> Any:
    """LightGBM refuses many characters in the names of columns."""
    return X.set_axis(range(X.shape[1]), axis=1) if isinstance(X, pd.DataFrame) else X


class BaggedLightGBM(ClassifierMixin, BaseEstimator):
    def __init__(self, random_state: int | None = None, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Ints, sample_weight: Floats | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        params: dict[str, Any] = {"objective": "multiclass", "num_class": len(self.classes_)}
        params = {"objective": "binary"} if len(self.classes_) == 2 else params
        folds = deal(codes, N_FOLDS, np.random.default_rng(self.random_state))
        X, self.models_ = plainly_named(X), []
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        for fold in np.unique(folds):
            fitted, held_out = (
                lightgbm.Dataset(X[rows], codes[rows], weight=weights[rows])
                for rows in (folds != fold, folds == fold)
            )
            self.models_.append(train(params, fitted, held_out, self.random_state, self.n_jobs))
        return self

    def predict_proba(self, X: Any) -> Floats:
        X, threads = plainly_named(X), self.n_jobs or 1
        each: list[Any] = [model.predict(X, num_threads=threads) for model in self.models_]
        proba = np.mean(each, axis=0)
        return np.column_stack([1 - proba, proba]) if len(self.classes_) == 2 else proba
