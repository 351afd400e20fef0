"""From pairwise probabilities r_ij = P(i | i or j) to class probabilities p (Section 2.1)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pelara.arrays import Floats
from pelara.compiled import kernel
from pelara.errors import InputError

_SMALLEST = 1e-12  # Certain outcomes can leave the solution undefined, so r is kept inside (0, 1).
_BLOCK_CELLS = 2**16
_TOLERANCE = 1e-9
_MOST_ROUNDS = 500


def wu_lin_weng(pairwise: ArrayLike) -> Floats:
    """Solve (K - 1) p_i = sum over j of r_ij (p_i + p_j): the paper's PC.

    The (n, K, K) `pairwise` r gives the (n, K) p, as for `couple`.

    >>> wu_lin_weng([[0, 0.6, 0.75], [0.4, 0, 2 / 3], [0.25, 1 / 3, 0]]).round(3)
    array([0.5  , 0.333, 0.167])
    """
    return couple(pairwise, "wu-lin-weng")


def hastie_tibshirani(pairwise: ArrayLike, counts: ArrayLike | None = None) -> Floats:
    """Minimise the sum over pairs of n_ij KL(r_ij, p_i / (p_i + p_j)): the paper's PC-HT.

    The (n, K, K) `pairwise` r and the (K, K) `counts` n_ij give the (n, K) p, as for `couple`.

    >>> hastie_tibshirani([[0, 0.9, 0.4], [0.1, 0, 0.7], [0.6, 0.3, 0]]).round(2)
    array([0.48, 0.24, 0.28])
    """
    return couple(pairwise, "hastie-tibshirani", counts)


def wu_lin_weng_quadratic(pairwise: ArrayLike) -> Floats:
    """Minimise the sum over pairs of (r_ji p_i - r_ij p_j)^2, as LIBSVM does.

    The (n, K, K) `pairwise` r gives the (n, K) p, as for `couple`.

    >>> wu_lin_weng_quadratic([[0, 0.8], [0.2, 0]]).round(3)
    array([0.8, 0.2])
    """
    return couple(pairwise, "wu-lin-weng-quadratic")


def couple(
    pairwise: ArrayLike, method: str = "wu-lin-weng", counts: ArrayLike | None = None
) -> Floats:
    """Return the (n, K) class probabilities, or (K,) for one row.

    Args:
        pairwise: (n, K, K), or (K, K), with P(i | i or j) at [i, j]. The diagonal is ignored.
        method: "wu-lin-weng", "hastie-tibshirani" or "wu-lin-weng-quadratic".
        counts: (K, K), each pair's training rows; equal if None. For "hastie-tibshirani" only.

    >>> couple(np.full((5, 3, 3), 0.5), "hastie-tibshirani").shape
    (5, 3)
    """
    r = np.asarray(pairwise, np.float64)
    if r.ndim not in (2, 3) or r.shape[-1] != r.shape[-2] or r.shape[-1] < 2:
        raise InputError(f"Pairwise probabilities need the shape (n, K, K), not {r.shape}.")
    K = r.shape[-1]
    first, second = np.triu_indices(K, 1)
    upper, lower = r.reshape(-1, K, K)[:, first, second], r.reshape(-1, K, K)[:, second, first]
    valid = (upper >= 0) & (upper <= 1) & (np.abs(upper + lower - 1) <= 1e-6)
    if not valid.all():
        row, pair = np.argwhere(~valid)[0]
        raise InputError(
            f"Row {row} gives classes {first[pair]} and {second[pair]} the pairwise probabilities "
            f"{upper[row, pair]} and {lower[row, pair]}; they must lie in [0, 1] and sum to 1."
        )
    if counts is not None:
        counts = np.asarray(counts, np.float64)
        if counts.shape != (K, K) or not (np.isfinite(counts) & (counts >= 0)).all():
            raise InputError(f"counts must be a ({K}, {K}) matrix of numbers of at least 0.")
        counts = counts[first, second]
    return couple_pairs(upper.T, K, method, counts).reshape(r.shape[:-1])


def couple_pairs(upper: Floats, K: int, method: str, counts: Floats | None = None) -> Floats:
    """Couple r_ij for i < j, given as (pairs, n) in the order of `numpy.triu_indices`."""
    solve = coupling_named(method)
    weights = np.ones(len(upper))
    if counts is not None and counts.any():
        weights = np.maximum(counts / counts.max(), _SMALLEST)
    proba, size = np.empty((upper.shape[1], K)), max(_BLOCK_CELLS // K**2, 16)
    for start in range(0, len(proba), size):
        block = np.ascontiguousarray(upper[:, start : start + size], np.float64)
        proba[start : start + size] = solve(block, K, weights).T
    return proba


def _linear_system(upper: Floats, K: int, _: Floats) -> Floats:
    # The equations say that p is at rest in a Markov chain that moves from j to i at rate r_ij.
    return _stationary(_rates(upper, np.ones(len(upper)), np.ones((K, upper.shape[1]))))


def _kullback_leibler(upper: Floats, K: int, weights: Floats) -> Floats:
    # The optimum is at rest under the rates n_ij r_ij / (p_i + p_j) (Maystre and Grossglauser
    # 2015). Iterating that takes tens of rounds where iterative scaling can take thousands.
    proba, rows = np.ones((K, upper.shape[1])), np.arange(upper.shape[1])
    for _ in range(_MOST_ROUNDS):
        old = proba.take(rows, axis=1)
        proba[:, rows] = new = _stationary(_rates(upper.take(rows, axis=1), weights, old))
        rows = rows[(np.abs(new - old) > _TOLERANCE * new + 1e-30).any(axis=0)]
        if not rows.size:
            break
    return proba


def _least_squares(upper: Floats, K: int, _: Floats) -> Floats:
    # The minimum of p'Qp on the simplex is proportional to (Q + 11')^-1 1, even if Q is singular.
    # Q_ij = -r_ij r_ji, and Q_ii is the sum over j of r_ji^2.
    loses = _rates(upper, np.ones(len(upper)), np.full((K, upper.shape[1]), 0.5))  # [i, j] is r_ji
    systems = 1 - loses * loses.transpose(1, 0, 2)
    systems[np.diag_indices(K)] += np.einsum("ijn,ijn->in", loses, loses)
    proba = np.maximum(np.linalg.solve(systems.T, np.ones(K)), 0).T
    return proba / proba.sum(axis=0)


_COUPLINGS = {
    "wu-lin-weng": _linear_system,
    "hastie-tibshirani": _kullback_leibler,
    "wu-lin-weng-quadratic": _least_squares,
}


def coupling_named(method: str) -> Callable[[Floats, int, Floats], Floats]:
    """Return the solver of that name, or say which there are."""
    if method not in _COUPLINGS:
        raise InputError(f"coupling must be one of {', '.join(_COUPLINGS)}, not {method!r}.")
    return _COUPLINGS[method]


@kernel(error_model="numpy")
def _rates(upper: Floats, weights: Floats, proba: Floats) -> Floats:
    """Return [j, i, row] = n_ij r_ij / (p_i + p_j), the flow from the loser j to the winner i.

    `predict_proba` is 1.6x to 1.9x faster by it than by NumPy.
    """
    K, n_rows = proba.shape
    rates, pair = np.zeros((K, K, n_rows)), 0
    for i in range(K):
        for j in range(i + 1, K):
            forward, backward = rates[j, i], rates[i, j]
            for row in range(n_rows):
                scale = weights[pair] / (proba[i, row] + proba[j, row] + 1e-100)
                forward[row] = scale * max(upper[pair, row], _SMALLEST)
                backward[row] = scale * max(1 - upper[pair, row], _SMALLEST)
            pair += 1
    return rates


@kernel(fastmath={"contract"}, error_model="numpy")
def _stationary(rates: Floats) -> Floats:
    """Grassmann, Taksar and Heyman's elimination: it never subtracts, so p stays non-negative.

    `predict_proba` gains 2.8 to 4.9 times over a batched `numpy.linalg.solve`.
    """
    K, _, n_rows = rates.shape
    for last in range(K - 1, 0, -1):
        leaving = np.zeros(n_rows)
        for j in range(last):
            for row in range(n_rows):
                leaving[row] += rates[last, j, row]
        for i in range(last):
            entering = rates[i, last]
            for row in range(n_rows):
                entering[row] /= leaving[row]
            for j in range(last):
                direct, onward = rates[i, j], rates[last, j]
                for row in range(n_rows):
                    direct[row] += entering[row] * onward[row]
    proba = np.zeros((K, n_rows))
    for row in range(n_rows):
        proba[0, row] = 1.0
    for last in range(1, K):
        inflow = np.zeros(n_rows)
        for i in range(last):
            for row in range(n_rows):
                inflow[row] += proba[i, row] * rates[i, last, row]
        for row in range(n_rows):
            proba[last, row] = inflow[row]
            inflow[row] = 1 / (1 + inflow[row])
        for i in range(last + 1):
            for row in range(n_rows):
                proba[i, row] *= inflow[row]
    return proba
