"""The one guard against huge values, such as 1e20 or -9999 for "unknown".

It judges a column by its distinct values, so that a code counts once however many rows hold it,
and a rare 1 among zeros is no outlier.
"""

import numpy as np

from pelara.arrays import Floats, Ints

GAP = 100  # The widest among the measurements of 56 public data sets is 28.
_LONG_TAIL = 1e5  # In deviations. Beyond it, float32 begins to merge the ordinary values.
MOST_WILD = 0.05  # Of a column's distinct values. More are measurements on another scale.
_FEW_CODES = 8
_ONE_CODE = 1.1  # Values within this factor, such as 9998 and 9999, all say "unknown".
_ROUNDING = 1e-15  # 0.1 + 0.2 is no other value than 0.3.
_SAMPLE_ROWS = 256


class Fences:
    """The limits of each column's ordinary values, which are most of them.

    A value is wild if it lies over `gap` times as far from the middle as every ordinary one.
    Wild values are a few codes, or at most the share `most_wild` of the distinct values.

    Attributes:
        middle, deviation: As from `typical_values`.
        reach: How far from the middle the farthest ordinary value lies.
        low, high: The fences. They are NaN for a column that holds only NaN.
        graded: Whether a column's values beyond the fences have several sizes, and so are kept.
        logarithmic: The columns that are graded or have a very long tail.
    """

    @np.errstate(over="ignore")
    def __init__(self, X: Floats, gap: float = GAP, most_wild: float = 1.0) -> None:
        self.middle, self.deviation = typical_values(X[:: len(X) // _SAMPLE_ROWS + 1])
        self.reach = np.fmax(np.fmax.reduce(X) - self.middle, self.middle - np.fmin.reduce(X))
        self.graded = np.zeros(X.shape[1], bool)
        # Only the columns that reach far beyond the sample's deviation need to be sorted.
        if len(far := np.flatnonzero(~(self.reach <= gap * self.deviation))):
            self.middle[far], distances, median = _distances(X[:, far])
            self.deviation[far] = distances[median, np.arange(len(far))]
            before_gap = distances[1:] > gap * distances[:-1]
            counts = (~np.isnan(distances)).sum(axis=0)
            first = np.maximum(median, counts - 1 - np.maximum(most_wild * counts, _FEW_CODES))
            before_gap &= np.arange(len(before_gap))[:, None] >= first
            ends = np.fmin.reduce(distances[:-1], initial=np.inf, where=before_gap)
            self.reach[far] = np.minimum(ends, np.fmax.reduce(distances))
            # Far values of several sizes, as among doses, are no code and must stay apart.
            nearest = np.fmin.reduce(distances, initial=np.inf, where=distances > ends)
            self.graded[far] = np.fmax.reduce(distances) > _ONE_CODE * nearest
        self.low, self.high = self.middle - gap * self.reach, self.middle + gap * self.reach
        self.logarithmic = np.flatnonzero(self.graded | (self.reach > _LONG_TAIL * self.deviation))

    def tame(self, X: Floats) -> Floats:
        """Return X with NaN for wild cells, and with very long tails on a logarithmic scale."""
        is_fenced, long = (self.reach > 0) & ~self.graded, self.logarithmic
        least, most = np.fmin.reduce(X, initial=np.inf), np.fmax.reduce(X, initial=-np.inf)
        if not (len(long) or (is_fenced & ((least < self.low) | (most > self.high))).any()):
            return X
        X = np.where(is_fenced & ((self.low > X) | (self.high < X)), np.nan, X)
        X[:, long] = log_scale(X[:, long], self.middle[long], self.deviation[long])
        return X


@np.errstate(over="ignore")
def log_scale(values: Floats, middle: Floats | float, deviation: Floats | float) -> Floats:
    """Linear within about a deviation of the middle, and logarithmic beyond."""
    return np.arcsinh(((values - middle) / deviation).clip(-1e300, 1e300))


def typical_values(X: Floats) -> tuple[Floats, Floats]:
    """Return the median of each column's distinct values, and their median distance from it."""
    middle, distances, median = _distances(X)
    return middle, distances[median, np.arange(X.shape[1])]


@np.errstate(over="ignore")
def _distances(X: Floats) -> tuple[Floats, Floats, Ints]:
    """Return the middles, the rising distances from them followed by NaN, and the median's row."""
    values = np.sort(X.astype(np.float64, copy=False), axis=0)
    values[1:][np.diff(values, axis=0) <= _ROUNDING * np.abs(values[1:])] = np.nan
    values.sort(axis=0)
    counts, columns = (~np.isnan(values)).sum(axis=0), np.arange(X.shape[1])
    lower, upper = values[(counts - 1) // 2, columns], values[counts // 2, columns]
    middle = np.where(lower + upper > 0, lower, upper)  # The one nearer to 0 is no huge code.
    return middle, np.sort(np.abs(values[: counts.max(initial=1)] - middle), axis=0), counts // 2
