"""SOAP (Vyas et al. 2024): Adam in the eigenbases of a gradient's row and column covariances.

On small networks a step costs little more than Adam's, and far fewer steps are needed.
"""

import numpy as np
from numba import njit
from scipy.linalg import eigh

from pelara.arrays import Floats

_MOMENTUM, _MEMORY, _COVARIANCE_MEMORY = np.float32(0.9), np.float32(0.99), np.float32(0.95)
_FIRST_REFRESHES, _REFRESH_EVERY, _COVARIANCE_EVERY = (1, 4, 12), 40, 4  # In steps.
_LONGEST_ROTATED_SIDE = 400  # Eigenvectors cost the cube of this.


class Soap:
    """The search directions of one float32 matrix. Without `rotate` this is Adam."""

    def __init__(self, shape: tuple[int, ...], rotate: bool) -> None:
        self.mean, self.square = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        self.covariances = {
            axis: np.zeros((side, side), np.float32)
            for axis, side in enumerate(shape)
            if rotate and side <= _LONGEST_ROTATED_SIDE
        }
        self.bases: dict[int, Floats] = {}
        self.n_steps = 0

    def direction(self, gradient: Floats) -> Floats:
        """Return the step for a learning rate of 1. The gradient may be overwritten."""
        self.n_steps += 1
        if self.n_steps % _COVARIANCE_EVERY == 0 or self.n_steps < _FIRST_REFRESHES[-1]:
            for axis, covariance in self.covariances.items():
                covariance *= _COVARIANCE_MEMORY
                covariance += gradient.T @ gradient if axis else gradient @ gradient.T
        if self.n_steps in _FIRST_REFRESHES or self.n_steps % _REFRESH_EVERY == 0:
            self._refresh_bases()
        step = self._into_bases(gradient)
        _adam(step.ravel(), self.mean.ravel(), self.square.ravel(), self.n_steps)
        return self._out_of_bases(step)

    def _refresh_bases(self) -> None:
        mean = self._out_of_bases(self.mean)
        for axis, covariance in self.covariances.items():
            self.bases[axis] = eigh(covariance, driver="evd", check_finite=False)[1]
        self.mean = self._into_bases(mean)

    def _into_bases(self, matrix: Floats) -> Floats:
        for axis, basis in self.bases.items():
            matrix = matrix @ basis if axis else basis.T @ matrix
        return matrix

    def _out_of_bases(self, matrix: Floats) -> Floats:
        for axis, basis in self.bases.items():
            matrix = matrix @ basis.T if axis else basis @ matrix
        return matrix


@njit(cache=True, fastmath=True, error_model="numpy")
def _adam(gradient: Floats, mean: Floats, square: Floats, n_steps: int) -> None:
    """Update both moments, and overwrite the gradient by the step."""
    unbias = np.float32(np.sqrt(1.0 - _MEMORY**n_steps) / (1.0 - _MOMENTUM**n_steps))
    tiny = np.float32(1e-20)  # Keeps idle moments away from slow subnormal numbers.
    for i in range(len(gradient)):
        value = gradient[i] + tiny
        mean[i] = value + _MOMENTUM * (mean[i] - value)
        latest = gradient[i] * gradient[i] + tiny
        square[i] = latest + _MEMORY * (square[i] - latest)
        gradient[i] = unbias * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
