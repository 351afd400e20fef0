"""The families of members behind one interface: fit on a `Sample`, then answer every question.

An answer is an array (members of the family, scores, n). Members keep the questions' kinds and
not the questions, which hold the training target.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.likelihoods.base import Likelihood
from pelara.nonlinear.forest import LEAF_SIZES, Forest
from pelara.nonlinear.kernel import KernelRidge, tune_kernel
from pelara.nonlinear.network import Network
from pelara.nonlinear.questions import PairOrder, Question
from pelara.solver.linear import fit_joint

_LINEAR_TOL, _LINEAR_ITERATIONS = 1e-4, 100
_BROAD_FOCUS = 0.3  # The broad kernel weighs the features by their relevance to this power.
_BLOCK_ROWS = 2048


def row_blocks(X: Floats) -> list[Floats]:
    """Split the rows, so that kernel matrices and hidden layers stay small."""
    return np.split(X, range(_BLOCK_ROWS, len(X), _BLOCK_ROWS))


@dataclass
class Sample:
    """Some of the training rows, and what was learned from those rows alone.

    Were the networks or the relevance learned from other rows too, held-out scores would owe
    something to their own labels, and the blend would be overconfident. Only `settings`, a few
    numbers that the first fit chooses, is shared between samples.
    """

    X: Floats
    rows: Ints
    likelihood: Likelihood
    questions: list[Question]
    relevance: Floats
    networks: list[Network]
    n_trees: int
    rng: np.random.Generator
    settings: dict[str, Any]

    @property
    def kinds(self) -> list[type[Question]]:
        return [type(question) for question in self.questions]

    @cached_property
    def votes(self) -> list[Floats]:
        """Each question's votes. The networks, if any, fill in what was not observed."""
        if not self.networks:
            return [question.votes(self.rows) for question in self.questions]
        guesses = NetworkMember(self)(self.X)
        return [q.votes(self.rows, own[0]) for q, own in zip(self.questions, guesses, strict=True)]

    @property
    def vote_ends(self) -> Ints:
        """Where to split the questions' votes again, once they stand side by side."""
        return np.cumsum([votes.shape[1] for votes in self.votes[:-1]], dtype=np.intp)


class LinearMember:
    names = ("linear",)

    def __init__(self, sample: Sample) -> None:
        C = sample.settings.get("C", "auto")
        self.fit = fit_joint(sample.X, sample.likelihood, C, _LINEAR_TOL, _LINEAR_ITERATIONS)
        self.kinds, sample.settings["C"] = sample.kinds, self.fit.C

    def __call__(self, X: Floats) -> list[Floats]:
        skills = self.fit.coef @ X.T + self.fit.intercept[:, None]
        if len(skills) == 1:  # Two labels share one score, the second's lead.
            skills = np.vstack([-skills, skills]) / 2
        return [kind.from_skills(skills)[None] for kind in self.kinds]


class NetworkMember:
    """The mean of the sample's networks, whose outputs are the skills and then any pairs."""

    names = ("network",)

    def __init__(self, sample: Sample) -> None:
        self.networks, self.kinds = sample.networks, sample.kinds
        self.n_labels = sample.likelihood.n_labels

    def __call__(self, X: Floats) -> list[Floats]:
        means = [np.mean([net(block) for net in self.networks], axis=0) for block in row_blocks(X)]
        skills, pairs = np.split(np.hstack(means), [self.n_labels])
        return [(pairs if kind is PairOrder else skills)[None] for kind in self.kinds]


class KernelMember:
    """One kernel that heeds nearly all features, and one that weighs them by their relevance."""

    names = ("broad-kernel", "focused-kernel")

    def __init__(self, sample: Sample) -> None:
        X, weights, rng = sample.X, sample.likelihood.weights, sample.rng
        self.ends, self.kernels, votes = sample.vote_ends, [], np.hstack(sample.votes)
        focuses = sample.relevance**_BROAD_FOCUS, sample.relevance
        for name, focus in zip(self.names, focuses, strict=True):
            if name not in sample.settings:
                loss = sample.questions[0].loss.take(sample.rows)
                sample.settings[name] = tune_kernel(X, sample.votes[0], weights, focus, loss, rng)
            self.kernels.append(KernelRidge(X, votes, weights, focus, sample.settings[name], rng))

    def __call__(self, X: Floats) -> list[Floats]:
        return np.split(np.array([kernel(X).T for kernel in self.kernels]), self.ends, axis=1)


class ForestMember:
    """One forest, read at each of its leaf sizes."""

    names = tuple(f"forest-{size}" for size in LEAF_SIZES)

    def __init__(self, sample: Sample) -> None:
        self.kinds, self.ends = sample.kinds, sample.vote_ends
        votes, weights = np.hstack(sample.votes), sample.likelihood.weights
        self.forest = Forest(sample.X, sample.votes[0], votes, weights, sample.n_trees, sample.rng)

    def __call__(self, X: Floats) -> list[Floats]:
        means = np.split(self.forest(X).transpose(0, 2, 1), self.ends, axis=1)
        return [kind.from_mean_votes(own) for kind, own in zip(self.kinds, means, strict=True)]


Member = LinearMember | NetworkMember | KernelMember | ForestMember
