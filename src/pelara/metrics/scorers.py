"""The metrics as `scoring=` arguments for scikit-learn's searches and cross-validation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pelara.errors import InputError
from pelara.metrics import probabilities, rankings


def _of_rankings(metric: Any, ranker: Any, X: Any, Y: Any, weights: Any) -> float:
    return metric(Y, ranker.predict(X), sample_weight=weights)


def _of_top_labels(metric: Any, ranker: Any, X: Any, Y: Any, weights: Any) -> float:
    return metric(Y, ranker.predict_proba(X), sample_weight=weights)


def _of_classes(metric: Any, classifier: Any, X: Any, y: Any, weights: Any) -> float:
    classes, known = probabilities.check_classes(y), list(classifier.classes_)
    # A class that the training fold lacked has probability 0.
    absent = [label for label in classes.unique() if label not in known]
    if absent and isinstance(absent[0], str) != isinstance(known[0], str):
        raise InputError(f"y has the class {absent[0]!r}, but the model has {classifier.classes_}.")
    proba = np.pad(classifier.predict_proba(X), [(0, 0), (0, len(absent))])
    return metric(classes, proba, known + absent, sample_weight=weights)


_SCORERS: dict[str, tuple[Any, Any, int]] = {
    "kendall_tau": (_of_rankings, rankings.kendall_tau, 1),
    "tau_x": (_of_rankings, rankings.tau_x, 1),
    "spearman_rho": (_of_rankings, rankings.spearman_rho, 1),
    "neg_kendall_distance": (_of_rankings, rankings.kendall_distance, -1),
    "neg_footrule": (_of_rankings, rankings.footrule, -1),
    "neg_top_label_brier": (_of_top_labels, probabilities.top_label_brier, -1),
    "neg_brier_score": (_of_classes, probabilities.brier_score, -1),
    "neg_log_loss": (_of_classes, probabilities.log_loss, -1),
    "neg_calibration_error": (_of_classes, probabilities.calibration_error, -1),
}


def get_scorer(name: str) -> Callable[..., float]:
    """Return `scorer(estimator, X, y)`. Higher is better, so the names of losses start `neg_`."""
    if name not in _SCORERS:
        raise InputError(f"There is no scorer {name!r}. Choose from: {', '.join(_SCORERS)}.")
    return partial(_score, name)


def _score(name: str, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    # Searches pass weights only to a scorer with a parameter of this name.
    score, metric, sign = _SCORERS[name]
    return sign * score(metric, estimator, X, y, sample_weight)
