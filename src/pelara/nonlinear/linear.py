"""The linear Plackett-Luce model as a member of the ensemble."""

from functools import partial

import numpy as np

from pelara.arrays import Floats
from pelara.nonlinear.member import Batch, Model, Problem, Sample, SkillModel, Trial
from pelara.solver.linear import LinearFit, fit_joint
from pelara.solver.objective import Penalty

_TOL, _ITERATIONS = 1e-4, 100


class LinearMember:
    names: tuple[str, ...] = ("linear",)
    averages_votes = False

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        def model(fit: LinearFit) -> Model:
            return SkillModel(partial(_skills, fit.coef, fit.intercept), problem.kinds)

        whole = _fit(problem.whole, "auto")
        models = [model(_fit(fold.training, whole.penalty)) for fold in problem.folds]
        return Trial(models, lambda share: model(whole))


def _fit(sample: Sample, penalty: Penalty | str) -> LinearFit:
    X = sample.batch.X.astype(np.float64)
    return fit_joint(X, sample.likelihood, penalty, _TOL, _ITERATIONS)


def _skills(coef: Floats, intercept: Floats, batch: Batch) -> Floats:
    return coef @ batch.X.T + intercept[:, None]
