"""The covariance of fitted parameters, as a root F with F'F = H^-1 M H^-1.

H is the exact information matrix, with the penalty. For classical errors M is H. For robust ones
(Huber and White; Liang and Zeger for clusters) it is the sum of the squared gradients of the rows
or clusters, with the penalty. The variance of any linear term is then its summed square over F.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.sparse import csr_array, diags_array, vstack
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils.extmath import safe_sparse_dot

from pelara.arrays import Features, Floats, Ints
from pelara.solver.cholesky import factor
from pelara.solver.objective import Objective, Penalty

MOST_EXACT_PARAMETERS = 4096  # Their information matrix takes 128 MB.
_N_DRAWS = 200  # For the simulation beyond that.
_ROWS_AT_A_TIME = 2**14
_CG_TOL = 1e-4
_LEAST_SPREAD = 1e-9  # Of the gradients, times the total weight.


def covariance_root(
    objective: Objective, parameters: Floats, robust: bool, clusters: Ints | None, unit: float
) -> Floats:
    """Return F, (any, P), for a single problem, in which one observation has the weight `unit`.

    `clusters` numbers the groups of the objective's rows from 0.
    """
    size = parameters.size
    if unit != 1:
        penalty = Penalty(*(unit * C for C in objective.penalty))
        objective = objective.reweighted(1 / unit).with_penalty(penalty)
    gradients = _gradients(objective, parameters, clusters) if robust else None
    if size > MOST_EXACT_PARAMETERS:
        return _simulated_root(objective, parameters, gradients)
    lower = factor(objective.information(parameters))[0]
    if gradients is None:
        return solve_triangular(lower, np.eye(size), trans=1, lower=True, check_finite=False).T
    middle = objective.design.penalty_gradient(np.eye(size), objective.precision)
    # Where no optimum exists, the gradients vanish with H, and would leave a tight interval.
    middle += _LEAST_SPREAD * objective.total_weight * np.eye(size)
    for rows in gradients:
        middle += safe_sparse_dot(rows.T, rows, dense_output=True)
    return cho_solve((lower, True), factor(middle[None])[0]).T


def _gradients(
    objective: Objective, parameters: Floats, clusters: Ints | None
) -> Iterator[Features]:
    """Yield blocks of rows whose squares add up to M without the penalty."""
    totals = 0
    for part, likelihood, scores in objective.scored(parameters):
        score_gradient, weights = likelihood.evaluate(scores)[1], likelihood.weights
        if clusters is None:  # A weight counts independent rows, so it is not squared.
            roots = np.sqrt(weights + (weights == 0))
            yield objective.design.row_gradients(part, score_gradient / roots)
            continue
        n_rows = len(weights)
        places = (clusters[part.rows], np.arange(n_rows))
        members = csr_array((np.ones(n_rows), places), (clusters.max() + 1, n_rows))
        totals = totals + members @ objective.design.row_gradients(part, score_gradient)
    if clusters is not None:
        yield totals


def _simulated_root(
    objective: Objective, parameters: Floats, gradients: Iterator[Features] | None
) -> Floats:
    """Draw b with covariance M and solve Hx = b, for a design with sparse rows.

    Most of a parameter's variance comes from its own entry of b, whose variance is known. Scaling
    each parameter's draws to match that removes most of the simulation's error.
    """
    prior = diags_array(np.sqrt(objective.precision))
    root = vstack([*_information_roots(objective, parameters), prior], "csr")
    hessian = (root.T @ root).tocsr()
    if gradients is not None:
        root = vstack([*gradients, prior], "csr")
    rng, shape = np.random.default_rng(0), (parameters.size, _N_DRAWS)
    noise = np.zeros(shape)
    for start in range(0, root.shape[0], _ROWS_AT_A_TIME):
        rows = root[start : start + _ROWS_AT_A_TIME]
        noise += rows.T @ (2.0 * rng.integers(2, size=(rows.shape[0], _N_DRAWS), dtype=bool) - 1)

    # With a unit diagonal, plain conjugate gradients have Jacobi's preconditioner.
    diagonal = hessian.diagonal()
    scale = np.where(diagonal > 0, diagonal, np.inf)[:, None] ** -0.5
    product = LinearOperator(
        (noise.size,) * 2, lambda x: scale * (hessian @ (scale * x.reshape(shape))), dtype=float
    )
    draws = scale * cg(product, (scale * noise).ravel(), rtol=_CG_TOL)[0].reshape(shape)
    drawn = np.maximum((noise**2).sum(axis=1), 1e-300)
    return draws.T * np.sqrt(root.power(2).sum(axis=0) / drawn)


def _information_roots(objective: Objective, parameters: Floats) -> Iterator[Features]:
    """Yield blocks of rows whose squares add up to H without the penalty."""
    for part, likelihood, scores in objective.scored(parameters):
        size, (first, second) = len(scores), np.triu_indices(len(scores), 1)
        hessians = np.zeros((scores.shape[1], size, size))
        hessians[:, second, first] = -likelihood.pair_curvature(scores).T
        hessians[:, range(size), range(size)] = -hessians.sum(axis=1) - hessians.sum(axis=2)
        # Each Hessian has the rank size - 1, so its factor's last column is 0.
        for column in factor(hessians).T[:-1]:
            yield objective.design.row_gradients(part, column)
