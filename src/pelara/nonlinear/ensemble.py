"""The recipe: validate every member on held-out folds, weigh them there, and refit on all rows.

The networks are not refitted. Those of the folds are averaged, which gains about as much.
"""

from typing import Any, NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.likelihoods.base import Likelihood
from pelara.nonlinear.blending import Loss, fit_blend
from pelara.nonlinear.folds import make_folds
from pelara.nonlinear.forest import rate_features
from pelara.nonlinear.inputs import Standardiser
from pelara.nonlinear.members import Member, NetworkMember, Sample
from pelara.nonlinear.network import Network, fit_networks
from pelara.nonlinear.questions import PairOrder, Question, StackedLoss

_FEWEST_TREES, _MOST_TREES, _ROWS_IN_ALL_TREES = 60, 300, 350_000
_BLOCK = 2048


class Effort(NamedTuple):
    """How often a network visits each row, and how many held-out rows are enough."""

    epochs: int
    held_out: int


class Ensemble:
    """Answers each question with a blend of members. The first question guides their tuning.

    Attributes:
        factors, weights: For each question, the members' sharpness and weight.
    """

    def __init__(
        self,
        families: tuple[type[Member], ...],
        X: Floats,
        likelihood: Likelihood,
        questions: list[Question],
        strata: Ints,
        effort: Effort,
        rng: np.random.Generator,
    ) -> None:
        self.standardise = Standardiser(X)
        X, folds, guide = (
            self.standardise(X),
            make_folds(strata, effort.held_out, rng),
            questions[0],
        )
        relevances = [
            rate_features(X[rows], guide.votes(rows), likelihood.weights[rows], rng)
            for rows, _ in folds
        ]
        networks: list[Network] = []
        if NetworkMember in families:
            with_pairs = isinstance(guide, PairOrder)
            loss: Loss = StackedLoss(likelihood, guide.loss) if with_pairs else likelihood
            networks = fit_networks(X, loss, folds, relevances, effort.epochs, rng)
        settings: dict[str, Any] = {}

        def fit(rows: Ints, relevance: Floats, own: list[Network], n_trees: int) -> list[Member]:
            data = X[rows], rows, likelihood.take(rows), questions
            sample = Sample(*data, relevance, own, n_trees, rng, settings)
            return [family(sample) for family in families]

        n_trees = int(np.clip(_ROWS_IN_ALL_TREES // len(X), _FEWEST_TREES, _MOST_TREES))
        self.members = fit(np.arange(len(X)), np.mean(relevances, axis=0), networks, n_trees)
        answers = [
            _ask(fit(training, relevances[k], networks[k : k + 1], n_trees // 2), X[held_out])
            for k, (training, held_out) in enumerate(folds)
        ]
        rows = np.concatenate([fold.held_out for fold in folds])
        blends = [
            fit_blend(np.concatenate(parts, axis=2), question.loss.take(rows))
            for question, *parts in zip(questions, *answers, strict=True)
        ]
        self.factors, self.weights = np.array(blends).transpose(1, 0, 2)

    def __call__(self, X: Floats) -> list[Floats]:
        """Return the blended scores of each question, (scores, n)."""
        answers = _ask(self.members, self.standardise(X))
        return [
            np.tensordot(weights, scores, 1)
            for weights, scores in zip(self.factors * self.weights, answers, strict=True)
        ]


def _ask(members: list[Member], X: Floats) -> list[Floats]:
    """Return for each question all the members' scores, (members, scores, n)."""
    blocks = [
        [np.concatenate(parts) for parts in zip(*(m(block) for m in members), strict=True)]
        for block in np.split(X, range(_BLOCK, len(X), _BLOCK))
    ]
    return [np.concatenate(parts, axis=2) for parts in zip(*blocks, strict=True)]
