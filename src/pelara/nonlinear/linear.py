"""The linear Plackett-Luce model as a member of the ensemble, on the features or on ramps."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pelara.arrays import Floats
from pelara.nonlinear.embedding import MOST_RAMPS, Embedding
from pelara.nonlinear.member import Batch, Problem, Sample, SkillModel, Skills, Trial
from pelara.solver.linear import fit_joint
from pelara.solver.objective import Penalty

_TOL, _ITERATIONS = 1e-4, 100
_RAMP_COEFFICIENTS = 768  # Of all labels together.
_RAMP_SIZE, _FOCUS = 2.0, 0.25  # A coefficient's prior grows with the relevance to this power.


class LinearMember:
    names: tuple[str, ...] = ("linear",)
    averages_votes = False

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        fits = _fit_all(problem, np.asarray, lambda sample: np.ones(len(sample.relevance)))
        *models, whole = (SkillModel(skills, problem.kinds) for skills in fits)
        return Trial([*models], lambda share: whole)


def additive_skills(problem: Problem) -> list[Skills]:
    """A curve for each feature. The penalty on its ramps is the prior of a random walk."""
    X, n_labels = problem.whole.batch.X, problem.whole.likelihood.n_labels
    embedding = Embedding(X, min(MOST_RAMPS, _RAMP_COEFFICIENTS // n_labels))
    sizes = np.where(np.arange(embedding.width) < X.shape[1], 1, _RAMP_SIZE)
    return _fit_all(
        problem,
        embedding,
        lambda sample: sizes * (X.shape[1] * sample.relevance[embedding.sources]) ** _FOCUS,
    )


def _fit_all(
    problem: Problem, expand: Callable[[Floats], Floats], scales: Callable[[Sample], Floats]
) -> list[Skills]:
    """Fit each of the problem's samples. All rows come first, since they choose the penalty."""

    def fit(sample: Sample, penalty: Penalty | str) -> tuple[Skills, Penalty]:
        X = expand(sample.batch.X) * scales(sample)
        found = fit_joint(X, sample.likelihood, penalty, _TOL, _ITERATIONS)
        return partial(_skills, expand, found.coef * scales(sample), found.intercept), found.penalty

    whole, penalty = fit(problem.whole, "auto")
    return [*(fit(fold.training, penalty)[0] for fold in problem.folds), whole]


def _skills(
    expand: Callable[[Floats], Floats], coef: Floats, intercept: Floats, batch: Batch
) -> Floats:
    return coef @ expand(batch.X).T + intercept[:, None]
