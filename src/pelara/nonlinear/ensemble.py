"""The recipe: validate every member on held-out folds, weigh them there, and refit on all rows."""

from dataclasses import dataclass

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.likelihoods.base import Likelihood
from pelara.nonlinear.blending import Loss, fit_blend
from pelara.nonlinear.folds import make_folds
from pelara.nonlinear.forest import LEAF_SIZES, Forest
from pelara.nonlinear.inputs import Standardiser
from pelara.nonlinear.kernel import KernelRidge, tune_kernel
from pelara.nonlinear.network import Network, fit_networks
from pelara.nonlinear.questions import PairOrder, Question, StackedLoss
from pelara.solver.linear import LinearFit, fit_joint

MEMBERS = ("linear", "network", "kernel", *(f"forest-{size}" for size in LEAF_SIZES))
_LINEAR_TOL, _LINEAR_ITERATIONS = 1e-4, 100
_BLOCK = 2048


class Ensemble:
    """Answers each question with a blend of `MEMBERS`. The first question guides their tuning.

    Attributes:
        factors, weights: For each question, the members' sharpness and weight.
    """

    def __init__(
        self,
        X: Floats,
        likelihood: Likelihood,
        questions: list[Question],
        strata: Ints,
        epochs: int,
        rng: np.random.Generator,
    ) -> None:
        self.standardise = Standardiser(X)
        X, folds = self.standardise(X), make_folds(strata, rng)
        loss: Loss = likelihood
        if isinstance(questions[0], PairOrder):
            loss = StackedLoss(likelihood, questions[0].loss)
        networks = fit_networks(X, loss, folds, epochs, rng)
        trainer = _Trainer(X, likelihood, questions, rng)
        n_trees = int(np.clip(300_000 // len(X), 50, 300))
        self.members = trainer.fit(np.arange(len(X)), networks, n_trees)

        held_out = [
            trainer.fit(fold.training, [network], n_trees // 2).scores(X[fold.held_out])
            for fold, network in zip(folds, networks, strict=True)
        ]
        rows = np.concatenate([fold.held_out for fold in folds])
        blends = [
            fit_blend(np.concatenate(parts, axis=2), question.loss.take(rows))
            for question, *parts in zip(questions, *held_out, strict=True)
        ]
        self.factors, self.weights = np.array(blends).transpose(1, 0, 2)

    def __call__(self, X: Floats) -> list[Floats]:
        """Return the blended scores of each question, (scores, n)."""
        scores = self.members.scores(self.standardise(X))
        return [
            np.tensordot(weights, members, 1)
            for weights, members in zip(self.factors * self.weights, scores, strict=True)
        ]


@dataclass
class _Members:
    """One fit of every member. It keeps the questions' kinds and widths, and not their data."""

    kinds: list[type[Question]]
    widths: list[int]
    linear: LinearFit
    networks: list[Network]
    kernel: KernelRidge
    forest: Forest

    def scores(self, X: Floats) -> list[Floats]:
        """Return for each question the scores of `MEMBERS`, (members, scores, n)."""
        blocks = [self._block(X[start : start + _BLOCK]) for start in range(0, len(X), _BLOCK)]
        return [np.concatenate(parts, axis=2) for parts in zip(*blocks, strict=True)]

    def _block(self, X: Floats) -> list[Floats]:
        skills = self.linear.coef @ X.T + self.linear.intercept[:, None]
        if len(skills) == 1:
            skills = np.vstack([-skills, skills]) / 2
        ends = np.cumsum(self.widths)[:-1]
        answers = zip(
            self.kinds,
            _ask_networks(self.networks, X, self.kinds, len(skills)),
            np.split(self.kernel(X), ends, axis=1),
            np.split(self.forest(X), ends, axis=2),
            strict=True,
        )
        return [
            np.array(
                [kind.from_skills(skills), network, kernel.T, *map(kind.from_mean_votes, means)]
            )
            for kind, network, kernel, means in answers
        ]


class _Trainer:
    """Fits the members on given rows. Its first fit chooses the settings for the later ones.

    Whatever is learned row by row (filled-in votes, the features' relevance) is learned anew in
    each fit, so that held-out scores owe nothing to their own labels.
    """

    def __init__(
        self, X: Floats, likelihood: Likelihood, questions: list[Question], rng: np.random.Generator
    ) -> None:
        self.X, self.likelihood, self.questions, self.rng = X, likelihood, questions, rng
        self.C: float | str = "auto"

    def fit(self, rows: Ints, networks: list[Network], n_trees: int) -> _Members:
        X, likelihood, rng = self.X[rows], self.likelihood.take(rows), self.rng
        kinds, weights = [type(question) for question in self.questions], likelihood.weights
        guesses = _ask_networks(networks, X, kinds, likelihood.n_labels)
        parts = [q.votes(rows, guess) for q, guess in zip(self.questions, guesses, strict=True)]
        votes = np.hstack(parts)
        forest = Forest(X, parts[0], votes, weights, n_trees, rng)
        if self.C == "auto":
            loss = self.questions[0].loss.take(rows)
            self.settings = tune_kernel(X, parts[0], weights, forest.relevance, loss, rng)
        kernel = KernelRidge(X, votes, weights, forest.relevance, self.settings, rng)
        linear = fit_joint(X, likelihood, self.C, _LINEAR_TOL, _LINEAR_ITERATIONS)
        self.C = linear.C
        return _Members(kinds, [part.shape[1] for part in parts], linear, networks, kernel, forest)


def _ask_networks(
    networks: list[Network], X: Floats, kinds: list[type[Question]], n_labels: int
) -> list[Floats]:
    """Return the networks' mean scores for each question. Pair outputs follow the skills."""
    blocks = np.split(X, range(_BLOCK, len(X), _BLOCK))
    outputs = np.hstack([np.mean([net(block) for net in networks], axis=0) for block in blocks])
    skills, pairs = outputs[:n_labels], outputs[n_labels:]
    return [pairs if kind is PairOrder else skills for kind in kinds]
