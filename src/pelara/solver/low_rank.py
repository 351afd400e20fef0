"""A preconditioner for dense features that are too many for a Hessian.

Correlated features give their covariance a few large eigenvalues, each of which costs L-BFGS some
iterations. Nyström's sketch finds them in one pass: the covariance is about F'F + diag(residual).
The Hessian of one weight vector is taken as that times its total curvature, plus the penalty, and
Woodbury's identity inverts it. On 751 measurements of speech, fits gain 1.4 to 2 times.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel
from pelara.solver.features import FeatureBlock
from pelara.solver.products import add_product

_RANK = 32  # A round figure, tuned on the fits that docs/performance.md times.
_PROBES_AT_A_TIME = 8  # Each takes memory for several weight vectors.
_LEAST_EIGENVALUE = 1e-10  # Times the largest.
_LEAST_RESIDUAL = 1e-4  # Of a variance that is about 1.


class Sketch(NamedTuple):
    root: Floats  # F, (rank, width)
    residual: Floats  # (width,)

    @classmethod
    def empty(cls, width: int) -> "Sketch":
        """Take the features as uncorrelated."""
        return cls(np.empty((0, width)), np.ones(width))

    @classmethod
    def of(cls, blocks: Sequence[FeatureBlock], weights: Sequence[Floats]) -> "Sketch":
        """Sketch the weighted covariance along some of the rows, which lean to its main axes."""
        n_rows, total = sum(map(len, weights)), sum(own.sum() for own in weights) + 1e-300
        step = ceil(n_rows / _RANK)
        starts = np.cumsum([0, *map(len, weights[:-1])])
        probes = np.vstack(
            [
                block.standardised(slice(-start % step, None, step))
                for block, start in zip(blocks, starts, strict=True)
            ]
        )
        probes = np.ascontiguousarray(probes)
        probes[:, -1] = 0.0
        images, residual = np.zeros(probes.shape), np.zeros(probes.shape[1])
        for block, own in zip(blocks, weights, strict=True):
            _add_squares(block.X, block.mean, block.scale, own / total, residual)
            for first in range(0, len(probes), _PROBES_AT_A_TIME):
                some = slice(first, first + _PROBES_AT_A_TIME)
                scores = np.zeros((len(probes[some]), block.n_rows))
                block.add_scores(probes[some], scores)
                block.add_adjoint(scores * (own / total), images[some])
        values, vectors = np.linalg.eigh(images @ probes.T)
        del probes
        values = np.maximum(values, 0) + _LEAST_EIGENVALUE * values[-1] + 1e-100
        root = (vectors / np.sqrt(values)).T @ images
        residual -= np.einsum("ij,ij->j", root, root)
        if n_rows < len(residual):
            # The residual lies in the span of the rows. If equal for all features, so do the steps.
            residual[:] = residual.sum() / n_rows
        residual[-1] = 1.0  # The intercept's.
        return cls(root, np.maximum(residual, _LEAST_RESIDUAL))

    def inverse(self, curvature: Floats, precision: Floats) -> Callable[[Floats], Floats]:
        """Return the solver for K weight vectors, given their total curvatures, (K, 1)."""
        root, inverse_diagonal = self.root, 1 / (curvature * self.residual + precision)
        if not len(root):
            return partial(np.multiply, inverse_diagonal)
        inner = np.zeros((len(curvature), len(root), len(root)))
        for matrix, own in zip(inner, curvature * inverse_diagonal, strict=True):
            add_product(root * own, root.T, matrix)
        inner = np.linalg.inv(inner + np.eye(len(root))) * curvature[:, None]
        return partial(_woodbury, root, inverse_diagonal, inner)


@kernel(fastmath={"contract"})
def _add_squares(X: Floats, mean: Floats, scale: Floats, weights: Floats, sums: Floats) -> None:
    """NumPy is as fast, but its copy of the block gives wide fits up to 1.9 times the memory."""
    for i in range(len(X)):
        for j in range(len(mean)):
            sums[j] += weights[i] * ((X[i, j] - mean[j]) * scale[j]) ** 2


def _woodbury(root: Floats, inverse_diagonal: Floats, inner: Floats, gradient: Floats) -> Floats:
    """Return D^-1 (g - F' inner F D^-1 g) for each vector g, with its own D and `inner`."""
    along = inner @ ((gradient * inverse_diagonal) @ root.T)[:, :, None]
    return (gradient - along[:, :, 0] @ root) * inverse_diagonal
