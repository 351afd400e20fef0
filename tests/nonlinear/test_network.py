import numpy as np
from numpy.testing import assert_allclose

from pelara.adam import Adam
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.nonlinear.embedding import Embedding
from pelara.nonlinear.network import Committee, Network
from pelara.nonlinear.questions import PairOrder, StackedLoss
from pelara.nonlinear.soap import Soap


def test_gradients_match_finite_differences(rng):
    X, weights = rng.normal(size=(30, 3)), rng.uniform(0.5, 2, 30)
    positions = rng.choice([1, 2, 3, np.nan], size=(30, 4))
    loss = StackedLoss(RankingLikelihood(positions, weights), PairOrder(positions, weights).loss)
    network = Network(Embedding(X), np.array([0.6, 0.3, 0.1]), 5, loss.n_labels, rng)
    network.weights[-1] += rng.normal(size=network.weights[-1].shape)
    gradients = network.gradients(X, loss, np.ones((3, 30 * 5), np.float32))
    parameters = [*network.weights, *network.biases, network.gains]
    for values, gradient in zip(parameters, gradients, strict=True):
        step, losses = 1e-3 * rng.normal(size=values.shape), []
        for move in (step, -2 * step, step):
            values += move
            losses.append(loss.evaluate(Committee([network])(X))[0].mean())
        assert_allclose((losses[0] - losses[1]) / 2, np.vdot(gradient, step), rtol=0.02, atol=2e-6)


def test_rotation_speeds_up_a_badly_conditioned_problem(rng):
    basis = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    curvature = basis * np.geomspace(1e-4, 1, 12) @ basis.T
    best, errors = rng.normal(size=(12, 6)), {}
    for kind in (Adam, Soap):
        values, optimiser = np.zeros((12, 6)), kind((12, 6))
        for rate in np.linspace(0.1, 0, 200):
            values -= rate * optimiser.direction((curvature @ (values - best)).astype(np.float32))
        errors[kind] = np.abs(values - best).mean()
    assert errors[Soap] < errors[Adam] / 3
