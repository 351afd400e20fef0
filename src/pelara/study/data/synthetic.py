"""Generated rankings whose top-label probabilities are known."""

import numpy as np
import pandas as pd

from pelara.distributions import mallows, plackett_luce
from pelara.rankings import from_scores
from pelara.study.data.dataset import Dataset
from pelara.study.data.table import check_label_count, check_shape
from pelara.study.folds.seeds import seed_from

SCORE_SPREAD = 1.5
MALLOWS_THETA = 1.0


def synthetic_dataset(
    model: str, rows: int = 4000, features: int = 10, labels: int = 6, seed: int = 0
) -> Dataset:
    """Draw standard normal features, and scores that are linear in them.

    Under "plackett-luce" the scores are log skills, so the linear ranker is the true model. Under
    "mallows" only their order counts, as the center of the distribution, so it is misspecified.
    """
    check_shape(rows, features + labels)
    check_label_count(labels)
    rng = np.random.default_rng(seed_from("synthetic", seed))
    weights = rng.normal(scale=SCORE_SPREAD / np.sqrt(features), size=(features, labels))
    X = rng.normal(size=(rows, features))
    scores = X @ weights
    if model == "plackett-luce":
        positions = plackett_luce.sample(scores, random_state=rng)
        truth = plackett_luce.top_label_probabilities(scores)
    else:
        centers = from_scores(scores, break_ties=True)
        positions = mallows.sample(centers, MALLOWS_THETA, random_state=rng)
        truth = mallows.top_label_probabilities(centers, MALLOWS_THETA)
    frame = pd.DataFrame(X, columns=[f"x{index + 1}" for index in range(features)])
    names = [f"L{index + 1}" for index in range(labels)]
    return Dataset("ranking", frame, positions, names, truth=truth)
