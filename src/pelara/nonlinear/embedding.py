"""A piecewise-linear embedding of the features, for the networks and the additive model."""

import numpy as np

from pelara.arrays import Floats
from pelara.nonlinear.inputs import squash

_SAMPLE_ROWS = 10_000
MOST_RAMPS = 256
_MOST_BINS = 16
_RAMP_HEIGHT = np.float32(0.3)


class Embedding:
    """Each standardised feature, and a centred ramp over each bin between its quantiles.

    Ramps let a network find thresholds and single values, which it otherwise learns last.

    Attributes:
        sources: The feature behind each output.
    """

    def __init__(self, X: Floats, most_ramps: int = MOST_RAMPS) -> None:
        X = X[:: len(X) // _SAMPLE_ROWS + 1]
        n_bins = min(_MOST_BINS, most_ramps // X.shape[1])
        edges = np.quantile(X, np.linspace(0, 1, n_bins + 1), axis=0).T
        widths = np.diff(edges, axis=1)
        is_bin = widths > 1e-9
        is_bin &= is_bin.sum(axis=1, keepdims=True) > 1  # A lone ramp repeats its feature.
        self.columns = np.nonzero(is_bin)[0]
        self.starts = edges[:, :-1][is_bin].astype(np.float32)
        self.slopes = (1 / widths[is_bin]).astype(np.float32)
        self.sources = np.concatenate([np.arange(X.shape[1]), self.columns])
        self.width, self.means = len(self.sources), np.zeros_like(self.starts)
        self.means = self(X)[:, X.shape[1] :].mean(axis=0)

    def __call__(self, X: Floats, out: Floats | None = None) -> Floats:
        """Return the embedded rows, written to the first rows of `out` if that is given."""
        X = np.ascontiguousarray(X, np.float32)
        out = np.empty((len(X), self.width), np.float32) if out is None else out
        out[: len(X), : X.shape[1]] = squash(X)
        ramps = X.take(self.columns, axis=1)
        ramps -= self.starts
        ramps *= self.slopes
        out[: len(X), X.shape[1] :] = _RAMP_HEIGHT * ramps.clip(0, 1, out=ramps) - self.means
        return out
