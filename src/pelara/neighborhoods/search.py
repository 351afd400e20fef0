"""Exact Euclidean nearest neighbours, by one of two searches.

- A k-d tree with large leaves, each stored feature by feature for vector instructions.
  `NeighborsRanker` fits and predicts 1.3x to 1.9x faster by it than by SciPy's.
- A scan, where a tree would prune little; it gains 1.7x to 2.1x on scikit-learn's. A float32 matrix
  product gives each row a score, |row|^2 - 2 row . query, which is its squared distance less
  |query|^2. Only the rows whose score could, within rounding error, be among the k least have
  their distance computed in full.
"""

import math
from contextlib import nullcontext
from statistics import median_low

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.encoding.wild_values import typical_values
from pelara.threads import one_thread

_TREE_ROWS = 64  # A tree is faster from so many rows on, times 2 for each feature.
_ROWS_FOR_UNIT = 32
# Coordinates are clipped here, in units, so that their squares are finite.
_FARTHEST, _FARTHEST_IN_FLOAT32 = 1e150, 1e15

# The more features, the less a tree prunes, and the larger its leaves should be.
_LEAF_ROWS_PER_FEATURE = 16
_ROWS_FOR_SPLIT = 16
_FEATURES_PER_PASS = 4
_MAX_DEPTH = 64

# A tile of scores fits into the processor's second cache.
_QUERIES_PER_TILE, _ROWS_PER_TILE = 64, 2048
_LEAST_THREADED_PRODUCT = 2**18  # multiplications; OpenBLAS keeps fewer on one thread by itself
_MIN_LANES, _MAX_LANES = 64, 512
_EPSILON, _TINY = float(np.finfo(np.float32).eps), float(np.finfo(np.float32).tiny)


