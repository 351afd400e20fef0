"""Generated data: rankings whose top-label probabilities are known, and choices."""

import numpy as np
import pandas as pd

from pelara.distributions import mallows, plackett_luce
from pelara.rankings import from_scores
from pelara.study.data.dataset import Dataset
from pelara.study.data.limits import check_label_count, check_shape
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


def synthetic_trips(n_trips: int = 400) -> Dataset:
    """Choices among two to four modes of travel, by price, hours, and income for the car."""
    rng = np.random.default_rng(seed_from("trips"))
    modes = ["bike", "bus", "car", "rail"]
    on_offer = rng.random((n_trips, 4)).argsort(axis=1) < rng.integers(2, 5, (n_trips, 1))
    cases, items = np.nonzero(on_offer)
    price = np.array([1, 3, 8, 6])[items] * rng.uniform(0.5, 1.5, len(items))
    hours = np.array([1.6, 1.2, 0.6, 0.7])[items] * rng.uniform(0.5, 1.5, len(items))
    income = rng.normal(size=n_trips)[cases]
    appeal = np.array([-0.5, 0, 1, 0.5])[items] - 0.4 * price - 2 * hours + income * (items == 2)
    utility = pd.Series(appeal + rng.gumbel(size=len(items)))
    positions = np.where(utility == utility.groupby(cases).transform("max"), 1.0, 2.0)
    frame = pd.DataFrame({"price": price, "hours": hours, "income": income})
    return Dataset("items", frame, positions, modes, groups=cases, cases=cases, items=items)
