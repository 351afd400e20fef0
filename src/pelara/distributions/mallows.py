"""The Mallows model with Kendall's distance D (Cheng and Hüllermeier 2012, Eq. 6).

    P(ranking | theta, center) = exp(-theta D(ranking, center)) / phi(theta)

`center` is a complete ranking as positions, and the mode. `theta` >= 0 is the concentration: 0 is
uniform. Either may be given once, or for each of n rows. Below, q = exp(-theta).
"""

from functools import cache
from typing import Any

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints
from pelara.distributions.consensus import consensus, pair_signs
from pelara.distributions.sampling import count_draws
from pelara.errors import InputError
from pelara.metrics.averaging import as_weights
from pelara.rankings.labels import column_names, in_label_order
from pelara.rankings.positions import check_rankings, dense_positions

# Summing over the places of unobserved labels visits every subset of the labels.
MAX_LABELS_IF_INCOMPLETE = 16
_Q_GRID = np.linspace(0, 1, 2049)
_LEAST_Q, _VANISHING_PRIOR = 1e-12, 1e-9  # Each keeps an estimate of theta finite.


def log_probability(Y: Any, center: Any, theta: Any) -> Floats:
    """Return the log probability of each row: a complete, incomplete, top-k or tied ranking."""
    positions = check_rankings(in_label_order(Y, column_names(center)))
    n_rows, n_labels = positions.shape
    center, theta = _check(center, theta)
    if center.shape[-1] != n_labels or theta.size not in (1, n_rows):
        raise InputError(f"The rankings have shape {positions.shape}, the center {center.shape}.")
    center, theta = np.broadcast_to(center, positions.shape), np.atleast_1d(theta)
    log_phi = np.broadcast_to(_log_normalisers(theta, n_labels), (n_rows, n_labels + 1))
    theta = np.broadcast_to(theta, n_rows)
    n_ordered, distances = _compare(positions, center)
    log_total = -theta * distances

    # The orders within a tied group of m labels add up to the normaliser of m labels.
    partial = np.flatnonzero(n_ordered < n_labels * (n_labels - 1) // 2)
    log_total[partial] += log_phi[partial[:, None], _tie_sizes(positions[partial])].sum(axis=1)

    incomplete = partial[np.isnan(positions[partial]).any(axis=1)]
    if incomplete.size:
        if n_labels > MAX_LABELS_IF_INCOMPLETE:
            raise InputError(
                f"Row {incomplete[0]} has unobserved labels. The Mallows probability of such a "
                f"ranking is computed for at most {MAX_LABELS_IF_INCOMPLETE} labels."
            )
        in_center_order = positions[incomplete[:, None], center[incomplete].argsort(axis=1)]
        log_total[incomplete] = _sum_completions(in_center_order, theta[incomplete])
    return log_total - log_phi[:, -1]


def probability(Y: Any, center: Any, theta: Any) -> Floats:
    """Return the probability that a drawn ranking agrees with all that each row states."""
    return np.exp(log_probability(Y, center, theta))


def sample(center: Any, theta: Any, size: int | None = None, random_state: Any = None) -> Floats:
    """Draw one ranking for each center, or `size` rankings around one."""
    center, theta = _check(center, theta)
    n_labels = center.shape[-1]
    shape = count_draws(size, theta.size), n_labels
    totals = _powers(theta.ravel(), n_labels).cumsum(axis=1)
    thresholds = np.random.default_rng(random_state).random(shape) * totals
    places = _insert_labels(np.broadcast_to(totals, shape), thresholds)
    return np.take_along_axis(places, np.atleast_2d(center - 1), axis=1)


def top_label_probabilities(center: Any, theta: Any) -> Floats:
    """Return each label's probability of being first, which falls by a factor q with each place."""
    center, theta = _check(center, theta)
    odds = np.exp(-theta[..., None] * (center - 1))
    return odds / np.einsum("...j->...", odds)[..., None]  # Quicker than sum on short rows.


def pairwise_probabilities(center: Any, theta: Any) -> Floats:
    """Return the probability that label i precedes label j at [..., i, j]."""
    center, theta = _check(center, theta)
    precedes = np.empty((*center.shape, center.shape[-1]))
    _fill_pairwise(
        np.atleast_2d(center), np.exp(-theta.ravel()), precedes.reshape(-1, *precedes.shape[-2:])
    )
    return precedes


def estimate(Y: Any, sample_weight: Any = None) -> tuple[Floats, float]:
    """Return the center and theta of highest likelihood, the center by local search.

    Incomplete and tied rankings count with the pairs that they put in order. If all rankings
    agree, theta is large but finite.
    """
    positions = check_rankings(Y)
    n_rows = len(positions)
    weights = as_weights(sample_weight, n_rows)
    if not weights.any():
        raise InputError("Estimating a Mallows model needs a ranking of positive weight.")
    everyone, shares = np.arange(n_rows)[None], weights[None] / weights.max()
    centers, theta = estimate_groups(positions, everyone, shares, _VANISHING_PRIOR)
    return centers[0], float(theta[0])


def estimate_groups(
    positions: Floats, groups: Ints, weights: Floats, prior: float
) -> tuple[Floats, Floats]:
    """Estimate a model for each row of `groups`, which lists rows of `positions`.

    `prior` is the weight of an imagined ranking that is uniformly random.
    """
    n_labels = positions.shape[1]
    margins, ordered = _sum_pairs(positions, groups, weights)
    centers = consensus(margins, n_labels)
    agreement = np.einsum("ij,ij->i", margins, pair_signs(centers))
    tau = agreement / (ordered + prior * margins.shape[1])
    return centers, theta_for_tau(tau, n_labels)


def theta_for_tau(tau: Any, n_labels: int) -> Floats:
    """Return the theta whose draws have this mean tau to the center: the likelihood equation."""
    distance = (1 - tau) * n_labels * (n_labels - 1) / 4
    return np.log(1 / np.maximum(np.interp(distance, _mean_distances(n_labels), _Q_GRID), _LEAST_Q))


@cache
def _mean_distances(n_labels: int) -> Floats:
    jumps = np.arange(n_labels)
    powers = _Q_GRID[:, None] ** jumps
    return ((powers * jumps).cumsum(axis=1) / powers.cumsum(axis=1)).sum(axis=1)


def _powers(theta: Floats, n_labels: int) -> Floats:
    return np.exp(-theta[..., None] * np.arange(n_labels))


def _log_normalisers(theta: Floats, n_labels: int) -> Floats:
    """Return log phi(theta) for 0 to K labels. The m-th label adds 1 + q + ... + q^(m-1)."""
    log_factors = np.log(_powers(theta, n_labels).cumsum(axis=1))
    return np.pad(log_factors.cumsum(axis=1), [(0, 0), (1, 0)])


def _tie_sizes(positions: Floats) -> Ints:
    """Return how many labels of each row share each dense position."""
    n_rows, n_labels = positions.shape
    cells = np.nan_to_num(dense_positions(positions) - 1).astype(np.intp)
    cells += n_labels * np.arange(n_rows)[:, None]
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)


