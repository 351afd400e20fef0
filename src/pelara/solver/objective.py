"""What the two families of linear models share: blocks of rows, a penalty, and a cost model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from math import ceil

import numpy as np
from scipy.sparse import issparse

from pelara.arrays import Bools, Features, Floats
from pelara.solver.features import WIDEST_DENSE_ROW
from pelara.solver.scaling import Scaling

Solve = Callable[[Floats], Floats]

_LARGEST_HESSIAN = 2**24  # In numbers; 128 MB.


class Detail(IntEnum):
    """How much of the Hessian a preconditioner holds."""

    DIAGONAL = 0
    PER_LABEL = 1
    FULL = 2


class Objective(ABC):
    """B independent problems, each a summed loss plus |W|^2 / 2C, with parameters (B, P).

    Parameters refer to standardised features; the last of each label's is its intercept.
    """

    shape: tuple[int, int]
    exact_curvature = True
    # The same problems on a weighted sample of the rows, where that saves much.
    sketch: "Objective | None" = None
    # Rough nanoseconds. They come from shapes and not from a clock, so fits are repeatable.
    evaluation_cost: float
    preconditioner_costs: dict[Detail, float]

    def __init__(self, X: Features, scaling: Scaling, weights: Floats) -> None:
        self.scaling, self.weights, self.total_weight = scaling, weights, weights.sum()
        self.n_rows, self.width = X.shape[0], X.shape[1] + 1
        self._filled = X.size / self.n_rows  # Stored cells per row.
        self._expandable = not issparse(X) or X.shape[1] <= WIDEST_DENSE_ROW
        # Rows per Gram matrix. Wide rows cost more each, and so get fewer per column.
        self._sample = max(min(20 * self.width, 4 * self.width + 800), 400)

    def set_penalty(self, C: float) -> None:
        self.penalty = np.append(self.scaling.scale**2 / C, 0.0)
        # Curvature for preconditioners: a label that is never observed has none of its own.
        self.ridge = self.penalty + 1e-14 * self.total_weight

    @abstractmethod
    def start(self) -> Floats:
        """Return parameters with no slopes and reasonable intercepts."""

    @abstractmethod
    def reweighted(self, factors: Floats) -> "Objective":
        """Return the same problems, in the same parameters, with each row's weight multiplied."""

    @abstractmethod
    def evaluate(self, parameters: Floats, wanted: Bools) -> tuple[Floats, Floats]:
        """Return values (B,) and gradients (B, P); those of unwanted problems are arbitrary."""

    @abstractmethod
    def penalty_gradient(self, parameters: Floats) -> Floats:
        """Multiply each row by the penalty's Hessian."""

    @abstractmethod
    def hessians(self, parameters: Floats, wanted: Bools, damping: Floats) -> Floats:
        """Return (B, P, P) Hessians plus `damping` (B,), from a sample if there are many rows."""

    @abstractmethod
    def rough_preconditioner(self, parameters: Floats, wanted: Bools, detail: Detail) -> Solve:
        """Return the inverse of a part of the Hessian."""

    @abstractmethod
    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return coefficients and intercepts for the features as given."""

    def _inverse_diagonal(self, curvatures: Floats) -> Solve:
        """Precondition by each score's total curvature, which standardised features all share."""
        ridge = self.ridge.copy()
        # Separated rows leave no curvature, and a free intercept would take boundless steps.
        ridge[-1] += 0.1 * min(self.penalty.mean(), self.total_weight / self.n_rows)
        return partial(np.multiply, 1 / np.add.outer(curvatures, ridge))

    def _budget(self, block_rows: int, problem_rows: int) -> int:
        """Return a block's share of the sample for one Gram matrix."""
        return max(ceil(self._sample * block_rows / problem_rows), min(self.width, 64))

    def _pass_cost(self, n_blocks: int, n_scores: float) -> float:
        """Call overhead per block; per row, reading it, the two products and the likelihood."""
        per_row = self._filled * (0.6 + 0.13 * n_scores) + 5.0 * n_scores
        return 25e3 * n_blocks + self.n_rows * per_row

    def _factor_cost(self, n_grams: int, rows_each: float, n_systems: int, size: int) -> float:
        """One pass, then sampling and multiplying for each Gram matrix, then factoring."""
        n_numbers = max(n_systems * size**2, n_grams * self.width**2)
        if not self._expandable or n_numbers > _LARGEST_HESSIAN:
            return float("inf")
        sampled = min(rows_each, self._sample) * self.width * (1.0 + self.width / 25)
        factoring = size**2 * (4.0 + size / 60)
        return self.evaluation_cost + n_grams * (1.5 * rows_each + sampled) + n_systems * factoring
