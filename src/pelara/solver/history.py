"""The L-BFGS correction of a preconditioner by the latest steps, for a batch of problems.

This is the two-loop recursion (Nocedal and Wright, Algorithm 7.4) with the preconditioner as H_0.
"""

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel
from pelara.solver.designs.base import Solve

_FEWEST_PAIRS, _MOST_PAIRS = 5, 10  # The usual lengths of an L-BFGS history.
_OUTDATED = 2.0  # A pair is dropped once the objective has fallen by this factor.
_ROUNDING = 1e-12  # Of a dot product, relative to the sizes of its terms.
_MOST_NUMBERS = 2**20  # Large problems keep a shorter history, since it is most of their memory.


class History:
    """Steps s and gradient changes y, in a ring."""

    def __init__(self, shape: tuple[int, int]) -> None:
        length = min(max(_MOST_NUMBERS // (shape[0] * shape[1]), _FEWEST_PAIRS), _MOST_PAIRS)
        self.steps, self.changes = np.empty((2, length, *shape))
        self.inverse_curvature = np.zeros((length, shape[0]))
        self.values = np.zeros((length, shape[0]))  # Of the objective, after each step.
        self.count = 0

    def clear(self) -> None:
        self.count = 0

    def record(self, step: Floats, change: Floats, values: Floats) -> None:
        slot = self.count % len(self.steps)
        self.steps[slot], self.changes[slot] = step, change
        self.inverse_curvature[slot] = _inverse_curvature(step, change)
        # Where classes separate, the curvature falls with the objective, and old steps mislead.
        self.values[slot] = values
        self.inverse_curvature *= self.values <= _OUTDATED * values
        self.count += 1

    def direction(self, gradient: Floats, solve: Solve, rescale: bool) -> Floats:
        """Return minus the corrected inverse Hessian times the gradient.

        `rescale` fits the size of a preconditioner that only has about the right shape.
        """
        if self.count == 0:
            return solve(-gradient)
        steps, changes, rho = self.steps, self.changes, self.inverse_curvature
        remainder, alphas = -gradient, np.zeros(rho.shape)
        _one_loop(remainder, steps, changes, rho, alphas, self.count, True)
        direction = solve(remainder)
        if rescale:
            slot = (self.count - 1) % len(steps)
            ratio = np.vecdot(changes[slot], solve(changes[slot])) * rho[slot]
            direction /= np.where(ratio > 0, ratio, 1.0)[:, None]
        _one_loop(direction, changes, steps, rho, alphas, self.count, False)
        return direction


def _inverse_curvature(step: Floats, change: Floats) -> Floats:
    """A pair without clearly positive curvature would spoil the descent, so it gets no weight."""
    curvature, size = np.vecdot(step, change), np.abs(step * change).sum(axis=1)
    return 1 / np.where(curvature > _ROUNDING * size + 1e-300, curvature, np.inf)


@kernel(fastmath={"reassoc", "contract"})
def _one_loop(
    vectors: Floats, along: Floats, by: Floats, rho: Floats, alphas: Floats, count: int, back: bool
) -> None:
    """Do one of the two loops in place. The first goes back in time, and fills in the alphas.

    Fits without a Hessian gain up to 1.3 times over NumPy.
    """
    n_pairs = min(count, len(rho))
    for b in range(len(vectors)):
        vector = vectors[b]
        for turn in range(n_pairs):
            slot, product = (count - 1 - turn if back else count - n_pairs + turn) % len(rho), 0.0
            one, other = along[slot, b], by[slot, b]
            for j in range(len(vector)):
                product += one[j] * vector[j]
            factor = alphas[slot, b] - rho[slot, b] * product
            for j in range(len(vector)):
                vector[j] += factor * other[j]
            alphas[slot, b] = -factor
