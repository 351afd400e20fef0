"""Stacks of positive definite systems."""

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel

# Duplicated features without a penalty, or a label that is never observed, make a Hessian
# singular. The gradient is zero in such directions, so any small ridge serves.
_RELATIVE_RIDGE = 1e-13
_RIDGE_GROWTH = 100  # After rounding has defeated a factorisation.


def factor(matrices: Floats) -> Floats:
    """Return the lower Cholesky factors of (B, P, P) matrices, which get a ridge in place."""
    ridge = _RELATIVE_RIDGE
    while True:
        _add_ridge(matrices, ridge)
        try:
            return np.linalg.cholesky(matrices)
        except np.linalg.LinAlgError:
            if ridge > 1:
                raise
            ridge *= _RIDGE_GROWTH


@kernel
def _add_ridge(matrices: Floats, ridge: float) -> None:
    """One of the small kernels whose joint gain `pelara.solver` gives."""
    for b in range(len(matrices)):
        for j in range(matrices.shape[1]):
            matrices[b, j, j] += ridge * (matrices[b, j, j] + 1e-100)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def substitute(lower: Floats, vectors: Floats) -> Floats:
    """Solve each system. With SciPy's `cho_solve`, small fits take 1.35 to 1.7 times as long."""
    solutions = vectors.copy()
    for b in range(len(lower)):
        x = solutions[b]
        for i in range(len(x)):
            row, known = lower[b, i], 0.0
            for j in range(i):
                known += row[j] * x[j]
            x[i] = (x[i] - known) / row[i]
        for i in range(len(x) - 1, -1, -1):
            row = lower[b, i]
            x[i] = value = x[i] / row[i]
            for j in range(i):
                x[j] -= row[j] * value
    return solutions
