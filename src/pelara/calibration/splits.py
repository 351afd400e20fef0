"""The folds on which a calibration is learned, with copies and weights taken at their worth."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.model_selection import check_cv
from sklearn.utils import column_or_1d

from pelara.arrays import Features, Floats, Ints
from pelara.dealing import deal
from pelara.errors import InputError
from pelara.evidence import weigh_evidence
from pelara.rankings.labels import as_pandas


class CalibrationSplit(NamedTuple):
    """Training rows with their given weights, and held-out rows with their worth as evidence."""

    training: Ints
    weights: Floats
    held_out: Ints
    worth: Floats


def calibration_splits(
    cv: Any, X: Any, target: np.ndarray, strata: Ints, weights: Floats, groups: Any
) -> Iterator[CalibrationSplit]:
    """Yield the splits of `cv`, a number of folds or scikit-learn's, without rows of weight 0."""
    evidence = weigh_evidence(_as_numbers(X), target, weights)
    if groups is not None and len(groups) != len(weights):
        raise InputError(f"groups has {len(groups)} entries, but X has {len(weights)} rows.")
    if isinstance(cv, Integral | None):
        rows, _, together = evidence.for_folds()
        if groups is not None:
            rows, together = np.arange(len(weights)), _codes(column_or_1d(np.asarray(groups)))
            if np.ptp(together[weights > 0]) == 0:
                raise InputError("groups holds only one group, so no row can be held out.")
        rows, together = rows[weights[rows] > 0], together[weights[rows] > 0]
        rng = np.random.default_rng(0)
        part = deal(even_pieces(strata[rows], rows), int(cv or 5), rng, together)
        sides = [(rows[part != k], rows[part == k]) for k in np.unique(part)]
    else:
        rows = np.arange(len(weights))
        splits = check_cv(cv, strata, classifier=True).split(X, strata, groups)
        sides = [(rows[training], rows[held_out]) for training, held_out in splits]
        if not sides:
            raise InputError("cv holds no split. A generator serves only once: pass a list.")
    # A row that counts many observations stands in several folds, with a share of its weight.
    pieces = np.maximum(np.bincount(rows, minlength=len(weights)), 1)
    for side in sides:
        shares = [np.bincount(own, minlength=len(weights)) / pieces for own in side]
        given, worth = shares[0] * weights, shares[1] * evidence.weights
        if given.any() and worth.any():
            training, held_out = np.flatnonzero(given), np.flatnonzero(worth)
            yield CalibrationSplit(training, given[training], held_out, worth[held_out])


def even_pieces(strata: Ints, rows: Ints) -> Ints:
    """Give a row that is cut into pieces a stratum of its own, so that each fold gets its share."""
    return np.where(np.bincount(rows)[rows] > 1, strata.max() + 1 + rows, strata)


def _as_numbers(X: Any) -> Features:
    """Return numbers that are equal where the cells are. Only the estimator knows more."""
    if issparse(X):
        return X.tocsr()
    cells = np.asarray(as_pandas(X), None if hasattr(X, "shape") else object)
    cells = cells.reshape(len(cells), -1)
    return cells if cells.dtype.kind in "biuf" else np.column_stack([_codes(c) for c in cells.T])


def _codes(values: np.ndarray) -> Ints:
    try:
        return pd.factorize(values, use_na_sentinel=False)[0]
    except TypeError:  # Lists or dicts, as vectorisers take them.
        return pd.factorize(np.array(list(map(repr, values)), object))[0]
