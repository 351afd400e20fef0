import numpy as np
import pytest
from numpy.testing import assert_allclose

from pelara.adam import Adam


@pytest.mark.parametrize("by_row", [False, True])
def test_it_follows_the_papers_algorithm(rng, by_row):
    adam, mean, square = Adam((3, 4)), 0, 0
    for t, gradient in enumerate(rng.normal(size=(20, 3, 4)), 1):
        squares = np.mean(gradient**2, axis=1, keepdims=True) if by_row else gradient**2
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * squares
        expected = mean / (1 - 0.9**t) / np.sqrt(square / (1 - 0.99**t))
        assert_allclose(adam.direction(gradient, squares if by_row else None), expected, atol=1e-4)
