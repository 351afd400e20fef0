"""Rankings: complete, incomplete, top-k, tied or a single pair (Eq. 7 and 12).

A row is a sequence of groups of tied labels; unobserved labels take no part. Its probability is
a product over the groups of P(the whole group precedes all later groups). The last group gives
1, a single label gives the paper's v_t / (v_t + ... + v_k), and `ties` handles the rest.

With labels in rank order, let q_t be that ratio, r_t = 1 - q_t, and c_t = 1 where place t holds a
single label with others behind it. Stage t chooses the label at place j with probability
q_j r_t ... r_(j-1), so two running sums give everything in one pass:

    A_j = r_(j-1) A_(j-1) + c_j        gradient_j = q_j A_j - c_j
    B_j = r_(j-1)^2 B_(j-1) + c_j      Hessian_jj = q_j A_j - q_j^2 B_j
                                       Hessian_jl = -q_j B_j r_j ... r_(l-1) q_l   for j < l

The kernels are these recurrences, which no library has.
"""

import numpy as np

from pelara.arrays import Bools, Floats, Ints
from pelara.compiled import kernel
from pelara.likelihoods.base import Likelihood, as_doubles, inverse_frequency
from pelara.likelihoods.classes import ClassLikelihood
from pelara.likelihoods.elementary import exp_in_place, log_in_place
from pelara.likelihoods.ties import add_ties

_NOT_WANTED = np.empty((0, 0))
_ABSENT = -1e300  # The score of an unobserved label; finite, so that differences are defined.
_STAGES_PER_LOG = 64  # A product of this many sums, each at most K, cannot overflow.


