"""Adam (Kingma and Ba 2015): the gradient's running mean over its running root mean square."""

import numpy as np

from pelara.arrays import Floats

MEAN_DECAY, _SQUARE_DECAY = _DECAYS = 0.9, 0.99
_EPSILON = 1e-7
_TINY = 1e-20  # Keeps idle moments away from slow subnormal numbers.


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
        self.mean *= MEAN_DECAY
        self.mean += gradient
        self.mean += _TINY
        self.square *= _SQUARE_DECAY
        self.square += np.square(gradient) if squares is None else squares
        self.square += _TINY
        # The moments are running sums. These totals of their weights turn them into means.
        in_mean, in_square = ((1 - decay**self.n_steps) / (1 - decay) for decay in _DECAYS)
        step = np.sqrt(self.square)
        step += _EPSILON
        np.divide(self.mean, step, out=step)
        step *= in_square**0.5 / in_mean
        return step