def _check(center: Any, theta: Any) -> tuple[Ints, Floats]:
    """Return centers as integer positions, and one theta for each of them."""
    places = dense_positions(np.atleast_2d(center))
    is_last = places == places.shape[1]  # Only a strict and complete ranking has this position.
    if np.count_nonzero(is_last) < len(places):
        row = is_last.any(axis=1).argmin()
        raise InputError(f"The center in row {row} has tied or unobserved labels.")
    theta = np.asarray(theta, dtype=np.float64)
    if not (np.isfinite(theta) & (theta >= 0)).all():
        raise InputError("theta must be finite and not negative.")
    if theta.ndim > 1 or (theta.size != 1 and len(places) not in (1, theta.size)):
        raise InputError(f"There are {len(places)} centers, but theta has shape {theta.shape}.")
    places, theta = np.broadcast_arrays(places.reshape(np.shape(center)), theta[..., None])
    return places.astype(np.intp), theta[..., 0]


@njit(cache=True)
def _compare(positions: Floats, centers: Ints) -> tuple[Ints, Ints]:
    """Per row: how many pairs it puts in order, and how many of them against the center."""
    n_rows, n_labels = positions.shape
    n_ordered, distances = np.empty(n_rows, np.intp), np.empty(n_rows, np.intp)
    in_order = np.empty(n_labels)
    for row in range(n_rows):
        for j in range(n_labels):
            in_order[np.uint64(centers[row, j] - 1)] = positions[row, j]
        agreed = opposed = 0
        for j in range(n_labels):
            for i in range(j):
                agreed += in_order[i] < in_order[j]
                opposed += in_order[i] > in_order[j]
        n_ordered[row], distances[row] = agreed + opposed, opposed
    return n_ordered, distances


