"""The functions of `pelara.coupling`, on noisy pairwise probabilities of ten classes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.harness import Case, Job, same_result
from benchmarks.inputs import random_scores
from benchmarks.plain_fold import iterate_hastie_tibshirani, solve_linear_system
from pelara import coupling
from pelara.arrays import Floats


def couplings(n_rows: int = 10_000) -> Iterator[Case]:
    scores = random_scores(n_rows)
    margins = scores[:, :, None] + random_scores(n_rows, 100, seed=1).reshape(-1, 10, 10) / 2
    wins = expit(margins - margins.transpose(0, 2, 1)) * (1 - np.eye(10))
    scaling = partial(iterate_hastie_tibshirani, counts=np.ones(10))
    yield same_result(coupling.wu_lin_weng, (wins,), {"NumPy": solve_linear_system})
    yield same_result(coupling.couple, (wins,), {"NumPy": solve_linear_system})
    yield same_result(coupling.wu_lin_weng_quadratic, (wins,), {"NumPy": _least_squares})
    # Iterative scaling stops far short of our accuracy, which favours it.
    yield same_result(coupling.hastie_tibshirani, (wins,), {"NumPy": scaling}, atol=0.03)


def _least_squares(wins: Floats) -> Floats:
    n_classes = wins.shape[1]
    system = -wins * wins.transpose(0, 2, 1)
    system[:, range(n_classes), range(n_classes)] = (wins**2).sum(axis=1)
    proba = np.linalg.solve(system, np.ones(n_classes))
    return proba / proba.sum(axis=1, keepdims=True)


JOBS = [
    Job(
        "coupling",
        "Coupling functions, 10,000 rows",
        "Batched `numpy.linalg.solve`; iterative scaling",
        couplings,
        itemised=True,
    )
]
