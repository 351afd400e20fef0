"""The probability that a tied group G, in any order, precedes the labels R behind it.

Plackett-Luce ranks labels by exponential arrival times with rates v. Measured against the first
arrival from R, with a_j = v_j / sum of v over R, the sum over all orders of G is

    P = integral from 0 to infinity of exp(-t) * product over j in G of (1 - exp(-a_j t)) dt.

In x = log t the integrand is smooth and log-concave, so the trapezoid rule reaches about twelve
digits with a few dozen nodes. With z_j = a_j t, h_j = z_j / (exp(z_j) - 1) and E the mean under
the integrand, the derivatives of log P in log a are E[h_j] and
Cov(h_j, h_l) + [j = l] E[h_j (1 - z_j - h_j)].

A few labels are quicker by a recursion over their subsets S, on the label that arrives first:

    P = Q(G) * product of the a_j,    Q(S) = sum over j in S of Q(S - j) / (1 + sum of a over S).
"""

import math

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel

_MOST_FOR_RECURSION = 5  # Labels in a tie. A linear fit gains 11x by it for two, 3x for five.
_SUBSET_TABLE = 2**_MOST_FOR_RECURSION, 1 + _MOST_FOR_RECURSION + _MOST_FOR_RECURSION**2
# The nodes, which are dense and wide enough for those twelve digits. Both needs grow with the root
# of the size of the group: the peak narrows in x, and widens in t.
_FREQUENCY, _FREQUENCY_PER_ROOT = 20, 6  # 2 pi over the step in x.
_TAIL, _TAIL_PER_ROOT = 30, 8  # How far beyond the peak they start, in t.
_NEGLIGIBLE = 32.0  # Nodes this far below the peak, in logs, end the sum.
_SATURATED = 50.0  # Beyond it, 1 - exp(-z) is z or 1 to double precision, for log z or z.
_LEAST_PRODUCT = 1e-200  # A smaller product moves into the logarithm before it can underflow.