@njit(cache=True, error_model="numpy")
def _fill_pairwise(centers: Ints, qs: Floats, precedes: Floats) -> None:
    """Two labels keep their order with a probability that depends only on their gap g.

    It is (1 + 2 q + ... + g q^(g-1)) / ((1 + ... + q^(g-1)) (1 + ... + q^g)).
    """
    n_rows, n_labels = centers.shape
    no_gap = n_labels - 1
    by_gap = np.full(2 * n_labels - 1, 0.5)
    for row in range(n_rows):
        power, total, moment = 1.0, 1.0, 0.0
        for gap in range(1, n_labels):
            moment += gap * power
            power *= qs[row]
            kept = moment / (total * (total + power))
            by_gap[no_gap + gap], by_gap[no_gap - gap] = kept, 1 - kept
            total += power
        for i in range(n_labels):
            offset = no_gap - centers[row, i]
            for j in range(n_labels):
                precedes[row, i, j] = by_gap[np.uint64(offset + centers[row, j])]


@njit(cache=True, fastmath={"reassoc", "nsz"})
def _sum_pairs(positions: Floats, groups: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Per group: the margin of each pair, and the total weight of ordered pairs."""
    (n_groups, size), n_labels = groups.shape, positions.shape[1]
    margins, ordered = np.empty((n_groups, n_labels * (n_labels - 1) // 2)), np.zeros(n_groups)
    by_label = np.empty((n_labels, size))
    for group in range(n_groups):
        for member in range(size):
            for i in range(n_labels):
                by_label[i, member] = positions[groups[group, member], i]
        pair = 0
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                ahead = behind = 0.0
                for member in range(size):
                    ours, theirs, weight = (
                        by_label[i, member],
                        by_label[j, member],
                        weights[group, member],
                    )
                    ahead += weight if ours < theirs else 0.0
                    behind += weight if ours > theirs else 0.0
                margins[group, pair] = ahead - behind
                ordered[group] += ahead + behind
                pair += 1
    return margins, ordered


@njit(cache=True)
def _insert_labels(totals: Floats, thresholds: Floats) -> Floats:
    """Labels join in the center's order, and each jumps over t earlier ones with odds q^t."""
    n_rows, n_labels = thresholds.shape
    places = np.empty((n_rows, n_labels))
    for row in range(n_rows):
        for j in range(n_labels):
            place = j + 1
            for i in range(j):
                place -= totals[row, i] <= thresholds[row, j]
            for i in range(j):
                places[row, i] += places[row, i] >= place
            places[row, j] = place
    return places


@njit(cache=True)
def _sum_completions(positions: Floats, theta: Floats) -> Floats:
    """Return log sum of q^D over each row's completions. Columns are in the center's order.

    A completion places labels from the top. Sets of labels are bit masks: `ahead[j]` must be placed
    before label j, and `by_placed[s]` sums over the ways to place the set s.
    """
    n_rows, n_labels = positions.shape
    log_totals = np.empty(n_rows)
    ahead = np.empty(n_labels, np.int64)
    by_placed = np.empty(1 << n_labels)
    for row in range(n_rows):
        for j in range(n_labels):
            ahead[j] = 0
            for i in range(n_labels):
                ahead[j] |= int(positions[row, i] < positions[row, j]) << i
        by_placed[:] = -np.inf
        by_placed[0] = 0
        for placed in range(len(by_placed)):
            if by_placed[placed] == -np.inf:
                continue
            jumped = 0
            for j in range(n_labels):
                if not placed >> j & 1:
                    if not ahead[j] & ~placed:
                        grown, term = placed | 1 << j, by_placed[placed] - theta[row] * jumped
                        by_placed[grown] = np.logaddexp(by_placed[grown], term)
                    jumped += 1
        log_totals[row] = by_placed[-1]
    return log_totals
