"""Small float32 networks whose outputs are the scores of a likelihood.

scores = W_4 a(W_3 a(W_2 a(W_1 (g * embedding(x))))), with biases, learned input gains g, and the
smooth gate a(z) = z (1 + z / sqrt(z^2 + 2)) / 2, which resembles SiLU and needs no exponential.
"""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from itertools import pairwise
from math import ceil

import numpy as np

from pelara.adam import Adam
from pelara.arrays import Floats, Ints
from pelara.calibration.sharpness import Loss, fit_sharpness
from pelara.compiled import kernel
from pelara.nonlinear.embedding import Embedding
from pelara.nonlinear.member import Batch, Model, Problem, Trial
from pelara.nonlinear.questions import FirstLabel, PairOrder, Question, StackedLoss
from pelara.nonlinear.soap import Soap

_DEPTH = 3
_NARROW, _WIDE, _WIDE_FROM = 64, 128, 3000  # Units per layer, and the rows that the wide one needs.
_BATCH_PER_UNIT = 2
_RATE, _GAIN_RATE, _DECAY, _DROPOUT = 0.015, 0.05, 0.2, 0.15
_FOCUS = 0.7  # An input's first variance is its feature's relevance to this power.
_CLASS_EPOCHS, _RANKING_EPOCHS = 30, 15  # A ranking says more than a class does.
_FEWEST_STEPS, _FULL_EPOCHS_UP_TO = 100, 20_000
# As shares of the steps:
_WARM_UP = 0.05
_CHECKPOINTS = np.array([0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0])
_AVERAGE_EVERY, _AVERAGED_SHARE = 3, 0.2  # The average looks back over this share of the steps.
_OVERFITTING, _PATIENCE = 1.005, 2  # Stop after so many checkpoints this far above the least loss.
_ROWS_PER_PRODUCT, _ROWS_AT_ONCE = 16, 256


class NetworkMember:
    """A network per fold. They are averaged for new rows, which gains as much as a refit."""

    names: tuple[str, ...] = ("network",)
    averages_votes = False

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        """All networks stop at one checkpoint: a choice per fold would flatter their scores."""
        whole, folds, guide = problem.whole, problem.folds, problem.questions[0]
        loss: Loss = whole.likelihood
        if isinstance(guide, PairOrder):
            loss = StackedLoss(loss, guide.loss)
        epochs = _CLASS_EPOCHS if isinstance(guide, FirstLabel) else _RANKING_EPOCHS
        width = _NARROW if len(whole.rows) < _WIDE_FROM else _WIDE
        embedding = Embedding(whole.batch.X)
        size, n_steps = _schedule(min(len(fold.training.rows) for fold in folds), width, epochs)
        networks, runs = [], []
        for sample, _, _ in folds:
            network = Network(embedding, sample.relevance, width, loss.n_labels, rng)
            networks.append(network)
            runs.append(_train(network, sample.batch.X, loss.take(sample.rows), size, n_steps, rng))

        def model(committee: Committee) -> Model:
            return partial(_answers, committee, problem.kinds, whole.likelihood.n_labels)

        judge = loss.take(problem.held_out_rows)
        least, n_worse = np.inf, 0
        for _ in zip(*runs, strict=True):  # Each turn trains all networks to the next checkpoint.
            singles = [Committee([network]) for network in networks]
            scores = [own(fold.held_out.X) for own, fold in zip(singles, folds, strict=True)]
            value = fit_sharpness(np.hstack(scores), judge).loss
            if value <= least:
                least, best, together = value, singles, Committee(networks)
            n_worse = n_worse + 1 if value > _OVERFITTING * least else 0
            if n_worse == _PATIENCE:
                break
        return Trial([model(own) for own in best], lambda share: model(together))


def _answers(
    committee: "Committee", kinds: list[type[Question]], n_labels: int, batch: Batch
) -> list[Floats]:
    """The outputs are the skills, and then any pairs."""
    scores = committee(batch.X)[None]
    return [scores[:, n_labels:] if kind is PairOrder else scores[:, :n_labels] for kind in kinds]


