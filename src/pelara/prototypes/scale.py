"""One scale for all features, which a wild cell cannot set."""

import numpy as np

from pelara.arrays import Floats
from pelara.encoding.wild_values import Fences

_MOST_ROWS, _LEAST_ROWS_TO_TRIM = 4096, 20
_GAP = 4  # All features share one width, so a far milder cell than in a table would spoil it.


class CommonScale:
    """Features within fences, less their `origin`, in a `unit` that gives a mean square of 1."""

    def __init__(self, X: Floats) -> None:
        sample = X[np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]].astype(np.float64)
        # A lone cell must not make a constant feature count.
        trimmed = np.sort(sample, axis=0)[1:-1] if len(X) >= _LEAST_ROWS_TO_TRIM else sample
        self.fences = fences = Fences(trimmed, _GAP)
        widest = fences.reach.max() or 1.0  # Division by it keeps the squares in range.
        sample = (sample.clip(fences.low, fences.high) - fences.middle) / widest
        self.origin = fences.middle + widest * sample.mean(axis=0)
        self.unit = float(widest * np.sqrt(sample.var(axis=0).mean())) or 1.0

    def __call__(self, X: Floats) -> Floats:
        held = X.clip(self.fences.low, self.fences.high)
        return ((held - self.origin) / self.unit).astype(np.float32)
