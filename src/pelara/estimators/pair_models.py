"""One binary model per pair of labels: the part that pairwise classifier and ranker share."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.estimators.linear import LinearModel, by_blocks, weigh
from pelara.estimators.validation import check_weights, fit_features, predict_features
from pelara.likelihoods.binary import logistic
from pelara.solver.linear import RowGroup, binary_objective

MOST_LABELS = 300  # That is 44,850 models, and 9 million steps to couple one row.
_CALIBRATION_FOLDS = 5


class PairModels(LinearModel):
    """Logistic regressions in one batch, or a clone of `estimator` for each pair.

    Pairs i < j are in the order of `numpy.triu_indices`, and models predict that i wins.
    """

    estimator: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            theirs = get_tags(self.estimator).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = theirs.sparse, theirs.allow_nan
        return tags

    def _features(self, X: Any, fitting: bool) -> Any:
        if self.estimator is None:
            return (fit_features if fitting else predict_features)(self, X, sparse=True)
        if not fitting:
            check_is_fitted(self)
        # Values are the base estimator's business, and a pipeline may select columns by name.
        checked = validate_data(
            self, X, reset=fitting, accept_sparse="csr", dtype=None, ensure_all_finite=False
        )
        return X if hasattr(X, "columns") else checked

    def _refuse_too_many(self, n_labels: int) -> None:
        if n_labels > MOST_LABELS:
            raise InputError(
                f"{type(self).__name__} fits a model for each pair, and so takes at most "
                f"{MOST_LABELS} classes or labels, not {n_labels}. "
                "PlackettLuceClassifier and PlackettLuceRanker have no such limit."
            )

    def _score_names(self) -> list[str]:
        return [f"{one} against {other}" for one, other in combinations(super()._score_names(), 2)]

    def _unanimous_pairs(self, groups: list[RowGroup], weights: Floats) -> str | None:
        """Name the pairs whose rows are all on one side. Pairs of classes have none."""
        return None

    def _fit_pairs(
        self, X: Any, target: np.ndarray, sample_weight: Any, groups: list[RowGroup], n_pairs: int
    ) -> None:
        if self.estimator is None:
            weights, evidence = weigh(self.C, X, target, sample_weight)
            no_optimum = None if evidence else self._unanimous_pairs(groups, weights)
            self._solve(binary_objective(X, weights, groups, n_pairs), evidence, no_optimum)
            return
        weights = check_weights(sample_weight, X.shape[0])
        self.estimators_ = []
        for signs in _signs_by_pair(groups, n_pairs, len(weights)):
            rows = np.flatnonzero(signs * weights)
            extra = {} if sample_weight is None else {"sample_weight": weights[rows]}
            self.estimators_.append(self._fit_pair(X, rows, (signs[rows] > 0).astype(int), extra))

    def _fit_pair(self, X: Any, rows: Ints, wins: Ints, extra: dict[str, Floats]) -> Any:
        """Return a fitted model, or the constant probability of a pair with nothing to learn."""
        fewest = np.bincount(wins, minlength=2).min()
        if fewest == 0:
            return float(wins[0]) if len(wins) else 0.5
        model = clone(self.estimator)
        if not hasattr(model, "predict_proba") and fewest > 1:
            model = CalibratedClassifierCV(
                model, cv=min(fewest, _CALIBRATION_FOLDS), ensemble=False
            )
        return model.fit(_safe_indexing(X, rows), wins, **extra)

    def _by_blocks(self, predict: Callable[[Any], Floats], X: Any) -> Floats:
        X = self._features(X, fitting=False)
        if self.estimator is None:
            return by_blocks(predict, X, len(self.coef_))
        # Calls to other estimators cost too much for blocks that fit the cache.
        return by_blocks(predict, X, len(self.estimators_), cells=2**23)

    def _pair_probabilities(self, X: Any) -> Floats:
        """Return (pairs, n) for checked features."""
        if self.estimator is None:
            return logistic(self._scores(X))
        return np.array([_chance_of_winning(model, X) for model in self.estimators_], np.float64)


def _signs_by_pair(groups: list[RowGroup], n_pairs: int, n_rows: int) -> Iterator[Ints]:
    members: list[list[tuple[Ints | slice, Ints]]] = [[] for _ in range(n_pairs)]
    for rows, problems, signs in groups:
        for pair, sides in zip(problems, signs, strict=True):
            members[pair].append((rows, sides))
    for parts in members:
        signs = np.zeros(n_rows, np.int8)
        for rows, sides in parts:
            signs[rows] = sides
        yield signs


def _chance_of_winning(model: Any, X: Any) -> Floats:
    if isinstance(model, float):
        return np.full(X.shape[0], model)
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)
