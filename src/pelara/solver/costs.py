"""What the solver's operations cost, in nanoseconds.

Costs follow from shapes and not from a clock, so that fits are repeatable. The rates are round
figures for one core with OpenBLAS. Only their ratios matter, and they never change the optimum. On
the PELARA paper's 14 sets and an AMD EPYC with AVX-512, every evaluation and every factored Hessian
took between 0.36 and 0.59 of its cost.
"""

from enum import IntEnum
from math import inf

_CALLS_PER_PART = 25e3  # Python's overhead for the dozen calls that evaluate a part.
_READ_CELL = 0.6  # Eight bytes from memory, at 13 GB/s.
_MULTIPLY_CELL = 0.13  # For one score and its adjoint: four operations, at 30 GFlop/s.
_LIKELIHOOD_PER_SCORE = 5.0  # Mostly an exp.
_WEIGH_ROW = 1.5  # A row's curvature and its chance, for one Gram matrix.
_COPY_CELL = 1.0  # Into the sample for a Gram matrix.
_GRAM_PER_SQUARE = 1 / 25  # A row takes width^2 operations, at 25 GFlop/s.
_SPARSE_GRAM_PER_SQUARE = 0.6  # The same without SIMD, for the stored cells only.
_ASSEMBLE_ENTRY = 4.0  # Filling and copying a Hessian.
_CHOLESKY_PER_CUBE = 1 / 60  # size^3 / 3 operations, at 20 GFlop/s.
_DIAGONAL_PER_EVALUATION = 0.7  # It needs the scores and the exps, but no adjoint.
LARGEST_HESSIAN = 2**24  # In numbers; 128 MB.


class Detail(IntEnum):
    """How much of the Hessian a preconditioner holds."""

    DIAGONAL = 0  # For dense features, with the main axes of their covariance.
    PER_LABEL = 1
    FULL = 2


class Costs:
    """The cost of one evaluation, and of each preconditioner that a design offers.

    A row has on average `n_cells` stored features, and `n_scores` scores.
    """

    def __init__(self, n_parts: int, n_rows: int, n_cells: float, n_scores: float) -> None:
        per_score = n_cells * _MULTIPLY_CELL + _LIKELIHOOD_PER_SCORE
        per_row = n_cells * _READ_CELL + n_scores * per_score
        self.n_scores = n_rows * n_scores
        self.evaluation = n_parts * _CALLS_PER_PART + n_rows * per_row
        self.preconditioners = {Detail.DIAGONAL: _DIAGONAL_PER_EVALUATION * self.evaluation}

    def offer(self, detail: Detail, grams: float, n_systems: int, size: int) -> None:
        """Add a preconditioner: a pass, Gram matrices that cost `grams`, and factoring."""
        factoring = n_systems * size**2 * (_ASSEMBLE_ENTRY + size * _CHOLESKY_PER_CUBE)
        if n_systems * size**2 <= LARGEST_HESSIAN and grams < inf:
            self.preconditioners[detail] = self.evaluation + grams + factoring


def gram_cost(
    n_grams: float, n_rows: float, n_sampled: float, n_cells: float, dense: bool
) -> float:
    """Return the cost of Gram matrices that each take up to `n_sampled` of `n_rows` rows."""
    per_square = _GRAM_PER_SQUARE if dense else _SPARSE_GRAM_PER_SQUARE
    per_sampled_row = n_cells * (_COPY_CELL + n_cells * per_square)
    return n_grams * (n_rows * _WEIGH_ROW + min(n_rows, n_sampled) * per_sampled_row)
