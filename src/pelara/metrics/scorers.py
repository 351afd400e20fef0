"""The metrics as `scoring=` arguments for scikit-learn's searches and cross-validation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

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


def get_scorer(name: str) -> "Scorer":
    """Return `scorer(estimator, X, y)` for the `name` of any score here but `accuracy`.

    Higher is better, so the names of losses start `neg_`. The scorer uses the `sample_weight` that
    a search is given, with or without metadata routing.

    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0], [1]], ["a", "b"]
    >>> get_scorer("neg_brier_score")(DummyClassifier().fit(X, y), X, y)
    -0.5
    """
    if name not in _SCORERS:
        raise InputError(f"There is no scorer {name!r}. Choose from: {', '.join(_SCORERS)}.")
    return Scorer(name)


@dataclass
class Scorer:
    """scikit-learn's `make_scorer` gives a metric neither `classes_` nor a ranker's `proba`."""

    name: str
    weights_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        score, metric, sign = _SCORERS[self.name]
        return sign * score(metric, estimator, X, y, sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing, take the weights, ignore them, or take those of another name."""
        self.weights_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weights_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, a search asks this of each scorer in a dict."""
        return True
