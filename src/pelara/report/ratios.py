"""How many times lower one method's losses or costs are than another's."""

import numpy as np
import pandas as pd

from pelara.report.comparison import as_losses
from pelara.study.statistics import sign_test, tally

_SMALLEST = 1e-6  # A perfect score counts as this, which keeps ratios finite.


def duel(own: pd.Series, rival: pd.Series) -> dict[str, float]:
    """Own losses over a rival's as a geometric mean, own record, and its sign test.

    All rest on the data sets on which both have a value.
    """
    wins, ties, losses = tally(as_losses(own) - as_losses(rival))
    p = sign_test(wins, losses) if wins + ties + losses else np.nan
    typical = geometric_mean(ratio(own, rival))
    return {"Ratio": typical, "Wins": wins, "Ties": ties, "Losses": losses, "p": p}


def ratio(values: pd.DataFrame | pd.Series, base: pd.Series) -> pd.DataFrame:
    """Each row divided by its value in `base`."""
    return values.clip(lower=_SMALLEST).div(base.clip(lower=_SMALLEST), axis=0)


def geometric_mean(values: pd.DataFrame | pd.Series) -> pd.Series:
    """Of each column, over the rows where it has a value."""
    return np.exp(np.log(values).mean())
