"""Monotone maps from poor probabilities to better ones, one map for all labels.

Since each label passes through the same rising map before the row is normalised, no two labels
change places (Section 2.2 of Cheng and Hüllermeier 2012).
"""

from typing import NamedTuple

import numpy as np
from sklearn.isotonic import IsotonicRegression

from pelara.arrays import Bools, Floats
from pelara.calibration.sharpness import fit_sharpness, trust
from pelara.likelihoods.softmax import softmax, softmax_and_normaliser

_SMALLEST = 1e-15  # What a probability of 0 is taken for. A smaller one would dominate the fit.
_TIE_BREAKER = 1e-6
# The isotonic map has many degrees of freedom. With this many observations it gets half the say,
# and the temperature, which a sample of the rows settles, the other half.
_ROWS_FOR_HALF, _ROWS_FOR_TEMPERATURE = 100, 1000


class Choices(NamedTuple):
    """Held-out rows: predictions (n, K), the labels that may have won, those that took part, and
    the number of observations that each row is worth."""

    proba: Floats
    chosen: Bools
    offered: Bools
    weights: Floats

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        """loss = log sum over the offered labels of exp(s) - log sum over the chosen of exp(s)."""
        proba, offered = softmax_and_normaliser(np.where(self.offered.T, scores, -np.inf))
        within, chosen = softmax_and_normaliser(np.where(self.chosen.T, scores, -np.inf))
        return self.weights * (offered - chosen), self.weights * (proba - within)


class TemperatureMap:
    """p^(1 / temperature), normalised, with the temperature of the highest likelihood.

    A temperature below 1 makes the model bolder, and is followed only as far as the evidence goes.
    """

    def __init__(self, choices: Choices) -> None:
        scores = logarithm(choices.proba).T
        factor = fit_sharpness(scores, choices).factor or 1.0  # That of uniform rows is 0.
        if factor > 1:
            before, after = (choices.evaluate(each * scores)[0].sum() for each in (1, factor))
            factor **= trust(before - after)
        self.temperature = 1 / factor

    def __call__(self, proba: Floats) -> Floats:
        powers = softmax(logarithm(proba).T / self.temperature).T
        return normalised(powers + _SMALLEST * (1 + proba))  # Above 0, and still in order.


class IsotonicMap:
    """The rising function that best predicts whether a label is chosen, normalised."""

    def __init__(self, choices: Choices) -> None:
        proba, chosen, offered, weights = choices
        proba = normalised((proba + _SMALLEST) * offered)
        step = len(proba) // _ROWS_FOR_TEMPERATURE + 1
        sample = Choices._make(each[::step] for each in choices)
        tempered = normalised(proba ** (1 / TemperatureMap(sample).temperature) + 1e-300)
        share = weights.sum() / (weights.sum() + _ROWS_FOR_HALF)
        outcomes = share * normalised(proba * chosen) + (1 - share) * tempered
        cell_weights = np.broadcast_to(weights[:, None], proba.shape)[offered]
        # What never happened in the held-out rows is unlikely, and not impossible.
        floor = 1 / (cell_weights.sum() + 2)
        self.regression = IsotonicRegression(y_min=floor, y_max=1 - floor)
        cells = proba[offered]
        rising = cells.argsort()  # The regression's own sort is slow unless the cells are in order.
        self.regression.fit(cells[rising], outcomes[offered][rising], cell_weights[rising])

    def __call__(self, proba: Floats) -> Floats:
        levels = np.interp(proba, self.regression.X_thresholds_, self.regression.y_thresholds_)
        return normalised(levels + _TIE_BREAKER * proba)  # Flat steps would tie the labels.


MAPS = {"isotonic": IsotonicMap, "temperature": TemperatureMap}


def logarithm(proba: Floats) -> Floats:
    return np.log(proba + _SMALLEST)


def normalised(values: Floats) -> Floats:
    return values / np.einsum("ij->i", values, dtype=float)[:, None]  # sum is slow on short rows.
