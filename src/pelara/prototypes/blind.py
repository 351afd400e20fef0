"""Training rows for prototypes that ignore the features."""

import math

import numpy as np
from scipy.stats import rankdata

from pelara.arrays import Floats
from pelara.distributions.consensus import Ballots
from pelara.neighborhoods.plackett_luce import overall_scores
from pelara.prototypes.model import Examples
from pelara.rankings.positions import from_scores

N_DRAWS = 1000


def blinded(rows: Examples, rng: np.random.Generator) -> Examples:
    """Return the rows without their features, and with their gaps filled by Plackett-Luce draws.

    A cluster of single pairs says nothing on all other pairs. Such centers would be nearly equal,
    and any features would seem to help, merely by making them differ.
    """
    if not np.isnan(rows.positions).any():
        return rows._replace(features=np.zeros_like(rows.features))
    rows, draws = _with_draws(rows, rng)
    is_gap = np.isnan(rows.positions)
    # The observed labels keep their order and their ties, and share out their own draws.
    best_first = -np.sort(np.where(is_gap, np.inf, -draws), axis=1)
    places = rankdata(np.where(is_gap, np.inf, rows.positions), axis=1).astype(int) - 1
    filled = np.where(is_gap, draws, np.take_along_axis(best_first, places, axis=1))
    return rows._replace(positions=from_scores(filled).astype(np.float32))


def imagined(rows: Examples, rng: np.random.Generator) -> Examples:
    """Return Plackett-Luce draws alone. Unlike a few rows, they put every label first at times."""
    rows, draws = _with_draws(rows, rng)
    positions = from_scores(draws).astype(np.float32)
    return Examples(rows.features, positions, np.ones_like(rows.weights))


def _with_draws(rows: Examples, rng: np.random.Generator) -> tuple[Examples, Floats]:
    """Return enough repeats of the rows, without features, and random utilities for each."""
    n_rows = len(rows.weights)
    positions, weights = rows.positions.astype(float), rows.weights.astype(float)
    scores = overall_scores(Ballots(positions, np.arange(n_rows), weights, np.array([0, n_rows])))
    rows = rows.take(np.tile(np.arange(n_rows), math.ceil(N_DRAWS / n_rows)))
    draws = scores + rng.gumbel(size=rows.positions.shape)
    return rows._replace(features=np.zeros_like(rows.features)), draws
