"""SOAP (Vyas et al. 2024): Adam in the eigenbases of a gradient's row and column covariances.

On small networks a step costs little more than Adam's, and far fewer steps are needed.
"""

import numpy as np

from pelara.adam import Adam
from pelara.arrays import Floats

_COVARIANCE_MEMORY = np.float32(0.95)
_FIRST_REFRESHES, _REFRESH_EVERY, _COVARIANCE_EVERY = (1, 4, 12), 40, 4  # In steps.
_LONGEST_ROTATED_SIDE = 400  # Eigenvectors cost the cube of this.


class Soap:
    """The search directions of one float32 matrix."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.adam = Adam(shape)
        self.covariances = {
            axis: np.zeros((side, side), np.float32)
            for axis, side in enumerate(shape)
            if side <= _LONGEST_ROTATED_SIDE
        }
        self.bases: dict[int, Floats] = {}

    def direction(self, gradient: Floats) -> Floats:
        """Return the step for a learning rate of 1."""
        step = self.adam.n_steps + 1
        if step % _COVARIANCE_EVERY == 0 or step < _FIRST_REFRESHES[-1]:
            for axis, covariance in self.covariances.items():
                covariance *= _COVARIANCE_MEMORY
                covariance += gradient.T @ gradient if axis else gradient @ gradient.T
        if step in _FIRST_REFRESHES or step % _REFRESH_EVERY == 0:
            self._refresh_bases()
        return self._out_of_bases(self.adam.direction(self._into_bases(gradient)))

    def _refresh_bases(self) -> None:
        mean = self._out_of_bases(self.adam.mean)
        for axis, covariance in self.covariances.items():
            self.bases[axis] = np.linalg.eigh(covariance)[1]
        self.adam.mean[:] = self._into_bases(mean)

    def _into_bases(self, matrix: Floats) -> Floats:
        for axis, basis in self.bases.items():
            matrix = matrix @ basis if axis else basis.T @ matrix
        return matrix

    def _out_of_bases(self, matrix: Floats) -> Floats:
        for axis, basis in self.bases.items():
            matrix = matrix @ basis.T if axis else basis @ matrix
        return matrix
