"""Decisions from probabilities (Section 1 of Cheng and Hüllermeier 2012)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pelara.arrays import Floats, Ints
from pelara.distributions.consensus import consensus
from pelara.errors import InputError

_ROUNDING = 1e-4


def expected_costs(proba: ArrayLike, costs: ArrayLike) -> Floats:
    """Return [row, a] = sum over k of proba[row, k] costs[k, a].

    `costs[k, a]` is the cost of action a when the class is k, with the classes in the order of
    the columns of `proba`. There may be more actions than classes, such as asking a person.
    """
    proba, costs = np.asarray(proba, np.float64), np.asarray(costs, np.float64)
    if proba.ndim != 2:
        raise InputError(f"proba must have shape (rows, classes), not {proba.shape}.")
    _require((proba >= 0) & _is_one(proba.sum(axis=1, keepdims=True)), "proba", "sum to 1")
    if costs.ndim != 2 or len(costs) != proba.shape[1] or not costs.size:
        raise InputError(
            f"costs has shape {costs.shape}, but needs a row for each of the {proba.shape[1]} "
            "classes and a column for each action."
        )
    if not np.isfinite(costs).all():
        raise InputError(f"costs is not finite in row {np.argwhere(~np.isfinite(costs))[0, 0]}.")
    return proba @ costs


def bayes_decision(proba: ArrayLike, costs: ArrayLike) -> Ints:
    """Return for each row the column of `costs` with the least expected cost; the first if tied."""
    return expected_costs(proba, costs).argmin(axis=1)


def rank_with_ties(pairwise: ArrayLike, confidence: float = 0.75) -> Floats:
    """Return positions in which uncertain neighbours are tied.

    `pairwise[row, i, j]` is the probability that label i precedes j, as from `predict_pairwise`.
    The consensus ranking is cut only where every label above the cut precedes every label below
    it with at least this confidence.
    """
    pairwise = np.asarray(pairwise, np.float64)
    if pairwise.ndim != 3 or pairwise.shape[1] != pairwise.shape[2]:
        raise InputError(f"pairwise must have shape (rows, labels, labels), not {pairwise.shape}.")
    if not 0.5 <= confidence <= 1:
        raise InputError(f"confidence must be between 0.5 and 1, not {confidence!r}.")
    n_rows, n_labels = pairwise.shape[:2]
    first, second = np.triu_indices(n_labels, 1)
    ahead, behind = pairwise[:, first, second], pairwise[:, second, first]
    is_sound = (ahead >= 0) & (behind >= 0) & _is_one(ahead + behind)
    _require(is_sound, "pairwise", "sum to 1 for [i, j] and [j, i]")

    places = consensus(ahead - behind, n_labels).astype(np.intp) - 1
    order = places.argsort(axis=1)
    in_order = pairwise[np.arange(n_rows)[:, None, None], order[:, :, None], order[:, None, :]]
    # A doubtful pair joins all the places from its first to its last.
    is_doubtful = np.triu(in_order < confidence, 1)
    reach = np.maximum.accumulate((is_doubtful * np.arange(n_labels)).max(axis=2), axis=1)
    is_cut_after = reach <= np.arange(n_labels)
    groups = 1.0 + is_cut_after.cumsum(axis=1) - is_cut_after
    return np.take_along_axis(groups, places, axis=1)


def _is_one(totals: Floats) -> Any:
    return np.abs(totals - 1) <= _ROUNDING


def _require(is_sound: Any, name: str, rule: str) -> None:
    if not is_sound.all():
        row = np.argmin(is_sound.all(axis=1))
        raise InputError(f"Row {row} of {name} must hold probabilities that {rule}.")
