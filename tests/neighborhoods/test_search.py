import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from pelara.neighborhoods.search import NeighborIndex

TREES = [(1024, 1), (3001, 3), (2100, 5)]
SCANS = [(1, 1), (65, 2), (1025, 11), (129, 9), (90, 800), (2048 + 70, 17), (2 * 2048 + 3, 20)]
KINDS = {
    "spread": lambda points: points,
    "duplicated": lambda points: (points / 2).round(),
    "far from the origin": lambda points: points + 1e9,
    "tight clusters far apart": lambda points: points + 1e7 * np.sign(points[:, :1]),
    "outliers": lambda points: np.where(points > 2.5, 1e40 * points, points),
    "one tiny cluster": lambda points: np.where(points[:, :1] > 1, points, 1e-25 * points),
    "float32 by column": lambda points: np.asfortranarray(points, np.float32),
}


@pytest.mark.parametrize(("n_rows", "n_features"), TREES + SCANS)
@pytest.mark.parametrize("kind", KINDS)
def test_search_is_exact(n_rows, n_features, kind, rng):
    queries, points = np.split(KINDS[kind](rng.normal(size=(70 + n_rows, n_features))), [70])
    exact, index = cdist(queries, points), NeighborIndex(points)
    for k in {1, min(7, n_rows), min(129, n_rows), min(600, n_rows)}:
        distances, rows = index.query(queries, k)
        assert_allclose(index.unit * distances, np.sort(exact)[:, :k], rtol=1e-12)
        assert_allclose(np.take_along_axis(exact, rows, axis=1), index.unit * distances, rtol=1e-12)
        assert np.diff(np.sort(rows)).all()


@pytest.mark.parametrize("n_rows", [200, 1200])
@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e170, 1e307])
def test_the_scale_of_the_features_changes_nothing(n_rows, scale, rng):
    queries, points = np.split(rng.normal(size=(n_rows, 3)), [20])
    expected = cdist(queries, points).argsort()[:, :5]
    assert_array_equal(NeighborIndex(scale * points).query(scale * queries, 5)[1], expected)


@pytest.mark.parametrize("n_rows", [200, 1200])
def test_one_enormous_value_spoils_no_other_row(n_rows, rng):
    queries, points = np.split(rng.normal(size=(n_rows, 3)), [20])
    expected = 1 + cdist(queries, points[1:]).argsort()[:, :5]
    points[0, 0] = np.finfo(float).max
    assert_array_equal(NeighborIndex(points).query(queries, 5)[1], expected)
