"""Distributions that list their rankings one by one."""

from typing import Any

import numpy as np

from pelara.arrays import Floats
from pelara.errors import InputError
from pelara.rankings.lists import to_classes
from pelara.rankings.positions import check_rankings


def top_label_probabilities(rankings: Any, probabilities: Any) -> Floats:
    """Map probabilities of rankings to those of classes (Cheng and Hüllermeier 2012, Eq. 5).

        p[j] = sum of P(ranking) over the rankings that put label j first

    M `rankings`, as (M, K) positions, with (..., M) `probabilities` give (..., K).

    >>> top_label_probabilities([[1, 2, 3], [1, 3, 2], [2, 1, 3]], [0.5, 0.25, 0.25])
    array([0.75, 0.25, 0.  ])
    """
    positions = check_rankings(rankings)
    probabilities = np.asarray(probabilities, dtype=np.float64)
    if probabilities.shape[-1:] != (len(positions),):
        raise InputError(f"{len(positions)} rankings need as many probabilities.")
    return probabilities @ np.eye(positions.shape[1])[to_classes(positions)]
