"""Choosing the number of prototypes, the length of refinement and the widths on held-out rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.dealing import deal
from pelara.distributions.consensus import pair_signs
from pelara.metrics.averaging import assured_gain
from pelara.prototypes.blind import N_DRAWS, blinded, imagined
from pelara.prototypes.concentration import choose_theta, likeliest_theta
from pelara.prototypes.model import Examples, FreeWidths, Prototypes

_MOST_FOLDS = 4
_ENOUGH_HELD_OUT, _MAX_HELD_OUT = 300, 1500
_MAX_HELD_OUT_CELLS, _MIN_HELD_OUT = 2**22, 8  # Rows times labels squared, beyond the minimum.
_MIN_ROWS = 12  # With fewer, or as little evidence, nothing is held out.
_FEW_ROWS = 60  # With fewer, a Plackett-Luce model may describe them better than they do.
_SHARPENINGS = (1, 0.7, 1.4, 0.5, 2, 0.35, 3, 0.2, 0.1)

Trainer = Callable[[Examples, int, bool], Iterator[Prototypes]]


class _Candidate(NamedTuple):
    """One choice, with its model for each fold and its error on each held-out row."""

    error: float
    row_errors: Floats
    size: int
    checkpoint: int
    sharpening: float
    models: list[Prototypes]


def select(
    train: Trainer,
    rows: Examples,
    copies: Ints,
    sizes_for: Callable[[int], list[int]],
    rng: np.random.Generator,
    free: FreeWidths,
) -> Prototypes:
    """Try the falling `sizes_for(n_rows)` while they improve, then train the best on all rows.

    Unless it significantly beats prototypes that ignore the features, those are taken.
    `train(rows, size, final)` yields ever more refined models, and may hurry unless `final`.
    Rows with the same `copies` are held out together.
    """
    n_distinct = int(copies.max()) + 1
    sizes = sizes_for(n_distinct)
    if min(n_distinct, round(rows.weights.sum())) < _MIN_ROWS:
        model = list(train(rows, sizes[0], True))[-1]
        theta = likeliest_theta([model], [rows], n_imagined=_MIN_ROWS)
        return replace(model, theta=theta) if free.theta else model
    rests, held_out = _folds(rows, copies, rng)
    weights = np.concatenate([part.weights for part in held_out])
    truth = pair_signs(np.vstack([part.positions for part in held_out]))

    def best_of(runs: list[Any], size: int, powers: tuple[float, ...]) -> _Candidate:
        candidates = []
        for checkpoint, refined in enumerate(zip(*runs, strict=True)):
            signs = [pair_signs(model.rankings) for model in refined]
            for power in powers:
                models = [_sharpened(model, power) for model in refined]
                votes = [
                    model.assignments(part.features).T @ own
                    for model, part, own in zip(models, held_out, signs, strict=True)
                ]
                errors = _errors(np.vstack(votes) * truth, weights)
                total = float(weights @ errors)
                candidates.append(_Candidate(total, errors, size, checkpoint, power, models))
        return min(candidates, key=lambda candidate: candidate.error)

    def without_features(prepare: Callable[..., Examples], size: int) -> _Candidate:
        unrefined = [islice(train(prepare(rest, rng), size, False), 1) for rest in rests]
        return best_of(unrefined, size, (1,))

    powers = _SHARPENINGS if free.precision else (1,)
    candidates = (
        best_of([train(rest, size, False) for rest in rests], size, powers) for size in sizes
    )
    best = next(candidates)
    for candidate in candidates:
        if candidate.error > best.error:
            break
        best = candidate
    if free.precision:
        blind = without_features(blinded, sizes[0])
        if assured_gain(blind.row_errors - best.row_errors, weights) <= 0:
            best, prepare = blind, blinded
            if n_distinct < _FEW_ROWS:
                smooth = without_features(imagined, sizes_for(N_DRAWS)[0])
                losses = [
                    choose_theta(candidate.models, held_out)[1] for candidate in (smooth, blind)
                ]
                if losses[0] < losses[1]:
                    best, prepare = smooth, imagined
            rows = prepare(rows, rng)
    model = next(islice(train(rows, best.size, True), best.checkpoint, None))
    model = _sharpened(model, best.sharpening)
    # Training rows would overstate theta, since the centers fit them.
    return replace(model, theta=choose_theta(best.models, held_out)[0]) if free.theta else model


def _folds(
    rows: Examples, copies: Ints, rng: np.random.Generator
) -> tuple[list[Examples], list[Examples]]:
    """Return the training and the held-out rows of one fold, or of several if rows are few."""
    (n_rows, n_labels), n_distinct = rows.positions.shape, copies.max() + 1
    affordable = min(_MIN_HELD_OUT + _MAX_HELD_OUT_CELLS // n_labels**2, _MAX_HELD_OUT)
    n_parts = min(max(_MOST_FOLDS, n_rows // affordable), n_distinct)
    parts = deal(np.zeros(n_rows, int), n_parts, rng, copies)
    n_folds = np.clip(min(_ENOUGH_HELD_OUT, affordable) * n_parts // n_distinct, 1, _MOST_FOLDS)
    return (
        [rows.take(np.flatnonzero(parts != part)) for part in range(n_folds)],
        [rows.take(np.flatnonzero(parts == part)) for part in range(n_folds)],
    )


def _errors(hits: Floats, weights: Floats) -> Floats:
    """Return each row's squared error, a smooth tau, from its votes for the true order of pairs.

    The votes are first softened by the best common factor, as theta will do.
    """
    squares = np.einsum("ij,ij->i", hits, hits, dtype=np.float64)
    sums = hits.sum(axis=1, dtype=np.float64)
    softening = np.clip(weights @ sums / (weights @ squares or 1), 0, 1)
    return softening**2 * squares - 2 * softening * sums


def _sharpened(model: Prototypes, power: float) -> Prototypes:
    """Raise the numerators of Eq. 5 to a power, which moves no border between prototypes."""
    return replace(model, precision=model.precision * power, log_priors=model.log_priors * power)
