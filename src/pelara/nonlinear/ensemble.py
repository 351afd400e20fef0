"""The recipe: try the members on held-out folds, weigh them there, and finish those with weight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.encoding.columns import Cells, take_rows
from pelara.likelihoods.base import Likelihood
from pelara.nonlinear.blending import Blend, Prior, fit_blend, fit_prior
from pelara.nonlinear.folds import split_rows
from pelara.nonlinear.forest import rate_features
from pelara.nonlinear.inputs import Inputs
from pelara.nonlinear.member import (
    BLOCK_ROWS,
    Batch,
    InnerFold,
    Member,
    Problem,
    Sample,
    Trial,
    ask,
    join,
)
from pelara.nonlinear.questions import Question
from pelara.threads import in_threads


class Observations(NamedTuple):
    """The training rows, which are independent of each other.

    Attributes:
        table, cells: Their features as given, and as read.
        strata, groups: What the folds should be balanced in, and which rows share one.
        enough: How many held-out rows suffice to weigh the members.
    """

    table: Any
    cells: Cells
    likelihood: Likelihood
    questions: list[Question]
    strata: Ints
    groups: Ints
    enough: int


class Ensemble:
    """Answers each question with a blend of members.

    Attributes:
        weights: By name, each member's weight in the blend of the first question.
    """

    def __init__(
        self,
        members: Sequence[Member],
        data: Observations,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        votes = data.questions[0].votes(np.arange(len(data.strata)))
        self.inputs = Inputs(data.cells, votes, data.likelihood.weights)
        problem = _set_problem(data, self.inputs, rng, n_jobs)
        splits = [(fold.training.rows, fold.held_out_rows) for fold in problem.folds]
        priors = [fit_prior(q.loss, len(votes), splits, q.by_sign) for q in data.questions]
        entrants = [_Entrant(*pair) for pair in zip(members, rng.spawn(len(members)), strict=True)]
        waiting = [own for own in entrants if problem.is_open and own.member.averages_votes]
        first = [entrant for entrant in entrants if entrant not in waiting]
        in_threads(lambda entrant: entrant.start(problem), first, n_jobs)
        filled = _filled_in(problem, priors, first) if waiting and first else problem
        in_threads(lambda entrant: entrant.start(filled), waiting, n_jobs)

        blends = _weigh(problem, priors, entrants)
        names = [name for member in members for name in member.names]
        self.weights = dict(zip(names, blends[0].weights.tolist(), strict=True))
        self.offsets = [blend.offset for blend in blends]
        ends = np.cumsum([len(member.names) for member in members])[:-1]
        weights = np.array([blend.weights / max(blend.weights.sum(), 1e-9) for blend in blends])
        shares = [own.sum(axis=1).max() for own in np.split(weights, ends, axis=1)]
        coefficients = np.split(np.array([blend.coefficients for blend in blends]), ends, axis=1)
        kept = np.flatnonzero(shares)
        self.models = in_threads(lambda m: entrants[m].trial.finish(shares[m]), kept, n_jobs)
        self.coefficients = [coefficients[m].tolist() for m in kept]

    def __call__(
        self, table: Any, cells: Cells, link: Callable[..., Floats], n_asked: int
    ) -> Floats:
        """Return a row per row: `link` of the first questions' blended scores, (scores, rows)."""
        if len(table) <= BLOCK_ROWS:
            return link(*self._scores(Batch(self.inputs(cells), table, cells.codes), n_asked))
        blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, len(table), BLOCK_ROWS)]
        return np.concatenate(
            [self(take_rows(table, own), cells.take(own), link, n_asked) for own in blocks]
        )

    def _scores(self, batch: Batch, n_asked: int) -> list[Floats]:
        totals = [offset.repeat(len(batch.X), axis=1) for offset in self.offsets[:n_asked]]
        for model, coefficients in zip(self.models, self.coefficients, strict=True):
            if any(map(any, coefficients[:n_asked])):
                for total, own, answer in zip(totals, coefficients, model(batch), strict=False):
                    for coefficient, scores in zip(own, answer, strict=True):
                        total += coefficient * scores
        return totals


@dataclass(eq=False)
class _Entrant:
    """A member on trial, with its answers about the held-out rows of all folds."""

    member: Member
    rng: np.random.Generator
    trial: Trial = field(init=False)
    answers: list[Floats] = field(init=False)

    def start(self, problem: Problem) -> None:
        self.trial = self.member.try_out(problem, self.rng)
        pairs = zip(self.trial.models, problem.folds, strict=True)
        self.answers = join([ask(model, fold.held_out) for model, fold in pairs], axis=-1)


def _set_problem(
    data: Observations, inputs: Inputs, rng: np.random.Generator, n_jobs: int | None
) -> Problem:
    def sample(rows: Ints, rng: np.random.Generator, relevance: Floats | None = None) -> Sample:
        likelihood, votes = data.likelihood.take(rows), [q.votes(rows) for q in data.questions]
        cells, table = data.cells.take(rows), take_rows(data.table, rows)
        X = inputs.for_training(cells, votes[0], likelihood.weights, data.groups[rows], rng)
        if relevance is None:
            relevance = rate_features(X, votes[0], likelihood.weights, rng)
        return Sample(Batch(X, table, cells.codes), rows, likelihood, votes, relevance)

    def fold(job: tuple[tuple[Ints, Ints], np.random.Generator]) -> InnerFold:
        (rows, held_out), rng = job
        own = sample(rows, rng)
        effects = inputs.effect_tables(data.cells.take(rows), own.votes[0], own.likelihood.weights)
        cells, table = data.cells.take(held_out), take_rows(data.table, held_out)
        return InnerFold(own, Batch(inputs(cells, effects), table, cells.codes), held_out)

    splits = split_rows(data.strata, data.groups, data.enough, rng)
    folds = in_threads(fold, zip(splits, rng.spawn(len(splits)), strict=True), n_jobs)
    relevance = np.mean([fold.training.relevance for fold in folds], axis=0)
    whole = sample(np.arange(len(data.strata)), rng, relevance)
    return Problem(whole, folds, data.questions, inputs)


def _filled_in(problem: Problem, priors: list[Prior], entrants: list[_Entrant]) -> Problem:
    """Let the blend of these entrants guess what the observations leave open."""
    blends = _weigh(problem, priors, entrants)

    def guess(sample: Sample, fold: int) -> list[Floats]:
        answers = join([ask(own.trial.models[fold], sample.batch) for own in entrants], axis=0)
        pairs = zip(blends, answers, strict=True)
        return [blend.offset + np.tensordot(blend.coefficients, own, 1) for blend, own in pairs]

    def fill(sample: Sample, folds: Sequence[int]) -> Sample:
        guesses = zip(*(guess(sample, fold) for fold in folds), strict=True)
        pairs = zip(problem.questions, guesses, strict=True)
        return replace(sample, votes=[q.votes(sample.rows, np.mean(own, 0)) for q, own in pairs])

    folds = [own._replace(training=fill(own.training, [k])) for k, own in enumerate(problem.folds)]
    return problem._replace(whole=fill(problem.whole, range(len(folds))), folds=folds)


def _weigh(problem: Problem, priors: list[Prior], entrants: list[_Entrant]) -> list[Blend]:
    answers = join([entrant.answers for entrant in entrants], axis=0)
    return [
        fit_blend(scores, prior, question.loss.take(problem.held_out_rows))
        for question, prior, scores in zip(problem.questions, priors, answers, strict=True)
    ]
