"""What the designs share whose parameters are weight vectors on the same features."""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.solver.costs import LARGEST_HESSIAN, Costs, Detail, gram_cost
from pelara.solver.designs.base import Curvatures, Design, Part, Solve
from pelara.solver.low_rank import Sketch
from pelara.solver.sampling import sample_size
from pelara.solver.scaling import Scaling

_MOST_SKETCHED_VECTORS = 256  # Each has a small system of its own.


class VectorDesign(Design):
    """Each vector has d slopes and then an intercept. A part's features are a `FeatureBlock`.

    `diagonal` and `preconditioner` assume one score for each vector, in the same order. If scores
    are other combinations of the vectors, override `diagonal`: turn each curvature into that of
    the vectors' own products, (vectors, rows), and pass these on to this class's.
    """

    def __init__(self, parts: list[Part], scaling: Scaling, n_vectors: int, n_scores: int) -> None:
        """`n_scores` counts the scores of all rows."""
        self.parts, self.scaling, self.n_vectors = parts, scaling, n_vectors
        self.width = len(scaling.mean) + 1
        self.is_intercept = np.arange(self.width) == self.width - 1
        self.units = np.concatenate([scaling.scale**2, [0.0]])
        self.n_rows = sum(part.features.n_rows for part in parts)
        self._n_cells = sum(part.features.X.size for part in parts) / self.n_rows
        self.costs = Costs(len(parts), self.n_rows, self._n_cells, n_scores / self.n_rows)
        self._is_dense = all(isinstance(part.features.X, np.ndarray) for part in parts)
        sketched = self._is_dense and n_vectors <= _MOST_SKETCHED_VECTORS
        self._sketch = None if sketched else Sketch.empty(self.width)

    def diagonal(self, by_label: Curvatures) -> Floats:
        # Standardised features all have about the curvature of their vector's intercept.
        totals = np.zeros((self.n_vectors, 1))
        for part, curvature in by_label:
            totals[self._places(part, curvature), 0] += curvature.sum(axis=1)
        return totals

    def preconditioner(self, by_label: Curvatures, precision: Floats, detail: Detail) -> Solve:
        if self._sketch is None:
            by_label = list(by_label)
            blocks = [part.features for part, _ in by_label]
            self._sketch = Sketch.of(blocks, [curvature.sum(axis=0) for _, curvature in by_label])
        return self._sketch.inverse(self.diagonal(by_label), precision)

    def cost_of_grams(self, n_grams: int, n_rows: int) -> float:
        """Return the cost of sampled Gram matrices of `n_rows` rows each; infinite if too large."""
        if n_grams * self.width**2 > LARGEST_HESSIAN:
            return np.inf
        return gram_cost(
            n_grams, n_rows, sample_size(self.width), self._n_cells + 1, self._is_dense
        )

    def grams(self, curvatures: Curvatures, n_grams: int, per_row: float) -> Floats:
        """Return weighted Gram matrices, one for each row of a curvature.

        `per_row` is the oversampling, divided by the number of rows that a matrix sums over.
        """
        grams = np.zeros((n_grams, self.width, self.width))
        for part, curvature in curvatures:
            part.features.add_grams(curvature, per_row, self._places(part, curvature), grams)
            del curvature  # Or the next one would need fresh pages.
        _mirror(grams)
        return grams

    def _places(self, part: Part, curvature: Floats) -> Ints:
        """Return what the curvature's rows belong to: a batch's problems, or else all in turn."""
        return part.problems if self.shape[0] > 1 else np.arange(len(curvature))


@kernel
def _mirror(matrices: Floats) -> None:
    """Copy each lower triangle to the upper one.

    One of the small kernels whose joint gain `pelara.solver` gives.
    """
    for b in range(len(matrices)):
        for i in range(matrices.shape[1]):
            for j in range(i):
                matrices[b, j, i] = matrices[b, i, j]
