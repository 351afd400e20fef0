"""A preconditioner for dense features that are too many for a Hessian.

Correlated features give their covariance a few large eigenvalues, each of which costs L-BFGS some
iterations. Nyström's sketch finds them in one pass: the covariance is about F'F + diag(rest). The
Hessian of one weight vector is taken as that times its total curvature, plus the penalty, and
Woodbury's identity inverts it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pelara.arrays import Floats
from pelara.solver.cholesky import CholeskyFactors
from pelara.solver.features import Block
from pelara.solver.products import add_product

_RANK = 32
_LEAST_EIGENVALUE = 1e-10  # Times the largest.
_LEAST_REST = 1e-4


class Sketch(NamedTuple):
    root: Floats  # F, (rank, width)
    rest: Floats  # (width,)

    @classmethod
    def of(cls, blocks: Sequence[Block], weights: Sequence[Floats]) -> "Sketch":
        """Sketch the weighted covariance along some of the rows, which lean to its main axes."""
        n_rows, total = sum(map(len, weights)), sum(own.sum() for own in weights) + 1e-300
        step = -(-n_rows // _RANK)
        starts = np.cumsum([0, *map(len, weights[:-1])])
        probes = np.vstack(
            [
                block.standardised(slice(-start % step, None, step))
                for block, start in zip(blocks, starts, strict=True)
            ]
        )
        probes = np.ascontiguousarray(probes)
        probes[:, -1] = 0.0
        images = np.zeros(probes.shape)
        for block, own in zip(blocks, weights, strict=True):
            scores = np.zeros((len(probes), block.n_rows))
            block.add_scores(probes, scores)
            scores *= own / total
            block.add_adjoint(scores, images)
        values, vectors = np.linalg.eigh(images @ probes.T)
        del probes
        values = np.maximum(values, 0) + _LEAST_EIGENVALUE * values[-1] + 1e-100
        root = (vectors / np.sqrt(values)).T @ images
        rest = 1 - np.einsum("ij,ij->j", root, root)
        if n_rows < len(rest):
            # It lies in the span of the rows, and so do all steps if it is equal for all features.
            rest[:] = rest.sum() / n_rows
        rest[-1] = 1.0
        return cls(root, np.maximum(rest, _LEAST_REST))

    def inverse(self, curvature: Floats, precision: Floats) -> Callable[[Floats], Floats]:
        """Return the solver for K weight vectors, given their total curvatures, (K, 1)."""
        root, inverse_diagonal = self.root, 1 / (curvature * self.rest + precision)
        inner = np.zeros((len(curvature), len(root), len(root)))
        for matrix, own in zip(inner, curvature * inverse_diagonal, strict=True):
            add_product(root * own, root.T, matrix)
        factors = CholeskyFactors(inner + np.eye(len(root)))

        def solve(gradient: Floats) -> Floats:
            along, remainder = np.zeros((len(gradient), len(root))), gradient.copy()
            add_product(gradient * inverse_diagonal, root.T, along)
            add_product(factors.solve(along) * -curvature, root, remainder)
            remainder *= inverse_diagonal
            return remainder

        return solve
