"""First prototypes: one for each cluster of training rows."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from pelara.arrays import Floats, Ints
from pelara.distributions.consensus import Ballots, consensus, count_pairs, pair_signs
from pelara.distributions.mallows import theta_for_tau
from pelara.prototypes.model import Examples, Prototypes

_OVERALL_VOTE = 1e-3  # settles the pairs on which a cluster is silent or split
_TAU_DISCOUNT = 0.9  # Clusters were chosen for agreeing, so new rows will agree less.
_LEAST_VARIANCE = 1e-3
# The units whose squared distances stay in the range of each type.
_FLOAT32_UNITS, _FLOAT64_UNITS = (1e-12, 1e12), (1e-100, 1e100)


def cluster(rows: Examples, clusterer: Any, ranking_weight: float, unit: float) -> Ints:
    """Cluster by features and rankings together, so that a cluster's rankings agree.

    The clusterer sees the features in their own `unit`, beside ranks whose total spread is
    `ranking_weight` times that of the features.
    """
    if len(rows.weights) == 1:
        return np.zeros(1, int)
    ranks = np.nan_to_num(rows.positions - np.nanmean(rows.positions, axis=1, keepdims=True))
    ranks -= ranks[0].copy()  # Unlike their mean, this leaves equal rankings exactly 0.
    space = rows.features
    if ranking_weight and ranks.any():
        ranks *= ranking_weight * np.sqrt(space.shape[1] / ranks.var(axis=0).sum())
        space = np.hstack([space, ranks])
    if not _FLOAT32_UNITS[0] < unit < _FLOAT32_UNITS[1]:
        space, unit = space.astype(np.float64), np.clip(unit, *_FLOAT64_UNITS)
    with warnings.catch_warnings():
        # Duplicate rows leave clusters empty, which merely gives fewer prototypes.
        warnings.filterwarnings("ignore", "Number of distinct clusters", ConvergenceWarning)
        return clusterer.fit_predict(space * unit)


def describe(rows: Examples, clusters: Ints) -> tuple[Prototypes, Floats]:
    """Return each cluster's prototype, and its margins per unit of all the rows' weight.

    Rows in the cluster -1 are noise, and are left out unless there are no others.
    """
    if (clusters >= 0).any():
        rows, clusters = rows.take(np.flatnonzero(clusters >= 0)), clusters[clusters >= 0]
    clusters = np.unique(clusters, return_inverse=True)[1]
    n_rows, n_labels = rows.positions.shape
    shares = rows.weights / rows.weights.sum()
    members = csc_array((shares, clusters, np.arange(n_rows + 1)))
    priors = members.sum(axis=1)
    centers = members @ rows.features / priors[:, None]

    order, bounds = clusters.argsort(), np.append(0, np.bincount(clusters).cumsum())
    ballots = Ballots(rows.positions.astype(float), order, shares[order].astype(float), bounds)
    margins, by_pair = count_pairs(ballots)
    margins, ordered = margins.astype(np.float32), by_pair.sum()
    margins += _OVERALL_VOTE * priors[:, None] * margins.sum(axis=0)
    rankings = consensus(margins, n_labels)
    tau = _TAU_DISCOUNT * np.vdot(margins, pair_signs(rankings)) / ordered if ordered else 0.0

    # Wide enough to reach a cluster's own rows and the next prototype.
    within = shares @ ((rows.features - centers[clusters]) ** 2).sum(axis=1)
    to_self_and_next = np.sort(cdist(centers, centers, "sqeuclidean"), axis=1)[:, :2]
    between = to_self_and_next.sum(axis=1).mean()
    precision = 2 / max(float(within + between), _LEAST_VARIANCE)
    theta = float(theta_for_tau(tau, n_labels))
    return Prototypes(centers, rankings, np.log(priors), precision, theta), margins
