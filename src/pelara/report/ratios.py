"""How many times lower one method's losses or costs are than another's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pelara.report.comparison import as_losses
from pelara.study.statistics import sign_test, tally

_SMALLEST = 1e-6  # A perfect score counts as this, which keeps ratios finite.


class Duel(NamedTuple):
    """Own losses over a rival's as a geometric mean, own record, and its sign test."""

    ratio: float
    wins: int
    ties: int
    losses: int
    p: float


def duel(own: pd.Series, rival: pd.Series) -> Duel:
    """Over the data sets on which both have a value."""
    record = tally(as_losses(own) - as_losses(rival))
    p = sign_test(record.wins, record.losses) if any(record) else np.nan
    return Duel(geometric_mean(ratio(own, rival)), *record, p)


def ratio(values: pd.DataFrame | pd.Series, base: pd.Series) -> pd.DataFrame:
    """Each row divided by its value in `base`."""
    return values.clip(lower=_SMALLEST).div(base.clip(lower=_SMALLEST), axis=0)


def geometric_mean(values: pd.DataFrame | pd.Series) -> pd.Series:
    """Of each column, over the rows where it has a value."""
    return np.exp(np.log(values).mean())
