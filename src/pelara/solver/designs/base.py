"""What the objective needs from a design."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pelara.arrays import Bools, Features, Floats, Ints
from pelara.solver.costs import Costs, Detail
from pelara.solver.scaling import Scaling

Solve = Callable[[Floats], Floats]


class Part(NamedTuple):
    """Observations that are scored together: their rows, the design's data, and their problems."""

    rows: Ints | slice
    features: Any
    problems: Ints = np.zeros(1, np.intp)


# Each part with the loss's curvature in its scores: by pair of labels, or by label.
Curvatures = Iterable[tuple[Part, Floats]]


class Design(ABC):
    """A linear map from parameters, (B, P) for B independent problems, to each part's scores.

    Parameters refer to standardised features. They are rows of coefficients, such as one row per
    label, and `units` and `is_intercept` describe the columns of those rows. So does `precision`,
    the penalty's weight on each squared coefficient.
    """

    shape: tuple[int, int]
    parts: list[Part]
    costs: Costs
    scaling: Scaling  # Of the features that have a coefficient for each label or problem.
    units: Floats  # The square of a slope in the units that C refers to, per square of a parameter.
    is_intercept: Bools

    @abstractmethod
    def scores(self, part: Part, parameters: Floats) -> Floats:
        """Return the part's scores, (scores, rows)."""

    @abstractmethod
    def add_adjoint(self, part: Part, score_gradient: Floats, gradient: Floats) -> None:
        """Add to `gradient` the transposed map of a gradient in the part's scores."""

    @abstractmethod
    def information(self, by_pair: Curvatures, precision: Floats, oversampling: float) -> Floats:
        """Return the Hessians, (B, P, P), with a penalty that has a row of `precision` for each.

        They may come from a sample of the rows, of `oversampling` times the usual size. They must
        be exact if that is inf.
        """

    @abstractmethod
    def diagonal(self, by_label: Curvatures) -> Floats:
        """Return about the loss's curvature in each coefficient, as a 2-D array.

        Its shape is (rows of coefficients, len(units)), or (rows of coefficients, 1) if one number
        serves for a whole row. Where `units` describes all P parameters, that is (B, P).
        """

    @abstractmethod
    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return slopes and intercepts for the features as given."""

    def penalty_gradient(self, parameters: Floats, precision: Floats) -> Floats:
        """Multiply each row by the penalty's Hessian."""
        return parameters * precision

    def preconditioner(self, by_label: Curvatures, precision: Floats, detail: Detail) -> Solve:
        """Return the inverse of less than the full Hessian."""
        return partial(self.divide, diagonal=self.diagonal(by_label) + precision)

    def divide(self, gradient: Floats, diagonal: Floats) -> Floats:
        """Return the step for a gradient, if the Hessian in the coefficients were this diagonal."""
        return gradient / diagonal

    # Only designs whose estimators have a `summary` need the last two.
    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Split S rows of parameters into shared slopes, (S, any), and centred (S, K, width)."""
        raise NotImplementedError

    def row_gradients(self, part: Part, score_gradient: Floats) -> Features:
        """Return each observation's term of the adjoint, (rows, P), for robust errors."""
        raise NotImplementedError
