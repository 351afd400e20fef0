"""Small float32 networks whose outputs are the scores of a likelihood.

scores = W_4 a(W_3 a(W_2 a(W_1 (g * embedding(x))))), with biases, learned input gains g, and the
smooth gate a(z) = z (1 + z / sqrt(z^2 + 2)) / 2, which resembles SiLU and needs no exponential.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import pairwise
from math import ceil

import numpy as np
from numba import njit

from pelara.arrays import Floats, Ints
from pelara.nonlinear.blending import Loss, fit_sharpness
from pelara.nonlinear.folds import Fold
from pelara.nonlinear.inputs import Embedding
from pelara.nonlinear.soap import Soap

_DEPTH = 3
_NARROW, _WIDE, _WIDE_FROM = 64, 128, 3000  # Units per layer, and the rows that the wide one needs.
_BATCH_PER_UNIT = 2
_RATE, _GAIN_RATE, _DECAY, _DROPOUT = 0.015, 0.05, 0.2, 0.1
_FOCUS = 0.7  # An input's first variance is its feature's relevance to this power.
_FEWEST_STEPS, _FULL_EPOCHS_UP_TO = 100, 20_000
# As shares of the steps:
_WARM_UP = 0.05
_CHECKPOINTS = np.array([0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0])


class Network:
    """Maps standardised features to scores of shape (outputs, n)."""

    def __init__(
        self,
        embedding: Embedding,
        relevance: Floats,
        width: int,
        n_outputs: int,
        rng: np.random.Generator,
    ) -> None:
        self.embedding = embedding
        power = relevance**_FOCUS
        self.gains = np.sqrt(power / power.mean(), dtype=np.float32)[embedding.sources, None]
        self.weights: list[Floats] = [
            rng.standard_normal(shape, np.float32) * (2 / shape[0]) ** 0.5
            for shape in pairwise([len(self.gains)] + [width] * _DEPTH)
        ]
        self.biases: list[Floats] = [
            0.3 * rng.standard_normal(width, np.float32) for _ in range(_DEPTH)
        ]
        self.weights.append(np.zeros((width, n_outputs), np.float32))
        self.biases.append(np.zeros(n_outputs, np.float32))

    def __call__(self, X: Floats) -> Floats:
        keep = np.ones((_DEPTH, len(X) * len(self.biases[0])), np.float32)
        # In float32, a row's last digits would depend on the rows that come with it.
        layers, _ = self._forward(self.embedding(X).astype(np.float64), keep)
        return layers[-1].T.copy()

    def gradients(self, X: Floats, loss: Loss, keep: Floats) -> list[Floats]:
        """Return the mean loss's gradients in the weights, the biases and the gains.

        `keep` holds, for each hidden layer, the dropout factors of its flattened outputs.
        """
        layers, slopes = self._forward(self.embedding(X), keep)
        by_score = loss.evaluate(layers.pop().T)[1]
        error: Floats = (by_score.T / len(X)).astype(np.float32, order="C")
        error[np.abs(error) < 1e-12] = 0  # Their products would be slow subnormal numbers.
        by_weight: list[Floats] = []
        by_bias: list[Floats] = []
        for weights in self.weights[::-1]:
            by_weight.insert(0, layers.pop().T @ error)
            by_bias.insert(0, error.sum(axis=0))
            if slopes:
                error = error @ weights.T
                error *= slopes.pop()
        by_gain = np.vecdot(by_weight[0], self.weights[0])[:, None]
        by_weight[0] *= self.gains
        return [*by_weight, *by_bias, by_gain]

    def _forward(self, inputs: Floats, keep: Floats) -> tuple[list[Floats], list[Floats]]:
        """Return the inputs and each layer's outputs, and the slopes of the hidden layers."""
        layers, slopes = [inputs], []
        for depth, weights in enumerate([self.gains * self.weights[0], *self.weights[1:]]):
            layers.append(layers[-1] @ weights)
            layers[-1] += self.biases[depth]
            if depth < _DEPTH:
                slopes.append(np.empty_like(layers[-1]))
                _activate(layers[-1].ravel(), keep[depth], slopes[-1].ravel())
        return layers, slopes


