"""Checks of features and weights, with errors that name the place.

scikit-learn's `validate_data` costs more than a small fit, so plain float arrays skip it.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from pelara.arrays import Features, Floats
from pelara.errors import InputError
from pelara.metrics.averaging import as_weights

_FLOAT_TYPES = (np.float64, np.float32)


def fit_features(estimator: BaseEstimator, X: Any, sparse: bool = False) -> Features:
    """Return X as a finite float matrix, and record its width and names on the estimator."""
    if _is_plain(estimator, X):
        estimator.n_features_in_ = X.shape[1]
    else:
        X = _convert(estimator, X, sparse, reset=True)
    _require_finite(estimator, X)
    return X


def predict_features(estimator: BaseEstimator, X: Any, sparse: bool = False) -> Features:
    """Return X as a finite float matrix with the columns that the estimator was fitted on."""
    if not (_is_plain(estimator, X) and X.shape[1] == getattr(estimator, "n_features_in_", None)):
        check_is_fitted(estimator)
        X = _convert(estimator, X, sparse, reset=False)
    _require_finite(estimator, X)
    return X


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return the weights of training rows, of which at least one must count."""
    weights = as_weights(sample_weight, n_rows)
    if not weights.any():
        raise InputError("Every sample_weight is zero; at least one weight must be non-zero.")
    return weights


def _require_finite(estimator: BaseEstimator, X: Any) -> None:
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
    raise InputError(f"X contains {'NaN' if np.isnan(X[row, column]) else 'infinity'} at {place}.")


def _is_plain(estimator: BaseEstimator, X: Any) -> bool:
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size > 0
        and X.dtype in _FLOAT_TYPES
        and not hasattr(estimator, "feature_names_in_")
    )


def _convert(estimator: BaseEstimator, X: Any, sparse: bool, reset: bool) -> Features:
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr" if sparse else False,
        dtype=_FLOAT_TYPES,
        ensure_all_finite=False,
    )
    return csr_array(X) if issparse(X) else X