@kernel(nogil=True, error_model="numpy")
def add_ties(
    scores: Floats,
    order: Ints,
    n_observed: Ints,
    group_ends: Ints,
    weights: Floats,
    losses: Floats,
    gradient: Floats,
    pairs: Floats,
    diagonal: Floats,
    spans: Ints | None = None,
) -> None:
    """Add every inner tie's terms to the losses, and to the derivatives that are not empty.

    A row has its own column of the scores and totals, unless `spans` gives each column's first row
    and the end of its rows.
    """
    n_labels, n_columns = scores.shape
    with_hessian = pairs.size + diagonal.size > 0
    values, means, sums = np.empty(n_labels), np.empty(n_labels), np.empty(n_labels)
    hessian, by_subset = np.empty((n_labels, n_labels)), np.empty(_SUBSET_TABLE)
    for column in range(n_columns):
        first, end = (column, column + 1) if spans is None else (spans[0, column], spans[1, column])
        for i in range(first, end):
            for start in range(len(order)):
                size, count = group_ends[start, i] - start, n_observed[i] - start
                if size <= 0:
                    continue
                for j in range(count):
                    values[j] = scores[order[start + j, i], column]
                log_p = _compare_with_rest(values, size, count)
                if size <= _MOST_FOR_RECURSION:
                    log_p += _recurse(values, size, with_hessian, means, hessian, by_subset)
                else:
                    log_p += _integrate(values, size, with_hessian, means, hessian)
                losses[column] -= weights[i] * min(log_p, 0.0)

                # The chain rule leads from the a_j to the scores in the group and behind it.
                total = means[:size].sum()
                for j in range(count if gradient.size else 0):
                    derivative = -means[j] if j < size else total * values[j]
                    gradient[order[start + j, i], column] += weights[i] * derivative
                if not with_hessian:
                    continue
                for j in range(size):
                    sums[j] = hessian[j, :size].sum()
                    total += sums[j]
                for j in range(count):
                    label = order[start + j, i]
                    factor = -sums[j] if j < size else total * values[j]
                    for k in range(j + 1, count):
                        c = hessian[j, k] if k < size else factor * values[k]
                        c = weights[i] * max(c, 0.0)
                        other = order[start + k, i]
                        low, high = int(min(label, other)), int(max(label, other))
                        if pairs.size:
                            pairs[low * (2 * n_labels - low - 3) // 2 + high - 1, column] += c
                        else:
                            diagonal[low, column] += c
                            diagonal[high, column] += c


@kernel(nogil=True, error_model="numpy", inline="always")
def _compare_with_rest(values: Floats, size: int, count: int) -> float:
    """Turn the group's scores into a, and the scores behind it into their softmax.

    Return the term of log P that undoes the clipping of tiny a, to which P is proportional.
    """
    top, total = -np.inf, 0.0
    for j in range(size, count):
        top = max(top, values[j])
    for j in range(size, count):
        values[j] = math.exp(values[j] - top)
        total += values[j]
    for j in range(size, count):
        values[j] /= total
    rest, clipped = top + math.log(total), 0.0
    for j in range(size):
        clipped += min(values[j] - rest + _SATURATED, 0.0)
        values[j] = math.exp(min(max(values[j] - rest, -_SATURATED), _SATURATED))
    return clipped


@kernel(nogil=True, error_model="numpy")
def _recurse(
    rates: Floats, size: int, with_hessian: bool, means: Floats, hessian: Floats, table: Floats
) -> float:
    """Return log P, and fill in its gradient and, if asked, its Hessian in log a.

    A subset's row of the table holds Q, its gradient and its Hessian.
    """
    width = 1 + size + size * size * with_hessian
    table[0, :width], table[0, 0] = 0, 1
    inside = means  # Until the end, it holds the a_j of the subset's labels, and 0 for the others.
    for subset in range(1, 2**size):
        total = 1.0
        for cell in range(width):
            table[subset, cell] = 0
        for j in range(size):
            inside[j] = rates[j] * (subset >> j & 1)
            total += inside[j]
            for cell in range(width * (subset >> j & 1)):
                table[subset, cell] += table[subset ^ 1 << j, cell]
        inverse = 1 / total
        table[subset, 0] *= inverse
        for j in range(size):
            table[subset, 1 + j] = inverse * (table[subset, 1 + j] - inside[j] * table[subset, 0])
        for j in range(size * with_hessian):
            for k in range(size):
                moved = inside[j] * (table[subset, 1 + k] + (j == k) * table[subset, 0])
                moved += inside[k] * table[subset, 1 + j]
                cell = 1 + size * (1 + j) + k
                table[subset, cell] = inverse * (table[subset, cell] - moved)
    whole = 2**size - 1
    product = q = table[whole, 0]
    for j in range(size):
        product *= rates[j]
        means[j] = 1 + table[whole, 1 + j] / q
    for j in range(size * with_hessian):
        for k in range(size):
            second = table[whole, 1 + size * (1 + j) + k] / q
            hessian[j, k] = second - (means[j] - 1) * (means[k] - 1)
    return math.log(product)


@kernel(nogil=True, error_model="numpy")
def _integrate(
    rates: Floats, size: int, with_hessian: bool, means: Floats, hessian: Floats
) -> float:
    """Do what `_recurse` does, for a group of any size."""
    step = 2 * math.pi / (_FREQUENCY + _FREQUENCY_PER_ROOT * math.sqrt(size))
    # The peak is at t <= size + 1. The nodes start where its tail is negligible, and run downwards.
    x = math.log(size + _TAIL + _TAIL_PER_ROOT * math.sqrt(size + 1))
    most = int((x + _NEGLIGIBLE + 2) / step)
    log_terms, h_at_nodes = np.empty(most), np.empty((most, size))

    peak, n_nodes = -np.inf, 0
    while n_nodes < most and (n_nodes == 0 or log_terms[n_nodes - 1] > peak - _NEGLIGIBLE):
        t = math.exp(x - n_nodes * step)
        log_term, product = -t, t
        for j in range(size):
            z = rates[j] * t
            arrived = -math.expm1(-z) if z < _SATURATED else 1.0
            h_at_nodes[n_nodes, j] = z * (1 - arrived) / arrived
            product *= arrived
            if product < _LEAST_PRODUCT:
                log_term, product = log_term + math.log(product), 1.0
        log_terms[n_nodes] = log_term + math.log(product)
        peak = max(peak, log_terms[n_nodes])
        n_nodes += 1

    total, means[:size], hessian[:size, :size] = 0.0, 0, 0
    for node in range(n_nodes):
        mass = math.exp(log_terms[node] - peak)
        total += mass
        for j in range(size):
            h = h_at_nodes[node, j]
            means[j] += mass * h
            if with_hessian:
                hessian[j, j] += mass * h * (1 - rates[j] * math.exp(x - node * step) - h)
                for k in range(size):
                    hessian[j, k] += mass * h * h_at_nodes[node, k]
    for j in range(size):
        means[j] /= total
    for j in range(size):
        for k in range(size * with_hessian):
            hessian[j, k] = hessian[j, k] / total - means[j] * means[k]
    return peak + math.log(total * step)
