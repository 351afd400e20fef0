import numpy as np
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge as ReferenceRidge

from pelara.likelihoods.classes import ClassLikelihood
from pelara.nonlinear import kernel
from pelara.nonlinear.inputs import squash
from pelara.nonlinear.kernel import KernelRidge, KernelSettings, tune_kernel


def test_it_equals_scikit_learns_kernel_ridge(rng):
    X, votes, weights = rng.normal(size=(60, 3)), rng.normal(size=(60, 2)), rng.uniform(0.2, 3, 60)
    model = KernelRidge(X, votes, weights, np.array([1, 2, 5]), KernelSettings(2.0, 0.1), rng)
    queries, matern = rng.normal(size=(9, 3)), Matern(np.sqrt(3) / model.scales, nu=1.5)
    mean = np.average(votes, axis=0, weights=weights)
    reference = ReferenceRidge(0.1, kernel="precomputed")
    reference.fit(matern(squash(X)), votes - mean, weights)
    expected = mean + reference.predict(matern(squash(queries), squash(X)))
    assert_allclose(model(queries), expected, atol=1e-5)


def test_cells_come_close_to_the_exact_fit(rng, monkeypatch):
    X, queries = rng.normal(size=(1600, 2)), rng.normal(size=(200, 2))
    arguments = X, np.sin(2 * X), np.ones(1600), np.ones(2), KernelSettings(3.0, 0.01), rng
    exact = KernelRidge(*arguments)
    monkeypatch.setattr(kernel, "_EXACT_UP_TO", 1200)
    monkeypatch.setattr(kernel, "_CENTRES_AT_ONCE", 2)
    local = KernelRidge(*arguments)
    assert len(local.cells) == 3
    assert_allclose(local(queries), exact(queries), atol=0.02)


def test_fine_detail_gets_a_narrower_kernel_than_a_noisy_trend(rng):
    X = rng.normal(size=(200, 1))
    settings = []
    for signal in (np.sin(8 * X[:, 0]), X[:, 0] + 2 * rng.normal(size=200)):
        y = (signal > 0).astype(int)
        loss = ClassLikelihood(y, 2)
        settings.append(tune_kernel(X, np.eye(2)[y], np.ones(200), np.ones(1), loss, rng))
    assert settings[0].reach > settings[1].reach
