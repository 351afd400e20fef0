"""The linear Plackett-Luce model as a member of the ensemble, on the features or on ramps."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack

from pelara.arrays import Features, Floats
from pelara.encoding.coding import Coding
from pelara.encoding.columns import Cells
from pelara.nonlinear.embedding import MOST_RAMPS, Embedding
from pelara.nonlinear.member import Batch, Problem, Sample, SkillModel, Skills, Trial
from pelara.solver.linear import LinearFit, fit_linear, label_objective
from pelara.solver.objective import Penalty

_TOL, _ITERATIONS = 1e-4, 100
_RAMP_COEFFICIENTS = 768  # Of all labels together.
_LEVEL_COEFFICIENTS = 2**15  # Likewise, for each category.
_RAMP_SIZE, _FOCUS = 2.0, 0.25  # A coefficient's prior grows with the relevance to this power.


class LinearMember:
    names: tuple[str, ...] = ("linear",)
    averages_votes = False

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        if problem.inputs.effects:
            fits = _level_skills(problem)
        else:
            found = _fit_all(problem, lambda sample: sample.batch.X.astype(np.float64))
            fits = [partial(_skills, np.asarray, own.coef, own.intercept) for own in found]
        *models, whole = (SkillModel(skills, problem.kinds) for skills in fits)
        return Trial([*models], lambda share: whole)


def additive_skills(problem: Problem) -> list[Skills]:
    """A curve for each feature. The penalty on its ramps is the prior of a random walk."""
    X, n_labels = problem.whole.batch.X, problem.whole.likelihood.n_labels
    embedding = Embedding(X, min(MOST_RAMPS, _RAMP_COEFFICIENTS // n_labels))
    sizes = np.where(np.arange(embedding.width) < X.shape[1], 1, _RAMP_SIZE)

    def scales(sample: Sample) -> Floats:
        return sizes * (X.shape[1] * sample.relevance[embedding.sources]) ** _FOCUS

    found = _fit_all(problem, lambda sample: embedding(sample.batch.X) * scales(sample))
    return [
        partial(_skills, embedding, own.coef * scales(sample), own.intercept)
        for own, sample in zip(found, problem.samples, strict=True)
    ]


def _level_skills(problem: Problem) -> list[Skills]:
    """A coefficient for each level, in place of its mean effect.

    A mean effect carries the noise of all other columns, and the signal of correlated ones.
    """
    whole, n_labels = problem.whole.batch, problem.whole.likelihood.n_labels
    n_numeric = problem.inputs.coding.n_numbers + len(problem.inputs.coding.incomplete)

    def levels(batch: Batch) -> Cells:
        return Cells(batch.X[:, :0], batch.codes)

    def features(sample: Sample) -> Features:
        numeric = csr_array(sample.batch.X[:, :n_numeric])
        return hstack([numeric, coding.sparse(levels(sample.batch))], "csr")

    coding = Coding(levels(whole), _LEVEL_COEFFICIENTS // n_labels)
    found = _fit_all(problem, features)
    # The column -1, of levels that have none, gets the coefficient 0.
    parts = (np.hsplit(np.pad(own.coef, [(0, 0), (0, 1)]), [n_numeric]) for own in found)
    return [
        partial(_skills_by_level, coding, slopes, by_level, own.intercept)
        for (slopes, by_level), own in zip(parts, found, strict=True)
    ]


def _fit_all(problem: Problem, features: Callable[[Sample], Features]) -> list[LinearFit]:
    """Fit each of the problem's samples. All rows come first, since they choose the penalty."""

    def fit(sample: Sample, penalty: Penalty | str) -> LinearFit:
        objective = label_objective(features(sample), sample.likelihood)
        return fit_linear(objective, penalty, _TOL, _ITERATIONS)

    whole = fit(problem.whole, "auto")
    return [*(fit(fold.training, whole.penalty) for fold in problem.folds), whole]


def _skills(
    expand: Callable[[Floats], Floats], coef: Floats, intercept: Floats, batch: Batch
) -> Floats:
    return coef @ expand(batch.X).T + intercept[:, None]


def _skills_by_level(
    coding: Coding, slopes: Floats, by_level: Floats, intercept: Floats, batch: Batch
) -> Floats:
    columns = coding.columns_of(batch.codes)
    levels = by_level[:, columns].sum(axis=2)
    return slopes @ batch.X[:, : slopes.shape[1]].T + levels + intercept[:, None]
