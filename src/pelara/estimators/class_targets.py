"""Class targets: one label per row, or a set of candidates per row."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from pelara.arrays import Bools, Floats, Ints
from pelara.errors import InputError
from pelara.likelihoods.candidates import CandidateLikelihood
from pelara.likelihoods.classes import ClassLikelihood

_COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)


def read_classes(y: Any, n_rows: int) -> tuple[np.ndarray, Ints | Bools]:
    """Return the classes, and codes (n,) for labels or a mask (n, K) for candidate sets.

    Candidate sets are a sequence of sets of labels, or a boolean matrix with a column per class.
    """
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if issparse(y):
        raise InputError("y must be dense; convert it with y.toarray().")
    values = _as_array(y)
    if values.ndim and len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(values)}: inconsistent numbers.")
    classes: np.ndarray
    target: Ints | Bools
    if values.ndim == 2 and values.shape[1] > 1:
        classes, target = _from_matrix(values, getattr(y, "columns", None))
    elif values.dtype == object and any(issubclass(t, _COLLECTIONS) for t in _types(values)):
        classes, target = _from_sets(values.ravel())
    else:
        classes, target = _from_labels(values)
    if are_candidates(target) and not target.any(axis=1).all():
        raise InputError(f"y has no candidate class at row {np.argmin(target.any(axis=1))}.")
    return classes, target


def encode_classes(y: Any, n_rows: int) -> tuple[np.ndarray, Ints | Bools]:
    """Like `read_classes`, for a training target, which needs two classes."""
    classes, target = read_classes(y, n_rows)
    if len(classes) < 2:
        raise InputError(f"y holds only one class, {classes[0]}; at least two are needed.")
    return classes, target


def encode_labels(y: Any, n_rows: int) -> tuple[np.ndarray, Ints]:
    """Like `encode_classes`, for estimators that need the one true class of each row."""
    classes, codes = encode_classes(y, n_rows)
    if are_candidates(codes):
        raise InputError(
            "y should be a 1d array with one class per row. "
            "PlackettLuceClassifier and AutoClassifier learn from candidate sets."
        )
    return classes, codes.astype(np.intp, copy=False)


def are_candidates(target: Ints | Bools) -> bool:
    """Say whether a target from `read_classes` holds candidate sets, rather than classes."""
    return target.ndim == 2


def class_mask(target: Any, n_classes: int) -> Bools:
    """Return either kind of target as a mask, (n, K)."""
    return target if are_candidates(target) else target[:, None] == np.arange(n_classes)


def class_likelihood(
    target: Any, n_classes: int, weights: Floats | None = None
) -> ClassLikelihood | CandidateLikelihood:
    """Return the likelihood of a target from `encode_classes`."""
    if are_candidates(target):
        return CandidateLikelihood(target, weights)
    return ClassLikelihood(target, n_classes, weights)


def _as_array(y: Any) -> np.ndarray:
    if not isinstance(y, list | tuple):
        return np.asarray(y)
    if len({len(cell) if isinstance(cell, _COLLECTIONS) else None for cell in y}) > 1:
        return np.fromiter(y, object, len(y))
    values = np.asarray(y)
    # Among text, NumPy would turn NaN into the class "nan".
    mixed = values.dtype.kind == "U" and not all(isinstance(cell, str) for cell in y)
    return np.array(y, object) if mixed else values


def _from_labels(labels: np.ndarray) -> tuple[np.ndarray, Ints]:
    if labels.ndim != 1 or labels.dtype.kind == "c":
        labels = column_or_1d(labels, warn=True)
    if labels.dtype.kind in "fO":
        _refuse_gaps(labels)
    if labels.dtype == object:
        labels = _of_one_kind(labels)
    # scikit-learn's check of the target's type costs more than a small fit.
    whole = labels.dtype.kind == "f" and (labels == np.rint(labels)).all()
    is_text = labels.dtype == object and isinstance(labels[0], str)
    if not (whole or is_text or labels.dtype.kind in "biuUS"):
        check_classification_targets(labels)
    if labels.dtype.kind == "i" and labels.min() >= 0 and labels.max() < len(labels):
        present = np.bincount(labels) > 0  # Counting is several times faster than sorting.
        return present.nonzero()[0].astype(labels.dtype), (present.cumsum() - 1).take(labels)
    # Sorting text objects compares them in Python, so drop the repeats first.
    classes = np.array(sorted(set(labels)), object) if is_text else np.unique(labels)
    return classes, np.searchsorted(classes, labels)


def _refuse_gaps(labels: np.ndarray) -> None:
    gaps = pd.isna(labels) if labels.dtype == object else ~np.isfinite(labels)
    if gaps.any():
        row = np.argwhere(gaps)[0, 0]
        raise InputError(f"y contains NaN or infinity at row {row} ({labels[row]}).")


def _of_one_kind(labels: np.ndarray) -> np.ndarray:
    """Keep objects that are all text, and give the others their own type."""
    texts = {issubclass(kind, str) for kind in _types(labels)}
    if len(texts) > 1:
        text = next(label for label in labels if isinstance(label, str))
        other = next(label for label in labels if not isinstance(label, str))
        raise InputError(f"y mixes text with other classes, such as {text!r} and {other!r}.")
    return labels if True in texts else np.array(labels.tolist())


def _types(cells: np.ndarray) -> set[type]:
    return set(map(type, cells.flat))


def _from_matrix(mask: np.ndarray, names: Any) -> tuple[np.ndarray, Bools]:
    if mask.dtype.kind in "fO":
        _refuse_gaps(mask)
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise InputError(
            f"y has shape {mask.shape}, but should be a 1d array of classes. Give candidate sets "
            "as Python sets or as a boolean matrix, and give rankings to a ranker."
        )
    classes = np.arange(mask.shape[1]) if names is None else np.asarray(names)
    if len(set(classes)) < len(classes):
        raise InputError(f"y has two columns for one class: {classes.tolist()}.")
    order = np.argsort(classes)  # scikit-learn's metrics take sorted classes for granted.
    return classes[order], mask[:, order].astype(bool)


def _from_sets(cells: np.ndarray) -> tuple[np.ndarray, Bools]:
    _refuse_gaps(cells)
    sets = [cell if isinstance(cell, _COLLECTIONS) else (cell,) for cell in cells]
    classes, codes = _from_labels(_as_array([label for labels in sets for label in labels]))
    mask = np.zeros((len(sets), len(classes)), bool)
    mask[np.repeat(np.arange(len(sets)), [len(labels) for labels in sets]), codes] = True
    return classes, mask
