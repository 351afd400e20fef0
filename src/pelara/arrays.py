"""Array types and limits shared by all layers."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.integer]
Bools: TypeAlias = NDArray[np.bool_]
Features: TypeAlias = Floats | csr_array

MAX_MAGNITUDE = 1e150  # Of a feature, so that its square is finite.
