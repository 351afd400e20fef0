"""Many logistic regressions on the same features, solved as one batch."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np
from numba import njit

from pelara.arrays import Bools, Features, Floats, Ints
from pelara.likelihoods.binary import BinaryLikelihood
from pelara.solver.features import Block, split_into_blocks
from pelara.solver.objective import Detail, Objective, Solve
from pelara.solver.scaling import standardisation


class RowGroup(NamedTuple):
    """Rows that take part in the same problems, and their side in each: (problems, rows)."""

    rows: Ints | slice
    problems: Ints
    signs: Ints


class BinaryObjective(Objective):
    """B problems with d + 1 parameters each. No row is in two groups."""

    def __init__(self, X: Features, weights: Floats, groups: list[RowGroup], B: int) -> None:
        super().__init__(X, standardisation(X, weights), weights)
        self.shape = (B, self.width)
        self.blocks: list[tuple[Block, BinaryLikelihood, Ints]] = []
        self._sides = np.full((2, B), 1e-12 * self.total_weight)
        self._block_rows: list[Ints] = []
        n_scores, numbers = 0, np.arange(self.n_rows)
        for rows, problems, signs in groups:
            likelihood = BinaryLikelihood(signs, weights[rows])
            n_scores += signs.size
            for part, block in split_into_blocks(X[rows], self.scaling, len(problems)):
                share = likelihood.take(part)
                self.blocks.append((block, share, problems))
                self._block_rows.append(numbers[rows][part])
                self._sides[:, problems] += share.side_weights()
        self._rows_each = n_scores // B
        self.evaluation_cost = self._pass_cost(len(self.blocks), n_scores / self.n_rows)
        self.preconditioner_costs = {
            Detail.DIAGONAL: 0.7 * self.evaluation_cost,
            Detail.FULL: self._factor_cost(B, self._rows_each, B, self.width),
        }

    def start(self) -> Floats:
        parameters = np.zeros(self.shape)
        parameters[:, -1] = np.log(self._sides[0] / self._sides[1])
        return parameters

    def reweighted(self, factors: Floats) -> Objective:
        other = copy(self)
        other.blocks = [
            (block, BinaryLikelihood(old.signs, old.weights * factors[rows]), problems)
            for (block, old, problems), rows in zip(self.blocks, self._block_rows, strict=True)
        ]
        return other

    def evaluate(self, parameters: Floats, wanted: Bools) -> tuple[Floats, Floats]:
        gradient = self.penalty_gradient(parameters)
        values = 0.5 * np.vecdot(gradient, parameters)
        for block, likelihood, local, problems, scores in self._scored(parameters, wanted):
            losses, slopes = likelihood.evaluate(scores, local)
            _add_at(values.reshape(-1, 1), problems, losses.reshape(-1, 1))
            _add_at(gradient, problems, block.pull_back(slopes))
        return values, gradient

    def penalty_gradient(self, parameters: Floats) -> Floats:
        return parameters * self.penalty

    def hessians(self, parameters: Floats, wanted: Bools, damping: Floats) -> Floats:
        hessians = np.zeros((len(parameters), self.width**2))
        hessians[:, :: self.width + 1] = np.add.outer(damping, self.ridge)
        for block, likelihood, local, problems, scores in self._scored(parameters, wanted):
            budget = self._budget(scores.shape[1], self._rows_each)
            grams = block.grams(likelihood.curvature(scores, local), budget)
            _add_at(hessians, problems, grams.reshape(len(grams), -1))
        return hessians.reshape(-1, self.width, self.width)

    def rough_preconditioner(self, parameters: Floats, wanted: Bools, detail: Detail) -> Solve:
        totals = np.zeros(len(parameters))
        for _, likelihood, local, problems, scores in self._scored(parameters, wanted):
            totals[problems] += likelihood.curvature(scores, local).sum(axis=1)
        return self._inverse_diagonal(totals)

    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        return self.scaling.to_given(parameters)

    def _scored(
        self, parameters: Floats, wanted: Bools
    ) -> Iterator[tuple[Block, BinaryLikelihood, Ints, Ints, Floats]]:
        """Yield each block with its wanted problems, by place in the block and in the batch."""
        for block, likelihood, all_problems in self.blocks:
            local, problems, chosen = _select(parameters, all_problems, wanted)
            if len(local):
                scores = np.empty((len(local), len(likelihood.weights)))
                block.scores(chosen, scores)
                yield block, likelihood, local, problems, scores


# These two stand for NumPy's indexing by arrays, whose overhead would dominate small fits.
@njit(cache=True)
def _select(parameters: Floats, problems: Ints, wanted: Bools) -> tuple[Ints, Ints, Floats]:
    local, kept = np.empty(len(problems), np.intp), np.empty(len(problems), np.intp)
    chosen, count = np.empty((len(problems), parameters.shape[1])), 0
    for place, problem in enumerate(problems):
        if wanted[problem]:
            local[count], kept[count] = place, problem
            for j in range(parameters.shape[1]):
                chosen[count, j] = parameters[problem, j]
            count += 1
    return local[:count], kept[:count], chosen[:count]


@njit(cache=True)
def _add_at(totals: Floats, problems: Ints, terms: Floats) -> None:
    for place, problem in enumerate(problems):
        for j in range(terms.shape[1]):
            totals[problem, j] += terms[place, j]
