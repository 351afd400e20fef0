"""Products of sparse features with a few vectors, and with themselves.

SciPy's loops are scalar. With four vectors in one pass, fits gain 1.3 to 1.6 times.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.solver.sampling import RowSample

_LANES = 4


def compressed(X: Floats) -> csr_array:
    """Return a block of dense rows as CSR. A one-hot fit gains 1.8 times over `csr_array(X)`."""
    return csr_array(_compress(X), X.shape)


def add_sparse_product(vectors: Floats, matrix: Any, out: Floats) -> None:
    """Do `out += vectors @ matrix` for a CSR or CSC matrix."""
    if len(vectors) == 1 and matrix.dtype == np.float64:
        out[0] += matrix.T @ vectors[0]
        return
    multiply = _scatter if matrix.format == "csr" else _gather
    for start in range(0, len(vectors), _LANES):
        some, lanes = slice(start, start + _LANES), np.zeros((vectors.shape[1], _LANES))
        lanes[:, : len(vectors[some])] = vectors[some].T
        multiply(matrix.data, matrix.indices, matrix.indptr, lanes.ravel(), out[some])


@kernel
def _compress(X: Floats) -> tuple[Floats, Ints, Ints]:
    size = 0
    for i in range(len(X)):
        for j in range(X.shape[1]):
            size += X[i, j] != 0
    data, indices = np.empty(size + 1), np.empty(size + 1, np.int32)
    indptr, entry = np.zeros(len(X) + 1, np.int32), np.uint64(0)
    for i in range(len(X)):
        row = X[i]
        for j in range(len(row)):  # A zero is written too, and overwritten: that saves a branch.
            indices[entry] = j
            entry += np.uint64(row[j] != 0)
        for own in range(np.uint64(indptr[i]), entry):
            data[own] = row[np.uint32(indices[own])]
        indptr[i + 1] = entry
    return data[:size], indices[:size], indptr


@kernel(nogil=True, fastmath={"contract"})
def _gather(data: Floats, indices: Ints, indptr: Ints, lanes: Floats, out: Floats) -> None:
    for i in range(len(indptr) - 1):
        a = b = c = d = 0.0
        for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            x, at = data[entry], np.int64(np.uint32(indices[entry])) * _LANES
            a, b = a + x * lanes[at], b + x * lanes[at + 1]
            c, d = c + x * lanes[at + 2], d + x * lanes[at + 3]
        sums = a, b, c, d
        for k in range(len(out)):
            out[k, i] += sums[k]


@kernel(nogil=True, fastmath={"contract"})
def _scatter(data: Floats, indices: Ints, indptr: Ints, lanes: Floats, out: Floats) -> None:
    sums = np.zeros(out.shape[1] * _LANES)
    for i in range(len(indptr) - 1):
        own = i * _LANES
        factors = lanes[own], lanes[own + 1], lanes[own + 2], lanes[own + 3]
        for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            x, at = data[entry], np.int64(np.uint32(indices[entry])) * _LANES
            for k in range(_LANES):
                sums[at + k] += x * factors[k]
    for k in range(len(out)):
        for j in range(out.shape[1]):
            out[k, j] += sums[j * _LANES + k]


@kernel(fastmath={"contract"})
def add_sparse_grams(
    X: tuple[Floats, Ints, Ints],
    mean: Floats,
    scale: Floats,
    sample: RowSample,
    places: Ints,
    grams: Floats,
) -> None:
    """Like `add_dense_grams`. The rows stay sparse, and the sums are standardised afterwards."""
    (data, indices, indptr), (starts, rows, weights), d = X, sample, len(mean)
    for b, place in enumerate(places):
        half, sums, total = np.zeros((d, d)), np.zeros(d), 0.0  # The raw sum is half + half'.
        for at in range(starts[b], starts[b + 1]):
            first, end = np.uint64(indptr[rows[at]]), np.uint64(indptr[rows[at] + 1])
            total += weights[at]
            for entry in range(first, end):
                own, x = np.uint32(indices[entry]), weights[at] * data[entry]
                sums[own] += x
                half[own, own] += x * data[entry] / 2
                for other in range(first, entry):
                    half[own, np.uint32(indices[other])] += x * data[other]
        gram = grams[place]
        for j in range(d):
            centred = sums[j] - total * mean[j]
            for k in range(j + 1):
                product = half[j, k] + half[k, j] - centred * mean[k] - mean[j] * sums[k]
                gram[j, k] += product * scale[j] * scale[k]
            gram[d, j] += centred * scale[j]
        gram[d, d] += total
