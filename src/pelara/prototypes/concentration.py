"""Estimating theta from models, each with rows of its own: best those that it has not seen."""

import numpy as np

from pelara.distributions.consensus import pair_signs
from pelara.distributions.mallows import theta_for_tau, top_label_probabilities
from pelara.metrics.averaging import assured_gain
from pelara.prototypes.mixture import responsibilities
from pelara.prototypes.model import Examples, Prototypes

_EM_STEPS = 10
_SHARP_THETAS, _LEAST_TOP = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0), 1e-30
_LEAST_TAU = 0.01  # At 0 all rankings would be equally probable, and the centers would say nothing.


def choose_theta(models: list[Prototypes], parts: list[Examples]) -> tuple[float, float]:
    """Return the likeliest theta, or a larger one that predicts the top label clearly better.

    Where the first place is certain and the others are noise, one theta cannot serve both.
    The second value is the top label's log loss.
    """
    likeliest = likeliest_theta(models, parts, 1)
    thetas, losses = [likeliest, *(theta for theta in _SHARP_THETAS if theta > likeliest)], []
    for model, rows in zip(models, parts, strict=True):
        is_first, is_observed = rows.positions == 1, ~np.isnan(rows.positions)
        shares = model.assignments(rows.features).T
        tops = np.array([shares @ top_label_probabilities(model.rankings, each) for each in thetas])
        tops = (tops + _LEAST_TOP) / (tops * is_observed + _LEAST_TOP).sum(axis=2, keepdims=True)
        losses.append(-(is_first * np.log(tops)).sum(axis=2))
    by_row, weights = np.hstack(losses), np.concatenate([part.weights for part in parts])
    gains = by_row[0] - by_row
    is_clear = assured_gain(gains, weights, n_errors=1) > 0
    best = (is_clear * (gains @ weights)).argmax()
    return thetas[best], by_row[best] @ weights


def likeliest_theta(models: list[Prototypes], parts: list[Examples], n_imagined: int) -> float:
    """Estimate theta by EM. Imagined random rankings keep it moderate where rows are few."""
    signs = [pair_signs(part.positions) for part in parts]
    folds = [
        (model.assignments(part.features), pair_signs(model.rankings) @ own.T)
        for model, part, own in zip(models, parts, signs, strict=True)
    ]
    weights, theta = np.concatenate([part.weights for part in parts]), models[0].theta
    ordered = max(np.average(np.abs(np.vstack(signs)).sum(axis=1), weights=weights), 1)
    for _ in range(_EM_STEPS):
        agreed = [(responsibilities(*fold, theta) * fold[1]).sum(axis=0) for fold in folds]
        tau = weights @ np.concatenate(agreed) / (ordered * (weights.sum() + n_imagined))
        theta = float(theta_for_tau(max(tau, _LEAST_TAU), parts[0].positions.shape[1]))
    return theta
