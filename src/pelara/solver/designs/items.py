"""Items of a long table: score = <shared, beta> + <own, W[item]>, where `own` ends in a 1.

A part holds cases of one size m, so its scores have the shape (m, cases) like those of m labels.
The parameters are beta and then the rows of W. No row is pinned: a penalty centres them, and
without one the optimiser never moves them all alike.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.solver.costs import Costs, Detail, gram_cost
from pelara.solver.designs.base import Curvatures, Design, Part
from pelara.solver.scaling import Scaling


class Offers(NamedTuple):
    """What is on offer in n cases of m items, with standardised features."""

    items: Ints  # (m, n)
    shared: Floats  # (shared features, m, n), centred within each case
    own: Floats  # (per-item features + 1, m, n); no rows if items have no effects


class ItemDesign(Design):
    """A single problem. With `unit_free`, C refers to the standardised features."""

    def __init__(
        self, parts: list[Part], shared_scale: Floats, own: Scaling, n_items: int, unit_free: bool
    ) -> None:
        self.parts, self.shared_scale, self.scaling = parts, shared_scale, own
        self.n_shared, self.n_items, self.width = len(shared_scale), n_items, len(own.scale) + 1
        # With two items, the penalty is on the difference of their slopes, as for two labels.
        own_units = np.append(own.scale**2 * (2 if n_items == 2 else 1), 0.0)
        self.units = np.concatenate([shared_scale**2, np.tile(own_units, n_items)])
        self.shape, self.is_intercept = (1, len(self.units)), self.units == 0
        if unit_free:
            self.units = 1.0 - self.is_intercept
        shapes = [part.features.items.shape for part in parts]
        n_rows = sum(m * n for m, n in shapes)
        n_pairs = sum(m * (m - 1) // 2 * n for m, n in shapes)
        self.costs = Costs(len(parts), n_rows, self.n_shared + self.width, 1)
        grams = gram_cost(1, n_pairs, n_pairs, self.n_shared + 2 * self.width, dense=True)
        self.costs.offer(Detail.FULL, grams, *self.shape)

    def scores(self, part: Part, parameters: Floats) -> Floats:
        (items, shared, own), d = part.features, self.n_shared
        scores = np.dot(parameters[0, :d], shared.reshape(d, items.size)).reshape(items.shape)
        for j, feature in enumerate(own):
            scores += feature * parameters[0, d + j :: self.width].take(items)
        return scores

    def add_adjoint(self, part: Part, score_gradient: Floats, gradient: Floats) -> None:
        (items, shared, own), d = part.features, self.n_shared
        gradient[0, :d] += shared.reshape(d, items.size) @ score_gradient.ravel()
        _add_item_adjoint(score_gradient, items, own, gradient[0, d:])

    def row_gradients(self, part: Part, score_gradient: Floats) -> csr_array:
        (items, shared, own), d = part.features, self.n_shared
        n_cases = items.shape[1]
        own_columns = d + items * self.width + np.arange(len(own))[:, None, None]
        columns = np.vstack([np.indices((d, n_cases))[0], *own_columns])
        values = np.vstack(
            [np.einsum("jki,ki->ji", shared, score_gradient), *(own * score_gradient)]
        )
        starts = np.arange(n_cases + 1) * len(values)
        return csr_array((values.T.ravel(), columns.T.ravel(), starts), (n_cases, self.shape[1]))

    def information(self, by_pair: Curvatures, precision: Floats, oversampling: float) -> Floats:
        half, d = np.diag(precision[0] / 2), self.n_shared  # The Hessian is half + half'.
        for part, pairs in by_pair:
            items, shared, own = part.features
            if d:
                products = _times_hessians(pairs, shared)
                half[:d, :d] += products.reshape(d, -1) @ shared.reshape(d, -1).T / 2
                for j in range(d):
                    _add_item_adjoint(products[j], items, own, half[j, d:])
            _add_item_information(pairs, items, own, half, d)
        return (half + half.T)[None]

    def diagonal(self, by_label: Curvatures) -> Floats:
        diagonal = np.zeros(self.shape)
        for part, curvature in by_label:
            items, shared, own = part.features
            squared = part._replace(features=Offers(items, shared**2, own**2))
            self.add_adjoint(squared, curvature, diagonal)
        return diagonal

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        own = parameters[:, self.n_shared :].reshape(len(parameters), self.n_items, self.width)
        centred = own - own.sum(axis=1, keepdims=True) / max(self.n_items, 1)
        return parameters[:, : self.n_shared] * self.shared_scale, centred

    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return beta followed by each item's slopes, and the items' intercepts."""
        shared, own = self.split(parameters)
        slopes, intercepts = self.scaling.to_given(own[0])
        return np.append(shared, slopes), intercepts