class RankingLikelihood(Likelihood):
    """An (n, K) array of positions: smaller is better, equal is tied, NaN is unobserved."""

    _by_row = ("order", "n_observed", "chosen", "group_ends")

    def __init__(self, positions: Floats, weights: Floats | None = None) -> None:
        positions = as_doubles(positions)
        super().__init__(len(positions), positions.shape[1], weights)
        # NaN sorts last, and places that no row fills are left out.
        n_places = max(np.count_nonzero(~np.isnan(positions), axis=1).max(initial=0), 1)
        order = np.ascontiguousarray(np.argsort(positions, axis=1)[:, :n_places])
        self.order = np.ascontiguousarray(order.T, np.uint32)
        self.n_observed, self.chosen, self.group_ends = _find_groups(positions, order)
        self.has_ties = bool(self.group_ends.any())

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        scores = as_doubles(scores)
        hazards, survivals, losses = self._stages(scores)
        gradient = _gradient(hazards, survivals, *self._places())
        losses *= self.weights
        self._add_ties(scores, losses, gradient, _NOT_WANTED, _NOT_WANTED)
        return losses, gradient

    def pair_curvature(self, scores: Floats) -> Floats:
        scores = as_doubles(scores)
        hazards, survivals, losses = self._stages(scores)
        pairs = _pair_curvature(hazards, survivals, *self._places())
        self._add_ties(scores, losses, _NOT_WANTED, pairs, _NOT_WANTED)
        return pairs

    def label_curvature(self, scores: Floats) -> Floats:
        scores = as_doubles(scores)
        hazards, survivals, losses = self._stages(scores)
        diagonal = _label_curvature(hazards, survivals, *self._places())
        self._add_ties(scores, losses, _NOT_WANTED, _NOT_WANTED, diagonal)
        return diagonal

    def base_scores(self) -> Floats:
        only_classes = self.chosen[0].all() and not (self.has_ties or self.chosen[1:].any())
        if only_classes and (self.n_observed == self.n_labels).all():
            return ClassLikelihood(self.order[0], self.n_labels, self.weights).base_scores()
        return super().base_scores()

    def importance(self) -> Floats:
        # A sample without a rare label's wins and losses would send its score to infinity.
        last = self.order[self.n_observed - 1, np.arange(len(self.weights))]
        ends = sum(inverse_frequency(labels, self.weights) for labels in (self.order[0], last))
        return self.weights * (1 + ends)

    def _places(self) -> tuple[Ints, Bools, Floats, int]:
        return self.order, self.chosen, self.weights, self.n_labels

    def _stages(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the hazards q and the survivals r by place, and the losses of the single labels.

        Each stage is scaled by its own best score: with one scale per row, late stages underflow.
        """
        leads, ratios = _leads(scores, self.order, self.n_observed)
        exp_in_place(ratios)
        losses, products = _fill_hazards(leads, ratios, self.chosen)
        log_in_place(products)
        return leads, ratios, losses + products.sum(axis=0)

    def _add_ties(self, scores: Floats, *totals: Floats) -> None:
        """The totals are the losses, gradient, pair curvature and label curvature."""
        if self.has_ties:
            add_ties(scores, self.order, self.n_observed, self.group_ends, self.weights, *totals)


@kernel(nogil=True)
def _find_groups(positions: Floats, order: Ints) -> tuple[Ints, Bools, Ints]:
    """Count observed labels; mark c_t; at the first place of each inner tie, store its end."""
    n_rows, n_places = order.shape
    n_observed = np.zeros(n_rows, np.int64)
    chosen = np.zeros((n_places, n_rows), np.bool_)
    group_ends = np.zeros((n_places, n_rows), np.int32)
    for i in range(n_rows):
        start = 0
        for place in range(n_places):
            position = positions[i, order[i, place]]
            if np.isnan(position):
                break
            n_observed[i] += 1
            if position != positions[i, order[i, start]]:
                if place == start + 1:
                    chosen[start, i] = True
                else:
                    group_ends[start, i] = place
                start = place
    return n_observed, chosen, group_ends


@kernel(nogil=True)
def _leads(scores: Floats, order: Ints, n_observed: Ints) -> tuple[Floats, Floats]:
    """Return each place's lead over the best score behind it, and minus the lead's size."""
    n_places, n_rows = order.shape
    leads, exponents = np.empty(order.shape), np.empty(order.shape)
    best = np.full(n_rows, _ABSENT)
    for place in range(n_places - 1, -1, -1):
        for i in range(n_rows):
            leads[place, i] = scores[order[place, i], i]
        for i in range(n_rows):
            score = leads[place, i] if place < n_observed[i] else _ABSENT
            leads[place, i] = score - best[i]
            exponents[place, i] = -abs(score - best[i])
            best[i] = max(best[i], score)
    return leads, exponents


@kernel(nogil=True, error_model="numpy")
def _fill_hazards(leads: Floats, ratios: Floats, chosen: Bools) -> tuple[Floats, Floats]:
    """Overwrite leads by q and ratios by r. A loss is the first result plus the second's logs."""
    n_places, n_rows = leads.shape
    deficits, total = np.zeros(n_rows), np.zeros(n_rows)
    products = np.ones((n_places // _STAGES_PER_LOG + 1, n_rows))
    for place in range(n_places - 1, -1, -1):
        product = products[place // _STAGES_PER_LOG]
        for i in range(n_rows):
            deficits[i] -= min(leads[place, i], 0.0) * chosen[place, i]
        for i in range(n_rows):
            lead, ratio = leads[place, i], ratios[place, i]
            own = 1.0 if lead >= 0 else ratio
            behind = total[i] * (ratio if lead >= 0 else 1.0)
            total[i] = own + behind
            inverse = 1.0 / (own + behind)
            leads[place, i], ratios[place, i] = own * inverse, behind * inverse
        for i in range(n_rows):
            product[i] *= total[i] if chosen[place, i] else 1.0
    return deficits, products


@kernel(nogil=True)
def _gradient(
    hazards: Floats, survivals: Floats, order: Ints, chosen: Bools, weights: Floats, n_labels: int
) -> Floats:
    n_places, n_rows = hazards.shape
    gradient, a = np.zeros((n_labels, n_rows)), np.zeros(n_rows)
    for place in range(n_places):
        for i in range(n_rows):
            c = weights[i] * chosen[place, i]
            gradient[order[place, i], i] = hazards[place, i] * (a[i] + c) - c
            a[i] = (a[i] + c) * survivals[place, i]
    return gradient


@kernel(nogil=True)
def _label_curvature(
    hazards: Floats, survivals: Floats, order: Ints, chosen: Bools, weights: Floats, n_labels: int
) -> Floats:
    n_places, n_rows = hazards.shape
    diagonal, a, b = np.zeros((n_labels, n_rows)), np.zeros(n_rows), np.zeros(n_rows)
    for place in range(n_places):
        for i in range(n_rows):
            c, q, r = weights[i] * chosen[place, i], hazards[place, i], survivals[place, i]
            diagonal[order[place, i], i] = max(q * (a[i] + c - q * (b[i] + c)), 0.0)
            a[i], b[i] = (a[i] + c) * r, (b[i] + c) * r * r
    return diagonal


@kernel(nogil=True)
def _pair_curvature(
    hazards: Floats, survivals: Floats, order: Ints, chosen: Bools, weights: Floats, n_labels: int
) -> Floats:
    n_places, n_rows = hazards.shape
    shape = (n_labels * (n_labels - 1) // 2, n_rows)
    pairs = np.empty(shape) if n_places == n_labels else np.zeros(shape)
    pair_of = np.zeros((n_labels, n_labels), np.uint32)
    pair = 0
    for first in range(n_labels):
        for second in range(first + 1, n_labels):
            pair_of[first, second] = pair_of[second, first] = pair
            pair += 1
    for i in range(n_rows):
        b = 0.0
        for place in range(n_places - 1):
            b += weights[i] * chosen[place, i]
            factor = hazards[place, i] * b
            for later in range(place + 1, n_places):
                factor *= survivals[later - 1, i]
                pairs[pair_of[order[place, i], order[later, i]], i] = factor * hazards[later, i]
            b *= survivals[place, i] ** 2
    return pairs
