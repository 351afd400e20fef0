import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from pelara.nearest import NeighborIndex


@pytest.mark.parametrize(
    ("n_rows", "n_features"), [(1, 1), (65, 2), (129, 9), (3001, 3), (90, 40), (90, 800)]
)
@pytest.mark.parametrize("kind", ["spread", "duplicated", "far from the origin"])
def test_search_is_exact(n_rows, n_features, kind, rng):
    points = rng.normal(size=(n_rows + 20, n_features))
    points = {"spread": points, "duplicated": points.round()}.get(kind, points + 1e9)
    queries, points = points[:20], points[20:]
    exact = cdist(queries, points)
    for k in {1, min(7, n_rows), min(129, n_rows)}:
        distances, rows = NeighborIndex(points).query(queries, k)
        assert_allclose(distances, np.sort(exact)[:, :k], atol=1e-6)
        assert_allclose(np.take_along_axis(exact, rows, axis=1), distances, atol=1e-6)
        assert all(len(set(found)) == k for found in rows)
