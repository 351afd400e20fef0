"""What a member of the ensemble is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.encoding.columns import take_rows
from pelara.likelihoods.base import Likelihood
from pelara.nonlinear.inputs import Inputs
from pelara.nonlinear.questions import Question

BLOCK_ROWS = 2048  # Models are asked about no more rows at once, so that their arrays stay small.


class Batch(NamedTuple):
    """Rows as standardised float32 features, as the user gave them, and their categories' codes."""

    X: Floats
    table: Any
    codes: Ints

    def take(self, rows: Ints | slice) -> "Batch":
        return Batch(self.X[rows], take_rows(self.table, rows), self.codes[rows])

    def blocks(self) -> list["Batch"]:
        return [self.take(slice(at, at + BLOCK_ROWS)) for at in range(0, len(self.X), BLOCK_ROWS)]


# For each question, scores of shape (the member's names, scores, rows). A model keeps the
# questions' kinds and not the questions, which hold the training target.
Model = Callable[[Batch], list[Floats]]
Skills = Callable[[Batch], Floats]  # Log skills, (labels, rows).


@dataclass(frozen=True)
class Sample:
    """Some of the training rows, and what was learned from those rows alone.

    Were the votes, the relevance or the levels' effects learned from other rows too, held-out
    scores would owe something to their own labels, and the blend would be overconfident.

    Attributes:
        rows: Their places among all training rows.
        likelihood: That of their observations.
        votes: For each question, (rows, votes).
        relevance: Each feature's share of the gains of a small forest.
    """

    batch: Batch
    rows: Ints
    likelihood: Likelihood
    votes: list[Floats]
    relevance: Floats

    @property
    def vote_places(self) -> list[slice]:
        """Where each question's votes are, once all stand side by side."""
        ends = accumulate([votes.shape[1] for votes in self.votes], initial=0)
        return [slice(start, stop) for start, stop in pairwise(ends)]


class InnerFold(NamedTuple):
    training: Sample
    held_out: Batch
    held_out_rows: Ints


class Problem(NamedTuple):
    """All training rows, and their folds. The first question guides the members' tuning."""

    whole: Sample
    folds: list[InnerFold]
    questions: list[Question]
    inputs: Inputs  # What made their features.

    @property
    def kinds(self) -> list[type[Question]]:
        return [type(question) for question in self.questions]

    @property
    def is_open(self) -> bool:
        return any(question.is_open for question in self.questions)

    @property
    def samples(self) -> list[Sample]:
        """Each fold's training rows, and last all rows."""
        return [*(fold.training for fold in self.folds), self.whole]

    @property
    def held_out_rows(self) -> Ints:
        return np.concatenate([fold.held_out_rows for fold in self.folds])


class Trial(NamedTuple):
    """A member with its settings chosen.

    Attributes:
        models: One for each fold, fitted to its training rows.
        finish: Given the member's share of the blend, returns the model for new rows. It is not
            called for a member without weight.
    """

    models: list[Model]
    finish: Callable[[float], Model]


class Member(Protocol):
    """A family of models. It changes nothing that it is given, so members can run in threads.

    Attributes:
        names: One for each set of scores that its models return.
        averages_votes: Such a member cannot learn from incomplete observations by itself. It
            waits until a blend of the other members has filled them in.
    """

    names: tuple[str, ...]
    averages_votes: bool

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial: ...


def ask(model: Model, batch: Batch) -> list[Floats]:
    """Return the model's answers about any number of rows."""
    return join([model(block) for block in batch.blocks()], axis=-1)


def join(answers: list[list[Floats]], axis: int) -> list[Floats]:
    """Concatenate lists of answers, question by question."""
    return [np.concatenate(parts, axis=axis) for parts in zip(*answers, strict=True)]


class SkillModel:
    """Answers every question from log skills."""

    def __init__(self, skills: Skills, kinds: list[type[Question]]) -> None:
        self.skills, self.kinds = skills, kinds

    def __call__(self, batch: Batch) -> list[Floats]:
        skills = both_skills(self.skills(batch))
        return [kind.from_skills(skills)[None] for kind in self.kinds]


def both_skills(scores: Floats) -> Floats:
    """Two labels may share one score, the second's lead."""
    return scores * [[-0.5], [0.5]] if len(scores) == 1 else scores