@kernel
def _add_item_adjoint(score_gradient: Floats, items: Ints, own: Floats, gradient: Floats) -> None:
    """Fits of choices among a few items gain 1.3 to 1.9 times over NumPy's `bincount`."""
    for j in range(len(own)):
        for k in range(len(items)):
            _add_products(gradient[j:], items[k], len(own), own[j, k], score_gradient[k])


@kernel(fastmath={"reassoc", "contract"})
def _add_products(totals: Floats, places: Ints, stride: int, a: Floats, b: Floats) -> None:
    """Add each a_i b_i at its place. Where all cases offer the same items, that is one sum.

    Fits with per-item features gain 1.2 to 3.4 times by the special case.
    """
    total, varies = 0.0, False
    for i in range(len(places) if places[0] == places[-1] else 0):
        total += a[i] * b[i]
        varies |= places[i] != places[0]
    if varies or places[0] != places[-1]:
        for i in range(len(places)):
            totals[np.uint64(places[i] * stride)] += a[i] * b[i]
    else:
        totals[places[0] * stride] += total


@kernel(fastmath={"contract"})
def _times_hessians(pairs: Floats, vectors: Floats) -> Floats:
    """Multiply each of several (m, n) arrays by the cases' Hessians in the scores.

    Fits gain up to 2.7 times over matrix products, the most where cases are large.
    """
    products, size = np.zeros(vectors.shape), vectors.shape[1]
    for j in range(len(vectors)):
        vector, pair = vectors[j], 0
        for first in range(size):
            for second in range(first + 1, size):
                ahead, behind = products[j, first], products[j, second]
                for i in range(len(ahead)):
                    term = pairs[pair, i] * (vector[first, i] - vector[second, i])
                    ahead[i] += term
                    behind[i] -= term
                pair += 1
    return products


@kernel
def _add_item_information(pairs: Floats, items: Ints, own: Floats, half: Floats, d: int) -> None:
    """Add half of c_kl (a_k - a_l)(a_k - a_l)' for each pair; a_k is `own` at its item's place.

    Fits gain 1.1 to 1.2 times over NumPy's `bincount`, and 3.4 times with per-item features.
    """
    width, size, n_cases = own.shape
    weights, terms = np.empty((size, n_cases)), np.empty(n_cases)
    places = np.empty(n_cases, np.intp)
    for p in range(width):
        for q in range(width):
            weights[:], pair, totals = 0.0, 0, half.ravel()[(d + p) * len(half) + d + q :]
            for first in range(size):
                for second in range(first + 1, size):
                    for i in range(n_cases):
                        places[i] = items[first, i] * len(half) + items[second, i]
                        terms[i] = -pairs[pair, i] * own[p, first, i]
                    for i in range(n_cases):
                        weights[first, i] += pairs[pair, i]
                        weights[second, i] += pairs[pair, i]
                    _add_products(totals, places, width, terms, own[q, second])
                    pair += 1
                for i in range(n_cases):
                    terms[i] = weights[first, i] * own[p, first, i] / 2
                _add_products(totals, items[first], width * (len(half) + 1), terms, own[q, first])
