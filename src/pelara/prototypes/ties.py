"""Ties in center rankings, so that a prototype orders no labels that its rows leave tied."""

import numpy as np

from pelara.arrays import Floats
from pelara.distributions.consensus import label_pairs, pair_signs
from pelara.prototypes.mixture import responsibilities
from pelara.prototypes.model import Examples, Prototypes

_MOST_ROWS, _MOST_CELLS = 2**14, 2**24  # The cells are rows times labels squared.
_LEAD_PER_TIE = 0.5  # A label stays ahead of the next if it leads by so many rows for each tie.


def tied_rankings(model: Prototypes, rows: Examples, rng: np.random.Generator) -> Floats:
    """Return the (M, K) center rankings, tying successive labels that their rows mostly tie."""
    n_rows, n_labels = rows.positions.shape
    rows = rows.take(rng.permutation(n_rows)[: min(_MOST_ROWS, _MOST_CELLS // n_labels**2 + 1)])
    (first, second), signs = label_pairs(n_labels), pair_signs(rows.positions)
    ties = rows.positions[:, first] == rows.positions[:, second]
    if not ties.any():
        return model.rankings
    agreement = pair_signs(model.rankings) @ signs.T
    shares = responsibilities(model.assignments(rows.features), agreement, model.theta)
    shares *= rows.weights
    are_tied = np.abs(shares @ signs) < _LEAD_PER_TIE * (shares @ ties)
    tied = np.zeros((len(shares), n_labels, n_labels), bool)
    tied[:, first, second] = tied[:, second, first] = are_tied
    order = model.rankings.argsort(axis=1)
    is_step = ~tied[np.arange(len(order))[:, None], np.roll(order, 1, axis=1), order]
    is_step[:, 0] = True
    return np.take_along_axis(is_step.cumsum(axis=1, dtype=float), order.argsort(axis=1), axis=1)
