"""Products of a feature matrix with a few vectors, and with itself.

BLAS repacks the large operand first, which for a handful of vectors costs more than the arithmetic.
The kernels here read it in place, and keep 4 x 3 sums or factors in registers: all that AVX2 has
room for. Over OpenBLAS, fits of 3,000 x 400 with four classes gain 1.6 times, and fits of float32
features, which it would have to convert, 1.6 to 2.5 times. Small fits gain nothing.
"""

import numpy as np

from pelara.arrays import Features, Floats, Ints
from pelara.compiled import kernel
from pelara.solver.sampling import RowSample
from pelara.solver.sparse import add_sparse_product

# Round figures, tuned on the fits that docs/performance.md times.
SHORTEST_LOOP = 20  # Shorter rows are left to BLAS.
_CACHED_CELLS, _FEWEST_CACHED_ROWS = 2**15, 16


def add_product(vectors: Floats, matrix: Features, out: Floats) -> None:
    """Do `out += vectors @ matrix`, without a copy of a large matrix in any order or precision."""
    if not isinstance(matrix, np.ndarray):
        add_sparse_product(vectors, matrix, out)
    elif len(vectors) == 1 and matrix.itemsize == 8:
        out += vectors @ matrix
    elif matrix.flags.c_contiguous and matrix.shape[1] >= SHORTEST_LOOP:
        _add_combinations(vectors, matrix, out)
    elif matrix.flags.f_contiguous and len(matrix) >= SHORTEST_LOOP:
        _add_dots(vectors, matrix.T, out, False)
    else:
        out += vectors @ matrix.astype(np.float64, copy=False)


@kernel(nogil=True, fastmath={"reassoc", "contract"})
def _add_dots(vectors: Floats, rows: Floats, out: Floats, lower: bool) -> None:
    """Do `out += vectors @ rows.T`; with `lower`, leave out most of the upper triangle."""
    last_vector, last_row = len(vectors) - 1, len(rows) - 1
    for i in range(0, len(rows), 3):
        # Past the end, the last row or vector is done again, with the same result.
        j, k = min(i + 1, last_row), min(i + 2, last_row)
        x, y, z = rows[i], rows[j], rows[k]
        for a in range(i if lower else 0, len(vectors), 4):
            b, c, d = min(a + 1, last_vector), min(a + 2, last_vector), min(a + 3, last_vector)
            p, q, r, s = vectors[a], vectors[b], vectors[c], vectors[d]
            px, qx, rx, sx = out[a, i], out[b, i], out[c, i], out[d, i]
            py, qy, ry, sy = out[a, j], out[b, j], out[c, j], out[d, j]
            pz, qz, rz, sz = out[a, k], out[b, k], out[c, k], out[d, k]
            for t in range(len(x)):
                px, py, pz = px + p[t] * x[t], py + p[t] * y[t], pz + p[t] * z[t]
                qx, qy, qz = qx + q[t] * x[t], qy + q[t] * y[t], qz + q[t] * z[t]
                rx, ry, rz = rx + r[t] * x[t], ry + r[t] * y[t], rz + r[t] * z[t]
                sx, sy, sz = sx + s[t] * x[t], sy + s[t] * y[t], sz + s[t] * z[t]
            out[a, i], out[b, i], out[c, i], out[d, i] = px, qx, rx, sx
            out[a, j], out[b, j], out[c, j], out[d, j] = py, qy, ry, sy
            out[a, k], out[b, k], out[c, k], out[d, k] = pz, qz, rz, sz


@kernel(nogil=True, fastmath={"reassoc", "contract"})
def _add_combinations(vectors: Floats, rows: Floats, out: Floats) -> None:
    """Do `out += vectors @ rows`, for as many rows at a time as stay in the cache."""
    size = max(_CACHED_CELLS // rows.shape[1], _FEWEST_CACHED_ROWS) // 3 * 3
    for start in range(0, len(rows), size):
        _combine(vectors[:, start : start + size], rows[start : start + size], out)


@kernel(nogil=True, fastmath={"reassoc", "contract"})
def _combine(vectors: Floats, rows: Floats, out: Floats) -> None:
    n_rows, width = rows.shape
    factors, spare = np.zeros((4, n_rows + 2)), np.zeros((3, width if len(out) % 4 else 0))
    for a in range(0, len(out), 4):
        # Past the end, sums go to spare rows, and the last row comes again with the factor 0.
        n_vectors = min(len(out) - a, 4)
        for k in range(n_vectors):
            for i in range(n_rows):
                factors[k, i] = vectors[a + k, i]
        p, q = out[a], out[a + 1] if n_vectors > 1 else spare[0]
        r, s = out[a + 2] if n_vectors > 2 else spare[1], out[a + 3] if n_vectors > 3 else spare[2]
        for i in range(0, n_rows, 3):
            xs, ys, zs = rows[i], rows[min(i + 1, n_rows - 1)], rows[min(i + 2, n_rows - 1)]
            px, py, pz = factors[0, i], factors[0, i + 1], factors[0, i + 2]
            qx, qy, qz = factors[1, i], factors[1, i + 1], factors[1, i + 2]
            rx, ry, rz = factors[2, i], factors[2, i + 1], factors[2, i + 2]
            sx, sy, sz = factors[3, i], factors[3, i + 1], factors[3, i + 2]
            for t in range(width):
                x, y, z = xs[t], ys[t], zs[t]
                p[t] += px * x + py * y + pz * z
                q[t] += qx * x + qy * y + qz * z
                r[t] += rx * x + ry * y + rz * z
                s[t] += sx * x + sy * y + sz * z


@kernel(fastmath={"contract"})
def add_dense_grams(
    X: Floats, mean: Floats, scale: Floats, sample: RowSample, places: Ints, grams: Floats
) -> None:
    """Add each sample's Gram matrix, of standardised rows and a 1, to a lower triangle.

    Fits that sample their rows gain 1.1 to 2.5 times over a product in NumPy for each matrix.
    """
    starts, rows, weights = sample
    for b, place in enumerate(places):
        own, roots = rows[starts[b] : starts[b + 1]], np.sqrt(weights[starts[b] : starts[b + 1]])
        # Zeros fill the last SIMD register.
        columns = np.empty((len(mean) + 1, (len(own) + 7) // 8 * 8))
        for j in range(len(mean) + 1):
            column = columns[j]
            for i in range(len(own), len(column)):
                column[i] = 0.0
            if j < len(mean):
                centre, factor = mean[j], scale[j]
                for i in range(len(own)):
                    column[i] = (X[own[i], j] - centre) * factor * roots[i]
        for i in range(len(own)):
            columns[-1, i] = roots[i]
        _add_dots(columns, columns, grams[place], np.bool_(True))


@kernel
def add_at(totals: Floats, places: Ints, terms: Floats) -> None:
    """Do `totals[places] += terms`. Small fits of many pairs gain 1.2 times over NumPy."""
    for term, place in enumerate(places):
        for j in range(terms.shape[1]):
            totals[place, j] += terms[term, j]
