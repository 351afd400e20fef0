"""Monotone maps from poor probabilities to better ones, one map for all labels.

Since each label passes through the same rising map before the row is normalised, no two labels
change places (Section 2.2 of Cheng and Hüllermeier 2012).
"""

from typing import NamedTuple

import numpy as np
from sklearn.isotonic import IsotonicRegression

from pelara.arrays import Bools, Floats, Ints
from pelara.likelihoods.softmax import softmax, softmax_and_normaliser
from pelara.nonlinear.blending import fit_sharpness

_SMALLEST = 1e-15  # What a probability of 0 is taken for. A smaller one would dominate the fit.
_TIE_BREAKER = 1e-6


class Choices(NamedTuple):
    """Held-out rows: predictions (n, K), the labels that may have won, and those that took part."""

    proba: Floats
    chosen: Bools
    offered: Bools
    weights: Floats


class TemperatureMap:
    """p^(1 / temperature), normalised, with the temperature of the highest likelihood."""

    def __init__(self, choices: Choices) -> None:
        loss = _ChoiceAmongOffered(choices.chosen, choices.offered, choices.weights)
        sharpness = fit_sharpness(_logarithm(choices.proba).T, loss)
        self.temperature = 1 / (sharpness.factor or 1.0)  # The factor of uniform rows is 0.

    def __call__(self, proba: Floats) -> Floats:
        powers = softmax(_logarithm(proba).T / self.temperature).T
        return _normalised(powers + _SMALLEST * (1 + proba))  # Above 0, and still in order.


class IsotonicMap:
    """The rising function that best predicts whether a label is chosen, normalised."""

    def __init__(self, choices: Choices) -> None:
        proba, chosen, offered, weights = choices
        proba = _normalised((proba + _SMALLEST) * offered)
        outcomes = _normalised(proba * chosen)
        cell_weights = np.broadcast_to(weights[:, None], proba.shape)[offered]
        # What never happened in the held-out rows is unlikely, and not impossible.
        floor = 1 / (cell_weights.sum() + 2)
        self.regression = IsotonicRegression(y_min=floor, y_max=1 - floor)
        cells = proba[offered]
        rising = cells.argsort()  # The regression's own sort is slow unless the cells are in order.
        self.regression.fit(cells[rising], outcomes[offered][rising], cell_weights[rising])

    def __call__(self, proba: Floats) -> Floats:
        levels = np.interp(proba, self.regression.X_thresholds_, self.regression.y_thresholds_)
        return _normalised(levels + _TIE_BREAKER * proba)  # Flat steps would tie the labels.


MAPS = {"isotonic": IsotonicMap, "temperature": TemperatureMap}


class _ChoiceAmongOffered:
    """loss = log sum over the offered labels of exp(s) - log sum over the chosen of exp(s)."""

    def __init__(self, chosen: Bools, offered: Bools, weights: Floats) -> None:
        self.chosen, self.offered, self.weights = chosen, offered, weights
        self.n_labels = chosen.shape[1]

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        proba, offered = softmax_and_normaliser(np.where(self.offered.T, scores, -np.inf))
        within, chosen = softmax_and_normaliser(np.where(self.chosen.T, scores, -np.inf))
        return self.weights * (offered - chosen), self.weights * (proba - within)

    def take(self, rows: Ints) -> "_ChoiceAmongOffered":
        return _ChoiceAmongOffered(self.chosen[rows], self.offered[rows], self.weights[rows])


def _logarithm(proba: Floats) -> Floats:
    return np.log(proba + _SMALLEST)


def _normalised(values: Floats) -> Floats:
    return values / np.einsum("ij->i", values)[:, None]  # Quicker than sum on short rows.