def fit_networks(
    X: Floats,
    loss: Loss,
    folds: list[Fold],
    relevances: list[Floats],
    epochs: int,
    rng: np.random.Generator,
) -> list[Network]:
    """Train a network per fold, and return them at the checkpoint of least held-out loss.

    All stop at the same checkpoint: a choice per fold would flatter the held-out scores.
    """
    n_rows = len(folds[0].training)
    width = _NARROW if len(X) < _WIDE_FROM else _WIDE
    batch = min(_BATCH_PER_UNIT * width, ceil(n_rows / 2))
    # Large data need fewer epochs, down to a quarter of them.
    n_visits = max(epochs * min(n_rows, _FULL_EPOCHS_UP_TO), epochs * n_rows // 4)
    n_steps = max(n_visits // batch, _FEWEST_STEPS)
    embedding = Embedding(X)
    networks = [Network(embedding, own, width, loss.n_labels, rng) for own in relevances]
    runs = [
        _train(network, X, loss, _batches(fold.training, batch, rng), n_steps, rng)
        for network, fold in zip(networks, folds, strict=True)
    ]
    judge = loss.take(np.concatenate([fold.held_out for fold in folds]))
    best, least = networks, np.inf
    for _ in zip(*runs, strict=True):  # Each turn trains all networks to the next checkpoint.
        scores = [network(X[fold.held_out]) for network, fold in zip(networks, folds, strict=True)]
        if (value := fit_sharpness(np.hstack(scores), judge).loss) <= least:
            best, least = deepcopy(networks), value
    return best


def _batches(rows: Ints, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from rng.permutation(rows)[: len(rows) // size * size].reshape(-1, size)


def _train(
    network: Network,
    X: Floats,
    loss: Loss,
    batches: Iterator[Ints],
    n_steps: int,
    rng: np.random.Generator,
) -> Iterator[None]:
    """Train in place, pausing at each checkpoint. The rate rises briefly, then falls to zero."""
    parameters = [*network.weights, *network.biases, network.gains]
    optimisers = [Soap(values.shape, rotate=True) for values in network.weights]
    optimisers += [Soap(values.shape, rotate=False) for values in (*network.biases, network.gains)]
    checkpoints = set(np.rint(n_steps * _CHECKPOINTS))
    # Random windows of one long mask cost far less than fresh random numbers.
    size = _DEPTH * _BATCH_PER_UNIT * len(network.biases[0]) ** 2
    noise = rng.random(2 * size, np.float32)
    mask = _dropout_mask(noise, _DROPOUT)
    for step, start in enumerate(rng.integers(size, size=n_steps), 1):
        rows, keep = next(batches), mask[start : start + size].reshape(_DEPTH, -1)
        gradients = network.gradients(X[rows], loss.take(rows), keep)
        pace = min(step / n_steps / _WARM_UP, (1 - step / (n_steps + 1)) / (1 - _WARM_UP))
        for weights in network.weights:
            weights *= 1 - pace * _RATE * _DECAY
        for values, optimiser, gradient in zip(parameters, optimisers, gradients, strict=True):
            rate = _GAIN_RATE if values is network.gains else _RATE
            values -= pace * rate * optimiser.direction(gradient)
        if step in checkpoints:
            yield
            # Noisy data stop early, under full dropout. Clean data end with hardly any.
            mask = _dropout_mask(noise, _DROPOUT * (1 - step / n_steps) ** 2)


def _dropout_mask(noise: Floats, rate: float) -> Floats:
    return (noise >= rate) / np.float32(1 - rate)


@njit(cache=True, fastmath=True, error_model="numpy")
def _activate(values: Floats, keep: Floats, slopes: Floats) -> None:
    """Overwrite z by keep * a(z), and fill in its derivative."""
    half = np.float32(0.5)
    for i in range(len(values)):
        z = values[i]
        inverse = np.float32(1) / np.sqrt(z * z + np.float32(2))
        gate = half + half * z * inverse
        values[i] = keep[i] * z * gate
        slopes[i] = keep[i] * (gate + z * inverse * inverse * inverse)
