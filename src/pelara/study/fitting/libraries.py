"""Giving an estimator its threads, and the boosting libraries their data in the form they take."""

import inspect
import re
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse
from sklearn.utils.validation import has_fit_parameter

from pelara.arrays import Floats, Ints
from pelara.calibration.wrapped import takes_weights, weight_arguments
from pelara.errors import InputError
from pelara.study.config.building import estimators_within, library_of, parameters_of

_REFUSED_IN_NAMES = re.compile(r'[][{}<":,]')  # by LightGBM or by XGBoost


def prepare(estimator: Any, threads: int) -> Any:
    """Set what the user has left unset, and return the model to fit.

    The outermost estimator that can use the threads gets them. Left alone, a boosting library would
    take every core, and CatBoost's folds would all write into one folder.
    """
    for part in estimators_within(estimator):
        params, library = parameters_of(part), library_of(part)
        key = "thread_count" if library == "catboost" else "n_jobs"
        if key in params:
            if params[key] is None and (threads > 1 or library):
                part.set_params(**{key: threads})
            threads = 1
        if library == "catboost" and params["allow_writing_files"] is params["train_dir"] is None:
            part.set_params(allow_writing_files=False)
    is_booster = library_of(estimator) and hasattr(estimator, "predict_proba")
    return BoosterAdapter(estimator) if is_booster else estimator


def fit_arguments(model: Any, groups: Ints | None, weights: Floats | None) -> dict[str, Any]:
    """The rows' weights, and their groups for a `fit` that asks for them to make its own splits."""
    arguments: dict[str, Any] = {}
    if groups is not None and has_fit_parameter(model, "groups"):
        arguments["groups"] = groups.copy() if np.ptp(groups) else None  # One cannot be split.
    if weights is not None:
        if not (takes_weights(model) or _passes_keywords_on(model)):
            raise InputError("The data file weights its rows, and `fit` takes no sample_weight.")
        arguments |= weight_arguments(model, weights.copy())
    return arguments


def _passes_keywords_on(model: Any) -> bool:
    """scikit-learn's wrappers and ours do. Another's `**kwargs` may well swallow the weights."""
    is_trusted = model.fit.__module__.partition(".")[0] in ("sklearn", "pelara")
    return is_trusted and inspect.getfullargspec(inspect.unwrap(model.fit)).varkw is not None


class BoosterAdapter:
    """A classifier of CatBoost, LightGBM or XGBoost that takes any frame and any classes."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Ints, **params: Any) -> Self:
        library, categories = library_of(self.model), _categories(X)
        if categories and library == "xgboost":
            self.model.set_params(enable_categorical=True)
        if categories and library == "catboost" and "cat_features" not in self.model.get_params():
            self.model.set_params(cat_features=categories)
        # XGBoost refuses the gap that a class leaves when the training fold lacks it.
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.model.fit(self._frame(X), codes if library == "xgboost" else y, **params)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self.model.predict_proba(self._frame(X))

    def _frame(self, X: Any) -> Any:
        if not isinstance(X, pd.DataFrame):
            return csr_matrix(X) if issparse(X) else X  # CatBoost knows no sparse arrays
        X = X.copy(deep=False)
        if library_of(self.model) == "catboost":  # which takes no gap in a category
            for name in _categories(X):
                X[name] = X[name].cat.set_categories([*X[name].cat.categories, ""]).fillna("")
            return X
        for name in _categories(X):
            if X[name].cat.categories.empty:  # which XGBoost cannot encode
                X[name] = X[name].cat.add_categories([""])
        names = [_REFUSED_IN_NAMES.sub("_", name) for name in X.columns]
        if len({name.replace(" ", "_") for name in names}) < len(names):  # as LightGBM spells them
            names = [f"{name}_{index}" for index, name in enumerate(names)]
        return X.set_axis(names, axis=1)


def _categories(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []
