"""Methods for any long table. X starts with the columns `case` and `item`; y holds positions."""

from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from pelara.arrays import Floats, Ints
from pelara.dealing import deal
from pelara.estimators.items import ItemRanker
from pelara.study.evaluation.item_metrics import first_shares
from pelara.study.rivals.bagged_lightgbm import N_FOLDS, plainly_named, train

_MOST_ITEM_COEFFICIENTS = 2000


class ItemPlackettLuce(BaseEstimator):
    """An `ItemRanker` that gives each feature of a whole case a coefficient for each item.

    Where that would make more than 2,000 coefficients, such features are left out.
    """

    def __init__(self, C: float | str = "auto") -> None:
        self.C = C

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        features = X.iloc[:, 2:][~np.isnan(y)]
        by_case = features.groupby(X["case"])
        varies = (by_case.max() > by_case.min()).any()
        of_cases = features.columns[~varies & (features.max() > features.min())].tolist()
        if len(of_cases) * X["item"].nunique() > _MOST_ITEM_COEFFICIENTS:
            of_cases = []
        used = ["case", "item", *features.columns[varies], *of_cases]
        self.model_ = ItemRanker(per_item=of_cases, C=self.C).fit(X[used], y)
        return self

    def predict_proba(self, X: pd.DataFrame) -> Floats:
        return self.model_.predict_proba(X)


class ItemBoosting(BaseEstimator):
    """Boosted trees that score each row, under the log loss of each case's first item.

    They see the item, the features, and how far each number lies from its case's mean. The scores
    of five models are averaged, each stopped on its held-out cases.
    """

    def __init__(self, random_state: int | None = None, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        table, cases = _table(X)[~np.isnan(y)], X["case"].to_numpy()[~np.isnan(y)]
        shares = first_shares(y[~np.isnan(y)], cases)
        rng = np.random.default_rng(self.random_state)
        folds = deal(np.zeros(len(cases), np.intp), N_FOLDS, rng, cases)
        self.models_ = [self._boost(table, shares, cases, folds == f) for f in np.unique(folds)]
        return self

    def predict_proba(self, X: pd.DataFrame) -> Floats:
        table, threads = _table(X), self.n_jobs or 1
        each: list[Any] = [model.predict(table, num_threads=threads) for model in self.models_]
        return _softmax(np.mean(each, axis=0), X["case"].to_numpy())

    def _boost(self, table: pd.DataFrame, shares: Floats, cases: Ints, held: np.ndarray) -> Any:
        parts = [(shares[rows], cases[rows]) for rows in (~held, held)]

        def derivatives(scores: Floats, _: Any) -> tuple[Floats, Floats]:
            proba = _softmax(scores, parts[0][1])
            return proba - parts[0][0], proba * (1 - proba)

        def loss(scores: Floats, _: Any) -> tuple[str, float, bool]:
            return "log_loss", -float(parts[1][0] @ np.log(_softmax(scores, parts[1][1]))), False

        # Without the filter, a table too small for any split gives equal scores and no error.
        params = {"objective": derivatives, "metric": "None", "feature_pre_filter": False}
        fitted, held_out = (lightgbm.Dataset(table[rows], shares[rows]) for rows in (~held, held))
        return train(params, fitted, held_out, self.random_state, self.n_jobs, loss)


def _table(X: pd.DataFrame) -> pd.DataFrame:
    numbers = X.iloc[:, 2:].select_dtypes("number")
    gaps = numbers - numbers.groupby(X["case"]).transform("mean")
    return plainly_named(pd.concat([X.iloc[:, 1:], gaps], axis=1))


def _softmax(scores: Floats, cases: Ints) -> Floats:
    skills = np.exp(np.clip(scores, -300, 300))
    return skills / np.bincount(cases, skills)[cases]