def _schedule(n_rows: int, width: int, epochs: int) -> tuple[int, int]:
    """Return the batch size and the steps. Large data need fewer epochs, down to a quarter."""
    size = min(_BATCH_PER_UNIT * width, ceil(n_rows / 2))
    n_visits = max(epochs * min(n_rows, _FULL_EPOCHS_UP_TO), epochs * n_rows // 4)
    return size, max(n_visits // size, _FEWEST_STEPS)


class Committee:
    """A copy of some networks, which maps features to their mean scores, (outputs, n)."""

    def __init__(self, networks: list["Network"]) -> None:
        self.embedding = networks[0].embedding
        layers = zip(*(network.layers() for network in networks), strict=True)
        self.weights = [np.array(own)[:, None] for own in layers]
        self.biases = [np.array(own) for own in zip(*(n.biases for n in networks), strict=True)]

    def __call__(self, X: Floats) -> Floats:
        starts = range(0, len(X), _ROWS_AT_ONCE)
        return np.concatenate([self._scores(X[at : at + _ROWS_AT_ONCE]) for at in starts]).T

    def _scores(self, X: Floats) -> Floats:
        # BLAS rounds by the shape of a product. With one shape, a row's float32 scores do not
        # depend on the rows that come with it.
        values = np.zeros(
            (ceil(len(X) / _ROWS_PER_PRODUCT), _ROWS_PER_PRODUCT, self.embedding.width), np.float32
        )
        self.embedding(X, values.reshape(-1, self.embedding.width))
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            values = values @ weights
            _activate_with_biases(values.reshape(len(biases), -1, biases.shape[1]), biases)
        outputs = (values @ self.weights[-1]).reshape(len(values), -1, self.biases[-1].shape[1])
        return np.add.reduce(
            outputs[:, : len(X)] + self.biases[-1][:, None], dtype=np.float64
        ) / len(values)


class Network:
    """The parameters of one network, and their gradients."""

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

    def parameters(self) -> list[Floats]:
        return [*self.weights, *self.biases, self.gains]

    def layers(self) -> list[Floats]:
        """Return the weights, with the gains folded into the first."""
        return [self.gains * self.weights[0], *self.weights[1:]]

    def gradients(self, X: Floats, loss: Loss, keep: Floats) -> list[Floats]:
        """Return the mean loss's gradients in the weights, the biases and the gains.

        `keep` holds, for each hidden layer, at least as many dropout factors as it has outputs.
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
        for depth, weights in enumerate(self.layers()):
            layers.append(layers[-1] @ weights)
            layers[-1] += self.biases[depth]
            if depth < _DEPTH:
                slopes.append(_activate(layers[-1], keep[depth]))
        return layers, slopes


def _batches(n_rows: int, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from rng.permutation(n_rows)[: n_rows // size * size].reshape(-1, size)


def _train(
    average: Network,
    X: Floats,
    loss: Loss,
    batch_size: int,
    n_steps: int,
    rng: np.random.Generator,
) -> Iterator[None]:
    """Train a copy, and let `average` follow it as a moving average. Pause at each checkpoint.

    The rate rises briefly, then falls to zero. Noisy data stop while it is high, and there the
    average is much better than the last step.
    """
    network = deepcopy(average)
    parameters = network.parameters()
    optimisers: list[Soap | Adam] = [Soap(values.shape) for values in network.weights]
    optimisers += [Adam(values.shape) for values in (*network.biases, network.gains)]
    checkpoints, batches = set(np.rint(n_steps * _CHECKPOINTS)), _batches(len(X), batch_size, rng)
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
        if step % _AVERAGE_EVERY == 0 or step in checkpoints:
            share = np.float32(min(_AVERAGE_EVERY / (_AVERAGED_SHARE * step), 1))
            for mean, values in zip(average.parameters(), parameters, strict=True):
                mean += share * (values - mean)
        if step in checkpoints:
            yield
            # Noisy data stop early, under full dropout. Clean data end with hardly any.
            mask = _dropout_mask(noise, _DROPOUT * (1 - step / n_steps) ** 2)


def _dropout_mask(noise: Floats, rate: float) -> Floats:
    return (noise >= rate) / np.float32(1 - rate)


def _activate(values: Floats, keep: Floats) -> Floats:
    """Overwrite z by keep * a(z), and return its derivative."""
    keep = keep[: values.size].reshape(values.shape)
    inverse = 1 / np.sqrt(values * values + 2)
    lean = values * inverse
    gate = (1 + lean) / 2
    values *= keep * gate
    return keep * (gate + lean * inverse * inverse)


@kernel(fastmath={"contract"}, error_model="numpy", nogil=True)
def _activate_with_biases(values: Floats, biases: Floats) -> None:
    """Overwrite z, (networks, rows, units), by a(z + bias). `predict` gains 1.3x on NumPy."""
    half = np.float32(0.5)
    for network in range(len(values)):
        for row in range(values.shape[1]):
            for unit in range(values.shape[2]):
                z = values[network, row, unit] + biases[network, unit]
                values[network, row, unit] = half * (z + z * z / np.sqrt(z * z + np.float32(2)))
