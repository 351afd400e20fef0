"""One weight vector per label, all under one likelihood (Eq. 10 to 13).

Only score differences matter, so the last label's parameters are pinned at zero. The penalty is
that of the equivalent weights that sum to zero over the labels, which is where the unpinned
optimum lies.
"""

from functools import partial

import numpy as np

from pelara.arrays import Features, Floats
from pelara.compiled import kernel
from pelara.solver.cholesky import factor, substitute
from pelara.solver.costs import LARGEST_HESSIAN, Detail
from pelara.solver.designs.base import Curvatures, Part, Solve
from pelara.solver.designs.vectors import VectorDesign
from pelara.solver.features import split_into_blocks
from pelara.solver.scaling import Scaling


class LabelDesign(VectorDesign):
    """A single problem with (K - 1)(d + 1) parameters; each label's last is its intercept."""

    def __init__(self, X: Features, scaling: Scaling, n_labels: int) -> None:
        K, n_rows = n_labels, X.shape[0]
        parts = [Part(*block) for block in split_into_blocks(X, scaling, K)]
        super().__init__(parts, scaling, K, K * n_rows)
        self.n_labels, self.n_pairs, self.shape = K, K * (K - 1) // 2, (1, (K - 1) * self.width)
        if K == 2:  # scikit-learn then penalises the difference of the weights, not each of them.
            self.units *= 2
        self.costs.offer(Detail.PER_LABEL, self.cost_of_grams(K, n_rows), K, self.width)
        if self.n_pairs * parts[0].features.n_rows <= 2 * LARGEST_HESSIAN:  # A part's curvatures.
            self.costs.offer(Detail.FULL, self.cost_of_grams(self.n_pairs, n_rows), *self.shape)

    def scores(self, part: Part, parameters: Floats) -> Floats:
        scores = np.zeros((self.n_labels, part.features.n_rows))
        part.features.add_scores(parameters.reshape(-1, self.width), scores[:-1])
        return scores

    def add_adjoint(self, part: Part, score_gradient: Floats, gradient: Floats) -> None:
        part.features.add_adjoint(score_gradient[:-1], gradient.reshape(-1, self.width))

    def row_gradients(self, part: Part, score_gradient: Floats) -> Floats:
        products = np.einsum("ki,ij->ikj", score_gradient[:-1], part.features.standardised())
        return products.reshape(len(products), -1)

    def information(self, by_pair: Curvatures, precision: Floats, oversampling: float) -> Floats:
        grams = self.grams(by_pair, self.n_pairs, oversampling / self.n_rows)
        return _assemble(grams, precision[0], self.n_labels)

    def preconditioner(self, by_label: Curvatures, precision: Floats, detail: Detail) -> Solve:
        if detail is Detail.DIAGONAL:
            solve = super().preconditioner(by_label, precision, detail)
            return partial(self._solve_unpinned, solve)
        grams = self.grams(by_label, self.n_labels, 1 / self.n_rows)
        grams += np.diag(precision)
        return partial(self._solve_unpinned, partial(substitute, factor(grams)))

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
        own = -parameters if self.n_labels == 2 else self.split(parameters)[1][0]
        return self.scaling.to_given(own)

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        own = np.zeros((len(parameters), self.n_labels, self.width))
        own[:, :-1] = parameters.reshape(len(parameters), -1, self.width)
        return parameters[:, :0], own - own.sum(axis=1, keepdims=True) / self.n_labels


@kernel
def _centred_product(vectors: Floats, precision: Floats) -> Floats:
    """Multiply by `precision` the weights less their mean over all labels, the pinned one too.

    One of the small kernels whose joint gain `pelara.solver` gives.
    """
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
    """Return the sum over pairs k < l of (e_k - e_l)(e_k - e_l)' (x) (gram_kl + precision / K).

    Small fits gain 1.1 to 1.3 times over NumPy.
    """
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
