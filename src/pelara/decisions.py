"""Decisions from probabilities (Section 1 of Cheng and Hüllermeier 2012)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.distributions.consensus import consensus
from pelara.errors import InputError
from pelara.metrics.probabilities import check_probabilities
from pelara.rankings.labels import by_name

_ROUNDING = 1e-4


def expected_costs(proba: ArrayLike, costs: ArrayLike) -> Floats:
    """Return the (n, A) costs of A actions that are expected under (n, K) class probabilities.

    `costs`, (K, A), has a row for each class and a column for each action. Its rows follow the
    columns of `proba`, unless both are frames that name the same classes. There may be more
    actions than classes, such as asking a person.

    >>> expected_costs([[0.75, 0.25]], [[0, 1], [10, 0]])
    array([[2.5 , 0.75]])
    """
    if isinstance(costs, pd.DataFrame):
        proba = by_name(proba, costs.index)
    proba, costs = check_probabilities(proba), np.asarray(costs, np.float64)
    if costs.ndim != 2 or len(costs) != proba.shape[1] or not costs.size:
        raise InputError(
            f"costs has shape {costs.shape}, but needs a row for each of the {proba.shape[1]} "
            "classes and a column for each action."
        )
    if not np.isfinite(costs).all():
        raise InputError(f"costs is not finite in row {np.argwhere(~np.isfinite(costs))[0, 0]}.")
    return proba @ costs


def bayes_decision(proba: ArrayLike, costs: ArrayLike) -> Ints:
    """For (n, K) `proba`, return the (n,) first columns of (K, A) `costs` of least expected cost.

    >>> bayes_decision([[0.75, 0.25]], [[0, 1], [10, 0]])
    array([1])
    """
    return expected_costs(proba, costs).argmin(axis=1)


def rank_with_ties(pairwise: ArrayLike, confidence: float = 0.75) -> Floats:
    """Return (n, K) positions in which uncertain neighbours are tied.

    `pairwise`, (n, K, K), is the probability that label i precedes j, as from `predict_pairwise`.
    The consensus ranking is cut only where every label above the cut precedes every label below
    it with at least this `confidence`.

    >>> rank_with_ties([[[0.5, 0.9, 0.9], [0.1, 0.5, 0.6], [0.1, 0.4, 0.5]]])
    array([[1., 2., 2.]])
    """
    pairwise = np.asarray(pairwise, np.float64, order="C")
    if pairwise.ndim != 3 or pairwise.shape[1] != pairwise.shape[2]:
        raise InputError(f"pairwise must have shape (rows, labels, labels), not {pairwise.shape}.")
    if not 0.5 <= confidence <= 1:
        raise InputError(f"confidence must be between 0.5 and 1, not {confidence!r}.")
    n_rows, n_labels = pairwise.shape[:2]
    margins = np.empty((n_rows, n_labels * (n_labels - 1) // 2), np.float32)
    if (row := _fill_margins(pairwise, margins)) >= 0:
        raise InputError(
            f"Row {row} of pairwise must hold probabilities that sum to 1 for [i, j] and [j, i]."
        )
    positions = consensus(margins, n_labels)
    _tie_doubtful(pairwise, float(confidence), positions)
    return positions


@kernel
def _fill_margins(pairwise: Floats, margins: Floats) -> int:
    """Fill in each pair's margin. Return the first row that holds no probabilities, or -1.

    `rank_with_ties` is 1.4x faster by it than by NumPy.
    """
    for row in range(len(pairwise)):
        pair = 0
        for i in range(pairwise.shape[1]):
            for j in range(i + 1, pairwise.shape[1]):
                ahead, behind = pairwise[row, i, j], pairwise[row, j, i]
                if not (ahead >= 0 and behind >= 0 and abs(ahead + behind - 1) <= _ROUNDING):
                    return row
                margins[row, pair] = ahead - behind
                pair += 1
    return -1


@kernel
def _tie_doubtful(pairwise: Floats, confidence: float, positions: Floats) -> None:
    """Renumber complete rankings so that a doubtful pair joins all the places that it spans.

    `rank_with_ties` gains 1.6x to 2x on NumPy by it up to 5 labels, 1.1x at 10 and 0.7x at 26.
    """
    n_rows, n_labels = positions.shape
    order = np.empty(n_labels, np.intp)
    for row in range(n_rows):
        for label in range(n_labels):
            order[int(positions[row, label]) - 1] = label
        group, group_end = 0, -1
        for place in range(n_labels):
            if place > group_end:
                group, group_end = group + 1, place
            positions[row, order[place]] = group
            for later in range(group_end + 1, n_labels):
                if pairwise[row, order[place], order[later]] < confidence:
                    group_end = later
