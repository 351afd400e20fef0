"""One weight vector per label, all under one likelihood (Eq. 10 to 13).

Only score differences matter, so the last label's parameters are pinned at zero. The penalty is
that of the equivalent weights that sum to zero over the labels, which is where the unpinned
optimum lies.
"""

from collections.abc import Iterator
from functools import partial, reduce
from operator import iadd

import numpy as np

from pelara.arrays import Features, Floats
from pelara.compiled import kernel
from pelara.solver.cholesky import CholeskyFactors
from pelara.solver.costs import LARGEST_HESSIAN, Costs, Detail
from pelara.solver.designs.base import Design, Part, Scored, Solve
from pelara.solver.features import cost_of_grams, split_into_blocks
from pelara.solver.scaling import Scaling


class LabelDesign(Design):
    """A single problem with (K - 1)(d + 1) parameters; each label's last is its intercept."""

    def __init__(self, X: Features, scaling: Scaling, n_labels: int) -> None:
        K, (n_rows, width) = n_labels, (X.shape[0], X.shape[1] + 1)
        self.scaling, self.n_labels, self.n_rows, self.width = scaling, K, n_rows, width
        self.shape = (1, (K - 1) * width)
        self.parts = [Part(*block) for block in split_into_blocks(X, scaling, K)]
        self.is_intercept = np.arange(width) == width - 1
        # With two labels scikit-learn penalises the difference of the weights, not each of them.
        self.units = np.append(scaling.scale**2 * (2 if K == 2 else 1), 0.0)
        self.costs = Costs(len(self.parts), n_rows, X.size / n_rows, K)
        self.costs.offer(Detail.PER_LABEL, cost_of_grams(X, K, n_rows), K, width)
        n_pairs = K * (K - 1) // 2
        if n_pairs * self.parts[0].features.n_rows <= 2 * LARGEST_HESSIAN:  # A part's curvatures.
            self.costs.offer(Detail.FULL, cost_of_grams(X, n_pairs, n_rows), *self.shape)

    def scores(self, part: Part, parameters: Floats) -> Floats:
        scores = np.empty((self.n_labels, part.features.n_rows))
        scores[-1] = 0.0
        part.features.scores(parameters.reshape(-1, self.width), scores[:-1])
        return scores

    def add_adjoint(self, part: Part, slopes: Floats, gradient: Floats) -> None:
        gradient += part.features.adjoint(slopes[:-1]).reshape(self.shape)

    def row_gradients(self, part: Part, slopes: Floats) -> Floats:
        products = np.einsum("ki,ij->ikj", slopes[:-1], part.features.standardised())
        return products.reshape(len(products), -1)

    def information(self, scored: Scored, precision: Floats, effort: float) -> Floats:
        grams = reduce(iadd, self._grams(scored, effort, by_pair=True))
        return _assemble(grams, precision[0], self.n_labels)

    def diagonal(self, scored: Scored) -> Floats:
        # Standardised features all have about the curvature of their label's intercept.
        return reduce(
            iadd, (own.label_curvature(s).sum(axis=1, keepdims=True) for _, own, s in scored)
        )

    def preconditioner(self, scored: Scored, precision: Floats, detail: Detail) -> Solve:
        if detail is Detail.DIAGONAL:
            return super().preconditioner(scored, precision, detail)
        grams = reduce(iadd, self._grams(scored, effort=1.0, by_pair=False))
        return partial(self._solve_unpinned, CholeskyFactors(grams + np.diag(precision)).solve)

    def divide(self, gradient: Floats, diagonal: Floats) -> Floats:
        return self._solve_unpinned(lambda unpinned: unpinned / diagonal, gradient)

    def _solve_unpinned(self, solve: Solve, gradient: Floats) -> Floats:
        # Pinning couples all labels; the symmetric form is much closer to block-diagonal.
        free = gradient.reshape(-1, self.width)
        steps = solve(np.concatenate([free, -free.sum(axis=0, keepdims=True)]))
        return (steps[:-1] - steps[-1]).reshape(self.shape)

    def penalty_gradient(self, parameters: Floats, precision: Floats) -> Floats:
        return _centred_product(parameters, precision)

    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        own = -parameters if self.n_labels == 2 else self.by_label(parameters)[1][0]
        return self.scaling.to_given(own)

    def by_label(self, parameters: Floats) -> tuple[Floats, Floats]:
        own = np.zeros((len(parameters), self.n_labels, self.width))
        own[:, :-1] = parameters.reshape(len(parameters), -1, self.width)
        return parameters[:, :0], own - own.sum(axis=1, keepdims=True) / self.n_labels

    def _grams(self, scored: Scored, effort: float, by_pair: bool) -> Iterator[Floats]:
        """Yield each part's weighted Gram matrices, one per pair of labels or one per label."""
        for part, likelihood, scores in scored:
            curvature = likelihood.pair_curvature if by_pair else likelihood.label_curvature
            yield part.features.grams(curvature(scores), effort / self.n_rows)


@kernel
def _centred_product(vectors: Floats, precision: Floats) -> Floats:
    width = len(precision)
    n_free = vectors.shape[1] // width
    products = np.empty(vectors.shape)
    for v in range(len(vectors)):
        pinned, product = vectors[v].reshape(n_free, width), products[v].reshape(n_free, width)
        total = np.zeros(width)
        for k in range(n_free):
            for j in range(width):
                total[j] += pinned[k, j]
        for k in range(n_free):
            for j in range(width):
                product[k, j] = precision[j] * (pinned[k, j] - total[j] * (1 / (n_free + 1)))
    return products


@kernel
def _assemble(grams: Floats, precision: Floats, n_labels: int) -> Floats:
    """Return the sum over pairs k < l of (e_k - e_l)(e_k - e_l)' (x) (gram_kl + precision / K)."""
    width, n_free = len(precision), n_labels - 1
    hessian = np.zeros((n_free, width, n_free, width))
    pair = 0
    for first in range(n_labels):
        for second in range(first + 1, n_labels):
            for i in range(width):
                row = grams[pair, i]
                row[i] += precision[i] / n_labels
                for j in range(width):
                    hessian[first, i, first, j] += row[j]
                if second < n_free:
                    for j in range(width):
                        hessian[second, i, second, j] += row[j]
                        hessian[second, i, first, j] = hessian[first, i, second, j] = -row[j]
            pair += 1
    return hessian.reshape(1, n_free * width, n_free * width)
