"""The yardstick by which a value counts as wild, such as 1e20 for "unknown"."""

import numpy as np

from pelara.arrays import Floats


def typical_values(X: Floats) -> tuple[Floats, Floats]:
    """Return each column's median and median deviation, or zeros if it holds only NaN.

    They are those of its distinct values, so that a code such as 9999 counts once, and a rare 1
    among zeros is no outlier.
    """
    centres, deviations = np.zeros((2, X.shape[1]))
    for place, column in enumerate(X.T):
        if len(values := np.unique(column[~np.isnan(column)])):
            centres[place] = np.median(values)
            deviations[place] = np.median(np.abs(values - centres[place]))
    return centres, deviations
