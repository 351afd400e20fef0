import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from pelara.coupling import couple, hastie_tibshirani, wu_lin_weng, wu_lin_weng_quadratic

COUPLINGS = [wu_lin_weng, hastie_tibshirani, wu_lin_weng_quadratic]


def from_upper(values):
    upper = np.triu(values, 1)
    return upper + np.tril(1 - upper.swapaxes(-1, -2), -1)


def exact_pairs(p):
    return p[..., :, None] / (p[..., :, None] + p[..., None, :])


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("K", [2, 3, 12, 60])
def test_exact_pairwise_values_give_p_back(coupling, K, rng):
    p = rng.dirichlet(np.full(K, 0.7), 50)
    assert_allclose(coupling(exact_pairs(p)), p, atol=1e-9)
    assert_allclose(coupling(exact_pairs(p[0])), p[0], atol=1e-9)


def test_wu_lin_weng_solves_the_papers_system(rng):
    r = from_upper(rng.random((30, 6, 6)))
    p = wu_lin_weng(r)
    assert_allclose(5 * p, (r * (p[:, :, None] + p[:, None, :])).sum(axis=2))


def test_hastie_tibshirani_equals_their_iterative_scaling(rng):
    r, sizes = from_upper(rng.uniform(0.05, 0.95, (5, 5))), rng.integers(5, 200, 5)
    counts = np.add.outer(sizes, sizes) * (1 - np.eye(5))
    p = np.full(5, 0.2)
    for _ in range(500):
        for i in range(5):
            p[i] *= (counts[i] @ r[i]) / (counts[i] @ exact_pairs(p)[i])
            p /= p.sum()
    assert_allclose(hastie_tibshirani(r, counts), p, atol=1e-9)


@pytest.mark.parametrize("K", [3, 4, 10, 26])
def test_hastie_tibshirani_converges_on_extreme_contradictions(K, rng):
    r = from_upper(1 / (1 + np.exp(rng.normal(0, 15, (300, K, K)))))
    sizes = 10 ** rng.uniform(0, 4, K)
    counts = np.add.outer(sizes, sizes) * (1 - np.eye(K))
    residual = (counts * (r - exact_pairs(hastie_tibshirani(r, counts)))).sum(axis=2)
    assert np.abs(residual / counts.sum(axis=1)).max() < 1e-5


def test_the_quadratic_method_minimises_its_objective(rng):
    r = from_upper(rng.random((5, 5)))
    simplex = {"type": "eq", "fun": lambda p: p.sum() - 1}
    best = minimize(
        lambda p: ((r.T * p[:, None] - r * p) ** 2).sum(),
        np.full(5, 0.2),
        constraints=simplex,
        tol=1e-14,
    )
    assert_allclose(wu_lin_weng_quadratic(r), best.x, atol=1e-6)


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("K", [2, 4, 80])
def test_certain_outcomes_give_probabilities(coupling, K, rng):
    r = from_upper(rng.integers(2, size=(20, K, K)).astype(float))
    r[:2] = from_upper(np.stack([np.ones((K, K)), np.zeros((K, K))]))
    p = coupling(r)
    assert (p >= 0).all()
    assert_allclose(p.sum(axis=1), 1)
    assert_allclose([p[0, 0], p[1, -1]], 1, atol=1e-6)


def test_bad_input_names_the_place():
    r = np.full((3, 4, 4), 0.5)
    r[2, 1, 3] = np.nan
    with pytest.raises(ValueError, match="Row 2 gives classes 1 and 3"):
        wu_lin_weng(r)
    with pytest.raises(ValueError, match="one of wu-lin-weng"):
        couple(r[:2], "voting")
