"""Exact Euclidean nearest neighbours.

A k-d tree with large leaves, each stored feature by feature so that its distances are computed with
vector instructions. It prunes like a tree in few dimensions and scans like brute force in more.
"""

import numpy as np
from numba import njit
from sklearn.neighbors import NearestNeighbors

from pelara.arrays import Floats, Ints

# The more features, the less a tree prunes, and the larger its leaves should be.
_LEAF_ROWS_PER_FEATURE = 16
_FEATURES_PER_PASS = 4
# Beyond both of these, a matrix product is the faster way to scan.
_MAX_TREE_FEATURES = 32
_MAX_CACHED_CELLS = 2**16


class NeighborIndex:
    """The rows of a matrix, arranged for finding those nearest to a query."""

    def __init__(self, points: Floats) -> None:
        points = np.asarray(points, dtype=np.float64)
        self._scanner = None
        if points.shape[1] > _MAX_TREE_FEATURES and points.size > _MAX_CACHED_CELLS:
            # Distances from matrix products lose their digits far from the origin.
            self._origin = points.mean(axis=0)
            self._scanner = NearestNeighbors(algorithm="brute").fit(points - self._origin)
        else:
            self._tree = _build(_padded(points))

    def query(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        """Return the distances and row numbers of each query's k nearest rows, nearest first."""
        if self._scanner is not None:
            return self._scanner.kneighbors(queries - self._origin, k)
        squares = np.full((len(queries), k), np.inf)
        rows = np.full((len(queries), k), np.iinfo(np.intp).max)
        _search(*self._tree, _padded(queries), squares, rows)
        return np.sqrt(squares), rows


def _padded(points: Floats) -> Floats:
    """Add features that are always 0, until they fill whole passes."""
    n_rows, n_features = points.shape
    padded = np.zeros((n_rows, n_features + -n_features % _FEATURES_PER_PASS))
    padded[:, :n_features] = points
    return padded


def _build(points: Floats) -> tuple[Floats, Ints, Floats, Floats]:
    """Return leaves (leaf, feature, slot), their row numbers (-1 if empty), and the nodes' boxes.

    The tree is complete: node i has the children 2i + 1 and 2i + 2, and the leaves come last.
    """
    n_rows, n_features = points.shape
    depth = int(np.ceil(np.log2(max(n_rows / (_LEAF_ROWS_PER_FEATURE * n_features), 1))))
    slots = -(-n_rows // 2**depth)
    # Spare slots hold evenly spread repeats, so that every node splits into equal halves.
    source = np.arange(slots << depth) * n_rows // (slots << depth)
    points, rows = points.take(source, axis=0), np.where(np.diff(source, prepend=-1), source, -1)
    order: Ints = np.arange(len(points))
    for level in range(depth):
        nodes = order.reshape(2**level, -1)
        widest = points[nodes[:, :: nodes.shape[1] // 16]].var(axis=1).argmax(axis=1)
        values = points.take(nodes * n_features + widest[:, None])
        halves = values.argpartition(nodes.shape[1] // 2, axis=1)
        order = np.take_along_axis(nodes, halves, axis=1)
    order = order.reshape(2**depth, slots)
    leaves = points.take(order, axis=0).transpose(0, 2, 1).copy()
    lower, upper = [leaves.min(axis=2)], [leaves.max(axis=2)]
    for _ in range(depth):
        lower.insert(0, np.minimum(lower[0][::2], lower[0][1::2]))
        upper.insert(0, np.maximum(upper[0][::2], upper[0][1::2]))
    return leaves, rows[order], np.concatenate(lower), np.concatenate(upper)


@njit(cache=True, fastmath={"reassoc", "contract", "nsz"})
def _search(
    leaves: Floats,
    leaf_rows: Ints,
    lower: Floats,
    upper: Floats,
    queries: Floats,
    squares: Floats,
    rows: Ints,
) -> None:
    n_leaves, n_features, slots = leaves.shape
    last = squares.shape[1] - 1
    nodes, bounds = np.empty(64, np.int64), np.empty(64)
    scanned = np.empty(slots)
    for q in range(len(queries)):
        nodes[0], bounds[0], pending = 0, 0.0, 1
        while pending:
            pending -= 1
            node = nodes[pending]
            if bounds[pending] >= squares[q, last] and squares[q, last] < np.inf:
                continue
            if node < n_leaves - 1:
                left = right = 0.0
                child = 2 * node + 1
                for f in range(n_features):
                    x = queries[q, f]
                    left += (x - min(max(x, lower[child, f]), upper[child, f])) ** 2
                    right += (x - min(max(x, lower[child + 1, f]), upper[child + 1, f])) ** 2
                nodes[pending], bounds[pending] = child + (left <= right), max(left, right)
                nodes[pending + 1], bounds[pending + 1] = child + (left > right), min(left, right)
                pending += 2
                continue
            leaf = node - (n_leaves - 1)
            for slot in range(slots):
                scanned[slot] = 0
            for f in range(0, n_features, _FEATURES_PER_PASS):
                a, b, c, d = queries[q, f], queries[q, f + 1], queries[q, f + 2], queries[q, f + 3]
                for slot in range(slots):
                    scanned[slot] += (
                        (leaves[leaf, f, slot] - a) ** 2
                        + (leaves[leaf, f + 1, slot] - b) ** 2
                        + (leaves[leaf, f + 2, slot] - c) ** 2
                        + (leaves[leaf, f + 3, slot] - d) ** 2
                    )
            farthest = squares[q, last]
            for slot in range(slots):
                square = scanned[slot]
                if square <= farthest and leaf_rows[leaf, slot] >= 0:
                    place = last
                    while place and squares[q, place - 1] >= square:
                        squares[q, place], rows[q, place] = (
                            squares[q, place - 1],
                            rows[q, place - 1],
                        )
                        place -= 1
                    squares[q, place], rows[q, place] = square, leaf_rows[leaf, slot]
                    farthest = squares[q, last]
