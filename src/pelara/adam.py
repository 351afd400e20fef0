"""Adam (Kingma and Ba 2015): the gradient's running mean over its running root mean square."""

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = np.float32(0.9), np.float32(0.99), np.float32(1e-8)
_TINY = np.float32(1e-20)  # Keeps idle moments away from slow subnormal numbers.


class Adam:
    """The moments of the gradients of one array, in float32."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.mean, self.square = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        self.n_steps = 0

    def direction(self, gradient: Floats, squares: Floats | None = None) -> Floats:
        """Return the step for a learning rate of 1, with the gradient's sign.

        `squares`, broadcast to the gradient's shape, stands in for its squares. Entries that share
        a value keep their proportions in the step.
        """
        self.n_steps += 1
        gradient, step = np.asarray(gradient, np.float32), np.empty_like(self.mean)
        if squares is not None:
            squares = np.full_like(step, squares).ravel()
        mean, square = self.mean.ravel(), self.square.ravel()
        _update(gradient.ravel(), squares, mean, square, self.n_steps, step.ravel())
        return step


@kernel(fastmath=True, error_model="numpy")
def _update(
    gradient: Floats, squares: Floats | None, mean: Floats, square: Floats, t: int, step: Floats
) -> None:
    unbias = np.float32(np.sqrt(1.0 - _SQUARE_DECAY**t) / (1.0 - _MEAN_DECAY**t))
    for i in range(len(gradient)):
        value = gradient[i] + _TINY
        mean[i] = value + _MEAN_DECAY * (mean[i] - value)
        latest = (gradient[i] * gradient[i] if squares is None else squares[i]) + _TINY
        square[i] = latest + _SQUARE_DECAY * (square[i] - latest)
        step[i] = unbias * mean[i] / (np.sqrt(square[i]) + _EPSILON)
