"""The functions of `pelara.decisions`, on ten classes or labels."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from benchmarks.distributions import pairwise_proba
from benchmarks.harness import Case, Job, same_result
from benchmarks.inputs import random_scores
from pelara import decisions
from pelara.arrays import Floats


def decide(n_rows: int = 200_000) -> Iterator[Case]:
    scores = 3 * random_scores(n_rows)
    priced = softmax(scores, axis=1), np.abs(random_scores(10, 11))
    yield same_result(decisions.expected_costs, priced, {"NumPy": np.matmul})
    yield same_result(decisions.bayes_decision, priced, {"NumPy": lambda P, C: (P @ C).argmin(1)})
    yield same_result(decisions.rank_with_ties, (pairwise_proba(scores), 0.75), {"NumPy": _cut})


def _cut(pairwise: Floats, confidence: float) -> Floats:
    """Sort by votes, with no search for the consensus, and cut where all pairs are confident."""
    n_rows, n_labels = pairwise.shape[:2]
    order = np.argsort(-pairwise.sum(axis=2))
    rows = np.arange(n_rows)[:, None, None]
    is_confident = (pairwise >= confidence)[rows, order[:, :, None], order[:, None, :]]
    cuts = [is_confident[:, :place, place:].all(axis=(1, 2)) for place in range(n_labels)]
    positions = np.empty((n_rows, n_labels))
    np.put_along_axis(positions, order, np.cumsum(cuts, axis=0).T, axis=1)
    return positions


JOBS = [
    Job(
        "decisions",
        "Decisions, 200,000 rows",
        "Plain NumPy that checks nothing",
        decide,
        itemised=True,
    )
]
