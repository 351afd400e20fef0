"""Kernel ridge regression of the rows' votes, exact on small data and in local cells on large.

k(x, z) = (1 + r) exp(-r) with r = |scales * (x - z)|: Matérn's kernel of smoothness 3/2.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from sklearn.cluster import KMeans

from pelara.arrays import Floats, Ints
from pelara.calibration.sharpness import Loss, fit_sharpness
from pelara.compiled import kernel
from pelara.nonlinear.inputs import squash
from pelara.nonlinear.member import Batch, Model, Problem, Sample, Trial

_REACHES = (0.4, 1.2, 3.0, 8.0)  # The value of r between typical rows.
_RIDGES = (1e-3, 1e-2, 0.1, 0.5, 2.0, 10.0)
_TUNING_ROWS = 400
_EXACT_UP_TO = 2500
_ROWS_PER_CENTRE, _ROWS_PER_CELL = 450, 800
_MOST_ROWS = 100_000
_CENTRES_AT_ONCE, _CELLS_AT_ONCE = 16, 2**15  # These only keep temporary arrays small.
_FARTHEST = 60.0  # Beyond it, the kernel would be a slow subnormal number.
_LEAST_RIDGE = 5e-5  # Well above the rounding errors of a kernel matrix.


class KernelSettings(NamedTuple):
    reach: float
    ridge: float


class KernelMember:
    """A kernel that weighs the features by their relevance to the power `focus`."""

    averages_votes = True

    def __init__(self, name: str, focus: float) -> None:
        self.names: tuple[str, ...] = (name,)
        self.focus = focus

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        def data(sample: Sample, votes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
            weights = sample.likelihood.weights / sample.likelihood.weights.mean()
            return sample.batch.X.astype(np.float64), votes, weights, sample.relevance**self.focus

        def fit(sample: Sample) -> Model:
            ridge = KernelRidge(*data(sample, np.hstack(sample.votes)), settings, rng)
            return partial(_answers, ridge, sample.vote_places)

        whole = problem.whole
        settings = tune_kernel(*data(whole, whole.votes[0]), problem.questions[0].loss, rng)
        return Trial([fit(fold.training) for fold in problem.folds], lambda share: fit(whole))


KERNELS = (KernelMember("broad-kernel", focus=0.3), KernelMember("focused-kernel", focus=1.0))


def _answers(ridge: "KernelRidge", places: list[slice], batch: Batch) -> list[Floats]:
    votes = ridge(batch.X).T
    return [votes[None, own] for own in places]


class KernelRidge:
    """Predicts votes, with each feature stretched by the square root of its relevance."""

    def __init__(
        self,
        X: Floats,
        votes: Floats,
        weights: Floats,
        relevance: Floats,
        settings: KernelSettings,
        rng: np.random.Generator,
    ) -> None:
        rows = rng.permutation(len(X))[:_MOST_ROWS]
        X, votes, weights = squash(X[rows]), votes[rows], weights[rows]
        self.scales = settings.reach * _scales(X, relevance)
        self.points, self.mean = X * self.scales, np.average(votes, axis=0, weights=weights)
        self.centres, self.cells = _cells(self.points, rng)
        self.coefficients = []
        for cell in self.cells:
            gram = _matern(self.points[cell], self.points[cell])
            gram[np.diag_indices(len(cell))] += np.maximum(
                settings.ridge / weights[cell], _LEAST_RIDGE
            )
            # Unlike SciPy's factorisations, NumPy's let other threads run.
            factor = np.linalg.cholesky(gram.T).T, False
            self.coefficients.append(cho_solve(factor, votes[cell] - self.mean, check_finite=False))

    def __call__(self, X: Floats) -> Floats:
        queries = squash(X) * self.scales
        if len(self.cells) == 1:
            return self.mean + _matern(queries, self.points) @ self.coefficients[0]
        nearest = _distances(queries, self.centres).argmin(axis=1)
        votes = np.empty((len(X), len(self.mean)))
        for centre in np.flatnonzero(np.bincount(nearest)):
            own, points = nearest == centre, self.points.take(self.cells[centre], axis=0)
            votes[own] = _matern(queries[own], points) @ self.coefficients[centre]
        return self.mean + votes


def tune_kernel(
    X: Floats,
    votes: Floats,
    weights: Floats,
    relevance: Floats,
    loss: Loss,
    rng: np.random.Generator,
) -> KernelSettings:
    """Choose by the loss of a sample's leave-one-out predictions, which have a closed form.

    With A = (gram + ridge)^-1, leaving out row i predicts t_i - (A t)_i / A_ii.
    """
    rows = rng.permutation(len(X))[:_TUNING_ROWS]
    X, votes, loss = squash(X[rows]), votes[rows], loss.take(rows)
    points, roots = X * _scales(X, relevance), np.sqrt(weights[rows])[:, None]
    centred = roots * (votes - np.average(votes, axis=0, weights=weights[rows]))
    losses = {}
    for reach in _REACHES:
        gram = roots * _matern(reach * points, reach * points) * roots.T
        spectrum, basis = np.linalg.eigh(gram)
        rotated, squares = basis.T @ centred, basis**2
        for ridge in _RIDGES:
            inverse = 1 / (spectrum[:, None] + ridge)
            left_out = votes - basis @ (inverse * rotated) / (squares @ inverse) / roots
            losses[KernelSettings(reach, ridge)] = fit_sharpness(left_out.T.copy(), loss).loss
    best = min(losses, key=losses.__getitem__)
    # All rows resolve detail that looks like noise in a sample.
    return best._replace(ridge=best.ridge * (len(rows) / len(weights)) ** 0.5)


def _scales(X: Floats, relevance: Floats) -> Floats:
    """Return factors that put two random rows at a mean squared distance of 1."""
    return np.sqrt(relevance / max(2 * X.var(axis=0) @ relevance, 1e-12))


def _cells(points: Floats, rng: np.random.Generator) -> tuple[Floats, list[Ints]]:
    """Return centres, and for each the rows of its cluster and those just across its border."""
    if len(points) <= _EXACT_UP_TO:
        return points[:1], [np.arange(len(points))]
    # Equal rows have equal sums, and k-means needs a distinct row for each centre.
    n_distinct = len(np.unique(points.sum(axis=1).astype(np.float32)))
    n_centres = min(len(points) // _ROWS_PER_CENTRE, n_distinct)
    clusterer = KMeans(n_centres, max_iter=10, random_state=rng.integers(2**31))
    centres = clusterer.fit(points).cluster_centers_
    groups = np.split(centres, range(_CENTRES_AT_ONCE, n_centres, _CENTRES_AT_ONCE))
    to_nearest = np.min([_distances(group, points).min(axis=0) for group in groups], axis=0)
    cells = [
        detours.argpartition(_ROWS_PER_CELL)[:_ROWS_PER_CELL].copy()
        for group in groups
        for detours in _distances(group, points) - to_nearest
    ]
    return centres, cells


def _matern(left: Floats, right: Floats) -> Floats:
    """Roots and exponentials are taken in float32, which is three times quicker."""
    values, squares = left @ right.T, np.vecdot(right, right)
    step = _CELLS_AT_ONCE // len(right) + 1
    for start in range(0, len(left), step):
        block, own = values[start : start + step], left[start : start + step]
        exponents = _minus_distances(block, np.vecdot(own, own), squares)
        decay = np.exp(exponents)
        np.multiply(np.subtract(1, exponents, out=exponents), decay, out=decay)
        block[:] = decay
    return values


def _distances(left: Floats, right: Floats) -> Floats:
    return -_minus_distances(left @ right.T, np.vecdot(left, left), np.vecdot(right, right))


@kernel(fastmath=True, nogil=True)
def _minus_distances(products: Floats, left_squares: Floats, right_squares: Floats) -> Floats:
    """`predict` gains 1.4x on NumPy."""
    result = np.empty(products.shape, np.float32)
    for i in range(len(left_squares)):
        for j in range(len(right_squares)):
            square = left_squares[i] + right_squares[j] - 2 * products[i, j]
            result[i, j] = -np.sqrt(np.float32(min(max(square, 0.0), _FARTHEST**2)))
    return result
