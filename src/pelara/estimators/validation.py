"""Checks of features and weights, with errors that name the place.

Plainly valid input skips scikit-learn's `validate_data`. That makes the prediction of one row 8x
faster, and a fit of 100 rows 1.3x.
"""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from pelara.arrays import Features, Floats
from pelara.errors import InputError
from pelara.metrics.averaging import as_weights
from pelara.rankings.labels import as_pandas

_FLOAT_TYPES = (np.float64, np.float32)
_SMALL_FRAME = 2**20  # Cells.
_ENCODE = "Put pelara.TableEncoder() before it in a pipeline, or use AutoClassifier or AutoRanker."


def fit_features(estimator: BaseEstimator, X: Any, sparse: bool = False) -> Features:
    """Return X as a finite float matrix, and record its width and names on the estimator."""
    named = hasattr(X, "columns") or hasattr(estimator, "feature_names_in_")
    if named or (features := _plain_matrix(X, sparse)) is None:
        features = _convert(estimator, X, sparse, reset=True)
    estimator.n_features_in_ = features.shape[1]
    require_finite(estimator, features)
    return features


def predict_features(estimator: BaseEstimator, X: Any, sparse: bool = False) -> Features:
    """Return X as a finite float matrix with the columns that the estimator was fitted on."""
    features = matching_features(estimator, X, sparse)
    require_finite(estimator, features)
    return features


def matching_features(estimator: BaseEstimator, X: Any, sparse: bool) -> Features:
    """Like `predict_features`, but leave `require_finite` to the caller."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        features = _plain_matrix(X, sparse)
    else:
        features = _plain_matrix(X.to_numpy(), sparse) if _is_small_frame(X, names) else None
    if features is None or features.shape[1] != getattr(estimator, "n_features_in_", None):
        check_is_fitted(estimator)
        return _convert(estimator, X, sparse, reset=False)
    return features


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return the weights of training rows, of which at least one must count."""
    weights = as_weights(sample_weight, n_rows)
    if not weights.any():
        raise InputError("Every sample_weight is zero; at least one weight must be non-zero.")
    return weights


def require_finite(estimator: BaseEstimator, X: Any) -> None:
    values = X.data if issparse(X) else X.ravel(order="K")
    # One BLAS pass clears nearly every input; an overflow merely leads to the exact search.
    if np.isfinite(np.vdot(values, values)) or np.isfinite(values).all():
        return
    if issparse(X):
        entries = X.tocoo()
        first = np.argmin(np.isfinite(entries.data))
        row, column = entries.row[first], entries.col[first]
    else:
        row, column = np.argwhere(~np.isfinite(X))[0]
    names = getattr(estimator, "feature_names_in_", None)
    place = f"row {row}, column {column if names is None else repr(names[column])}"
    if np.isnan(X[row, column]):
        raise InputError(f"X contains NaN at {place}, but this estimator takes no gaps. {_ENCODE}")
    raise InputError(f"X contains infinity at {place}.")


def _is_small_frame(X: Any, columns: np.ndarray) -> bool:
    """A large DataFrame may have sparse columns, which must not be expanded."""
    is_frame = hasattr(X, "iloc") and X.ndim == 2
    return is_frame and X.size <= _SMALL_FRAME and np.array_equal(X.columns, columns)


def _plain_matrix(X: Any, sparse: bool) -> Features | None:
    """Return a list, array or CSR matrix of real numbers as floats, and None for all else."""
    if type(X) is list:
        X = np.asarray(X)
    elif sparse and issparse(X) and X.format == "csr":
        X = X if isinstance(X, csr_array) else csr_array(X)
    elif type(X) is not np.ndarray:
        return None
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        return None
    return X if X.dtype in _FLOAT_TYPES else X.astype(np.float64)


def _convert(estimator: BaseEstimator, X: Any, sparse: bool, reset: bool) -> Features:
    X = as_pandas(X)
    try:
        X = validate_data(
            estimator,
            X,
            reset=reset,
            accept_sparse="csr" if sparse else False,
            dtype=_FLOAT_TYPES,
            ensure_all_finite=False,
        )
    except (TypeError, ValueError):
        _refuse_text(X)
        raise
    return csr_array(X) if issparse(X) else X


def _refuse_text(X: Any) -> None:
    if issparse(X) or np.asarray(X, object).ndim != 2:
        return
    for name, column in pd.DataFrame(X).select_dtypes(exclude=["number", "bool"]).items():
        cells = column.dropna().astype(object)
        for cell in cells[pd.to_numeric(cells.astype(str), errors="coerce").isna()][:1]:
            if isinstance(cell, str | date):
                raise InputError(
                    f"Column {name!r} of X holds {str(cell)!r}, but this estimator takes only "
                    f"numbers. {_ENCODE}"
                ) from None
