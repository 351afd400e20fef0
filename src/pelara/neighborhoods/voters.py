"""Who votes for a query, and with what weight.

Rows with equal features form one *point*, since no rule could prefer some of them. A query takes
points, nearest first, until they hold k rows. The rows of the last point share the votes left.
"""

from collections.abc import Iterator

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.distributions.consensus import Ballots
from pelara.evidence import hash_rows
from pelara.neighborhoods.search import NeighborIndex

_CELLS_PER_BATCH = 2**20


class Voters:
    """Weighted rankings, sorted by their point. Rows with the same `copies` count as one.

    Attributes:
        points: The rankings at each point.
        sizes: The number of rows at each point, without copies.
        most_rows: The largest number of rows at a point.
    """

    def __init__(
        self, X: Floats, positions: Floats, weights: Floats, copies: Ints | None = None
    ) -> None:
        hashes = hash_rows(X)
        rows = hashes.argsort()  # In this order, a file sorted by its rankings favours neither end.
        hashes = hashes[rows]
        bounds = np.flatnonzero(np.concatenate([[True], hashes[1:] != hashes[:-1], [True]]))
        self.points = Ballots(positions, rows, weights[rows], bounds)
        self.index = NeighborIndex(X.take(rows[bounds[:-1]], axis=0))
        self.sizes = bounds[1:] - bounds[:-1]
        self.most_rows = self.sizes.max()
        if copies is not None:
            self.sizes = np.bincount(self.point_of(np.unique(copies, return_index=True)[1]))

    def point_of(self, rows: Ints) -> Ints:
        points = np.empty_like(self.points.rows)
        points[self.points.rows] = np.arange(len(self.sizes)).repeat(np.diff(self.points.bounds))
        return points[rows]

    def neighborhoods(self, queries: Floats, k: int, by_distance: bool) -> Iterator[Ballots]:
        """Yield batches with a group for each query, whose weights sum to k."""
        positions, rows, weights, bounds = self.points
        step = max(_CELLS_PER_BATCH // ((k + self.most_rows) * positions.shape[1] ** 2), 1)
        for start in range(0, len(queries), step):
            distances, points = self.nearest(queries[start : start + step], k + by_distance)
            shares = vote_shares(distances, self.sizes[points], k, by_distance)
            yield Ballots(positions, *_ballots(points, shares, k, rows, weights, bounds))

    def nearest(self, queries: Floats, n_points: int) -> tuple[Floats, Ints]:
        return self.index.query(queries, min(n_points, len(self.sizes)))


def vote_shares(distances: Floats, sizes: Ints, k: int, by_distance: bool) -> Floats:
    """Return the vote of a row of each point, for points sorted by distance along each row."""
    reached = sizes.cumsum(axis=1)
    shares = np.minimum(np.maximum(k - reached + sizes, 0), sizes) / np.maximum(sizes, 1)
    if not by_distance:
        return shares
    # Votes reach zero at row k + 1. If there is none, they do so at twice the largest distance.
    edge = np.where(reached > k, distances, 2 * distances[:, -1:]).min(axis=1, keepdims=True)
    weighted = shares * (edge - distances)
    return np.where(weighted.any(axis=1, keepdims=True), weighted, shares)


@kernel(error_model="numpy")
def _ballots(
    points: Ints, shares: Floats, k: int, rows: Ints, weights: Floats, bounds: Ints
) -> tuple[Ints, Floats, Ints]:
    """Return the rows, votes and bounds of the voters. A small `predict` gains 1.2x on NumPy."""
    size = np.sum((bounds[points.ravel() + 1] - bounds[points.ravel()]) * (shares.ravel() > 0))
    voters, votes = np.empty(size, np.intp), np.empty(size)
    ends = np.zeros(len(points) + 1, np.intp)
    count = 0
    for query in range(len(points)):
        total = 0.0
        for place in range(points.shape[1]):
            point, share = points[query, place], shares[query, place]
            for entry in range(bounds[point], bounds[point + (share > 0)]):
                voters[count], votes[count] = rows[entry], share * weights[entry]
                total += votes[count]
                count += 1
        for voter in range(ends[query], count):
            votes[voter] = votes[voter] / total * k
        ends[query + 1] = count
    return voters, votes, ends
