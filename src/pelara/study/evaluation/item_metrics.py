"""Scores of a long table's probabilities of being first, as means over the cases.

Only rows with a position count, and their probabilities are scaled to a sum of 1. Items that tie
for first share the case, so a draw is half a win for each side. With `per_row`, a case's value
stands in one of its rows, and the others have NaN.
"""

from typing import Any

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.metrics.averaging import average
from pelara.metrics.probabilities import SMALLEST_PROBABILITY


def log_loss(positions: Floats, proba: Floats, cases: Ints, per_row: bool = False) -> Any:
    """Negative log probability of the first item."""
    truth, proba = _shares(positions, proba, cases)
    return _by_case(-truth * np.log(np.maximum(proba, SMALLEST_PROBABILITY)), cases, per_row)


def brier_score(positions: Floats, proba: Floats, cases: Ints, per_row: bool = False) -> Any:
    """Squared error summed over the items."""
    truth, proba = _shares(positions, proba, cases)
    return _by_case((truth - proba) ** 2, cases, per_row)


def accuracy(positions: Floats, proba: Floats, cases: Ints, per_row: bool = False) -> Any:
    """Share of the cases whose most probable item is first. Draws are left out."""
    truth, proba = _shares(positions, proba, cases)
    is_decided = np.bincount(cases, truth == 0)[cases] > 0
    hits = first_shares(-proba, cases) * (truth > 0)
    return _by_case(np.where(is_decided, hits, np.nan), cases, per_row)


def first_shares(positions: Floats, cases: Ints) -> Floats:
    """Each row's share of the first place in its case; NaN where it has no position."""
    is_first = positions == pd.Series(positions).groupby(cases).transform("min").to_numpy()
    shares = is_first / np.maximum(np.bincount(cases, is_first), 1)[cases]
    return np.where(np.isnan(positions), np.nan, shares)


def _shares(positions: Floats, proba: Floats, cases: Ints) -> tuple[Floats, Floats]:
    counts = ~np.isnan(positions)
    counts &= np.bincount(cases, counts)[cases] > 1
    proba = np.where(counts, np.maximum(proba, np.finfo(np.float64).tiny), np.nan)
    proba /= np.bincount(cases, np.nan_to_num(proba))[cases]
    return first_shares(np.where(counts, positions, np.nan), cases), proba


def _by_case(terms: Floats, cases: Ints, per_row: bool) -> Any:
    rows = np.flatnonzero(~np.isnan(terms))
    known, first = np.unique(cases[rows], return_index=True)
    values = np.full(len(terms), np.nan)
    values[rows[first]] = np.bincount(cases[rows], terms[rows])[known]
    return average(values, None, per_row)
