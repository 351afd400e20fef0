"""Section 7.1 of the PELARA paper: how well noisy estimates of p can be put back together.

The paper does not say how p is drawn. Here it is uniform on the simplex, Dirichlet(1, ..., 1).
"""

import numpy as np
import pandas as pd

from pelara.arrays import Floats
from pelara.coupling import wu_lin_weng

LABEL_COUNTS = (4, 8, 12)
NOISE_LEVELS = (0.0, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.175, 0.2)
N_VECTORS = 100
N_DRAWS = 20


def simulate_reconstruction(seed: int = 0) -> pd.DataFrame:
    """The RMSE of both routes, averaged over noise draws, for each K, noise level and vector p.

    Columns: labels, noise, vector, coupling, ranking.
    """
    rng = np.random.default_rng(seed)
    parts = []
    for n_labels in LABEL_COUNTS:
        truth = rng.dirichlet(np.ones(n_labels), N_VECTORS).repeat(N_DRAWS, axis=0)
        for noise in NOISE_LEVELS:
            errors = {
                "coupling": _expected_rmse(wu_lin_weng(noisy_pairs(truth, noise, rng)), truth),
                "ranking": _expected_rmse(renormalised(truth, noise, rng), truth),
            }
            keys = {"labels": n_labels, "noise": noise, "vector": range(N_VECTORS)}
            parts.append(pd.DataFrame(keys | errors))
    return pd.concat(parts, ignore_index=True)


def noisy_pairs(truth: Floats, noise: float, rng: np.random.Generator) -> Floats:
    """p_ij = p_i / (p_i + p_j) with noise for i < j, and p_ji = 1 - p_ij; shape (n, K, K)."""
    n_rows, n_labels = truth.shape
    first, second = np.triu_indices(n_labels, 1)
    upper = _corrupt(truth[:, first] / (truth[:, first] + truth[:, second]), noise, rng)
    pairs = np.full((n_rows, n_labels, n_labels), 0.5)
    pairs[:, first, second] = upper
    pairs[:, second, first] = 1 - upper
    return pairs


def renormalised(truth: Floats, noise: float, rng: np.random.Generator) -> Floats:
    """The ranking-based route: noise on each p_i, then division by the sum."""
    noisy = _corrupt(truth, noise, rng)
    noisy[~noisy.any(axis=1)] = 1.0  # Nothing is left of p, so all labels are alike.
    return noisy / noisy.sum(axis=1, keepdims=True)


def _corrupt(values: Floats, noise: float, rng: np.random.Generator) -> Floats:
    return np.clip(rng.normal(values, noise), 0.0, 1.0)


def _expected_rmse(estimate: Floats, truth: Floats) -> Floats:
    rmse = np.sqrt(np.mean((estimate - truth) ** 2, axis=1))
    return rmse.reshape(N_VECTORS, N_DRAWS).mean(axis=1)