class NeighborIndex:
    """The rows of a matrix, arranged for finding those nearest to a query.

    Attributes:
        unit: A typical distance, so that no scale of the features overflows or underflows. It is a
            power of two, by which division is exact.
    """

    def __init__(self, points: Floats) -> None:
        n_rows, n_features = points.shape
        middle, deviations = typical_values(points[:: n_rows // _ROWS_FOR_UNIT + 1])
        typical = median_low(deviations[deviations > 0].tolist() or [np.abs(middle).max()])
        self.unit = math.ldexp(0.5, math.frexp(typical)[1])
        points = self._in_units(points)
        is_tall = n_rows >= _TREE_ROWS << max(n_features, _FEATURES_PER_PASS)
        self._search = _KDTree(points) if is_tall else _Scan(points, self._in_units(middle))

    def query(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        """Return the distances, in units, and the numbers of the k nearest rows, nearest first."""
        squares, rows = np.full((len(queries), k), np.inf), np.zeros((len(queries), k), np.intp)
        self._search.fill(self._in_units(queries), squares, rows)
        return np.sqrt(squares), rows

    def _in_units(self, points: Floats) -> Floats:
        farthest = np.float64(_FARTHEST * self.unit)
        scaled = points.clip(-farthest, farthest, out=np.empty(points.shape))
        scaled /= self.unit
        return scaled


@kernel(inline="always")
def _offer(squares: Floats, rows: Ints, q: int, square: float, row: int) -> None:
    """Put a row into query q's sorted list, if it is near enough."""
    k = place = squares.shape[1]
    while place and square < squares[q, place - 1]:
        if place < k:
            squares[q, place], rows[q, place] = squares[q, place - 1], rows[q, place - 1]
        place -= 1
    if place < k:
        squares[q, place], rows[q, place] = square, row


class _KDTree:
    """A complete tree: node i has the children 2i + 1 and 2i + 2, and the leaves come last.

    Attributes:
        leaves: The coordinates, as (leaf, feature, slot).
        leaf_rows: The row number in each slot, or -1 for a spare slot.
        lower, upper: The corners of each node's box.
    """

    def __init__(self, points: Floats) -> None:
        points = _padded(points)
        n_rows, n_features = points.shape
        depth = math.ceil(math.log2(n_rows / (_LEAF_ROWS_PER_FEATURE * n_features)))
        n_slots = math.ceil(n_rows / 2**depth) * 2**depth
        # Spare slots hold evenly spread repeats, so that every node splits into equal halves.
        source = np.arange(n_slots) * n_rows // n_slots
        is_repeat = np.diff(source, prepend=-1) == 0
        points = points.take(source, axis=0)
        slots = _split(points, depth)
        self.leaves = points.take(slots, axis=0).transpose(0, 2, 1).copy()
        self.leaf_rows = np.where(is_repeat, -1, source)[slots]
        lower, upper = [self.leaves.min(axis=2)], [self.leaves.max(axis=2)]
        for _ in range(depth):
            lower.insert(0, np.minimum(lower[0][::2], lower[0][1::2]))
            upper.insert(0, np.maximum(upper[0][::2], upper[0][1::2]))
        self.lower, self.upper = np.concatenate(lower), np.concatenate(upper)

    def fill(self, queries: Floats, squares: Floats, rows: Ints) -> None:
        tree = self.leaves, self.leaf_rows, self.lower, self.upper
        _descend(tree, _padded(queries), squares, rows)


def _padded(points: Floats) -> Floats:
    """Add features that are always 0, until they fill whole passes."""
    n_rows, n_features = points.shape
    padded = np.zeros((n_rows, n_features + -n_features % _FEATURES_PER_PASS))
    padded[:, :n_features] = points
    return padded


def _split(points: Floats, depth: int) -> Ints:
    """Halve the rows `depth` times along their widest feature, and return those of each leaf."""
    nodes: Ints = np.arange(len(points))[None]
    for _ in range(depth):
        size = nodes.shape[1]
        widest = points[nodes[:, :: size // _ROWS_FOR_SPLIT]].var(axis=1).argmax(axis=1)
        values = points.take(nodes * points.shape[1] + widest[:, None])
        halves = values.argpartition(size // 2, axis=1)
        nodes = np.take_along_axis(nodes, halves, axis=1).reshape(-1, size // 2)
    return nodes


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _descend(tree: tuple[Floats, ...], queries: Floats, squares: Floats, rows: Ints) -> None:
    """Visit the nearer child first, and skip boxes beyond the k-th nearest row so far."""
    leaves, leaf_rows, lower, upper = tree
    n_leaves, n_features, n_slots = leaves.shape
    nodes, bounds = np.empty(_MAX_DEPTH, np.int64), np.empty(_MAX_DEPTH)
    in_leaf = np.empty(n_slots)
    for q in range(len(queries)):
        nodes[0], bounds[0], pending, farthest = 0, 0.0, 1, np.inf
        while pending:
            pending -= 1
            node = nodes[pending]
            if bounds[pending] >= farthest:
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
            for slot in range(n_slots):
                in_leaf[slot] = 0
            for f in range(0, n_features, _FEATURES_PER_PASS):
                a, b, c, d = queries[q, f], queries[q, f + 1], queries[q, f + 2], queries[q, f + 3]
                for slot in range(n_slots):
                    in_leaf[slot] += (
                        (leaves[leaf, f, slot] - a) ** 2
                        + (leaves[leaf, f + 1, slot] - b) ** 2
                        + (leaves[leaf, f + 2, slot] - c) ** 2
                        + (leaves[leaf, f + 3, slot] - d) ** 2
                    )
            for slot in range(n_slots):
                if in_leaf[slot] <= farthest and leaf_rows[leaf, slot] >= 0:
                    _offer(squares, rows, q, in_leaf[slot], leaf_rows[leaf, slot])
                    farthest = squares[q, -1]


class _Scan:
    """Scores are taken around an `origin` amid the rows, where float32 keeps the most digits."""

    def __init__(self, points: Floats, origin: Floats) -> None:
        self.points, self.origin = points, origin
        self.rounded = _rounded(points, origin)

    def fill(self, queries: Floats, squares: Floats, rows: Ints) -> None:
        rounded = _rounded(queries, self.origin)
        norms, factors = rounded[:, -1].astype(np.float64), -2 * rounded
        factors[:, -1] = 1
        is_threaded = len(queries) * self.rounded.size > _LEAST_THREADED_PRODUCT
        with one_thread() if is_threaded else nullcontext():  # A tile is too small to share.
            for first_row in range(0, len(self.points), _ROWS_PER_TILE):
                tile = self.rounded[first_row : first_row + _ROWS_PER_TILE]
                for start in range(0, len(queries), _QUERIES_PER_TILE):
                    part = slice(start, start + _QUERIES_PER_TILE)
                    own = queries[part], norms[part], squares[part], rows[part]
                    _sift(factors[part] @ tile.T, first_row, self.points, *own)


@kernel(fastmath={"reassoc", "contract", "nnan", "nsz"})
def _rounded(points: Floats, origin: Floats) -> Floats:
    """Return the rows less the origin in float32, each followed by its squared norm."""
    n_rows, n_features = points.shape
    rounded = np.empty((n_rows, n_features + 1), np.float32)
    for row in range(n_rows):
        norm = 0.0
        for f in range(n_features):
            # Clipping can only bring rows nearer, so it hides no neighbour.
            x = min(max(points[row, f] - origin[f], -_FARTHEST_IN_FLOAT32), _FARTHEST_IN_FLOAT32)
            rounded[row, f] = x
            norm += x * x
        rounded[row, n_features] = norm
    return rounded


@kernel(fastmath={"reassoc", "contract", "nnan", "nsz"})
def _sift(
    scores: Floats,
    first_row: int,
    points: Floats,
    queries: Floats,
    norms: Floats,
    squares: Floats,
    rows: Ints,
) -> None:
    """Offer each query the rows of a tile that may be within its reach, a squared distance.

    The rows are dealt out to lanes, and most lanes are dismissed by their least score. The reach
    is that of the k-th nearest row so far; in the first tile, the lanes give a guess of it.
    """
    n_rows, n_features, k = scores.shape[1], points.shape[1], squares.shape[1]
    # This bounds a score's rounding error, as a share of the squared distance plus |query|^2.
    rounding = 4 * (n_features + 4) * _EPSILON
    n_lanes = min(_MIN_LANES * (1 + 2 * k // _MIN_LANES), _MAX_LANES, n_rows)
    least = np.empty(n_lanes, np.float32)
    for q in range(len(queries)):
        _fill_least(least, scores[q])
        reach, offered = squares[q, -1], -np.inf
        if reach == np.inf and k <= n_lanes:
            reach = _kth_least(least, k) + norms[q]
            reach += rounding * (reach + norms[q])
        while True:
            limit = reach - norms[q] + rounding * (reach + norms[q]) + _TINY
            for lane in range(n_lanes):
                if least[lane] > limit:
                    continue
                for slot in range(lane, n_rows, n_lanes):
                    if limit >= scores[q, slot] > offered:
                        row, square = first_row + slot, 0.0
                        for f in range(n_features):
                            square += (points[row, f] - queries[q, f]) ** 2
                        _offer(squares, rows, q, square, row)
            if squares[q, -1] <= reach:
                break
            reach, offered = squares[q, -1], limit  # The guess fell short.


@kernel(fastmath={"nnan", "nsz"}, inline="always")
def _fill_least(least: Floats, scores: Floats) -> None:
    """Set least[lane] to the minimum of scores[lane :: len(least)]."""
    n_lanes = len(least)
    n_rounds, n_left = divmod(len(scores), n_lanes)
    for lane in range(n_lanes):
        least[lane] = scores[n_rounds * n_lanes + lane if lane < n_left else lane]
    # Taking one round at a time would compile to conditional stores, which are slow.
    for i in range((n_rounds + 1) // 2):
        front, back = scores[i * n_lanes :], scores[(n_rounds - 1 - i) * n_lanes :]
        for lane in range(n_lanes):
            least[lane] = min(least[lane], front[lane], back[lane])


@kernel(fastmath={"nnan", "nsz"})
def _kth_least(values: Floats, k: int) -> float:
    """For so few values, counting the smaller ones is faster than partitioning."""
    kth = -np.inf
    for value in values:
        n_smaller = np.int32(0)
        for i in range(len(values)):
            n_smaller = np.int32(n_smaller + (values[i] < value))
        kth = max(kth, value if n_smaller < k else -np.inf)
    return kth
