"""Choosing the number of prototypes, the length of refinement and the widths on held-out rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from pelara.distributions.consensus import pair_signs
from pelara.distributions.mallows import theta_for_tau
from pelara.distributions.mallows_mixture import responsibilities
from pelara.prototypes.model import FreeWidths, Prototypes, Rows

_ROWS_PER_HELD_OUT_ROW = 4
_MAX_HELD_OUT = 1500
_MAX_HELD_OUT_CELLS, _MIN_HELD_OUT = 2**22, 8  # Rows times labels squared, beyond the minimum.
_MIN_ROWS = 12  # With fewer, nothing is held out.
_SHARPENINGS = (1, 0.7, 1.4, 0.5, 2, 0.35, 3)
_THETA_STEPS = 10

Trainer = Callable[[Rows, int, bool], Iterator[Prototypes]]


class _Trial(NamedTuple):
    error: float
    size: int
    checkpoint: int
    sharpening: float
    model: Prototypes


def select(
    train: Trainer,
    rows: Rows,
    sizes: list[int],
    rng: np.random.Generator,
    free: FreeWidths,
) -> Prototypes:
    """Try the falling `sizes` while they improve, then train the best choice on all rows.

    `train(rows, size, final)` yields ever more refined models, and may hurry unless `final`.
    """
    n_rows, n_labels = rows.positions.shape
    if n_rows < _MIN_ROWS:
        return list(train(rows, sizes[0], True))[-1]
    affordable = _MIN_HELD_OUT + _MAX_HELD_OUT_CELLS // n_labels**2
    n_held_out = min(n_rows // _ROWS_PER_HELD_OUT_ROW, _MAX_HELD_OUT, affordable)
    held_out, rest = map(rows.take, np.split(rng.permutation(n_rows), [n_held_out]))
    sharpenings = _SHARPENINGS if free.precision else (1,)

    best = _best_trial(train(rest, sizes[0], False), sizes[0], sharpenings, held_out)
    for size in sizes[1:]:
        trial = _best_trial(train(rest, size, False), size, sharpenings, held_out)
        if trial.error > best.error:
            break
        best = trial
    model = next(islice(train(rows, best.size, True), best.checkpoint, None))
    model = _sharpened(model, best.sharpening)
    return replace(model, theta=_held_out_theta(best.model, held_out)) if free.theta else model


def _best_trial(
    models: Iterator[Prototypes], size: int, sharpenings: tuple[float, ...], rows: Rows
) -> _Trial:
    """Judge by the squared error of the centers' weighted vote on each pair, a smooth tau."""
    signs = pair_signs(rows.positions)
    trials = []
    for checkpoint, refined in enumerate(models):
        center_signs = pair_signs(refined.rankings)
        for sharpening in sharpenings:
            model = _sharpened(refined, sharpening)
            misses = 1 - (model.assignments(rows.features).T @ center_signs) * signs
            # A pair in unknown order adds the same 1 to every trial.
            error = float(rows.weights @ np.einsum("ij,ij->i", misses, misses, dtype=np.float64))
            trials.append(_Trial(error, size, checkpoint, sharpening, model))
    return min(trials, key=lambda trial: trial.error)


def _sharpened(model: Prototypes, power: float) -> Prototypes:
    """Raise the numerators of Eq. 5 to a power, which moves no border between prototypes."""
    return replace(model, precision=model.precision * power, log_priors=model.log_priors * power)


def _held_out_theta(model: Prototypes, rows: Rows) -> float:
    """Estimate theta by EM. Training rows would overstate it, since the centers fit them."""
    signs = pair_signs(rows.positions)
    assigned, agreement = model.assignments(rows.features), pair_signs(model.rankings) @ signs.T
    # An imagined random pair keeps theta moderate when all rows are predicted perfectly.
    ordered = rows.weights @ np.abs(signs).sum(axis=1) + rows.weights.mean()
    theta = model.theta
    for _ in range(_THETA_STEPS):
        agreed = (responsibilities(assigned, agreement, theta) * agreement).sum(axis=0)
        theta = float(theta_for_tau(rows.weights @ agreed / ordered, rows.positions.shape[1]))
    return theta
