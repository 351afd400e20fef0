"""The Mallows model with Kendall's distance D (Cheng and Hüllermeier 2012, Eq. 6).

    P(ranking | theta, center) = exp(-theta D(ranking, center)) / phi(theta)

`center` is a complete ranking as positions, and the mode. One with ties stands for all the ways to
break them, with equal weights. `theta` >= 0 is the concentration. Below, q = exp(-theta).
"""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import gammaln

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.distributions.consensus import Ballots, consensus, count_pairs, pair_signs
from pelara.distributions.sampling import how_many
from pelara.errors import InputError
from pelara.metrics.averaging import as_weights
from pelara.rankings.labels import column_names, in_label_order
from pelara.rankings.positions import check_rankings, dense_positions, from_scores

# Summing over the places of unobserved labels visits every subset of the labels.
MAX_LABELS_IF_INCOMPLETE = 16
_Q_GRID = np.linspace(0, 1, 2049)
_LEAST_Q, _VANISHING_PRIOR = 1e-12, 1e-9  # Each keeps an estimate of theta finite.


def log_probability(Y: Any, center: Any, theta: Any) -> Floats:
    """Return the (n,) logarithms of `probability`, for (n, K) positions Y, `center` and `theta`.

    >>> log_probability([[1, 2], [1, 1]], center=[1, 2], theta=0).round(3)
    array([-0.693,  0.   ])
    """
    positions = check_rankings(in_label_order(Y, column_names(center)))
    n_rows, n_labels = positions.shape
    center, theta = _check(center, theta)
    if center.shape[-1] != n_labels or theta.size not in (1, n_rows):
        raise InputError(f"The rankings have shape {positions.shape}, the center {center.shape}.")
    has_ties, theta = _has_ties(center), np.atleast_1d(theta)
    log_phi = np.broadcast_to(_log_normalisers(theta, n_labels), (n_rows, n_labels + 1))
    center, theta = np.broadcast_to(center, positions.shape), np.broadcast_to(theta, n_rows)
    n_ordered, distances = _compare(positions, center)
    log_total = -theta * distances

    # The orders within a tied group of m labels add up to the normaliser of m labels.
    partial = np.flatnonzero(n_ordered < n_labels * (n_labels - 1) // 2)
    log_total[partial] += _sum_over_ties(log_phi[partial], positions[partial])
    # Over the ways to break a tie of m labels in the center, q^D has the mean phi(m) / m!.
    log_means = log_phi - gammaln(1 + np.arange(n_labels + 1)) if has_ties else None
    if log_means is not None:
        log_total -= _sum_over_ties(log_means, dense_positions(positions) * n_labels + center)

    incomplete = partial[np.isnan(positions[partial]).any(axis=1)]
    if incomplete.size:
        if n_labels > MAX_LABELS_IF_INCOMPLETE:
            raise InputError(
                f"Row {incomplete[0]} has unobserved labels. The Mallows probability of such a "
                f"ranking is computed for at most {MAX_LABELS_IF_INCOMPLETE} labels."
            )
        rows = (values[incomplete] for values in (positions, center, theta))
        log_total[incomplete] = _sum_completions(*rows)
    if log_means is not None:
        log_total += _sum_over_ties(log_means, center)
    return log_total - log_phi[:, -1]


def probability(Y: Any, center: Any, theta: Any) -> Floats:
    """Return the (n,) chances that a drawn ranking agrees with all that the (n, K) Y states.

    Y holds complete, incomplete, top-k or tied rankings. `center` is the mode as positions, (K,) or
    (n, K), and `theta` the concentration, a number or (n,): 0 is uniform.

    >>> probability([[1, 2], [2, 1]], center=[1, 2], theta=np.log(3))
    array([0.75, 0.25])
    """
    return np.exp(log_probability(Y, center, theta))


def sample(center: Any, theta: Any, size: int | None = None, random_state: Any = None) -> Floats:
    """Draw (n, K) positions: one for each (n, K) `center` and (n,) `theta`, or `size` for one.

    `random_state` is a seed or a NumPy generator.

    >>> sample([2, 3, 1], theta=50, size=1, random_state=0)
    array([[2., 3., 1.]])
    """
    center, theta = _check(center, theta)
    n_labels, rng = center.shape[-1], np.random.default_rng(random_state)
    shape = how_many(size, theta.size), n_labels
    totals = _powers(theta.ravel(), n_labels).cumsum(axis=1)
    thresholds, places = (rng.random(shape) * totals).T.copy(), np.empty(shape[::-1], np.int32)
    # Labels join in the center's order, and each jumps over t earlier ones with odds q^t.
    for j in range(n_labels):
        places[j] = j + 1 - (totals.T[:j] <= thresholds[j]).sum(axis=0, dtype=np.int32)
        places[:j] += places[:j] >= places[j]
    if _has_ties(center):
        center = _strict(center + rng.random(shape))
    return np.take_along_axis(places.T, np.atleast_2d(center - 1), axis=1).astype(np.float64)


def top_label_probabilities(center: Any, theta: Any) -> Floats:
    """Return each label's probability of being first, (..., K) like the `center`.

    It falls by the factor exp(-`theta`) with each place.

    >>> top_label_probabilities([2, 1], theta=np.log(3))
    array([0.25, 0.75])
    """
    center, theta = _check(center, theta)
    odds = np.exp(-theta[..., None] * (_strict(center) - 1))
    if _has_ties(center):
        odds = np.einsum("...ij,...j->...i", _tie_means(center), odds)
    return odds / np.einsum("...j->...", odds)[..., None]  # Quicker than sum on short rows.


def pairwise_probabilities(center: Any, theta: Any) -> Floats:
    """Turn a (..., K) `center` and `theta` into (..., K, K): the chance that label i precedes j.

    >>> pairwise_probabilities([2, 1], theta=np.log(3))
    array([[0.5 , 0.25],
           [0.75, 0.5 ]])
    """
    center, theta = _check(center, theta)
    places = np.atleast_2d(_strict(center))
    precedes = np.empty((*places.shape, places.shape[1]))  # NumPy's large pages fill faster.
    _fill_pairwise(places, np.exp(-theta.ravel()), precedes)
    if _has_ties(center):
        precedes = _tie_means(center) @ precedes @ _tie_means(center)
    return precedes.reshape(*center.shape, -1)


def estimate(Y: Any, sample_weight: Any = None) -> tuple[Floats, float]:
    """Return the likeliest (K,) center and theta for (n, K) positions Y and (n,) `sample_weight`.

    The center is found by local search. Incomplete and tied rankings count with the pairs that they
    put in order. If all rankings agree, theta is large but finite.

    >>> center, theta = estimate([[2, 1], [1, 2]], sample_weight=[3, 1])
    >>> center, round(theta, 2)
    (array([2., 1.]), 1.1)
    """
    positions = check_rankings(Y)
    n_rows = len(positions)
    weights = as_weights(sample_weight, n_rows)
    if not weights.any():
        raise InputError("Estimating a Mallows model needs a ranking of positive weight.")
    everyone = Ballots(positions, np.arange(n_rows), weights / weights.max(), np.array([0, n_rows]))
    centers, theta = estimate_groups(everyone, 0, _VANISHING_PRIOR)
    return centers[0], float(theta[0])


def estimate_groups(
    ballots: Ballots, prior_margins: Floats | float, prior_ordered: Floats | float
) -> tuple[Floats, Floats]:
    """Return each group's center and theta. The prior is imagined counts, as from `count_pairs`."""
    n_labels, (margins, ordered) = ballots.positions.shape[1], count_pairs(ballots)
    margins += prior_margins
    centers = consensus(margins, n_labels)
    agreement = np.einsum("ij,ij->i", margins, pair_signs(centers))
    return centers, theta_for_tau(agreement / (ordered + prior_ordered).sum(axis=1), n_labels)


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


def _sum_over_ties(by_size: Floats, positions: Floats) -> Floats:
    """Sum by_size[row, m] over each row's tied groups, where m is the size of the group."""
    n_rows, n_labels = positions.shape
    cells = np.nan_to_num(dense_positions(positions) - 1).astype(np.intp)
    cells += n_labels * np.arange(n_rows)[:, None]
    sizes = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
    return np.take_along_axis(by_size, sizes, axis=1).sum(axis=1)


def _has_ties(center: Ints) -> bool:
    n_labels = center.shape[-1]  # Only a row without ties has this dense position.
    return np.count_nonzero(center == n_labels) < center.size // n_labels


def _strict(center: Any) -> Ints:
    if center.dtype.kind == "i" and not _has_ties(center):
        return center
    return from_scores(-np.atleast_2d(center), True).astype(np.intp).reshape(center.shape)


def _tie_means(center: Ints) -> Floats:
    """Return the matrices that average over tied labels."""
    tied = center[..., None] == center[..., None, :]
    return tied / tied.sum(axis=-1, keepdims=True)


def _check(center: Any, theta: Any) -> tuple[Ints, Floats]:
    """Return centers as dense integer positions, and one theta for each of them."""
    places = dense_positions(np.atleast_2d(center))
    if np.isnan(places).any():
        row = np.argwhere(np.isnan(places))[0, 0]
        raise InputError(f"The center in row {row} has unobserved labels.")
    theta = np.asarray(theta, dtype=np.float64)
    if not (np.isfinite(theta) & (theta >= 0)).all():
        raise InputError("theta must be finite and not negative.")
    if theta.ndim > 1 or (theta.size != 1 and len(places) not in (1, theta.size)):
        raise InputError(f"There are {len(places)} centers, but theta has shape {theta.shape}.")
    places, theta = np.broadcast_arrays(places.reshape(np.shape(center)), theta[..., None])
    return places.astype(np.intp), theta[..., 0]


@kernel
def _compare(positions: Floats, centers: Ints) -> tuple[Ints, Ints]:
    """Per row: the pairs that it orders, and those against the center. It gains 6x on NumPy."""
    n_rows, n_labels = positions.shape
    n_ordered, distances = np.empty(n_rows, np.intp), np.empty(n_rows, np.intp)
    center = np.empty(n_labels)
    for row in range(n_rows):
        ordered = opposed = 0
        for j in range(n_labels):
            center[j] = centers[row, j]
        for j in range(n_labels):
            for i in range(j):
                gap = positions[row, i] - positions[row, j]
                ordered += abs(gap) > 0
                opposed += gap * (center[i] - center[j]) < 0
        n_ordered[row], distances[row] = ordered, opposed
    return n_ordered, distances


@kernel(error_model="numpy")
def _fill_pairwise(centers: Ints, qs: Floats, precedes: Floats) -> None:
    """Two labels keep their order with a probability that depends only on their gap g.

    It is (1 + 2 q + ... + g q^(g-1)) / ((1 + ... + q^(g-1)) (1 + ... + q^g)).
    This gains 6x on NumPy.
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


@kernel
def _sum_completions(positions: Floats, centers: Ints, theta: Floats) -> Floats:
    """Return log sum of q^D over each row's completions.

    A completion places labels from the top. Sets of labels are bit masks: `ahead[j]` must be placed
    before label j, and `by_placed[s]` sums over the ways to place the set s.
    """
    n_rows, n_labels = positions.shape
    log_totals, by_placed = np.empty(n_rows), np.empty(1 << n_labels)
    for row in range(n_rows):
        order, ahead = np.argsort(centers[row]), np.zeros(n_labels, np.int64)
        ranking, center = positions[row][order], centers[row][order]
        for j in range(n_labels):
            for i in range(n_labels):
                ahead[j] |= int(ranking[i] < ranking[j]) << i
        by_placed[:] = -np.inf
        by_placed[0] = 0
        for placed in range(len(by_placed)):
            if by_placed[placed] == -np.inf:
                continue
            passed = jumped = 0
            for j in range(n_labels):
                jumped = jumped if center[j] == center[j - 1] else passed
                if not placed >> j & 1:
                    if not ahead[j] & ~placed:
                        grown, term = placed | 1 << j, by_placed[placed] - theta[row] * jumped
                        by_placed[grown] = np.logaddexp(by_placed[grown], term)
                    passed += 1
        log_totals[row] = by_placed[-1]
    return log_totals
