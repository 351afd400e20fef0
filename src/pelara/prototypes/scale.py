"""One scale for all features, which a wild cell cannot set."""

import numpy as np

from pelara.arrays import Floats
from pelara.solver.scaling import standardisation

_MOST_ROWS = 4096
_REACH = 20  # in median deviations; 13 standard deviations of a normal feature
_LEAST_ROWS_TO_TRIM = 20


class CommonScale:
    """Features held within fences, less their `origin`, in a `unit` that gives a mean square of 1.

    The fences rest on a feature's distinct values, so that a code such as 9999 counts once, and a
    rare 1 among zeros is no outlier.
    """

    def __init__(self, X: Floats) -> None:
        sample = X[np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]].astype(np.float64)
        ordered = np.sort(sample, axis=0)
        if len(X) >= _LEAST_ROWS_TO_TRIM:  # A lone cell must not make a constant feature count.
            ordered = ordered[1:-1]
        middle, reach = np.array([_middle_and_reach(np.unique(column)) for column in ordered.T]).T
        self.low, self.high = middle - reach, middle + reach
        widest = reach.max() or 1.0  # Division by it keeps the squares in range.
        scaling = standardisation((sample.clip(self.low, self.high) - middle) / widest)
        self.origin = middle + widest * scaling.mean
        self.unit = float(widest * np.sqrt(np.mean(scaling.varies / scaling.scale**2))) or 1.0

    def __call__(self, X: Floats) -> Floats:
        return ((X.clip(self.low, self.high) - self.origin) / self.unit).astype(np.float32)


def _middle_and_reach(values: Floats) -> tuple[float, float]:
    middle = float(np.median(values))
    return middle, _REACH * np.median(np.abs(values - middle))
