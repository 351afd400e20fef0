"""Features on a common scale, and their piecewise-linear embedding."""

import numpy as np

from pelara.arrays import Floats

_SAMPLE_ROWS = 10_000
_WILD_RANGE = 1e5  # In typical deviations. Beyond it, float32 begins to merge the ordinary values.
_FARTHEST = 1e30  # Likewise. It only keeps the quotient finite.
_SOFT_LIMIT = 4.0  # In standard deviations.
_MOST_BINS, _BINS_IN_ALL = 16, 256
_RAMP_HEIGHT = 0.3


class Standardiser:
    """Mean 0 and variance 1, with queries held within one range's width of the training range.

    A feature with wild values, such as 1e20 for "unknown", is first put on a logarithmic scale.
    """

    def __init__(self, X: Floats) -> None:
        centres, deviations = np.array([_typical(column) for column in _sample(X).T]).T
        reach = np.maximum(X.max(axis=0) - centres, centres - X.min(axis=0))
        self.wild = np.flatnonzero((deviations > 0) & (reach / _WILD_RANGE > deviations))
        self.centres, self.deviations = centres[self.wild], deviations[self.wild]
        X = self._tamed(X)
        low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
        self.origin, self.low, self.high = low, 2 * low - high, 2 * high - low
        self.width = np.where(high > low, high - low, 1.0)
        unit = (X - low) / self.width  # Squares of the raw values could overflow.
        self.mean, self.spread = unit.mean(axis=0), np.where(high > low, unit.std(axis=0), 1.0)

    def __call__(self, X: Floats) -> Floats:
        unit = (np.clip(self._tamed(X), self.low, self.high) - self.origin) / self.width
        return np.ascontiguousarray((unit - self.mean) / self.spread)

    def _tamed(self, X: Floats) -> Floats:
        if not len(self.wild):
            return X
        X, limit = X.astype(np.float64), _FARTHEST * self.deviations
        offsets = np.clip(X[:, self.wild] - self.centres, -limit, limit)
        X[:, self.wild] = np.arcsinh(offsets / self.deviations)
        return X


def _typical(column: Floats) -> tuple[float, float]:
    """Return the median and median deviation of the distinct values, so a code counts once."""
    values = np.unique(column).astype(np.float64)
    centre = np.median(values)
    return centre, np.median(np.abs(values - centre))


def _sample(X: Floats) -> Floats:
    return X[:: len(X) // _SAMPLE_ROWS + 1]


def squash(X: Floats) -> Floats:
    """Pull in the tails of standardised features, smoothly."""
    return X / np.sqrt(1 + (X / _SOFT_LIMIT) ** 2)


class Embedding:
    """Each standardised feature, and a ramp over each bin between its quantiles.

    Ramps let a network find thresholds and single values, which it otherwise learns last.
    """

    def __init__(self, X: Floats) -> None:
        n_bins = min(_MOST_BINS, _BINS_IN_ALL // X.shape[1])
        edges = np.quantile(X, np.linspace(0, 1, n_bins + 1), axis=0).T
        widths = np.diff(edges, axis=1)
        is_bin = widths > 1e-9
        is_bin &= is_bin.sum(axis=1, keepdims=True) > 1  # A lone ramp repeats its feature.
        self.columns = np.nonzero(is_bin)[0]
        self.starts = edges[:, :-1][is_bin].astype(np.float32)
        self.slopes = (1 / widths[is_bin]).astype(np.float32)
        self.sources = np.concatenate([np.arange(X.shape[1]), self.columns])
        self.means = self._ramps(_sample(X).astype(np.float32)).mean(axis=0)

    def __call__(self, X: Floats) -> Floats:
        X = X.astype(np.float32)
        return np.hstack([squash(X), _RAMP_HEIGHT * (self._ramps(X) - self.means)])

    def _ramps(self, X: Floats) -> Floats:
        return np.clip((X.take(self.columns, axis=1) - self.starts) * self.slopes, 0, 1)
