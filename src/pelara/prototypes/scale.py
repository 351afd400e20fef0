"""One scale for all features, which a wild cell cannot set."""

import numpy as np

from pelara.arrays import Floats
from pelara.encoding.wild_values import typical_values
from pelara.solver.scaling import standardisation

_MOST_ROWS = 4096
_REACH = 20  # in median deviations; 13 standard deviations of a normal feature
_LEAST_ROWS_TO_TRIM = 20


class CommonScale:
    """Features within fences, less their `origin`, in a `unit` that gives a mean square of 1."""

    def __init__(self, X: Floats) -> None:
        sample = X[np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]].astype(np.float64)
        ordered = np.sort(sample, axis=0)
        if len(X) >= _LEAST_ROWS_TO_TRIM:  # A lone cell must not make a constant feature count.
            ordered = ordered[1:-1]
        middle, deviations = typical_values(ordered)
        reach = _REACH * deviations
        self.low, self.high = middle - reach, middle + reach
        widest = reach.max() or 1.0  # Division by it keeps the squares in range.
        scaling = standardisation((sample.clip(self.low, self.high) - middle) / widest)
        self.origin = middle + widest * scaling.mean
        self.unit = float(widest * np.sqrt(np.mean(scaling.varies / scaling.scale**2))) or 1.0

    def __call__(self, X: Floats) -> Floats:
        return ((X.clip(self.low, self.high) - self.origin) / self.unit).astype(np.float32)
