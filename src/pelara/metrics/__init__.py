"""Scores of class probabilities and of rankings."""

from pelara.metrics.probabilities import (
    accuracy,
    brier_score,
    calibration_error,
    log_loss,
    reliability_curve,
    top_label_brier,
)
from pelara.metrics.rankings import footrule, kendall_distance, kendall_tau, spearman_rho, tau_x
from pelara.metrics.scorers import get_scorer

__all__ = [
    "accuracy",
    "brier_score",
    "calibration_error",
    "footrule",
    "get_scorer",
    "kendall_distance",
    "kendall_tau",
    "log_loss",
    "reliability_curve",
    "spearman_rho",
    "tau_x",
    "top_label_brier",
]
