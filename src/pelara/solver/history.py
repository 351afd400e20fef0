"""The L-BFGS correction of a preconditioner by the latest steps, for a batch of problems.

This is the two-loop recursion (Nocedal and Wright, Algorithm 7.4) with the preconditioner as H_0.
"""

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel
from pelara.solver.designs.base import Solve

_SHORTEST, _LONGEST = 5, 10
_OUTDATED = 2.0
_MOST_NUMBERS = 2**20  # Large problems keep a shorter history, since it is most of their memory.


class History:
    """Steps s and gradient changes y, in a ring."""

    def __init__(self, shape: tuple[int, int]) -> None:
        length = min(max(_MOST_NUMBERS // (shape[0] * shape[1]), _SHORTEST), _LONGEST)
        self.pairs = np.empty((length, 2, *shape))
        self.inverse_curvature = np.zeros((length, shape[0]))
        self.values = np.zeros((length, shape[0]))  # Of the objective, after each step.
        self.count = 0

    def clear(self) -> None:
        self.count = 0

    def record(self, step: Floats, change: Floats, values: Floats) -> None:
        slot = self.count % len(self.pairs)
        _record(self.pairs[slot], self.inverse_curvature[slot], step, change)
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
        remainder, alphas = _first_loop(self.pairs, self.inverse_curvature, self.count, gradient)
        direction = solve(remainder)
        if rescale:
            slot = (self.count - 1) % len(self.pairs)
            change = self.pairs[slot, 1]
            ratio = np.vecdot(change, solve(change)) * self.inverse_curvature[slot]
            direction /= np.where(ratio > 0, ratio, 1.0)[:, None]
        _second_loop(self.pairs, self.inverse_curvature, self.count, alphas, direction)
        return direction


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _record(pair: Floats, rho: Floats, step: Floats, change: Floats) -> None:
    for b in range(len(step)):
        curvature, size = 0.0, 0.0
        for j in range(step.shape[1]):
            pair[0, b, j], pair[1, b, j] = step[b, j], change[b, j]
            curvature += step[b, j] * change[b, j]
            size += abs(step[b, j] * change[b, j])
        # A pair without clearly positive curvature would spoil the descent, so it gets no weight.
        rho[b] = 1 / curvature if curvature > 1e-12 * size + 1e-300 else 0.0


@kernel(fastmath={"reassoc", "contract"})
def _first_loop(pairs: Floats, rho: Floats, count: int, gradient: Floats) -> tuple[Floats, Floats]:
    remainder, alphas = np.empty(gradient.shape), np.empty(rho.shape)
    for b in range(len(gradient)):
        q = remainder[b]
        for j in range(len(q)):
            q[j] = -gradient[b, j]
        for age in range(min(count, len(pairs))):
            slot, alpha = (count - 1 - age) % len(pairs), 0.0
            step, change = pairs[slot, 0, b], pairs[slot, 1, b]
            for j in range(len(q)):
                alpha += step[j] * q[j]
            alphas[slot, b] = alpha = alpha * rho[slot, b]
            for j in range(len(q)):
                q[j] -= alpha * change[j]
    return remainder, alphas


@kernel(fastmath={"reassoc", "contract"})
def _second_loop(pairs: Floats, rho: Floats, count: int, alphas: Floats, result: Floats) -> None:
    for b in range(len(result)):
        r = result[b]
        for age in range(min(count, len(pairs)) - 1, -1, -1):
            slot, beta = (count - 1 - age) % len(pairs), 0.0
            step, change = pairs[slot, 0, b], pairs[slot, 1, b]
            for j in range(len(r)):
                beta += change[j] * r[j]
            correction = alphas[slot, b] - beta * rho[slot, b]
            for j in range(len(r)):
                r[j] += correction * step[j]
