"""The recipe: validate every member on held-out folds, weigh them there, and refit on all rows.

The networks are not refitted. Those of the folds are averaged, which gains about as much.
"""

from typing import Any, NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.likelihoods.base import Likelihood
from pelara.nonlinear.blending import Loss, fit_blend
from pelara.nonlinear.folds import Fold, make_folds
from pelara.nonlinear.forest import rate_features
from pelara.nonlinear.inputs import Standardiser
from pelara.nonlinear.members import Member, NetworkMember, Sample, row_blocks
from pelara.nonlinear.network import Network, fit_networks
from pelara.nonlinear.questions import PairOrder, Question, StackedLoss

# Small data get more trees, which cost little there.
_FEWEST_TREES, _MOST_TREES, _ROWS_IN_ALL_TREES = 60, 300, 350_000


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
        X, guide = self.standardise(X), questions[0]
        folds = make_folds(strata, effort.held_out, rng)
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
            observed = likelihood.take(rows)
            sample = Sample(
                X[rows], rows, observed, questions, relevance, own, n_trees, rng, settings
            )
            return [family(sample) for family in families]

        # The fit on all rows comes first, since it chooses the settings.
        n_trees = int(np.clip(_ROWS_IN_ALL_TREES // len(X), _FEWEST_TREES, _MOST_TREES))
        self.members = fit(np.arange(len(X)), np.mean(relevances, axis=0), networks, n_trees)
        answers = [
            _ask(fit(training, relevances[k], networks[k : k + 1], n_trees // 2), X[held_out])
            for k, (training, held_out) in enumerate(folds)
        ]
        self.factors, self.weights = _weigh(questions, answers, folds)

    def __call__(self, X: Floats) -> list[Floats]:
        """Return the blended scores of each question, (scores, n)."""
        answers = _ask(self.members, self.standardise(X))
        return [
            np.tensordot(weights, scores, 1)
            for weights, scores in zip(self.factors * self.weights, answers, strict=True)
        ]


def _weigh(questions: list[Question], answers: list[list[Floats]], folds: list[Fold]) -> Floats:
    """Return the factors and the weights, each (questions, members), from the folds' answers."""
    rows = np.concatenate([fold.held_out for fold in folds])
    blends = [
        fit_blend(scores, question.loss.take(rows))
        for question, scores in zip(questions, _join(answers, axis=2), strict=True)
    ]
    return np.stack(blends, axis=1)


def _ask(members: list[Member], X: Floats) -> list[Floats]:
    """Return for each question all the members' scores, (members, scores, n)."""
    blocks = [_join([member(block) for member in members], axis=0) for block in row_blocks(X)]
    return _join(blocks, axis=2)


def _join(answers: list[list[Floats]], axis: int) -> list[Floats]:
    """Concatenate lists of answers, question by question."""
    return [np.concatenate(parts, axis=axis) for parts in zip(*answers, strict=True)]
