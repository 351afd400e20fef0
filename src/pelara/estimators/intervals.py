"""Tables of estimates with 95% intervals: `summary` and `leaderboard`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from pelara.arrays import Floats, Ints
from pelara.errors import InputError, listing
from pelara.evidence import Evidence
from pelara.solver.covariance import covariance_root
from pelara.solver.objective import Objective, Penalty
from pelara.solver.penalty import unit_of

OTHER_DATA = "Intervals need the X, y and sample_weight that the model was fitted on."
_SUMMARY_COLUMNS = pd.Index(["estimate", "std_error", "lower", "upper", "p_value"])
_TAIL = 0.025
_HALF_WIDTH = -ndtri(_TAIL)  # In standard errors.
_RANK_DRAWS = 1000
# In standard errors. A fit's own data leave a gradient that is far smaller, and others about 1.
_LARGEST_GRADIENT = 0.1


def estimate_and_root(
    model: Any,
    parameters: Floats,
    objective: Objective,
    evidence: Evidence | None,
    robust: bool,
    clusters: Ints | None,
) -> Floats:
    """Return the model's parameters in row 0, and below them the root of their covariance."""
    objective = objective.with_penalty(Penalty(model.C_, model._intercept_C))
    unit = unit_of(objective, evidence)
    value, gradient = objective.evaluate(parameters)
    curvature = objective.diagonal(parameters) + objective.precision
    gradient = gradient.reshape(-1, curvature.shape[1])
    allowed = _LARGEST_GRADIENT**2 * unit + 100 * model.tol * value[0]
    if model.converged_ and (gradient**2 > allowed * (curvature[: len(gradient)] + 1e-9)).any():
        raise InputError(OTHER_DATA)
    root = covariance_root(objective, parameters, robust or clusters is not None, clusters, unit)
    return np.vstack([parameters, root])


def number_clusters(groups: Any, n_rows: int) -> Ints:
    """Number the groups of the rows from 0."""
    if np.shape(groups) != (n_rows,):
        raise InputError(f"groups needs one value for each of the {n_rows} rows of X.")
    clusters = pd.factorize(np.asarray(groups))[0]
    if clusters.min() < 0:
        raise InputError(f"groups is empty at row {clusters.argmin()}.")
    if clusters.max() == 0:
        raise InputError("Clustered errors need many groups, but all rows are in one.")
    return clusters


def place_of_reference(reference: Any, labels: np.ndarray) -> int | None:
    if reference is None:
        return None
    if reference not in (known := labels.tolist()):
        raise InputError(f"The reference {reference!r} is not among {listing(labels)}.")
    return known.index(reference)


def summary_table(
    objective: Objective,
    rows: Floats,
    shared_names: Sequence[str],
    own_names: Sequence[str],
    labels: np.ndarray,
    reference: int | None,
) -> pd.DataFrame:
    """Return the terms of `estimate_and_root`'s rows, against a reference or the labels' mean."""
    shared, own = objective.design.split(rows)
    if reference is not None:
        others = np.arange(len(labels)) != reference
        own, labels = own[:, others] - own[:, reference, None], labels[others]
    slopes, intercepts = objective.design.scaling.to_given(own.reshape(-1, own.shape[2]))
    own = np.column_stack([slopes, intercepts]).reshape(own.shape)
    terms = np.hstack([shared, own.transpose(0, 2, 1).reshape(len(own), -1)])
    names = [f"{name}:{label}" for name in (*own_names, "intercept") for label in labels]
    estimate, error = terms[0], np.linalg.norm(terms[1:], axis=0)
    lower, upper = estimate - _HALF_WIDTH * error, estimate + _HALF_WIDTH * error
    return pd.DataFrame(
        np.array([estimate, error, lower, upper, 2 * ndtr(-np.abs(estimate) / error)]).T,
        pd.Index([*shared_names, *names], name="term"),
        _SUMMARY_COLUMNS.copy(),
    )


def leaderboard_table(
    rows: Floats, items: pd.Index, groups: Ints, cases: np.ndarray
) -> pd.DataFrame:
    """Rank each group's items by the skills in row 0. The other rows are their covariance root."""
    rng = np.random.default_rng(0)
    skills, (errors, ranks, best, worst) = rows[0].copy(), np.zeros((4, len(items)))
    normals = rng.standard_normal((_RANK_DRAWS, len(rows) - 1))
    for members in np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1]):
        own = rows[:, members] - rows[:, members].mean(axis=1, keepdims=True)
        skills[members], errors[members] = own[0], np.linalg.norm(own[1:], axis=0)
        # Skills that differ by rounding alone share a rank.
        ranks[members] = np.searchsorted(np.sort(-own[0]), -own[0] - 1e-9) + 1
        drawn = np.empty((_RANK_DRAWS, len(members)), np.int32)
        order = np.argsort(-(own[0] + normals @ own[1:]), axis=1)
        np.put_along_axis(drawn, order, np.arange(1, len(members) + 1), axis=1)
        tail = round(_TAIL * _RANK_DRAWS)
        best[members], worst[members] = np.sort(drawn, axis=0)[[tail, -tail - 1]]
    columns = {
        "skill": skills,
        "lower": skills - _HALF_WIDTH * errors,
        "upper": skills + _HALF_WIDTH * errors,
        "rank": ranks.astype(int),
        "best_rank": np.minimum(best, ranks).astype(int),
        "worst_rank": np.maximum(worst, ranks).astype(int),
        "cases": cases.astype(int) if (cases == np.rint(cases)).all() else cases,
    }
    table = pd.DataFrame(columns | ({"group": groups + 1} if groups.any() else {}), items)
    return table.iloc[np.lexsort((ranks, groups))]
