"""The probability that a tied group G, in any order, precedes the labels R behind it.

Plackett-Luce ranks labels by exponential arrival times with rates v. Measured against the first
arrival from R, with a_j = v_j / sum of v over R, the sum over all orders of G is

    P = integral from 0 to infinity of exp(-t) * product over j in G of (1 - exp(-a_j t)) dt.

In x = log t the integrand is smooth and log-concave, so the trapezoid rule reaches about twelve
digits with a few dozen nodes. With z_j = a_j t, h_j = z_j / (exp(z_j) - 1) and E the mean under
the integrand, the derivatives of log P in log a are E[h_j] and
Cov(h_j, h_l) + [j = l] E[h_j (1 - z_j - h_j)].
"""

import math

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel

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
) -> None:
    """Add every inner tie's terms to the losses, and to the one derivative that is not empty."""
    n_labels, n_rows = scores.shape
    for i in range(n_rows):
        for start in range(len(order)):
            size, count = group_ends[start, i] - start, n_observed[i] - start
            if size <= 0:
                continue
            labels = order[start:, i]
            values = np.empty(count)
            for j in range(count):
                values[j] = scores[labels[j], i]
            _compare_with_rest(values, size)
            log_p, means, hessian = _integrate(values[:size], gradient.size == 0)
            losses[i] -= weights[i] * log_p
            if gradient.size:
                pull = means.sum()
                for j in range(count):
                    slope = -means[j] if j < size else pull * values[j]
                    gradient[labels[j], i] += weights[i] * slope
                continue
            curvature = _curvature(values, means, hessian)
            for j in range(count):
                for k in range(j + 1, count):
                    c = weights[i] * max(curvature[j, k], 0.0)
                    low, high = int(min(labels[j], labels[k])), int(max(labels[j], labels[k]))
                    if pairs.size:
                        pairs[low * (2 * n_labels - low - 3) // 2 + high - 1, i] += c
                    else:
                        diagonal[low, i] += c
                        diagonal[high, i] += c


@kernel(nogil=True)
def _curvature(values: Floats, means: Floats, hessian: Floats) -> Floats:
    """Return the pair curvature of the places j < k, by the chain rule through the a_j."""
    size, count = len(means), len(values)
    sums = hessian.sum(axis=1)
    pull = means.sum() + sums.sum()
    curvature = np.empty((count, count))
    for j in range(count):
        for k in range(j + 1, count):
            if k < size:
                curvature[j, k] = hessian[j, k]
            else:
                curvature[j, k] = values[k] * (-sums[j] if j < size else pull * values[j])
    return curvature


@kernel(nogil=True, error_model="numpy")
def _compare_with_rest(values: Floats, size: int) -> None:
    """Turn the group's scores into log a, and the scores behind it into their softmax."""
    top, total = -np.inf, 0.0
    for j in range(size, len(values)):
        top = max(top, values[j])
    for j in range(size, len(values)):
        values[j] = math.exp(values[j] - top)
        total += values[j]
    for j in range(len(values)):
        values[j] = values[j] - top - math.log(total) if j < size else values[j] / total


@kernel(nogil=True, error_model="numpy")
def _integrate(log_rates: Floats, with_hessian: bool) -> tuple[float, Floats, Floats]:
    """Return log P with its gradient and, if asked, its Hessian in log a."""
    size = len(log_rates)
    step = 2 * math.pi / (20 + 6 * math.sqrt(size))  # The peak narrows as the group grows.
    # The peak is at t <= size + 1. The nodes start where its tail is negligible, and run downwards.
    x = math.log(size + 30 + 8 * math.sqrt(size + 1))
    most = int((x + _NEGLIGIBLE + 2) / step)
    rates, log_terms, slopes = np.empty(size), np.empty(most), np.empty((most, size))
    offset = 0.0  # It undoes the clipping of tiny rates, to which P is proportional.
    for j in range(size):
        rates[j] = math.exp(min(max(log_rates[j], -_SATURATED), _SATURATED))
        offset += min(log_rates[j] + _SATURATED, 0.0)

    peak, n_nodes = -np.inf, 0
    while n_nodes < most and (n_nodes == 0 or log_terms[n_nodes - 1] > peak - _NEGLIGIBLE):
        t = math.exp(x - n_nodes * step)
        log_term, product = -t, t
        for j in range(size):
            z = rates[j] * t
            arrived = -math.expm1(-z) if z < _SATURATED else 1.0
            slopes[n_nodes, j] = z * (1 - arrived) / arrived
            product *= arrived
            if product < _LEAST_PRODUCT:
                log_term, product = log_term + math.log(product), 1.0
        log_terms[n_nodes] = log_term + math.log(product)
        peak = max(peak, log_terms[n_nodes])
        n_nodes += 1

    total, means, hessian = 0.0, np.zeros(size), np.zeros((size, size if with_hessian else 0))
    for node in range(n_nodes):
        mass = math.exp(log_terms[node] - peak)
        total += mass
        for j in range(size):
            h = slopes[node, j]
            means[j] += mass * h
            if with_hessian:
                hessian[j, j] += mass * h * (1 - rates[j] * math.exp(x - node * step) - h)
                for k in range(size):
                    hessian[j, k] += mass * h * slopes[node, k]
    for j in range(size):
        means[j] /= total
    for j in range(size):
        for k in range(hessian.shape[1]):
            hessian[j, k] = hessian[j, k] / total - means[j] * means[k]
    return min(offset + peak + math.log(total * step), 0.0), means, hessian
