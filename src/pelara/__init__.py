"""Class probabilities and label rankings from Plackett-Luce models and their rivals."""

from importlib import import_module
from typing import Any

# Estimators load on first use, so that planning a study does not import scikit-learn.
_HOMES = {
    "AutoClassifier": "pelara.estimators.auto",
    "AutoRanker": "pelara.estimators.auto",
    "CalibratedClassifier": "pelara.estimators.calibration",
    "CalibratedRanker": "pelara.estimators.calibration",
    "ForestRanker": "pelara.estimators.auto_parts",
    "GaussianMixtureRanker": "pelara.estimators.gaussian_mixture",
    "ItemRanker": "pelara.estimators.items",
    "KernelClassifier": "pelara.estimators.auto_parts",
    "KernelRanker": "pelara.estimators.auto_parts",
    "NeighborsRanker": "pelara.estimators.neighbors",
    "NetworkClassifier": "pelara.estimators.auto_parts",
    "NetworkRanker": "pelara.estimators.auto_parts",
    "OneVsRestLogisticClassifier": "pelara.estimators.one_vs_rest",
    "PairwiseCouplingClassifier": "pelara.estimators.pairwise_coupling",
    "PairwiseRanker": "pelara.estimators.pairwise_ranker",
    "PlackettLuceClassifier": "pelara.estimators.plackett_luce",
    "PlackettLuceRanker": "pelara.estimators.plackett_luce",
    "TableEncoder": "pelara.encoding.encoder",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pelara' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
